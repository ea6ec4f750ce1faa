---
galaxy_info:
  author: The nodeready.k8s maintainers
  description: Tell which pods each Kubernetes node can run
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  galaxy_tags: [kubernetes]
dependencies: []
