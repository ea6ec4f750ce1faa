---
galaxy_info:
  author: The nodeready.k8s maintainers
  description: Judge the fleet, and write one report for people and pipelines
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  galaxy_tags: [kubernetes]
dependencies: []
