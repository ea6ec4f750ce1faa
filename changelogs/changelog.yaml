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
        an upgrade, and writes patches for Bottlerocket's sources. It can mend a node's
        configuration, and guard a rollout with canary pods. Playbooks and stored
        files of 1.0.0 keep working.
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
  2.0.0:
    changes:
      breaking_changes:
      - A rollback that leaves a node not ready has the verdict ``undone``, and still
        exits with 0. If a pipeline compares a rollback's verdict with ``passed``,
        let it read ``ok`` instead.
      - A run that ``--limit`` or tags narrow never writes ``nodeready_passed`` as
        1, and keeps the alerts of what it left out. If your nightly run has ``--limit``,
        name its hosts in ``nodeready_hosts`` instead.
      - A run that could not read a part of the cluster that its verdict rests on,
        such as the pods or the events, is now ``incomplete`` and exits 2. So is one
        that could not ask the kubelets under ``nodeready_kubelet_proxy``. Bind the
        ClusterRole of ``examples/rbac/reader.yaml``, or accept the finding in ``nodeready_ignore``.
      - A run whose verdict is ``incomplete`` exits with 2, unless it is a dry run.
        To go on accepting one, add the finding that gives its cause to ``nodeready_ignore``.
        If your own playbook imports ours and is run with only tags of its own, accept
        ``no-roles``, or add ``--skip-tags report``.
      - Canaries now also try Services, DNS, the node's nameserver and a large transfer,
        with a second small pod on each node and one Service for each round. Let their
        login create and delete Services, as ``examples/rbac/canary.yaml`` does, and
        leave room for two pods for each node in the namespace's quota. Without these,
        those trials are ``unchecked``.
      - 'No module returns ``skipped``, which ansible-core is about to deprecate in
        an action''s result. For a host that a module is not for, it returns ``changed:
        false`` and no facts. In place of ``result is skipped``, test ``nodeready_os``.'
      - '``node_health``, and so ``site`` and ``audit``, now send a few packets from
        the networks of running pods, to other pods, Services, DNS, the node''s nameserver
        and hostPorts. A failed trial is an error, and a running node with no pod
        to send from has an ``unchecked`` finding. To keep the old behaviour, set
        ``node_health_traffic`` to ``false``.'
      - bottlerocket - ``bottlerocket-not-carried`` is an error, since no node would
        get the setting. If you launch with the rendered file yourself, accept that
        code in ``nodeready_ignore``. With ``bottlerocket_kubeadm_payload`` it stays
        a warning.
      - bottlerocket role - ``site`` fails as incomplete when Terraform knows the
        user data only after apply, since it then writes only the fragment. If the
        fragment is all that you need, accept ``bottlerocket-not-read`` in ``nodeready_ignore``.
      - 'bottlerocket role and ``bottlerocket_toml`` filter - registry logins, registry
        mirrors, ``network.hosts`` and the taints of one key now merge entry by entry,
        where a later list used to replace the earlier one. If you relied on that,
        add the entry ``{$patch: replace}`` to your list. ``{registry: NAME, $patch:
        delete}`` removes one entry.'
      - canary - a hostPort that other nodes do not reach is now an error if they
        reach another node's. If your firewalls differ on purpose, accept ``canary-host-port-silent``
        in ``nodeready_ignore``.
      - canary - a run in which a node got no canary, as when the image cannot be
        pulled, the pod is refused or a host has no Node, is now ``incomplete`` and
        exits with status 2. So is a ``site`` run under ``nodeready_canary`` that
        changed a running node without a canary. To keep such a run passing, accept
        the finding in ``nodeready_ignore``.
      - canary - when no canary reaches another and a kind of network policy cannot
        be listed, the run is ``incomplete``. Apply ``examples/rbac/canary.yaml``
        again to give the login the rights for the newer kinds.
      - cni_plugins - on a running node, a rollback or removal refuses to take away
        a plugin that the manifests need, or to put back one that fails the proof.
        Add ``-e cni_plugins_force=true`` to do it anyway.
      - cni_plugins - with no ``cni_plugins_version`` or ``cni_plugins_source``, ``site``
        leaves working plugins as they are, downloads nothing for them, and repairs
        from the release that the node has. Only a node with none gets the newest
        pinned release. To keep upgrading nodes to each new pin, set ``cni_plugins_version``
        to ``latest``. If your mirror holds one release only, name that one.
      - node_config - a run exits 2 if it did not make a change that was asked for.
        That covers a setting that the installer owns, a missing runtime or module,
        a setting that another file overrides at boot, a restart that could not be
        made, and a file that a rollback left alone. Remove the cause, or accept the
        finding in ``nodeready_ignore``.
      - node_config - on a running node, ``rollback`` refuses to send the runtime
        back to a directory that lacks a plugin of the node's network, even if it
        lacked it before. Copy the plugins as the finding says, or set ``cni_plugins_force``
        to true. That variable now also lets a rollback bring back gates that would
        be refused.
      - node_features - a node whose only errors are ``kubelet-blocks-upgrade`` or
        ``kubelet-gate-blocks-upgrade`` is no longer ``not-ready``. The run still
        fails. To act on such nodes, read ``upgrade`` in ``report.json``.
      - plan - ``kops-hook-missing`` is an error there, and the first-boot files are
        still written. Merge ``first-boot/kops.yaml`` into the Cluster, or accept
        the finding in ``nodeready_ignore`` if your image has the plugins.
      - plan - files that were skipped are now judged, so a repository that passed
        may fail. Set ``nodeready_only_new`` with a baseline, or accept a finding
        in ``nodeready_ignore``.
      bugfixes:
      - Extra arguments in a form that the ``apiVersion`` of kubeadm or Cluster API does
        not take are an error.
      - Cilium's ``extraArgs`` and ``extraEnv`` count, and a post-renderer that changes
        a ConfigMap leaves the chart's values ``unchecked``.
      - A Pod that has ended no longer needs a node.
      - A CNI finding is not resolved by a run in which its check did not finish,
        such as one whose proof was off, was cut short or lacked a plugin, or whose
        download failed.
      - A Node that is joining, leaving or deallocated no longer fails an audit, with
        or without SSH. It is ``not-run``, with the new finding ``cluster-node-in-transition``,
        which is a warning if the Node is stuck in that state.
      - A Node with Karpenter's taint, or another that carries no time, fails the
        audit once it has not been Ready for 30 minutes.
      - A Ready Node with Karpenter's disruption taint is excused for 30 minutes,
        and no longer without end.
      - A fatal kubelet configuration is found when ``mv``, ``cp -p``, a swapped link
        or directory, or a deleted drop-in put it in place under a running kubelet.
        A ``chmod`` no longer stops a restart of a daemon that accepts its files.
      - A finding goes under its cause only if both concern the same plugin, and no
        longer because a message happens to hold the plugin's name.
      - A finding is resolved only if its own check ran to the end on that node.
      - A firewall or a route that was expected to drop packets is no error if real
        traffic passes.
      - A kubeconfig on a node is read by its current context. With several clusters
        in the file, a node could be compared with the wrong cluster, and ``node_config``
        could ask the wrong API server.
      - A kubelet configuration in an encoding that the kubelet refuses is an error.
      - A kubelet in a container that cannot be entered no longer ends the node's
        survey.
      - A kuberc's defaults and aliases no longer change our kubectl commands. Its
        allowlist of credential plugins stays in force.
      - A kustomize patch now changes only the HelmReleases that its target selects.
        Its ``labelSelector``, ``annotationSelector``, ``namespace``, ``group`` and
        ``version`` were ignored. A target that cannot be decided gives ``manifest-unchecked``.
      - A live cluster's node is ``not-ready`` if the provider's agent or kube-proxy
        is missing from it, is stuck in Terminating, or is running between two crashes.
        After a reboot, the agent's time to start counts from when the Node became
        Ready.
      - A node fails if the provider's agent or kube-proxy keeps crashing or stays
        not ready there (``health-provider-down``, and the new ``cluster-kube-proxy-down``).
      - A pod that no Node can run, and that the autoscaler refuses to add a node
        for, is an error with the autoscaler's reason.
      - A pod's failure within the second in which the kubelet started was missed
        in a log file.
      - A pod's first failed try, and a pod that waits for a pool to scale from zero,
        no longer fail an audit.
      - A rollback is ``incomplete`` if no node has a record of the run in ``nodeready_run``.
      - A volume mount that does not fit the image, such as a wrong ``subPath``, no
        longer makes the node ``not-ready``.
      - A warning of sudo, such as ``unable to resolve host``, no longer hides why
        a module failed.
      - Against a baseline, a finding that has moved to another file or checkout directory
        is no longer new, and a second object with an old fault now is.
      - Another finding on a node no longer hides a dead sandbox, and the causes of
        two nodes are no longer merged.
      - Argo CD's values are merged as Argo CD does it, for repeated and missing ``valueFiles``,
        globs, ``forceString``, ``.argocd-source.yaml``, ``sourceHydrator``, a generator's
        own template, and matrix and merge generators and selectors.
      - CRI-O's drop-ins are read at any depth. A link to a directory among them,
        which stops CRI-O, is an error.
      - Calico gets no false finding for a pool that serves only LoadBalancers, for
        bandwidth annotations from 3.30 on, or for a missing ``ip_set`` in its nftables
        mode.
      - Cilium with ``cni.customConf`` or ``cni.configMap`` is judged by the network
        on the node. ``hostPort.enabled`` counts only before 1.19, and a hostPort
        that rests on it is ``unchecked`` if the chart's version is not known.
      - Environment files are read and edited by systemd's grammar, so a ``KUBELET_EXTRA_ARGS``
        of several lines stays valid. A NUL in a unit or an environment file, and
        an invalid escape in YAML, no longer end in a traceback.
      - Failing pods are found in k0s's log, which quotes each of the kubelet's lines.
      - Fixes restart the node's own unit of k3s, RKE2 or k0s, copy plugins without
        overwriting any, and set one sysctl without reloading the others.
      - Karpenter's NodePools are matched with their EC2NodeClasses in linear time.
      - Masking takes linear time. One long image name could hang an audit.
      - On k3s, a fix for its built-in Flannel restarts k3s, and no longer points
        at a pod that does not exist.
      - Providers that run on different nodes, as on EKS with hybrid nodes, are no
        longer a conflict. Each node is checked against the provider whose DaemonSet
        or Helm values select it.
      - Short-lived pods that keep failing for one cause make their node ``not-ready``,
        and a new pod's first failed try no longer lowers the finding of earlier pods.
      - The command that undoes a run keeps all of the run's connection options.
      - The patches and components under ``kustomize`` in an Argo CD Application's
        source are now applied to HelmReleases.
      - The proof no longer gives a false ``cni-proof-refused`` on a node without
        ``/bin/sh``.
      - The summary cuts no path or URL, and does not offer one node's command for
        another.
      - Unrelated pods that are stuck on one error fail their node, whatever words
        the error holds. Containers that the runtime cannot create or start count
        too.
      - With ``--skip-tags report``, a run that had no host to examine exited with
        0.
      - With a kubeconfig and no inventory, ``--limit`` examined nothing, wrote no
        report, and exited with 0.
      - With kubectl 1.33 or older and a server URL that has a path, as Rancher's
        has, the cluster at the server's root was read and canaries were left behind.
        Every request now goes to the cluster that the kubeconfig names.
      - '``kops-hook-missing`` is also reported for a hook that leaves out a needed
        plugin or some nodes, and no longer for a Cluster that only shares its manifests
        with one that needs the hook.'
      - bottlerocket - text that an eksctl file gives as a bare number or boolean,
        such as an unquoted version 1.30, is now an error, since eksctl refuses the
        file. No patch is written until it is quoted, because applying one rewrote
        such values.
      - bottlerocket role - adding a registry login or mirror no longer deletes the
        object's others from the user data and the patch. If you applied such a patch,
        restore the lost entries from your repository's history.
      - bottlerocket role - an eksctl group that uses another name of a setting, such
        as ``creds``, now gets its patch.
      - bottlerocket role - the guide's commands for applying a patch turned every
        document of a file into the patched object. The new ones change only the document
        that the patch names. Replace any copy in your own scripts.
      - bottlerocket role - the registry login of a Cluster API object is for the
        mirror that is written first, as in EKS Anywhere, and mirrors keep their order.
        Run ``site`` once if an audit says that the rendered file is out of date.
      - canary - Nodes that are joining, leaving or deallocated get no canary and
        fail nothing.
      - canary - policies of any kind that the cluster serves, such as ``ClusterNetworkPolicy``,
        explain blocked traffic. A policy whose selector leaves the canaries out no
        longer hides a broken network.
      - canary - with no inventory, ``nodeready_hosts`` and ``--limit`` select the
        Nodes that get a canary.
      - cni_check - plugins that cannot be compared with the named version or source
        are ``unchecked``, where they passed.
      - cni_plugins - a program over 256 MiB in a source directory is refused, where
        it was passed over.
      - cni_plugins - a replaced plugin keeps a mode that is narrower than 0755, and
        the group that this mode lets in.
      - cni_plugins - a rollback does not uncover a broken plugin in a later directory
        of the runtime.
      - cni_plugins - a rollback that cannot put an earlier file back is incomplete.
      - cni_plugins - an error part-way through a change, such as an immutable plugin,
        left the earlier plugins of that change replaced. They are now put back with
        the record, so ``rollback`` still undoes the change before it, and the error
        says so.
      - cni_plugins - plugins that are links to one program, as on k3s, are run under
        their own names. ``audit`` called them broken, and ``site`` replaced the links.
      - helmfile's values are merged as helmfile does it, for ``defaultInherit``,
        ``except``, nested and redefined templates, the releases and paths of bases
        and later documents, ``condition``, ``missingFileHandler``, ``env`` and empty
        ``set`` values.
      - 'k3s with ``docker: true``, and RKE2 with logging flags in ``kubelet-arg``,
        get no false error. ``data-dir`` moves their runtime, network and logs too,
        and RKE2''s ``log-file`` moves the kubelet''s log.'
      - manifests - all documents of a file of Helm values are merged, as Helm does,
        where only the first was read.
      - manifests - every overlay of a HelmRelease counts, where those after the 200th
        were ignored. Bases, components and subcharts may be nested to any depth,
        and a helmfile's bases may have bases.
      - manifests - loops of symbolic links no longer hang a ``**`` glob, and an overlay
        is followed through a link to its base.
      - 'manifests - these are now reported as ``unchecked``, where they were passed
        over: a kustomize patch, a helmfile base or a ``Chart.yaml`` that is needed
        and cannot be read, a found file over 64 MiB, a directory that a glob cannot
        list, and Terraform user data that unpacks to over 1 MiB.'
      - manifests - thousands of releases, ConfigMaps, Secrets, machine configs or
        launch templates no longer take quadratic time.
      - node_config - a later change no longer deletes the kept original of ``config.toml``.
      - node_config - a restart is ``unchecked`` if the runtime did not list its pods
        beforehand.
      - node_config - adding ``--config-dir`` no longer turns on unused drop-ins.
        Ours then gets a directory of its own.
      - node_config - gates are refused for a running kubelet that has no ``--config-dir``
        and that no systemd unit starts. The flag used to go into ``/etc/default/kubelet``,
        which nothing may read, once more at each run.
      - node_config - when a file cannot be written, the error now names the files
        that were put back, and an earlier change that awaits its restart stays.
      - node_features - a file that the running kubelet was started with and that
        has gone is now the error ``kubelet-config-invalid``. This covers its configuration
        on a node without a kubeconfig, and its kubeconfig, client CA, serving certificate
        and key, and credential provider's files.
      - node_health - a Flannel entry whose ``delegate`` is no mapping no longer ends
        the examination with a traceback.
      - node_health - a daemon that is down is quoted with the line that gives the
        cause. An expired certificate was told as a missing bootstrap file.
      - node_health - a plugin that the runtime runs itself is reported as missing
        even if Multus has a copy in its own ``binDir``, as ``cni_plugins`` already
        did.
      - node_health - a running node whose firewall is over a limit of rules, depth
        or time now makes the run incomplete, so it exits with a failure. Accept the
        finding in ``nodeready_ignore`` if you check that firewall in another way.
      - node_health - a sandbox that cannot run the node's own pause image is the
        node's error, and no longer a pod's warning.
      - node_health - the fix of a ``health-unchecked`` finding now follows from its
        cause. A firewall with too many rules no longer says to run as root.
      major_changes:
      - 'The cluster''s network is judged as a whole, in files and in a live cluster:
        its ranges, load balancers'' pools, DNS address, Service proxy, MTU, and the
        values that an installer or a provider''s release refuses. The codes start
        with ``network-``.'
      - The inventory plugin ``nodeready.k8s.nodes`` reaches a cluster's nodes through
        short-lived privileged pods. ``audit``, ``site`` and ``rollback`` then need
        no SSH, and no Python, shell or sudo on the node. ``nodeready_pod_image``
        and ``nodeready_pod_namespace`` shape the pod, and ``examples/rbac/node-pod.yaml``
        has its permissions.
      - The repository is a GitHub Action that checks a pull request against its base,
        annotates the lines and writes the job's summary. ``ci/gitlab.yml`` does the
        same for a merge request, with no image to build.
      minor_changes:
      - A Node's conditions from node-problem-detector and EKS's node monitoring agent
        are reported.
      - A call to a node no longer packs, sends or compiles Ansible's own module code,
        and with pipelining writes no temporary file there. Plugins of up to 4 MB
        go with the call, which saves four SSH commands. These calls no longer write
        Ansible's ``Invoked with`` line to the node's log.
      - A containerd that would start without CRI because inline registry mirrors
        meet a ``config_path`` is an error. Releases 2.2.0 and 2.2.1 add that path
        by themselves.
      - A count or a timeout that is no whole number gets one form of error, which
        gives its bounds.
      - A failing sandbox gets a fix of its own when a plugin's login is refused,
        the API server is out of its reach or behind a proxy, or the node lacks a
        kernel module, iptables, open files, keys or cgroups.
      - A failure that no known cause explains lists the settings in which the node
        differs from those that work, and from its own last good run.
      - A filter loads only its own code, so a task that uses one for every host is
        up to three times as fast.
      - A finding about a value in your files has its ``file`` and ``line``, in the
        summary, the page, JUnit and ``report.json``.
      - A fix that runs one of our playbooks gives the whole command, with the run's
        options and ``--limit``.
      - A kube-proxy that is dead, frozen or cut off from the API server is found
        on the node, though its rules still work.
      - 'CNI plugins 1.10.0 are pinned for amd64 and arm64. ``cni_plugins_version:
        latest``, and a node with no plugins, get the newest release that is pinned
        for the node''s architecture. A new first-boot script covers only the architectures
        of one release, so for arm and ppc64le set ``cni_plugins_version: "1.9.1"``.
        A merged kops hook keeps its release.'
      - Canaries run in a namespace that demands a range of user IDs.
      - Each CVE is a ``cni-release-vulnerable`` finding of its own, so a further
        one is new against a baseline.
      - Findings have ``commands``, and the summary prints each command whole on its
        own line.
      - For kubelet 1.38, a range in ``/etc/subuid`` or a pod's saved range that holds
        the ID 4294967295 is reported.
      - Messages show the start of a digest, and paths without ``..``.
      - Reports name an EKS cluster without the account number of its context.
      - Talos's machine configurations and patches, k3s's and RKE2's options, an Ansible
        inventory's variables, eksctl's add-ons and Cluster API's ClusterClass are
        read. A cluster's file that cannot be followed is ``unchecked``.
      - The callback ``nodeready.k8s.summary`` shows how many nodes are done, and
        then only the verdict. Set ``ANSIBLE_STDOUT_CALLBACK=nodeready.k8s.summary``
        to use it. A clone's ``ansible.cfg`` does.
      - The collection installs no import hook and no collector hook in Ansible's
        process.
      - The fixes of CNI findings give whole commands. Those for a CVE or a plugin
        that is too old really upgrade it.
      - The flags of MicroK8s's kubelet are read from ``args/kubelet``, and checked
        like any other kubelet's.
      - The headline of a run says what ``--limit`` or tags have limited it to.
      - The modules' pages describe the keys ``commands`` and ``variant`` of a finding.
      - The page shows each node's path from the runtime to its hostPorts, with each
        step passed, failed or not tried.
      - The report's tasks are now ``Write the report``, which also prints the verdict
        and publishes the stats, and ``Fail the hosts that failed in the report``.
        The ``ok`` counts in Ansible's recap are lower for it.
      - The verdict lists what the run changed, and says on how many nodes canary
        pods started.
      - Through pods, Bottlerocket and Talos nodes are examined and never changed.
        A fix names their user data or machine configuration, and Bottlerocket's drift
        needs no ``bottlerocket_live_settings``.
      - Under CRI-O, ``node_health`` reports a missing conmon, pinns, runc or crun,
        an absent pause image, and hostPorts that ``disable_hostport_mapping`` turns
        off.
      - With Ansible's default output, far fewer lines come before the verdict, which
        now has colour on a terminal. A node's failure in one of the collection's
        playbooks or roles no longer prints ``[ERROR]`` with the collection's own
        source.
      - With a baseline, ``nodeready_only_new`` fails a run only for what is new or
        worse.
      - With a kubeconfig and no inventory, ``nodeready_hosts`` and ``--limit`` select
        Nodes by name.
      - With a live cluster, each problem names its nodes' OS, instance type, zone
        and pool, which ``report.json`` has in ``nodes.HOST.machine``. An error that
        only the API server showed gives the commands for an audit through a pod.
      - With no version named, ``plan`` keeps the release that a kops Cluster's hook
        installs, and Bottlerocket's container stays at 1.9.1, so that a new pin replaces
        no node.
      - '``examples/rbac/reader.yaml`` may also get the ConfigMap ``cluster-autoscaler-status``,
        which shows a managed autoscaler. Apply the file again. The earlier role still
        works.'
      - '``health-sandbox-failing`` names the stuck pods, and another cause of it
        is new against a baseline.'
      - '``plan`` gives ``manifests-no-provider`` only where something asks about
        the network.'
      - '``plan`` prints the provider, the findings and the verdict. The files that
        it read, the plugins, and the downloads with their digests are in the report.'
      - '``report.json`` gains ``nodes.HOST.traffic``, ``nodes.HOST.settings``, ``nodes.HOST.last_worked``
        and a finding''s ``differences``.'
      - '``site``, ``audit`` and ``rollback`` run their roles as one task for each
        host, which costs the controller less. Tags choose roles as before; ``--start-at-task``
        no longer can.'
      - bottlerocket - an object of Cluster API or EKS Anywhere no longer gets ``bottlerocket-will-not-join``
        for what its management cluster adds.
      - bottlerocket - report kernel lockdown on an NVIDIA variant, a large OS volume
        beside a small data volume, and a ``bootstrap_extra_args`` that reaches no
        launch template. The settings are those of Bottlerocket 1.68, with the keys
        that 1.69 adds.
      - bottlerocket - with ``bottlerocket_write_back``, ``site`` edits the Karpenter,
        Cluster API or eksctl object in its own file, and leaves every other byte
        as it is. A patch for an EC2NodeClass always keeps the comments in its TOML.
      - cni_plugins - correcting the owner or mode of a plugin needs no download.
      - cni_plugins, cni_check, cni_assets - the version ``latest`` asks for the newest
        pinned release.
      - node_features - ``node_features_target_version`` also judges workloads, with
        one finding for all that each needs. No fix advises a runtime that is too
        old for the pod's other fields.
      - node_features - a pod's key that is close to a field which we read, such as
        ``hostUser``, gives the new ``workload-field-misspelt``. It is a warning,
        and an error if only case or punctuation differs, or the field is in the wrong
        place.
      - node_features - a removed or unknown flag of the API server, scheduler or controller
        manager, such as ``--cloud-provider`` from 1.33, gives the new ``control-plane-flag-invalid``.
      - node_features - restart rules and a ``procMount`` that the API server would
        refuse give ``workload-refused``.
      - plan - warns if the provider waits for each Node's podCIDR, and kubeadm or Cluster
        API has no pod range.
      - node_health - ``bridge-nf-call-iptables`` set to 0 is now an error where kube-proxy's
        rules are on the node, and under a root of files. So is a ``resolvConf`` that
        names only the loopback, on a running node.
      - node_health - ``health-firewall-closed`` warns of a firewall that will drop
        the provider's tunnel, on a node that has yet to join and in an image's files
        (saved iptables rules, ufw and firewalld).
      - node_health - checks the agents of Calico, Amazon VPC CNI and thick Multus,
        and names a Multus file that was left behind.
      - node_health - names a ``NO_PROXY`` of the kubelet or the runtime that misses
        the API server, and gives the command that adds it.
      - node_health - names a kubelet's certificate or a plugin's token that has expired
        or is overdue for renewal, a kubeconfig that the network names and that is
        absent, and a wrong clock.
      - node_health - names a missing cgroup controller or ``apparmor_parser``, a
        ``maxPods`` above the node's range, an invalid node name, and conntrack, ARP,
        inotify and process ID limits that are reached or nearly.
      - node_health - names a pod or Service range that covers the API server, a node
        with no BGP session, and a firewall in front of an API server on another port
        than 6443.
      - node_health - names a search domain with a wildcard record, a tunnel whose
        MAC address other nodes no longer have right, and an empty record under ``/var/lib/cni``
        that keeps a sandbox from being removed.
      - node_health - names nodes that share a name, an address, a machine ID or a
        tunnel's MAC address, and unequal MTUs.
      - node_health - new findings name a route or routing rule that takes pods' packets,
        a lost tunnel or one with the wrong address, too large an MTU, strict ``rp_filter``,
        IPv6 that is off, hairpin, a lost masquerade, missing or stale hostPort rules,
        rules in both backends of iptables, a wrong ``clusterDNS`` or ``resolvConf``,
        and a pod or Service range that covers the node's own network.
      - node_health - the firewall is also judged under Calico, Canal and Cilium,
        for IPv6, for BGP, IPIP, Geneve and WireGuard, and for what pods send to the
        API server on their own node. A tunnel's port and link are read from the link.
      - plan - read the files that a Talos machine configuration writes, and the variables
        of talhelper's ``talenv.yaml``.
      - plan - report a NodePool whose class is not among the manifests, or whose
        requirements no node can meet.
      - plan - with a baseline, report a change that running nodes cannot follow,
        such as another pod range or provider or a skipped minor of Kubernetes, and
        each plugin that is newly required.
      release_summary: Real traffic now decides whether a node is ready, nodes without
        SSH are examined and repaired through pods, and ``plan`` points at the line
        of a bad change. Exit status 0 means that all that was asked for was done,
        so some runs that passed now fail. ``site`` no longer upgrades plugins unless
        a version is named. Each breaking change below has its upgrade step.
      security_fixes:
      - A rollback keeps a later ``chmod``, ``chown`` or change of the ACL.
      - An edited file keeps its ACL and extended attributes, and no file takes its
        directory's default ACL. Before, a file lost its ACL, and its group gained
        the access of the ACL's mask. If ``node_config`` has edited a file that had
        an ACL, such as ``config.toml``, set that ACL again.
      - 'More logins in events, logs and errors are masked, such as ``HTTPS_PROXY=user:password@host``,
        a URL''s password with a slash, ``pass=``, ``--token X`` and ``Authorization:
        Token X``. Check earlier reports that you have shared.'
      - Reports also mask account keys in connection strings, secrets in XML elements,
        the paths of webhooks, and a password that follows its setting's name as ``-v
        VALUE``.
    fragments:
    - 2.0.0.yml
    - bottlerocket.yml
    - canary.yml
    - causes.yml
    - changes.yml
    - cni.yml
    - config.yml
    - declare.yml
    - health.yml
    - inputs.yml
    - installers.yml
    - lines.yml
    - live-verdicts.yml
    - live.yml
    - machine.yml
    - model.yml
    - network.yml
    - one-task.yml
    - pods.yml
    - providers.yml
    - quiet.yml
    - tidy.yml
    - traffic.yml
    - upstream.yml
    - verdict.yml
    plugins:
      callback:
      - description: Show progress, and then only the verdict
        name: summary
        namespace: null
      inventory:
      - description: A cluster's Nodes as hosts that are reached through pods
        name: nodes
        namespace: null
    release_date: '2027-01-04'
