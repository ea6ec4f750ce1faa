#!/bin/bash
# Install and start containerd, with one local image. Runs in a node, at the root of a new cgroup namespace.
#   containerd.sh IMAGE DIRECTORY     the directory holds the release's programs
set -euo pipefail
[[ -e /etc/ssh/lab_host_key ]] || { echo "containerd.sh runs only in a node of the lab" >&2; exit 2; }
image=$1

mount_cgroups() {
    local controllers controller
    if ! grep -q '^[1-9][0-9]*:[^:]*memory' /proc/self/cgroup; then
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
        # A v2 group may hand its controllers down only while it holds no process.
        mkdir /sys/fs/cgroup/services
        echo $$ >/sys/fs/cgroup/services/cgroup.procs
        read -ra controllers </sys/fs/cgroup/cgroup.controllers || true
        for controller in "${controllers[@]}"; do
            echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control
        done
        return
    fi
    mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
    while IFS=: read -r _ controller _; do
        case $controller in
            '') mount --mkdir -t cgroup2 cgroup2 /sys/fs/cgroup/unified ;;
            name=*) mount --mkdir -t cgroup -o "none,$controller" cgroup "/sys/fs/cgroup/${controller#name=}" ;;
            *) mount --mkdir -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller" ;;
        esac
    done </proc/self/cgroup
}

# The image serves HTTP, as a sandbox on port 80, so even a pod with no container answers on a hostPort.
import_image() {
    mkdir -p /run/image/root/{bin,www}
    cd /run/image
    cp /lab/runtime/bin/busybox root/bin/
    echo 'hello from the pod' >root/www/index.html
    tar -C root -cf layer.tar .
    cat >config.json <<END
{"architecture": "$(dpkg --print-architecture)", "os": "linux",
 "config": {"Entrypoint": ["/bin/busybox", "httpd", "-f", "-p", "80", "-h", "/www"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum layer.tar | cut -d' ' -f1)"]}}
END
    echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$image\"], \"Layers\": [\"layer.tar\"]}]" >manifest.json
    tar -cf image.tar manifest.json config.json layer.tar
    ctr -n k8s.io images import image.tar
}

mount_cgroups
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
import_image
