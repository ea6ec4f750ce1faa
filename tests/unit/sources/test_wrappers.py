import pytest
from ansible_collections.nodeready.k8s.plugins.filter.filters import cni_assets
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.part import Part
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from .objects import (
    CALICO,
    CHAINED,
    CHAINED_TEXT,
    UNCHAINED,
    UNCHAINED_TEXT,
    application,
    application_set,
    configmap,
    eks_anywhere,
    helmfile,
    k3s,
    kustomization,
    proxy,
    release,
    secret,
    thing,
    umbrella,
    values_from,
)

MODE = "cni.chainingMode"
GENERATOR = {"name": "settings", "files": ["values.yaml=./own.yaml"]}
OCI = thing("source.toolkit.fluxcd.io/v1", "OCIRepository", "x", spec={"url": "oci://example.com/charts/cilium"})
IN_GIT = {"spec": {"chart": "./charts/network", "sourceRef": {"kind": "GitRepository"}}}
AIM = {"kind": "HelmRelease", "name": "cil.*"}
OPERATION = "- {op: replace, path: /spec/values/cni/chainingMode, value: portmap}"

# Each layout chains portmap, and the reason must start so.
CHAINING = {
    "flux": ({"a.yaml": release(values=CHAINED)}, f"a.yaml sets spec.values.{MODE}"),
    "flux, from a ConfigMap": (
        {"a.yaml": release(valuesFrom=values_from()), "b.yaml": configmap(CHAINED_TEXT)},
        f"a.yaml (spec.valuesFrom[0], b.yaml) sets data.values.yaml.{MODE}",
    ),
    "flux, from a Secret": (
        {"a.yaml": (release(valuesFrom=values_from("Secret", valuesKey="k")), secret(CHAINED_TEXT, "k"))},
        f"a.yaml sets data.k.{MODE}",
    ),
    "flux, a targetPath over inline values": (
        {"a.yaml": (release(values=UNCHAINED, valuesFrom=values_from(targetPath=MODE)), configmap("portmap"))},
        "a.yaml sets data.values.yaml to portmap",
    ),
    "flux, from a generator": (
        {
            "a.yaml": release(valuesFrom=values_from()),
            "kustomization.yaml": kustomization(configMapGenerator=[GENERATOR]),
            "own.yaml": CHAINED,
        },
        f"a.yaml (spec.valuesFrom[0], own.yaml) sets {MODE}",
    ),
    "flux, from an overlay's generator": (
        {
            "base/a.yaml": release(valuesFrom=values_from()),
            "base/kustomization.yaml": {"configMapGenerator": [GENERATOR]},
            "base/own.yaml": UNCHAINED,
            "prod/kustomization.yaml": {"configMapGenerator": [GENERATOR | {"behavior": "replace"}]},
            "prod/own.yaml": CHAINED,
        },
        "base/a.yaml (spec.valuesFrom[0], prod/own.yaml)",
    ),
    "flux, the nearer of two ConfigMaps": (
        {
            "one/a.yaml": release(valuesFrom=values_from()),
            "one/b.yaml": configmap(CHAINED_TEXT),
            "one-more/b.yaml": configmap(UNCHAINED_TEXT),
        },
        "one/a.yaml (spec.valuesFrom[0], one/b.yaml)",
    ),
    "flux, by chartRef": (
        {"a.yaml": release(None, chartRef={"kind": "OCIRepository", "name": "x"}, values=CHAINED), "b.yaml": OCI},
        "a.yaml sets",
    ),
    "flux, a chart in Git": (
        {
            "apps/a.yaml": release(None, values={"cilium": CHAINED}) | {"spec": {"chart": IN_GIT}},
            "charts/network/Chart.yaml": umbrella(),
            "charts/network/values.yaml": {"cilium": CHAINED},
        },
        f"apps/a.yaml (spec.values, charts/network/values.yaml) sets cilium.{MODE}",
    ),
    "flux, an overlay's patch": (
        {"base/a.yaml": release(values=UNCHAINED), "prod/a.yaml": release(None, values=CHAINED)},
        f"prod/a.yaml sets spec.values.{MODE}",
    ),
    "flux, a JSON patch": (
        {"a.yaml": release(), "kustomization.yaml": kustomization(patches=[{"target": AIM, "patch": OPERATION}])},
        "kustomization.yaml sets patches[0].patch[0]",
    ),
    "flux, a JSON patch in a file": (
        {
            "a.yaml": release(),
            "kustomization.yaml": {"patches": [{"target": AIM, "path": "p.yaml"}]},
            "p.yaml": OPERATION,
        },
        "p.yaml sets",
    ),
    "argo, as text": ({"a.yaml": application(values=CHAINED_TEXT)}, f"a.yaml sets spec.source.helm.values.{MODE}"),
    "argo, a parameter over the object": (
        {"a.yaml": application(valuesObject=UNCHAINED, parameters=[{"name": MODE, "value": "portmap"}])},
        "a.yaml sets spec.source.helm.parameters[0]",
    ),
    "argo, a file of another source": (
        {
            "apps/a.yaml": application({"chart": "cilium", "helm": {"valueFiles": ["$git/v/x.yaml"]}}, {"ref": "git"}),
            "v/x.yaml": CHAINED,
        },
        f"apps/a.yaml (spec.sources[0].helm.valueFiles[0], v/x.yaml) sets {MODE}",
    ),
    "argo, an umbrella chart with an alias": (
        {
            "a.yaml": application({"path": "net", "helm": {"valueFiles": ["prod.yaml"]}}),
            "net/Chart.yaml": umbrella(alias="own"),
            "net/values.yaml": {"own": UNCHAINED},
            "net/prod.yaml": {"own": CHAINED},
        },
        f"a.yaml (spec.sources[0].helm.valueFiles[0], net/prod.yaml) sets own.{MODE}",
    ),
    "argo, a set": (
        {
            "a.yaml": application_set(
                {"chart": "cilium", "helm": {"values": "id: {{name}}\n" + CHAINED_TEXT}}, {"git": {}}
            )
        },
        f"a.yaml sets spec.template.spec.source.helm.values.{MODE}",
    ),
    "argo, a list generator": (
        {
            "a.yaml": application_set(
                {"chart": "{{ .name }}", "helm": {"valuesObject": {"cni": {"chainingMode": "{{mode}}"}}}},
                {"list": {"elements": [{"name": "cilium", "mode": "portmap"}, {"name": "shop"}]}},
            )
        },
        "a.yaml sets spec.template",
    ),
    "k3s, set over the config": (
        {
            "a.yaml": k3s(chart="https://example.com/cilium-1.18.2.tgz", set={MODE: "portmap"}),
            "b.yaml": k3s("HelmChartConfig", valuesContent=UNCHAINED_TEXT),
        },
        "a.yaml sets spec.set to portmap",
    ),
    "k3s, the config over the chart": (
        {"a.yaml": k3s(chart="cilium", values=UNCHAINED), "b.yaml": k3s("HelmChartConfig", valuesContent=CHAINED_TEXT)},
        f"b.yaml sets spec.valuesContent.{MODE}",
    ),
    "k3s, a Secret": (
        {
            "a.yaml": (
                k3s(chart="cilium", valuesSecrets=[{"name": "settings", "keys": ["k"]}]),
                secret(CHAINED_TEXT, "k"),
            )
        },
        "a.yaml sets data.k",
    ),
    "rke2, by default": ({"a.yaml": k3s("HelmChartConfig", "rke2-cilium")}, "a.yaml (by the default of rke2-cilium)"),
    "cluster api": (
        {"a.yaml": proxy("ipam:\n  list:\n  {{- range .x }}\n  - {{ . }}\n  {{- end }}\n" + CHAINED_TEXT)},
        f"a.yaml sets spec.valuesTemplate.{MODE}",
    ),
    "eks anywhere": ({"a.yaml": eks_anywhere()}, "a.yaml (spec.clusterNetwork.cniConfig.cilium, by the default"),
    "kustomize": (
        {"kustomization.yaml": {"helmCharts": [{"name": "cilium", "valuesFile": "v.yaml"}]}, "v.yaml": CHAINED},
        f"kustomization.yaml (helmCharts[0].valuesFile, v.yaml) sets {MODE}",
    ),
    "helmfile, set over values": (
        {"helmfile.yaml": helmfile(values=[UNCHAINED], set=[{"name": MODE, "value": "portmap"}])},
        "helmfile.yaml sets releases[0].set[0]",
    ),
    "helmfile, as a template": (
        {
            "helmfile.yaml.gotmpl": "releases:\n- name: {{ .A }}\n  chart: c/cilium\n  values: [v.gotmpl]",
            "v.gotmpl": "id: {{ .Values.id }}\n" + CHAINED_TEXT,
        },
        "helmfile.yaml.gotmpl (releases[0].values[0], v.gotmpl)",
    ),
    "helmfile, inherited from a base": (
        {
            "helmfile.yaml": {"bases": ["b.yaml"], **helmfile(inherit=[{"template": "t"}])},
            "b.yaml": {"templates": {"t": {"values": [CHAINED]}}},
        },
        "b.yaml sets templates.t.values[0]",
    ),
    "a chart alone": (
        {"c/Chart.yaml": umbrella(alias="net"), "c/values-prod.yaml": {"net": CHAINED}},
        f"c/values-prod.yaml sets net.{MODE}",
    ),
    "argo, a glob": (
        {"a.yaml": application(valueFiles=["$git/v/*.yaml"]), "v/1.yaml": UNCHAINED, "v/2.yaml": CHAINED},
        "a.yaml (spec.source.helm.valueFiles[0], v/2.yaml)",
    ),
    "extraConfig": (
        {"a.yaml": release(values=UNCHAINED | {"extraConfig": {"cni-chaining-mode": "portmap"}})},
        "a.yaml sets spec.values.extraConfig.cni-chaining-mode",
    ),
    "a role's defaults": ({"main.yml": {"cilium_values": CHAINED}}, f"main.yml sets cilium_values.{MODE}"),
}


