---
galaxy_info:
  author: The nodeready.k8s maintainers
  description: Tell whether a pod would start on each Kubernetes node
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  galaxy_tags: [kubernetes]
dependencies: []
