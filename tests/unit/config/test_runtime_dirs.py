"""node_config_runtime_dirs. Where a real containerd is installed in the sandbox, its `config dump` is the judge."""

import re
import subprocess
import tomllib
from dataclasses import replace

import pytest
import yaml
from ansible_collections.nodeready.k8s.plugins.action import node_config
from ansible_collections.nodeready.k8s.plugins.module_utils._config import edits
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.runtime.toml_keys import Document
from ansible_collections.nodeready.k8s.plugins.plugin_utils._config.codes import DIRECTORY_REFUSED
from ansible_collections.nodeready.k8s.plugins.plugin_utils._config.converge import converge
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError

from ...support import tools
from ...support.cni_sandbox import words
from ...support.plugins import scripts
from ..health.node import PORTMAP
from .node import CONTAINERD, DEBIANS, DROP_IN, codes

V2, V3 = 'plugins."io.containerd.grpc.v1.cri"', "plugins.'io.containerd.cri.v1.runtime'"
RUNC = f"[{V2}.containerd.runtimes.runc]\nruntime_type = 'io.containerd.runc.v2'\noptions.SystemdCgroup = true\n"
IMPORTS = "version = 2\nimports = ['conf.d/a.toml']\n"
ALL = ("1.6", "1.7", "2")
LAYOUTS = {
    "Debian's": (ALL, DEBIANS, None),
    "no file": (ALL, None, None),
    "empty": (ALL, "", None),
    "no cni table": (ALL, f"version = 2\n# keep\n{RUNC}", None),
    "no last newline, CRLF": (ALL, f"version = 2\r\n[{V2}.cni] # keep\r\nconf_dir = '/etc/cni/net.d'", None),
    "byte order mark": (("1.6", "1.7"), f"\ufeff{DEBIANS}", None),
    "inline": (ALL, f"version = 2\n[{V2}]\ncni = {{conf_dir = '/etc/cni/net.d'}} # keep\n", None),
    "dotted": (ALL, f"version = 2\n[{V2}]\ncni.conf_dir = '/etc/cni/net.d'\n", None),
    "version 1": (("1.6", "1.7"), "[plugins.cri.cni]\nbin_dir = '/usr/lib/cni'\n", None),
    "version 3": (("2",), f"version = 3\n[{V3}.cni]\nbin_dir = ''\nbin_dirs = [\n '/usr/lib/cni', # keep\n]\n", None),
    "version 3 with bin_dir": (("2",), f"version = 3\n[{V3}.cni]\nbin_dir = '/usr/lib/cni'\n", None),
    "table in an import": (ALL, IMPORTS, f"version = 2\n{RUNC}"),
    "key in both": (ALL, f"{IMPORTS}[{V2}.cni]\nbin_dir = '/a'\n", f"version = 2\n{RUNC}[{V2}.cni]\nbin_dir = '/b'\n"),
    "import without the table": (ALL, f"{IMPORTS}{RUNC}", "version = 2\n[debug]\nlevel = 'info'\n"),
    "stock": (ALL, "default", None),
}


def install(node, release):
    program = tools.need(tools.CONTAINERDS[release]) / "containerd"
    node.put("/usr/bin/containerd", f'#!/bin/sh\nexec {program} "$@"\n', 0o755)
    node.put_plugins(dict.fromkeys(("bridge", "host-local", "loopback", "portmap"), "#!/bin/sh\n"), "/srv/cni")
    node.variables["cni_plugins_bin_dir"] = "/srv/cni"
    return lambda *words: subprocess.run([program, *words], capture_output=True, text=True, check=True).stdout


def settings(dump):
    """Its plugins' directories, and all else."""
    found = tomllib.loads(dump)
    cni = next(table["cni"] for table in found["plugins"].values() if "cni" in table)
    found.pop("imports", None)
    return list(filter(None, [cni.pop("bin_dir"), *(cni.pop("bin_dirs", None) or ())])), found