@pytest.mark.parametrize("layout", CHAINING)
def test_a_chain_is_found_and_its_place_named(repository, layout):
    files, reason = CHAINING[layout]
    needs = repository.write(files).needs()
    assert (needs.provider, needs.findings, repository.faults()) == ("cilium", (), [])
    assert [each[: len(reason)] for each in needs.required["portmap"]] == [reason]


@pytest.mark.parametrize(
    "files",
    [
        {"a.yaml": (release(values=UNCHAINED, valuesFrom=values_from()), configmap(CHAINED_TEXT))},
        {"a.yaml": (release(values={"cni": None}, valuesFrom=values_from()), configmap(CHAINED_TEXT))},
        {"a.yaml": release(values={"hubble": {"id": "${ID}"}}, valuesFrom=values_from("Secret", targetPath="tls.key"))},
        {"base/a.yaml": release(values=CHAINED), "prod/a.yaml": release(None, values=UNCHAINED)},
        {"a.yaml": release(), "kustomization.yaml": {"patches": [{"target": {"name": "shop"}, "patch": OPERATION}]}},
        {"a.yaml": application(values=CHAINED_TEXT, valuesObject={"hubble": {}})},
        {"a.yaml": application(valueFiles=["$git/v.yaml"], values=UNCHAINED_TEXT), "v.yaml": CHAINED},
        {"a.yaml": k3s("HelmChartConfig", "rke2-cilium", valuesContent=UNCHAINED_TEXT)},
        {"a.yaml": eks_anywhere(helmValues={"routingMode": "native"})},
        {"a.yaml": eks_anywhere(skipUpgrade=True), "b.yaml": release()},
        {"helmfile.yaml": helmfile(values=["v.yaml", UNCHAINED]), "v.yaml": CHAINED},
        {"c/Chart.yaml": {"apiVersion": "v2", "name": "cilium"}, "c/values.yaml": ""},
    ],
)
def test_a_later_layer_undoes_the_chain(repository, files):
    needs = repository.write(files).needs()
    assert (needs.provider, needs.required, needs.install_bundle, needs.findings) == ("cilium", {}, False, ())


