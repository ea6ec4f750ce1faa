ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: Installs and proves CNI plugins, renders and validates Bottlerocket
        user data, and matches workloads with nodes' declared features, through the
        playbooks ``site``, ``audit``, ``rollback`` and ``plan``.
    release_date: '2026-12-25'
  1.1.0:
    changes:
      bugfixes:
      - A ``nodeready_root`` that does not exist is an error in ``audit``.
      - A bridge that holds another network's address, a missing or broken ``conf_template``,
        a network of only a mesh's plugin, Multus without a network, and a ``cni_default_network``
        that does not exist are errors.
      - A download that failed is tried again under ``until``, and by a later task.
      - A failed first-boot install fails cloud-init, and the commands after it do
        not run.
      - A known CVE is a warning only in a plugin that the network runs, and now also
        for local sources and for other installers' plugins.
      - A later task or loop item no longer erases an earlier one's findings from
        the report.
      - A node without Python is no longer sometimes reported as unreachable, and
        the finding about a module that crashed gives the cause.
      - A provider that only fills gaps no longer keeps ``cni_plugins_replace`` from
        taking a plugin over.
      - A role used directly takes every value that ``site`` takes, such as null for
        unset or a choice in capitals.
      - An unreadable manifest no longer hides the findings about the others.
      - An upgrade is no longer undone for a fault that the old plugins share.
      - One common key, such as ``bpf``, in a file of a directory no longer makes
        it Cilium's values.
      - The ``rollback`` playbook gives each node's true status.
      - The directories that a provider installs to are compared with the runtime's.
      - The proof runs a network as the runtime would. Flannel's stock network passes,
        and a malformed range or name fails.
      - Under the free strategy, an error no longer cuts off the other hosts of its
        batch.
      - When only a finding about the whole fleet fails a run, the summary says so.
      - YAML is read as kubectl reads it. An anchor may be defined again, a repeated
        key is a warning, and a tag without a value gives a clear error.
      - bottlerocket role - a cluster no longer gets the machine config or the registry
        login of another cluster that uses the same name.
      - bottlerocket role - an essential container that cannot run, a setting that
        stops the kubelet, and an object that Karpenter, eksctl or the API server
        refuses are now errors.
      - bottlerocket role - correct what Karpenter overwrites and applies, what eksctl
        refuses for each kind of group, EKS Anywhere's default control-plane taint,
        and ``kubeletConfiguration`` on Tinkerbell.
      - cni_assets filter - without the bundle, ``plugins`` now includes ``loopback``
        wherever the playbook ``plan`` does.
      - containerd's files are read by the rules of its own release, and CRI that
        is switched off is reported.
      - node_features - ``InOrderInformers`` is locked in 1.37.
      - node_features - ``node_features_kubelet_gates`` and ``node_features_runtime_features``
        warn when the node says otherwise, and an empty ``node_features_runtime_features``
        also means no user namespaces.
      - node_features - a fix names the place that the node's installer does not rewrite,
        and asks for ``daemon-reload`` where that is needed.
      - node_features - a gate that the kubelet does not know is an error unless its
        version has a vendor's suffix, and a drop-in or flag no longer hides a fatal
        gate in an earlier file.
      - node_features - a kubelet's file that is not valid YAML is an error, and no
        longer only unchecked.
      - node_features - a new containerd is no longer advised where only runc is too
        old.
      - node_features role - a workload that the API server would refuse no longer
        gets a scheduling verdict too.
      - node_features role - pods are taken to have the tolerations that the API server
        gives them.
      - node_features role - read the version and feature gates of a kops Cluster
        whose apiVersion is ``kops/v1alpha2``.
      major_changes:
      - The new role ``node_config`` loads the modules and sets the sysctls that a
        node's network needs, sets the kubelet's gates where an upgrade leaves them
        alone, and makes containerd or CRI-O read ``cni_plugins_bin_dir``. It restarts
        one node at a time, and undoes a change after which the node does not work.
        It runs in ``site``, ``audit`` and ``rollback``, and does nothing unless a
        ``node_config_`` variable asks.
      - The playbooks ``site`` and ``audit`` run the new role ``node_health``. A node
        that has joined a cluster is ``ready`` only if its runtime and kubelet work
        and nothing on it keeps a pod from starting or being reached. A node that
        passed while it was dead now fails.
      minor_changes:
      - A Node object's conditions are reported, and so is a host that matches none
        of the Node objects. A full host name matches its short form where that is
        unambiguous.
      - A file that a directory or a glob finds is skipped and listed if it is no
        manifest. The new variable ``nodeready_exclude`` leaves files out, and a repository
        with several clusters gets a warning.
      - A finding that ``node_config`` can mend gives the variable and its value in
        its fix.
      - A host is also matched with its Node by address.
      - A large transfer no longer logs in a second time. To keep it fast, leave ``-C``
        out of ``ssh_args``.
      - A provider's chart is read inside Flux, Argo CD, k3s, RKE2, Cluster API, kustomize,
        helmfile and umbrella charts. Tigera's Installation, EKS Anywhere's Cluster,
        kubeadm's ConfigMaps and kubespray's inventory variables are read too. A value
        that cannot be resolved is reported as unchecked.
      - A relative path is also tried beside the playbook, and in ``files/``.
      - A workload whose selector no node meets is told the nearest label that exists.
      - All roles of ``site`` and ``audit`` share one survey of a node, which saves
        a module call.
      - Downloads also trust the certificates that Ansible's own modules trust, such
        as those in ``/etc/ansible``.
      - Each file is parsed once in a run, and a large export takes much less time
        and memory.
      - Each run has a ``run_id``. A summary that reports changes prints the command
        that undoes exactly them, with the new variable ``nodeready_run``. Without
        it, ``rollback`` says for each node which run it undid.
      - Each run writes ``metrics.prom`` for Prometheus.
      - Manifests, archives and CA files that are encrypted with Ansible Vault are
        read.
      - The ``plan`` playbook checks workloads against the API server's rules and
        against Node objects. It writes ``kops.yaml`` only for a kops Cluster, and
        no first-boot files where the manifests are only about workloads or Bottlerocket.
      - The collection runs on ansible-core 2.16 and later, and under Mitogen. An
        older controller gets a message that says so.
      - The directories that a running containerd tells overrule our reading of its
        files.
      - The modules are in the action group ``nodeready.k8s.nodeready``, for ``module_defaults``.
      - The modules' documentation describes every key that they return.
      - The new playbook and role ``canary`` start a pod on each Linux node, and test
        the traffic between the pods. They need only a kubeconfig.
      - The playbook ``audit`` works with a kubeconfig and no inventory. It judges
        each Node by its conditions and failed sandboxes, and gives each Pending pod's
        cause.
      - The playbook ``plan`` checks ``bottlerocket_settings`` and ``bottlerocket_bootstrap_containers``.
      - The playbook ``plan`` finds a hostPort that the provider will not serve, and
        a provider whose pod network is not the cluster's.
      - The providers kube-ovn, Istio CNI and Linkerd CNI are known, and so are the
        runtimes of k0s and cri-dockerd.
      - The report and ``plan`` list each input and what was taken from it, and every
        playbook says when no manifest tells the network provider.
      - The report gives each node's ``stage`` and ``evidence``, and shows a finding
        that follows from another under its cause.
      - The report gives each plugin's release, whoever installed it, and ``audit``
        warns of a node that is behind ``cni_plugins_version`` or ``cni_plugins_source``.
      - The report has the new keys ``verdict``, ``not_examined`` and each node's
        ``roots``. A run that did not examine what it should has the verdict ``incomplete``,
        also in ``nodeready_verdict``.
      - Under SELinux, plugins get the label that the policy wants, and ``audit``
        reports a wrong one. The first-boot script changes for this, so merge ``first-boot/kops.yaml``
        again. Bottlerocket's user data is unchanged.
      - What the proof neither runs nor checks is listed as ``cni-not-proven``, at
        ``info``.
      - With ``nodeready_baseline``, the summary and the page lead with what is new
        and what is resolved since an earlier report.
      - With ``nodeready_canary``, ``site`` runs canaries before and after each batch's
        change. It rolls back a batch that breaks them, and starts no later one.
      - With ``nodeready_kubeconfig``, every playbook also reads a live cluster through
        kubectl, and warns where the files name another provider or chaining. ``nodeready_context``
        chooses the context, and ``nodeready_kubelet_proxy`` adds each kubelet's gates.
      - Workloads are matched with the labels, taints and ``user.max_user_namespaces``
        of Bottlerocket user data, and with Karpenter's NodePools.
      - bottlerocket role - know the settings of Bottlerocket up to 1.66, take the
        version and variant from an AMI's name or SSM parameter, and refuse keys that
        the variant lacks.
      - bottlerocket role - read user data from the output of ``terraform show -json``,
        and from external etcd machines.
      - bottlerocket role - with ``bottlerocket_live_settings``, ``audit`` lists the
        keys whose running value differs.
      - bottlerocket role - write ``HOST.patch.yaml``, a merge patch that puts what
        the variables add into the object that the host was rendered from, and ``HOST.fragment.toml``
        for terraform-aws-eks. ``HOST.toml`` spells its values as the patched object
        does.
      - node_features - check the kubelet's settings and the control plane's gates
        in kops, kubeadm, Cluster API and EKS manifests, also in ``plan``.
      - node_features - read RKE2's ``kubelet-arg``, and k3s's ``NAME+=``, ``config=``
        and ``config-dir=``.
      - node_features - tell whether a kubelet will start, from its flags, values,
        drop-ins, cgroup version, swap, sysctls and runtime as well as its gates,
        for Kubernetes 1.31 to 1.37.
      - node_features - with ``node_features_target_version``, check each minor on
        the way and version skew. The report has a section "Can I upgrade?", and ``report.json``
        the key ``upgrade``.
      release_summary: The verdict now rests on what is running on a node, and a node
        that used to pass while no pod could start on it fails. This release also
        reads GitOps repositories and live clusters, tells whether kubelets survive
        an upgrade, and writes patches for Bottlerocket's sources. It can mend a
        node's configuration, and guard a rollout with canary pods. Playbooks and
        stored files of 1.0.0 keep working.
      security_fixes:
      - A process that an ordinary user has named containerd is no longer taken for
        the runtime, and run as root.
      - No value of a runtime's configuration leaves the node unless we read it. Some
        secrets used to show under ``-vvv``.
    fragments:
    - bottlerocket-joins.yml
    - canary.yml
    - controllers.yml
    - health.yml
    - inputs.yml
    - kubelet.yml
    - live-cluster.yml
    - nightly.yml
    - node-config.yml
    - one-reading.yml
    - runs.yml
    - summary.yml
    - variables.yml
    - verdict.yml
    modules:
    - description: Run canary pods on the nodes of a batch
      name: _canary
      namespace: ''
    - description: Examine and change the configuration of a node
      name: _node_config
      namespace: ''
    - description: Set a node's modules, sysctls, kubelet gates and plugin directory,
        so that they last
      name: node_config
      namespace: ''
    - description: Tell where a node differs from what node\_config is asked to set
      name: node_config_check
      namespace: ''
    - description: Tell whether a new pod would start on a node and be reachable
      name: node_health_info
      namespace: ''
    objects:
      role:
      - description: Prove with a real pod on each Kubernetes node that pods start
          and reach each other
        name: canary
        namespace: null
      - description: Set the modules, sysctls, kubelet gates and plugin directory
          of each node
        name: node_config
        namespace: null
      - description: Tell whether a pod would start on each Kubernetes node
        name: node_health
        namespace: null
    release_date: '2026-12-29'
