#!/bin/bash
# Install and start a kubelet with no API server. Runs in a node, in containerd's cgroup.
#   kubelet.sh [FLAG...]
#   kubelet.sh install PROGRAM      make that release the node's kubelet
#   kubelet.sh try [ARGUMENT...]    write "starts" or "exits" to /var/log/kubelet.outcome, and leave none running
set -euo pipefail
[[ -e /etc/ssh/lab_host_key ]] || { echo "kubelet.sh runs only in a node of the lab" >&2; exit 2; }
log=/var/log/kubelet.log

# A kubelet writes these sysctls, and no namespace contains them. It gets files in /run/sysctl that
# already hold what it wants, and the real ones become read-only for the node.
guard_sysctls() {
    local group setting stand_in
    for group in vm kernel; do
        mount --bind -o ro "/proc/sys/$group" "/proc/sys/$group"
    done
    mkdir /run/sysctl
    for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
        stand_in=/run/sysctl/$(tr / . <<<"${setting%=*}")
        echo "${setting#*=}" >"$stand_in"
        mount --bind "$stand_in" "/proc/sys/${setting%=*}"
    done
}

install_kubelet() {
    ! mountpoint -q /usr/bin/kubelet || umount --lazy /usr/bin/kubelet
    rm -f /usr/bin/kubelet
    touch /usr/bin/kubelet
    mount --bind "$1" /usr/bin/kubelet
}

start() {
    : >$log
    nsenter --target "$(</run/containerd.pid)" --cgroup /usr/bin/kubelet "$@" </dev/null >$log 2>&1 &
}

# The plugin manager starts after the last step that can fail, some of which follow the first healthy answer.
try() {
    start "$@"
    until grep -q 'Starting Kubelet Plugin Manager' $log; do
        kill -0 $! 2>/dev/null || break
        ((SECONDS < 60)) || { kill -KILL $!; tail $log >&2; exit 1; }
        sleep 0.03
    done
    sleep 0.1
    if kill -KILL $! 2>/dev/null; then echo starts; else echo exits; fi >/var/log/kubelet.outcome
    wait $! 2>/dev/null || :
}

if ! mountpoint -q /proc/sys/kernel; then
    guard_sysctls
    install_kubelet /lab/kubernetes/bin/kubelet
fi
mkdir -p /etc/kubernetes/manifests
case ${1-} in
    install) install_kubelet "$2" ;;
    try) try "${@:2}" ;;
    *)
        start --config /var/lib/kubelet/config.yaml "$@"
        echo $! >/run/kubelet.pid
        until curl -fs http://127.0.0.1:10248/healthz; do
            kill -0 $! || { tail $log >&2; exit 1; }
            sleep 0.1
        done
        ;;
esac