@pytest.mark.long
@pytest.mark.parametrize(("layout", "release"), [(name, each) for name in LAYOUTS for each in LAYOUTS[name][0]])
@pytest.mark.full
def test_a_real_containerd_reads_the_directory_and_nothing_else_changes(node, layout, release):
    containerd, (_releases, main, imported) = install(node, release), LAYOUTS[layout]
    main = containerd("config", "default") if main == "default" else main
    node.remove(CONTAINERD) if main is None else node.put(CONTAINERD, main)
    node.put("/etc/containerd/conf.d/a.toml", imported or "")
    dump = ("--config", node.path(CONTAINERD), "config", "dump")
    (_dirs, others), tree = settings(containerd(*(("config", "default") if main is None else dump))), node.tree()
    outcome = node.configure(runtime_dirs=True)
    assert (outcome.findings, len(outcome.changes)) == ([], 1), words(outcome)
    bin_dirs, others_after = settings(containerd(*dump))
    assert (bin_dirs[0], others_after) == ("/srv/cni", others)
    assert re.findall("#.*", node.read(CONTAINERD)) == re.findall("#.*", main or "")
    assert node.configure(runtime_dirs=True).changes == []
    assert not node.undo(force=True).failed and node.tree() == tree


def test_an_edit_that_would_reset_the_cgroup_driver_is_refused_by_the_dump(node, monkeypatch):
    install(node, "1.6")
    node.put(CONTAINERD, f"version = 2\n{RUNC}")
    monkeypatch.setattr(
        edits, "_new_text", lambda root, edit, text: Document("version = 2\n").with_value(edit.key, edit.value)
    )
    outcome = node.configure(runtime_dirs=True)
    assert codes(outcome) == ["side-effect"] and "containerd.runtimes.runc" in words(outcome)
    assert node.read(CONTAINERD) == f"version = 2\n{RUNC}"


def test_only_the_value_changes_and_it_stays_text(node):
    odd = '/srv/a"b\\c #é'
    node.put_plugins(dict.fromkeys(("bridge", "host-local", "loopback", "portmap"), "#!/bin/sh\n"), odd)
    assert codes(node.configure(runtime_dirs=True, bin_dir=odd)) == []
    assert node.read(CONTAINERD) == DEBIANS.replace("/usr/lib/cni", '/srv/a\\"b\\\\c #é')


@pytest.mark.parametrize(
    ("plugin", "says"), [("calico", "cp -p -n -t /opt/cni/bin /usr/lib/cni/calico"), ("portmap", "cni_plugins first")]
)
def test_a_directory_that_lacks_a_plugin_of_the_network_is_refused(node, plugin, says):
    node.network({"type": "calico"}, PORTMAP)
    node.put_plugins({plugin: "#!/bin/sh\n"}, "/usr/lib/cni")
    node.remove(f"/opt/cni/bin/{plugin}")
    outcome = node.configure(runtime_dirs=True)
    assert (codes(outcome), node.read(CONTAINERD)) == (["directory-refused"], DEBIANS) and says in words(outcome)
    node.put_plugins({plugin: "#!/bin/sh\n"})
    assert codes(node.configure(runtime_dirs=True)) == []


def a_provider_moves_in(node, directory):
    node.network({"type": "calico"}, PORTMAP)
    node.remove("/opt/cni/bin/calico")
    node.put_plugins({"calico": "#!/bin/sh\n"}, directory)


@pytest.fixture
def working_debian(running):
    running.put_plugins(dict.fromkeys(("bridge", "host-local", "loopback", "portmap"), "#!/bin/sh\n"), "/usr/lib/cni")
    return running