@pytest.mark.parametrize(
    "files",
    [
        {"a.yaml": release("dashboard", values=CHAINED)},
        {"a.yaml": release("dashboard", valuesFrom=values_from("Secret"))},
        {"a.yaml": application({"chart": "shop", "helm": {"values": "a: [broken"}})},
        {"a.yaml": application({"path": "cilium"})},
        {"kustomization.yaml": {"helmCharts": [{"name": "shop", "valuesFile": "v.yaml"}]}, "v.yaml": CHAINED},
        {"helmfile.yaml": helmfile(installed=False, values=["v.yaml"]), "v.yaml": CHAINED},
        {"helmfile.yaml": {"values": [{"net": {"enabled": False}}], **helmfile(condition="net.enabled")}},
        {
            "c/Chart.yaml": umbrella(condition="cilium.enabled"),
            "c/values.yaml": {"cilium": {"enabled": False, **CHAINED}},
        },
        {"c/Chart.yaml": {"apiVersion": "v2", "name": "shop"}, "c/values.yaml": CHAINED},
        {
            "helmfile.yaml": ({"environments": {"a": {"values": ["a.yaml"]}}}, helmfile(condition="net.enabled")),
            "a.yaml": {"net": {"enabled": False}},
        },
        {"a.yaml": release("cni")},
        {"values.yaml": {"bpf": {"enabled": True}}},
        {"values.yaml": {"routingMode": "REGIONAL"}},
        {"tool.yaml": {"name": "a", "plugins": [{"type": "npm/lint"}]}},
        {"values.yaml": {"podCidr": "10.0.0.0/8", "cni": {"plugins": []}, "cilium": "1.18"}},
    ],
)
def test_other_charts_and_stray_keys_make_no_provider(repository, files):
    needs = repository.write(files | {"calico.yaml": CALICO}).needs()
    assert (needs.provider, needs.findings, repository.faults()) == ("calico", (), [])


