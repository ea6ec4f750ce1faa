---
# Each node is a sandbox under build/, so this fleet needs neither root nor SSH.
all:
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    demo_build: "{{ inventory_dir | dirname | dirname }}/build"
    nodeready_root: "{{ demo_build }}/demo/{{ inventory_hostname }}"
    nodeready_cache_dir: "{{ demo_build }}/demo-cache"
  children:
    kops_nodes:
      hosts:
        node-1:
        node-2:
      vars:
        ansible_remote_tmp: "{{ demo_build }}/demo-tmp" # the user may have no home
        nodeready_manifests: manifests
        nodeready_ignore:
          - {code: kops-hook-missing, reason: The demo's cluster gets no further node.}
        # make demo unpacks Debian's plugins here. Without them the upstream release is used.
        cni_plugins_source: "{{ debian_plugins if debian_plugins is directory else 'release' }}"
        debian_plugins: "{{ demo_build }}/plugins/debian"
    # These are never contacted: their user data goes to nodeready-output/bottlerocket/.
    bottlerocket:
      hosts:
        br-control-1:
          nodeready_manifests: bottlerocket/control-plane.yaml
        br-worker-1:
          nodeready_manifests: bottlerocket/worker.yaml
      vars:
        nodeready_os: bottlerocket
        bottlerocket_platform: vmware
        bottlerocket_encoding: base64
        # A stand-in. The real payload holds a live token or the cluster's keys, and belongs in Ansible Vault.
        bottlerocket_kubeadm_payload:
          write_files: []
          runcmd: "{{ 'ControlPlaneInit' if 'control' in inventory_hostname else 'WorkerJoin' }}"