def test_a_rollback_that_would_lose_a_provider_that_came_since_is_refused(working_debian):
    node = working_debian
    node.configure(runtime_dirs=True)
    a_provider_moves_in(node, "/opt/cni/bin")
    for outcome in (node.undo(check_mode=True), node.undo()):
        assert (codes(outcome), outcome.changes, outcome.rollback.holds_back) == (["directory-refused"], [], True)
        assert "cp -p -n -t /usr/lib/cni /opt/cni/bin/calico`" in words(outcome)
    node.put_plugins({"calico": "#!/bin/sh\n"}, "/usr/lib/cni")
    assert (codes(node.undo()), node.read(CONTAINERD)) == ([], DEBIANS)


def test_a_rollback_needs_force_to_bring_back_the_fault_that_was_fixed(running):
    running.configure(runtime_dirs=True)
    assert (codes(running.undo()), running.read(CONTAINERD) == DEBIANS) == (["directory-refused"], False)
    forced = running.undo(force=True)
    assert (codes(forced), codes(forced, "warning"), running.read(CONTAINERD)) == ([], ["directory-refused"], DEBIANS)


def test_site_undoes_its_own_run_without_force(running):
    running.configure(runtime_dirs=True)
    running.runs = 0
    assert (codes(running.undo(run="run-1")), running.read(CONTAINERD)) == ([], DEBIANS)


def test_a_rollback_that_the_plugins_refuse_changes_no_file(working_debian):
    def refuse(_host, directories):
        raise CheckError(DIRECTORY_REFUSED(directories[0], "No"))

    working_debian.configure(runtime_dirs=True)
    before = working_debian.tree()
    outcome = working_debian._run(lambda host: converge(host, refuse), state="rollback")
    assert (outcome.findings[0].subject, outcome.rollback.holds_back, working_debian.tree()) == (
        "/usr/lib/cni",
        True,
        before,
    )


@pytest.mark.parametrize("is_after_failed_canaries", [False, True])
def test_the_role_asks_the_plugins_before_it_undoes_a_gate(running, is_after_failed_canaries):
    running.put(CONTAINERD, "version = 2\n")
    running.remove("/opt/cni/bin/bridge")
    running.site(scripts("new"))
    running.runs = 0
    running.gates(ImageVolume=True)
    running.runs = 0 if is_after_failed_canaries else 1
    step = node_config.ActionModule.step
    outcome = running._run(lambda host: step.run(replace(host, playbook="rollback")), state="rollback", run="run-1")
    expected = (set(), False) if is_after_failed_canaries else ({"cni-removal-refused"}, True)
    assert (set(codes(outcome)), running.path(DROP_IN).exists()) == expected


def test_a_rollback_to_a_plugin_that_cannot_be_run_is_refused(working_debian):
    working_debian.configure(runtime_dirs=True)
    working_debian.path("/usr/lib/cni/bridge").chmod(0o644)
    assert working_debian.undo().findings[0].commands[0] == "chmod u+x /usr/lib/cni/bridge"


def test_the_copy_that_a_refused_rollback_advises_works_and_overwrites_nothing_when_cut_short(running):
    running.put_plugins({name: f"#!/bin/sh\n# {name}\n" for name in ("bridge", "host-local", "loopback", "portmap")})
    running.configure(runtime_dirs=True)
    plugins, (copy, again) = running.plugins(), running.undo().findings[0].commands
    pasted = copy.replace(" /", f" {running.root}/").split()
    for end in range(1, len(pasted) + 1):
        subprocess.run(" ".join(pasted[:end]), shell=True, capture_output=True, check=False)
        assert running.plugins() == plugins
    assert again.endswith("rollback -e nodeready_run=run-1") and codes(running.undo(run="run-1")) == []


def test_a_due_restart_is_refused_if_the_directory_has_come_to_lack_a_plugin(working_debian):
    node = working_debian
    node.configure(runtime_dirs=True, restart=False)
    a_provider_moves_in(node, "/usr/lib/cni")
    assert codes(node.configure(runtime_dirs=True, restart=False)) == []
    assert (codes(node.configure(runtime_dirs=True)), node.daemon("runtime")["starts"]) == (["directory-refused"], 1)
    node.put_plugins({"calico": "#!/bin/sh\n"})
    assert node.configure(runtime_dirs=True).changes == ["restart containerd"]


