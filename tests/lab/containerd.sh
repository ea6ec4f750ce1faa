#!/bin/bash
# Install and start containerd, with one local image. Runs in a node, at the root of a new cgroup namespace.
#   containerd.sh IMAGE DIRECTORY     the directory holds the release's programs
set -euo pipefail
[[ -e /etc/ssh/lab_host_key ]] || { echo "containerd.sh runs only in a node of the lab" >&2; exit 2; }
image=$1

/run/mount-cgroups.sh
if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    # A v2 group may hand its controllers down only while it holds no process.
    mkdir /sys/fs/cgroup/services
    echo $$ >/sys/fs/cgroup/services/cgroup.procs
    read -ra controllers </sys/fs/cgroup/cgroup.controllers || true
    for controller in "${controllers[@]}"; do
        echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control
    done
fi
for program in /lab/runtime/usr/bin/runc "$2"/*; do
    installed=/usr/bin/${program##*/}
    mountpoint -q "$installed" && continue
    rm -f "$installed"
    touch "$installed"
    mount --bind "$program" "$installed"
done
mount --mkdir -t tmpfs tmpfs /var/lib/containerd
containerd </dev/null >/var/log/containerd.log 2>&1 &
echo $! >/run/containerd.pid
until [[ -S /run/containerd/containerd.sock ]]; do
    kill -0 $! || { cat /var/log/containerd.log >&2; exit 1; }
    sleep 0.05
done
/run/import-image.sh "$image"
