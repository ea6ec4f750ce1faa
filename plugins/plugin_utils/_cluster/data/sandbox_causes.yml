---
# What runtimes and plugins say when a sandbox fails. The first pattern that fits counts, and its groups go into the fix.
- kind: plugin
  pattern: 'failed to find plugin \\?"(?P<plugin>[^"\\]+)\\?" in path \[(?P<directories>[^\]]*)\]'
  fix: >-
    Put {plugin} in {directories} on the node. The site playbook installs a standard plugin, and the plan playbook does
    it for nodes without SSH. A provider's own comes back when its pod restarts.
- kind: addresses
  pattern: no IP addresses available in range set|failed to assign an IP address|range is full|No more free affine blocks
  fix: Give the node more addresses for pods, or free those of dead pods.
- kind: provider
  pattern: >-
    subnet\.env|/var/lib/calico/nodename|unable to connect to Cilium (?:daemon|agent)|127\.0\.0\.1:50051|antrea/cni\.sock
  fix: Check that the provider's pod runs on this node, and read its log.
- kind: link
  pattern: already has an IP address different from|already exists but is not a bridge
  fix: Delete the bridge that an earlier network left on the node, or reboot the node.
- kind: network
  pattern: cni plugin not initialized|cni config uninitialized|[Nn]o CNI configuration file
  fix: Install the network provider, or find out why its pod does not run on this node. That pod writes the network's file.
- kind: image
  pattern: failed to get sandbox image|failed to pull image|initializing source
  fix: Let the node pull the sandbox image, or correct its name in the runtime's configuration.
- kind: version
  pattern: incompatible CNI versions|unsupported CNI result version
  fix: Install newer plugins with the site playbook, or lower the network's cniVersion.
- kind: cgroup-driver
  pattern: expected cgroupsPath to be of format
  fix: Give the kubelet and the runtime the cgroup driver systemd, and restart them.
- kind: disk
  pattern: no space left on device|read-only file system
  fix: Make the directory that the message names writable.
- kind: handler
  pattern: no runtime for|failed to find runtime handler
  fix: Give the node's runtime that handler, or keep the pod off the node with the RuntimeClass's scheduling.
- kind: user-namespaces
  pattern: does not support user namespaces
  fix: "Upgrade to containerd 2.0 or CRI-O 1.25, or remove hostUsers: false from the pod."
