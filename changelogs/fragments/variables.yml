---
minor_changes:
  - The modules are in the action group ``nodeready.k8s.nodeready``, for ``module_defaults``.
  - The modules' documentation describes every key that they return.
bugfixes:
  - A role used directly takes every value that ``site`` takes, such as null for unset or a choice in capitals.
