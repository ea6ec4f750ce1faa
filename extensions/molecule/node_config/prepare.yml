---
- name: Lay the image out as Debian's and Kubernetes' packages do
  hosts: image
  gather_facts: false
  tasks:
    - name: Write its files, and keep a copy of /etc
      ansible.builtin.shell: |
        set -e
        mkdir -p {{ nodeready_root | quote }} && cd {{ nodeready_root | quote }}
        mkdir -p usr/bin etc/default etc/cni/net.d etc/systemd/system
        cp -r {{ debians | quote }}/etc/containerd etc/
        for program in {{ debians | quote }}/usr/bin/containerd {{ project | quote }}/build/lab/kubernetes/bin/kubelet; do
          printf '#!/bin/sh\nexec "%s" "$@"\n' "$program" >"usr/bin/${program##*/}"
        done
        chmod 755 usr/bin/*
        echo 'KUBELET_EXTRA_ARGS=' >etc/default/kubelet
        cat >etc/systemd/system/kubelet.service <<'END'
        [Service]
        EnvironmentFile=-/etc/default/kubelet
        ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml $KUBELET_EXTRA_ARGS
        END
        cat >etc/cni/net.d/10-pods.conflist <<'END'
        {"cniVersion": "1.0.0", "name": "pods",
         "plugins": [{"type": "bridge", "isGateway": true, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"} }]}
        END
        cp -a etc ../etc-before
      changed_when: true
