---
galaxy_info:
  author: The nodeready.k8s maintainers
  description: Install the CNI plugins that a node needs, and prove them
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  galaxy_tags: [kubernetes]
dependencies: []