@pytest.mark.parametrize(
    ("name", "values", "given"),
    [
        ("v.yaml", {"bpf": {}}, "v.yaml"),
        ("v.yaml", {"bpf": {}, "hubble": {}}, "."),
        ("cilium/v.yaml", {"bpf": {}}, "."),
    ],
)
def test_a_common_key_counts_in_a_named_file_or_with_a_second_sign(repository, name, values, given):
    assert repository.write({name: values}).needs(nodeready_manifests=given).provider == "cilium"


ENCRYPTED = thing("v1", "Secret", "settings", stringData={"values.yaml": "ENC[AES256_GCM,data:hunter2]"})


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (
            {"a.yaml": release(valuesFrom=values_from())},
            "spec.valuesFrom[0] names values.yaml of the ConfigMap settings",
        ),
        (
            {"a.yaml": (release(namespace="a", valuesFrom=values_from()), configmap(CHAINED_TEXT, namespace="b"))},
            "which is not among the manifests",
        ),
        ({"a.yaml": (release(valuesFrom=values_from("Secret")), ENCRYPTED)}, "is encrypted with SOPS"),
        ({"a.yaml": release(valuesFrom=values_from(targetPath=MODE))}, "which is not among the manifests"),
        ({"a.yaml": release(values={"cni": {"chainingMode": "${MODE}"}})}, f"spec.values.{MODE} is a variable"),
        (
            {"a.yaml": release(valuesFrom=values_from()), "x/b.yaml": configmap("a: 1"), "y/b.yaml": configmap("a: 2")},
            "differs between x/b.yaml and y/b.yaml",
        ),
        ({"a.yaml": application(valueFiles=["$other/v.yaml"])}, "$other/v.yaml, which is not in this repository"),
        ({"a.yaml": proxy("cni:\n  chainingMode: {{ .Mode }}")}, f"spec.valuesTemplate.{MODE} is a template"),
        ({"a.yaml": proxy("cni:\n{{- if .X }}\n  chainingMode: portmap\n{{- end }}")}, f"{MODE} is a template"),
        ({"a.yaml": proxy("cni:\n{{ toYaml .X | indent 2 }}")}, "spec.valuesTemplate.cni is a template"),
        ({"helmfile.yaml": helmfile(values=["{{ .Release.Name }}.yaml"])}, "releases[0].values[0] is a template"),
        ({"a.yaml": thing("v1", "ConfigMap", "cilium-config", data={"cni-chaining-mode": "${M}"})}, "is a variable"),
        ({"a.yaml": thing("apps/v1", "DaemonSet")}, "but not the ConfigMap cilium-config"),
    ],
)
def test_what_cannot_be_resolved_is_unchecked_and_the_node_gets_the_bundle(repository, files, said):
    needs = repository.write(files).needs()
    assert [(each.code, each.severity) for each in needs.findings] == [("manifest-unchecked", "unchecked")]
    assert said in needs.findings[0].message and "hunter2" not in str(needs.findings)
    assert (needs.provider, needs.install_bundle) == ("cilium", True)


