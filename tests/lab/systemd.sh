#!/bin/bash
# Turn a node into one whose first process is systemd, with containerd and the kubelet laid out as their packages do.
#   systemd.sh DIRECTORY     the directory holds containerd's programs
set -euo pipefail
[[ -e /etc/ssh/lab_host_key ]] || { echo "systemd.sh runs only in a node of the lab" >&2; exit 2; }

# /usr and /etc are the node's own copies. systemd gets no unit that would touch the machine.
install_units() {
    local units=/lib/systemd/system wants=/etc/systemd/system/multi-user.target.wants
    rm -rf /etc/systemd/system/* $units/*.{wants,requires} /lib/systemd/system-generators /etc/fstab
    mkdir -p $wants $units/kubelet.service.d /etc/kubernetes/manifests
    cp /lab/sid/usr/lib/systemd/system/containerd.service $units/
    cat >$units/kubelet.service <<'END'
[Service]
ExecStart=/usr/bin/kubelet
Restart=always
StartLimitInterval=0
RestartSec=10
[Install]
WantedBy=multi-user.target
END
    cat >$units/kubelet.service.d/10-kubeadm.conf <<'END'
[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf"
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
END
    echo 'KUBELET_EXTRA_ARGS=' >/etc/default/kubelet
    printf '[Service]\nExecStart=/usr/sbin/sshd -D\n' >$units/lab-sshd.service
    ln -s $units/{lab-sshd,containerd,kubelet,systemd-journald}.service $wants/
    ln -sf "$1"/* /lab/runtime/usr/bin/runc /lab/kubernetes/bin/{kubelet,kubeadm} /usr/bin/
    rm -f /usr/sbin/runc /usr/local/{,s}bin/runc
}

# A node shares the machine's /dev, whose console and links systemd would take over.
own_devices() {
    local device
    mount -t tmpfs -o mode=755 tmpfs /dev
    for device in null:3 zero:5 full:7 random:8 urandom:9; do
        mknod -m 666 "/dev/${device%:*}" c 1 "${device#*:}"
    done
    mknod -m 666 /dev/tty c 5 0
    mount --mkdir -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
    ln -s pts/ptmx /dev/ptmx
    ln -s null /dev/kmsg # the kubelet must be able to open it
    touch /dev/console
}

# Only the node's own network's sysctls stay writable. The six that a kubelet sets are plain files.
guard_sysctls() {
    local setting stand_in
    mount --bind /proc/sys/net /proc/sys/net
    mount --rbind /proc/sys /proc/sys
    mount -o remount,bind,ro /proc/sys
    for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
        stand_in=$(mktemp -p /run)
        echo "${setting#*=}" >"$stand_in"
        mount --bind "$stand_in" "/proc/sys/${setting%=*}"
    done
    [[ ! -w /proc/sys/fs/file-max && -w /proc/sys/net/ipv4/ip_forward ]]
}

if (($$ != 1)); then
    install_units "$1"
    kill "$(</run/sshd.pid)"
    setsid -f unshare --cgroup --pid --fork --mount-proc "$0" </dev/null >/var/log/boot.log 2>&1
    exit
fi
/run/mount-cgroups.sh
own_devices
guard_sysctls
mount --mkdir -t tmpfs tmpfs /var/lib/containerd
mount --make-rshared /
exec setpriv --bounding-set -sys_time,-sys_module,-sys_rawio,-mac_admin,-audit_control,-audit_read \
    env -i container=lab /lib/systemd/systemd --unit=multi-user.target
