---
galaxy_info:
  author: The nodeready.k8s maintainers
  description: Set the modules, sysctls, kubelet gates and plugin directory of Kubernetes nodes
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  galaxy_tags: [kubernetes]
dependencies: []
