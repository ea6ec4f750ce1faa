#!/bin/bash
# Install and start a kubelet with no API server. Runs in a node, in containerd's cgroup.
#   kubelet.sh [FLAG...]
set -euo pipefail
[[ -e /etc/ssh/lab_host_key ]] || { echo "kubelet.sh runs only in a node of the lab" >&2; exit 2; }

# A kubelet writes these sysctls, and no namespace contains them. It gets files that already hold
# what it wants, and the real ones become read-only for the node.
guard_sysctls() {
    local group setting stand_in
    for group in vm kernel; do
        mount --bind -o ro "/proc/sys/$group" "/proc/sys/$group"
    done
    for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
        stand_in=$(mktemp -p /run)
        echo "${setting#*=}" >"$stand_in"
        mount --bind "$stand_in" "/proc/sys/${setting%=*}"
    done
}

if ! mountpoint -q /proc/sys/kernel; then
    guard_sysctls
    rm -f /usr/bin/kubelet
    touch /usr/bin/kubelet
    mount --bind /lab/kubernetes/bin/kubelet /usr/bin/kubelet
fi
mkdir -p /etc/kubernetes/manifests
nsenter --target "$(</run/containerd.pid)" --cgroup \
    /usr/bin/kubelet --config /var/lib/kubelet/config.yaml "$@" </dev/null >/var/log/kubelet.log 2>&1 &
echo $! >/run/kubelet.pid
until curl -fs http://127.0.0.1:10248/healthz; do
    kill -0 $! || { tail /var/log/kubelet.log >&2; exit 1; }
    sleep 0.1
done
