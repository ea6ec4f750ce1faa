---
minor_changes:
  - The providers kube-ovn, Istio CNI and Linkerd CNI are known, and so are the runtimes of k0s and cri-dockerd.
  - Under SELinux, plugins get the label that the policy wants, and ``audit`` reports a wrong one. The first-boot script
    changes for this, so merge ``first-boot/kops.yaml`` again. Bottlerocket's user data is unchanged.
  - What the proof neither runs nor checks is listed as ``cni-not-proven``, at ``info``.
  - The report has the new keys ``verdict``, ``not_examined`` and each node's ``roots``. A run that did not examine what it
    should has the verdict ``incomplete``, also in ``nodeready_verdict``.
bugfixes:
  - The proof runs a network as the runtime would. Flannel's stock network passes, and a malformed range or name fails.
  - A bridge that holds another network's address, a missing or broken ``conf_template``, a network of only a mesh's plugin,
    Multus without a network, and a ``cni_default_network`` that does not exist are errors.
  - An upgrade is no longer undone for a fault that the old plugins share.
  - containerd's files are read by the rules of its own release, and CRI that is switched off is reported.
  - The directories that a provider installs to are compared with the runtime's.
  - A provider that only fills gaps no longer keeps ``cni_plugins_replace`` from taking a plugin over.
  - A failed first-boot install fails cloud-init, and the commands after it do not run.
  - A later task or loop item no longer erases an earlier one's findings from the report.
  - A ``nodeready_root`` that does not exist is an error in ``audit``.
  - The ``rollback`` playbook gives each node's true status.
  - A download that failed is tried again under ``until``, and by a later task.
  - Under the free strategy, an error no longer cuts off the other hosts of its batch.
security_fixes:
  - No value of a runtime's configuration leaves the node unless we read it. Some secrets used to show under ``-vvv``.
  - A process that an ordinary user has named containerd is no longer taken for the runtime, and run as root.
