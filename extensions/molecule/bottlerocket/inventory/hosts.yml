---
all:
  hosts:
    control-1:
      nodeready_os: bottlerocket
      bottlerocket_object: demo-control-plane
    worker-1:
      nodeready_os: bottlerocket
      bottlerocket_object: demo-workers
      bottlerocket_bootstrap_containers:
        - {name: greet, mode: once, script: "#!/bin/sh\necho \"hello\"\n"}
    linux-1:
  vars:
    # Any attempt to reach a host fails the scenario.
    ansible_ssh_executable: /bin/false
    nodeready_manifests: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}/examples/fleet/bottlerocket"
    nodeready_output_dir: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/output"
    bottlerocket_platform: vmware
    bottlerocket_encoding: base64
    bottlerocket_kubeadm_payload: "write_files: []"
