#!/bin/bash
# Show a node the cgroups of its own namespace, in the machine's layout.
set -euo pipefail
[[ -e /etc/ssh/lab_host_key ]] || { echo "mount-cgroups.sh runs only in a node of the lab" >&2; exit 2; }

if ! grep -q '^[1-9][0-9]*:[^:]*memory' /proc/self/cgroup; then
    exec mount -t cgroup2 cgroup2 /sys/fs/cgroup
fi
mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
while IFS=: read -r _ controller _; do
    case $controller in
        '') mount --mkdir -t cgroup2 cgroup2 /sys/fs/cgroup/unified ;;
        name=*) mount --mkdir -t cgroup -o "none,$controller" cgroup "/sys/fs/cgroup/${controller#name=}" ;;
        *) mount --mkdir -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller" ;;
    esac
done </proc/self/cgroup
