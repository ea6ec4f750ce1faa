---
minor_changes:
  - A provider's chart is read inside Flux, Argo CD, k3s, RKE2, Cluster API, kustomize, helmfile and umbrella charts. Tigera's
    Installation, EKS Anywhere's Cluster, kubeadm's ConfigMaps and kubespray's inventory variables are read too. A value that
    cannot be resolved is reported as unchecked.
  - A file that a directory or a glob finds is skipped and listed if it is no manifest. The new variable ``nodeready_exclude``
    leaves files out, and a repository with several clusters gets a warning.
  - The report and ``plan`` list each input and what was taken from it, and every playbook says when no manifest tells the
    network provider.
  - A Node object's conditions are reported, and so is a host that matches none of the Node objects. A full host name matches
    its short form where that is unambiguous.
  - The ``plan`` playbook checks workloads against the API server's rules and against Node objects. It writes ``kops.yaml`` only for
    a kops Cluster, and no first-boot files where the manifests are only about workloads or Bottlerocket.
  - Each file is parsed once in a run, and a large export takes much less time and memory.
bugfixes:
  - YAML is read as kubectl reads it. An anchor may be defined again, a repeated key is a warning, and a tag without a value gives
    a clear error.
  - One common key, such as ``bpf``, in a file of a directory no longer makes it Cilium's values.
  - An unreadable manifest no longer hides the findings about the others.
