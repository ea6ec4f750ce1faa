---
title: nodeready.k8s
changes_file: changelog.yaml
changes_format: combined
keep_fragments: false
notesdir: fragments
use_fqcn: true
output:
  - file: CHANGELOG.md
    format: md