def test_a_chart_that_only_its_release_names_is_a_guess_until_another_document_agrees(repository):
    repository.write({"a.yaml": release(None, chartRef={"kind": "OCIRepository", "name": "cilium"}, values=CHAINED)})
    needs = repository.needs()
    assert "portmap" in needs.required and "only the name cilium tells" in needs.findings[0].message
    assert repository.write({"b.yaml": application()}).needs().findings == ()


def test_a_chart_that_nothing_names_is_told_by_its_keys(repository):
    repository.write({"a.yaml": application({"path": "elsewhere/net", "helm": {"valuesObject": {"cilium": CHAINED}}})})
    needs = repository.needs()
    assert "portmap" in needs.required and "is not in this repository" in needs.findings[0].message


def test_releases_under_conditions_are_unchecked_and_no_conflict(repository):
    text = "releases:\n{{ if .A }}\n- name: cilium\n  chart: a\n{{ else }}\n- name: flannel\n  chart: b\n{{ end }}"
    needs = repository.write({"helmfile.yaml": text}).needs()
    assert (needs.provider, {each.severity for each in needs.findings}) == (None, {"unchecked"})
    repository.write({"helmfile.yaml": "releases:\n- name: cilium\n{{ .Values.more }}\n- a"})
    assert repository.faults() == [("manifest-unchecked", "unchecked")]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"a.yaml": application(values="a: [hunter2")}, r"a.yaml: spec.source.helm.values cannot be read at its line"),
        ({"a.yaml": release(values=["hunter2"])}, "a.yaml: spec.values must be a mapping"),
        ({"a.yaml": release(values={"cni": {"chainingMode": []}})}, f"a.yaml: spec.values.{MODE} must be text"),
        ({"helmfile.yaml": helmfile(values=["v.yaml"]), "v.yaml": "a: [hunter2"}, "v.yaml, line"),
    ],
)
def test_broken_values_of_a_providers_chart_are_an_error(repository, files, said):
    with pytest.raises(CheckError, match=said) as refusal:
        repository.write(files).needs()
    assert "hunter2" not in str(refusal.value)


def test_a_named_wrapper_reads_its_files_and_a_filter_unwraps_too(repository):
    repository.write(CHAINING["kustomize"][0])
    assert "portmap" in repository.needs(nodeready_manifests="kustomization.yaml").required
    assert "portmap" in cni_assets(release(values=CHAINED))["required"]


