---
galaxy_info:
  author: The nodeready.k8s maintainers
  description: Prove with a real pod on each Kubernetes node that pods start and reach each other
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  galaxy_tags: [kubernetes]
dependencies: []
