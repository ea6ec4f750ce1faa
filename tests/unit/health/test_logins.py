"""Certificates, tokens, the clock and proxies."""

import base64
import json
import os
import shutil
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from ansible_collections.nodeready.k8s.plugins.module_utils._config.pods import ApiServer
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host import logins
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host.health import SandboxedPod
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host.logs import Complaint
from ansible_collections.nodeready.k8s.plugins.module_utils._node.root import Root
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health import proxy
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.verdict import causes_among
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

KUBECONFIG, CURRENT = "/etc/kubernetes/kubelet.conf", "/var/lib/kubelet/pki/kubelet-client-current.pem"
CALICOS = "/etc/cni/net.d/calico-kubeconfig"
DAY = 86400


def certificate(begins, ends):
    """A key and a certificate, as the kubelet stores them. The dates are days from now."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("O=system:nodes,CN=system:node:worker-7")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 7, now + timedelta(begins), now + timedelta(ends))
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return (private + builder.sign(key, hashes.SHA256()).public_bytes(pem)).decode()


def token(**days):
    claims = json.dumps({claim: int(time.time() + DAY * count) for claim, count in days.items()})
    return f"eyJhbGciOiJSUzI1NiJ9.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.s3cret"


def kubeconfig(user, server="https://10.0.0.1:6443", dump=yaml.safe_dump, **cluster):
    clusters = {"old": {"server": "https://old.example"}, "own": {"server": server, **cluster}}
    return dump(
        {
            "clusters": [{"cluster": each, "name": name} for name, each in clusters.items()],
            "users": [{"name": "old", "user": {"token": token(exp=-9)}}, {"name": "own", "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in clusters],
            "current-context": "own",
        }
    )


def log_in(node, begins=-1, ends=364):
    node.put(KUBECONFIG, kubeconfig({"client-certificate": CURRENT}))
    node.put(CURRENT, certificate(begins, ends))


def use_calico(node, user, server="https://[10.96.0.1]:443"):
    node.network({"type": "calico", "kubernetes": {"kubeconfig": CALICOS}})
    node.put(CALICOS, kubeconfig(user, server))


def set_unit(node, unit, settings):
    node.put(f"/etc/systemd/system/{unit}.service.d/proxy.conf", f"[Service]\n{settings}\n")


def cut_off(seen):
    now = seen.live.now
    seen.live.kubelet.complaints.append(Complaint("api-server", "Failed to update lease: refused", now, now))


def paste(node, finding):
    """Run a fix's commands on the node's files, with a systemctl that does nothing."""
    for command in finding.commands:
        rooted = command.replace(" /etc/", f" {node.root}/etc/").replace(">/etc/", f">{node.root}/etc/")
        rooted = rooted.replace(f" {CURRENT}", f" {node.root}{CURRENT}")
        subprocess.run(["bash", "-ec", f"systemctl() {{ :; }}; {rooted}"], check=True, env={"PATH": os.defpath})


@pytest.mark.parametrize(
    "dump",
    [
        yaml.safe_dump,
        json.dumps,
        lambda data: json.dumps(data, indent=2),
        lambda data: yaml.safe_dump(data, default_flow_style=True),
        lambda data: yaml.safe_dump(data, default_flow_style=None, default_style='"', width=9999),
        lambda data: "\ufeff# Written by hand\r\n" + yaml.safe_dump(data, indent=4).replace("\n", "\r\n"),
    ],
)
def test_a_kubeconfigs_current_context_is_read_in_any_style(tmp_path, dump):
    embedded = base64.b64encode(certificate(-1, 20000).encode()).decode()
    (tmp_path / "config").write_text(kubeconfig({"client-certificate-data": embedded}, dump=dump))
    found = logins.kubeconfig(Root(str(tmp_path)), "/config")
    assert (found.server, found.credential.node_name) == (logins.Server("https", "10.0.0.1", 6443), "worker-7")
    assert round((found.credential.ends - found.credential.begins) / DAY) == 20001


def test_a_nodes_cluster_is_that_of_its_current_context(node):
    def cluster(authority, before=""):
        node.put(KUBECONFIG, before + kubeconfig({}, **{"certificate-authority-data": authority}))
        return node.examine().facts.cluster

    assert cluster("TkVX", "# certificate-authority-data: T0xE\n") == cluster("TkVX") != cluster("T0xE")


def test_pods_are_read_with_the_server_and_the_login_of_the_current_context(tmp_path):
    (tmp_path / "own.pem").write_text(certificate(-1, 1))
    user = dict.fromkeys(("client-certificate", "client-key"), "own.pem")
    text = kubeconfig(user, "https://127.0.0.1:6443", **{"certificate-authority": "own.pem"})
    (tmp_path / "config").write_text(f"# client-key: gone.pem\n{text}")
    assert ApiServer(Root(str(tmp_path)), "/config")._connection.host == "127.0.0.1"


@pytest.mark.parametrize(
    ("begins", "ends", "severity", "words"),
    [
        (-366, -1, "error", "expired on"),
        (1, 366, "error", "a clock is wrong"),
        (-340, 25, "warning", "past its time for renewal"),
        (-320, 45, None, ""),
        (-0.01, 0.03, None, ""),
    ],
)
def test_the_kubelets_certificate(node, begins, ends, severity, words):
    log_in(node, begins, ends)
    assert node.verdict() == ([("kubelet-certificate", severity)] if severity else [])
    assert words in node.said and ("system:node:worker-7" in node.said) == bool(severity)


@pytest.mark.parametrize(("text", "words"), [("", "empty or damaged"), (None, "does not exist")])
def test_a_certificate_that_is_damaged_or_gone(node, text, words):
    log_in(node)
    node.remove(CURRENT) if text is None else node.put(CURRENT, text)
    assert node.verdict() == [("kubelet-certificate", "error")] and words in node.said


@pytest.mark.parametrize("user", [{"exec": {"command": "aws"}}, {"token": "opaque"}, {"token": token(iat=-400)}])
def test_a_login_without_dates_is_no_finding(node, user):
    node.put(KUBECONFIG, kubeconfig(user))
    assert node.verdict() == []


@pytest.mark.parametrize(
    "text", ["{clusters: [", kubeconfig({}).replace("context: own", "context: gone")], ids=["cut", "name"]
)
def test_a_kubeconfig_that_we_cannot_follow_is_unchecked(node, text):
    node.put(KUBECONFIG, text)
    assert node.verdict() == [("unchecked", "unchecked")] and KUBECONFIG in node.said


def test_a_valid_certificate_beside_the_expired_one_is_linked_again(node):
    log_in(node, -366, -1)
    node.put(CURRENT.replace("current", "2020-01-01"), certificate(-1, 364))
    node.put(CURRENT.replace("current", "2021-01-01"), certificate(-9, -1))
    paste(node, *node.examine().findings)
    assert node.verdict() == []


def test_an_expired_certificate_is_the_cause_of_a_kubelet_that_is_down(node):
    log_in(node, -366, -1)
    node.come_alive(lambda seen: setattr(seen.live.kubelet, "healthz", "does not answer"))
    ((effect, cause),) = causes_among(node.examine().findings).items()
    assert (effect.code, cause.code) == ("health-kubelet-down", "health-kubelet-certificate")


def test_with_a_bootstrap_file_only_a_failing_kubelet_is_certain(node):
    log_in(node, -366, -1)
    node.put("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--bootstrap-kubeconfig=/etc/bootstrap.conf\n")
    node.put("/etc/bootstrap.conf", kubeconfig({"token": "opaque"}))
    assert node.verdict() == [("kubelet-certificate", "warning")]
    node.come_alive(cut_off)
    assert ("kubelet-certificate", "error") in node.verdict()


@pytest.mark.parametrize(
    ("skew", "is_failing", "expected"),
    [
        (60, False, None),
        (-60, False, None),
        (4000, False, "warning"),
        (-2 * DAY, True, "error"),
        (400 * DAY, True, "error"),
    ],
)
def test_a_wrong_clock_is_blamed_and_not_the_certificate(node, skew, is_failing, expected):
    def with_clock(seen):
        seen.machine.clock = time.time() + skew
        if is_failing:
            cut_off(seen)

    log_in(node)
    node.come_alive(with_clock)
    found = [each for each in node.verdict() if each[0] != "kubelet-cut-off"]
    assert found == ([("clock-wrong", expected)] if expected else [])


@pytest.mark.parametrize(
    ("days", "expected"),
    [({"iat": -2, "exp": -1}, "error"), ({"iat": -0.95, "exp": 0.05}, "warning"), ({"iat": -0.3, "exp": 0.7}, None)],
)
def test_a_plugins_token(node, days, expected):
    use_calico(node, {"token": token(**days)})
    node.come_alive()
    assert node.verdict() == ([("network-login", expected)] if expected else [])


def test_a_kubeconfig_that_the_network_names_is_absent(node):
    use_calico(node, {})
    node.remove(CALICOS)
    assert node.verdict() == [("network-login", "error")] and CALICOS in node.said
    shutil.rmtree(node.root / "proc")
    assert node.verdict() == [("network-login", "warning")]
    node.leave()
    assert node.verdict() == []


def test_no_secret_leaves_the_node(node):
    replies = []
    log_in(node)
    use_calico(node, {"token": token(exp=1)})
    set_unit(node, "containerd", "Environment=HTTPS_PROXY=http://me:s3cret/x@proxy.example:3128 TOKEN=s3cret")
    node.come_alive(lambda seen: replies.append(repr(seen)))
    node.examine()
    assert "proxy.example" in replies[0] and "s3cret" not in replies[0] and "BEGIN" not in replies[0]


# Each answer is that of http.ProxyFromEnvironment in Go 1.26.
@pytest.mark.parametrize(
    ("host", "exempting", "catching"),
    [
        (
            "10.96.0.1",
            ["10.96.0.1", "a, 10.96.0.9/12", "10.96.0.1:443", "*"],
            ["10.*", "10.96.0.1:80", ".0.1", "", "10.96.0.0/255.0.0.0", "a 10.96.0.1"],
        ),
        (
            "api.k8s.example",
            ["k8s.example", ".K8S.example", "*.k8s.example", "api.k8s.example:443"],
            [".api.k8s.example", "s.example", "*example", "0.0.0.0/0", "https://api.k8s.example"],
        ),
        ("fd00::1", ["fd00::/108", "fd00:0::1", "[fd00::1]:443"], ["[fd00::1]", "10.0.0.0/8"]),
        ("127.0.0.1", [""], []),
        ("localhost", [""], []),
    ],
)
def test_no_proxy_follows_gos_rules(host, exempting, catching):
    server = logins.Server("https", host, 443)
    assert [each for each in exempting + catching if proxy.is_exempt(server, each)] == exempting


@pytest.mark.parametrize(
    ("settings", "is_caught"),
    [
        ("Environment=HTTPS_PROXY=http://proxy.example:3128", True),
        ("Environment=https_proxy=proxy.example:3128 no_proxy=localhost,10.*", True),
        ('Environment=HTTPS_PROXY=http://proxy.example "NO_PROXY=a b" no_proxy=10.96.0.0/12', True),
        ("EnvironmentFile=/etc/proxy.env", True),
        ("Environment=HTTPS_PROXY=http://proxy.example NO_PROXY= no_proxy=10.96.0.0/12", False),
        ("Environment=HTTP_PROXY=http://proxy.example", False),
    ],
)
def test_a_plugin_inherits_the_runtimes_proxy_and_the_fix_exempts_the_service(node, settings, is_caught):
    use_calico(node, {})
    node.put("/etc/proxy.env", "HTTPS_PROXY=http://proxy.example\nNO_PROXY=.example")
    set_unit(node, "containerd", settings)
    assert node.verdict() == ([("proxy", "error")] if is_caught else [])
    for finding in node.examine().findings:
        paste(node, finding)
    assert node.verdict() == []


def test_a_runtimes_proxy_does_no_harm_to_a_network_that_never_logs_in(node):
    set_unit(node, "containerd", "Environment=HTTPS_PROXY=http://proxy.example")
    assert node.verdict() == []


@pytest.mark.parametrize(("created", "expected"), [(50, [("proxy", "error")]), (150, [])])
def test_a_pod_that_has_started_shows_that_the_proxy_works(node, created, expected):
    def with_proxy(seen):
        seen.logins.runtime_environment.running, seen.runtime.started = {"HTTPS_PROXY": "proxy.example"}, 100
        seen.pods.append(SandboxedPod("shop/web", "u", "s", created, ["10.244.3.2"], []))

    use_calico(node, {})
    node.come_alive(with_proxy)
    assert node.verdict() == expected


def test_the_settings_name_a_daemons_proxy_variables_and_not_their_values(node):
    def with_proxy(seen):
        seen.logins.runtime_environment.running = {"HTTPS_PROXY": "http://me:hunter2@proxy.example"}

    node.come_alive(with_proxy)
    settings = node.examine().facts.comparable
    assert settings["environment runtime.HTTPS_PROXY"] == "set" and "hunter2" not in str(settings)


def test_the_kubelets_proxy_is_an_error_once_the_kubelet_is_cut_off(node):
    def with_proxy(seen):
        seen.logins.kubelet_environment.running = {"HTTPS_PROXY": "proxy.example"}

    log_in(node)
    set_unit(node, "kubelet", "Environment=HTTPS_PROXY=http://proxy.example")
    assert node.verdict() == [("proxy", "warning")]
    node.come_alive(with_proxy)
    assert node.verdict() == []
    node.come_alive(lambda seen: (with_proxy(seen), cut_off(seen)))
    assert [cause.code for cause in causes_among(node.examine().findings).values()] == ["health-proxy"]
    node.put(KUBECONFIG, kubeconfig({}, **{"proxy-url": "http://own.example"}))
    assert node.verdict() == [("kubelet-cut-off", "error")]


@pytest.mark.parametrize(
    ("unit", "variables", "is_caught"),
    [
        ("rke2-server", "HTTPS_PROXY=proxy.example", False),
        ("rke2-server", "HTTPS_PROXY=proxy.example\nCONTAINERD_NO_PROXY=.example", True),
        ("rke2-agent", "CONTAINERD_HTTPS_PROXY=proxy.example", True),
        ("rke2-agent", "HTTPS_PROXY=proxy.example\nCONTAINERD_NO_PROXY=10.96.0.0/12", False),
    ],
)
def test_a_distribution_hands_its_variables_to_its_own_containerd(node, unit, variables, is_caught):
    for path in (
        "/usr/bin/kubelet",
        "/usr/bin/containerd",
        "/var/lib/kubelet/config.yaml",
        "/etc/containerd/config.toml",
    ):
        node.remove(path)
    start = f"ExecStart=/usr/local/bin/{unit.replace('-', ' ')}"
    node.put(f"/etc/systemd/system/{unit}.service", f"[Service]\nEnvironmentFile=-/etc/default/{unit}\n{start}\n")
    node.put("/var/lib/rancher/rke2/agent/etc/containerd/config.toml", "version = 2\n")
    node.put(f"/etc/default/{unit}", variables)
    use_calico(node, {})
    caught = [each for each in node.examine().findings if each.code == "health-proxy"]
    assert bool(caught) == is_caught
    for finding in caught:
        paste(node, finding)
    assert "proxy" not in dict(node.verdict())