@pytest.mark.parametrize(
    ("spec", "provider", "ours"),
    [
        ({}, "calico", set()),
        ({"cni": {"installMode": "CalicoOnly", "ipam": {"type": "HostLocal"}}}, "calico", {"host-local", "portmap"}),
        (
            {"cni": {"installMode": "CalicoOnly"}, "calicoNetwork": {"hostPorts": "Disabled", "sysctl": [{}]}},
            "calico",
            {"tuning"},
        ),
        ({"cni": {"type": "AmazonVPC"}}, "amazonvpc", set()),
        ({"kubernetesProvider": "GKE"}, None, set()),
    ],
)
@pytest.mark.parametrize("is_chart", [False, True])
def test_tigera(repository, spec, provider, ours, is_chart):
    installation = thing("operator.tigera.io/v1", "Installation", spec=spec)
    needs = repository.write(
        {"a.yaml": release("tigera-operator", values={"installation": spec}) if is_chart else installation}
    ).needs()
    assert (needs.provider, needs.ours_to_supply()) == (provider, ours)


@pytest.mark.parametrize(
    "istio",
    [
        application({"chart": "cni", "repoURL": "https://istio.example/charts"}),
        helmfile(chart="istio/cni"),
        release(None) | {"spec": {"chart": {"spec": {"chart": "cni", "sourceRef": {"name": "istio"}}}}},
    ],
)
def test_istios_chart_is_told_by_its_publisher(repository, istio):
    needs = repository.write({"a.yaml": k3s(chart="cilium"), "b.yaml": istio}).needs()
    assert [(each.code, each.subject) for each in needs.findings] == [("cni-provider-exclusive", "istio")]


def test_rke2s_charts_install_their_own_plugins(repository):
    needs = repository.write({"a.yaml": k3s("HelmChartConfig", "rke2-cilium")}).needs()
    assert (needs.ours_to_supply(), "portmap" in needs.never_taken_over) == (set(), True)


def test_a_daemonset_tells_the_provider_unless_it_installs_nothing(repository):
    def daemonset(name, *volumes):
        pod = {"volumes": [{"name": each, "hostPath": {"path": "/etc/cni/net.d"}} for each in volumes]}
        return thing("apps/v1", "DaemonSet", name, spec={"template": {"spec": pod}})

    assert repository.write({"a.yaml": daemonset("calico-node")}).needs().provider == "calico"
    assert repository.write({"b.yaml": daemonset("kube-flannel-ds", "cni")}).needs().provider == "flannel"


def test_kubeadms_configmaps_hold_documents(repository):
    text = "kind: KubeletConfiguration\nfeatureGates: {A: true}"
    repository.write({"a.yaml": thing("v1", "ConfigMap", "kubelet-config", data={"kubelet": text})})
    gate = Part.of(repository.host().manifests().documents()[1])["featureGates.A"]
    assert (gate.origin, gate.path, gate.value, repository.faults()) == (
        "a.yaml",
        "data.kubelet.featureGates.A",
        True,
        [],
    )
    repository.write({"a.yaml": thing("v1", "ConfigMap", "kubeadm-config", data={"ClusterConfiguration": "a: ["})})
    assert repository.faults() == [("manifest-invalid", "error")]


ODD = st.sampled_from([None, True, 7, "", "text", "{{ x }}", "${X}", "\0", "[", [], ["a"], [None], [[]], {}, {"a": 1}])


def with_one_value_replaced(value, data):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list | tuple) else ()
    if not keys or data.draw(st.integers(0, 5)) == 0:
        return data.draw(ODD)
    key, copy = data.draw(st.sampled_from(keys)), dict(value) if isinstance(value, dict) else list(value)
    copy[key] = with_one_value_replaced(value[key], data)
    return type(value)(copy)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(layout=st.sampled_from(sorted(CHAINING)), data=st.data())
def test_a_value_of_any_shape_gives_findings_and_no_crash(repository, tmp_path_factory, layout, data):
    files, top = dict(CHAINING[layout][0]), tmp_path_factory.mktemp("odd")
    name = data.draw(st.sampled_from(sorted(files)))
    changed = with_one_value_replaced(files[name], data)
    files[name] = changed if isinstance(changed, dict | list | tuple) else str(changed)
    own = type(repository)(top, repository.store).write(files)
    assert {each.source for each in own.inputs().values()} >= {str(top / name) for name in files}
