---
minor_changes:
  - The report gives each plugin's release, whoever installed it, and ``audit`` warns of a node that is behind ``cni_plugins_version`` or ``cni_plugins_source``.
  - With ``nodeready_baseline``, the summary and the page lead with what is new and what is resolved since an earlier report.
  - Each run writes ``metrics.prom`` for Prometheus.
bugfixes:
  - A known CVE is a warning only in a plugin that the network runs, and now also for local sources and for other installers' plugins.
  - When only a finding about the whole fleet fails a run, the summary says so.