@pytest.mark.parametrize(
    ("before", "after"),
    [("['/a']", """["/new", '/a']"""), ("[ # one\n  '/a', # two\n]", """["/new", # one\n  '/a', # two\n]""")],
)
def test_a_list_keeps_its_comments(before, after):
    assert Document(f"dirs = {before}\n").with_value(("dirs",), ["/new", "/a"]) == f"dirs = {after}\n"


def test_a_directory_that_is_read_through_a_link_needs_nothing(node):
    node.path("/usr/lib").mkdir(exist_ok=True)
    node.path("/usr/lib/cni").symlink_to("../../opt/cni/bin")
    assert (
        node.configure(runtime_dirs=True).changes == node.configure(runtime_dirs=True, bin_dir="runtime").changes == []
    )


def test_a_broken_file_is_not_edited(node):
    node.put(CONTAINERD, "[plugins")
    assert codes(node.configure(runtime_dirs=True)) == ["cni-runtime-config-invalid"]


def use_crio(node):
    for path in (CONTAINERD, "/usr/bin/containerd"):
        node.remove(path)
    node.put_runtime("crio", "1.34.1")
    node.put("/etc/crio/crio.conf.d/10-crio.conf", '[crio.network]\nplugin_dirs = ["/usr/libexec/cni"]\n')


def test_crio_gets_a_drop_in_that_keeps_its_other_directories(node):
    use_crio(node)
    assert codes(node.configure(runtime_dirs=True)) == []
    written = tomllib.loads(node.read("/etc/crio/crio.conf.d/99-nodeready.conf"))
    assert written == {"crio": {"network": {"plugin_dirs": ["/opt/cni/bin", "/usr/libexec/cni"]}}}
    assert node.configure(runtime_dirs=True).changes == []


def test_a_later_drop_in_of_crios_is_named(node):
    use_crio(node)
    node.put("/etc/crio/crio.conf.d/zz.conf", '[crio.network]\nplugin_dirs = ["/x"]\n')
    outcome = node.configure(runtime_dirs=True)
    assert codes(outcome) == ["directory-refused"] and "zz.conf" in words(outcome)


@pytest.mark.parametrize(
    "config",
    ["/var/lib/kubelet/kubelet.conf", "/etc/kubernetes/kubelet-config.yaml", "/etc/kubernetes/kubelet/config.json"],
)
def test_an_installer_that_rewrites_containerds_file_gets_lines(node, config):
    node.put("/lib/systemd/system/kubelet.service", f"[Service]\nExecStart=/usr/bin/kubelet --config={config}\n")
    node.put(config, node.read("/var/lib/kubelet/config.yaml"))
    outcome = node.configure(runtime_dirs=True)
    assert (codes(outcome), node.read(CONTAINERD)) == (["installer-owns"], DEBIANS)
    value = yaml.safe_load(outcome.findings[0].fix.partition("The YAML: ")[2])
    while isinstance(value, dict):
        ((key, value),) = value.items()
    toml = tomllib.loads(value if "\n" in value else f"{key} = '{value}'")
    assert toml == {"plugins": {"io.containerd.grpc.v1.cri": {"cni": {"bin_dir": "/opt/cni/bin"}}}}


def test_k3s_keeps_its_own_directory(node):
    for path in (CONTAINERD, "/usr/bin/containerd"):
        node.remove(path)
    node.put("/var/lib/rancher/k3s/agent/etc/containerd/config.toml", DEBIANS)
    outcome = node.configure(runtime_dirs=True)
    assert (codes(outcome), outcome.changes) == (["installer-owns"], []) and "to runtime" in words(outcome)
