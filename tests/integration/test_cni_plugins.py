"""The CNI plugins and role under ansible-playbook, on sandboxes."""

import json
import re
import shlex

import pytest
import yaml

from ..support import ansible, plugins, tools
from ..support.plugins import CHAINED_CILIUM, scripts, sha256
from ..support.web import reply, serving

ROLE = [{"ansible.builtin.import_role": {"name": "nodeready.k8s.cni_plugins"}}]


def installed(directory):
    return {path.name: path.read_bytes() for path in (directory / "opt/cni/bin").glob("*")}


def test_a_mixed_fleet_downloads_each_archive_once_and_shows_no_password(tmp_path):
    portmap = (tools.need(tools.DEBIAN_PLUGINS) / "portmap").read_bytes()
    builds = {"amd64": {"portmap": portmap}, "arm64": {"portmap": plugins.for_arm64(portmap)}}
    archives = {arch: plugins.archive(files) for arch, files in builds.items()}
    with serving(lambda request: reply(body=archives[request.path[1:]])(request)) as server:
        url = server.url.replace("//", "//me:hunter2@")
        hosts = {f"{arch}-{n}": {"cni_plugins_arch": arch} for arch in builds for n in (1, 2)}
        hosts["far"] = {"cni_plugins_arch": "amd64", "cni_plugins_download_on": "node"}
        ansible.sandboxes(
            tmp_path,
            hosts,
            nodeready_manifests=CHAINED_CILIUM,
            cni_plugins_source={arch: f"{url}/{arch}" for arch in builds},
            cni_plugins_checksum={arch: sha256(content) for arch, content in archives.items()},
            cni_plugins_verify="false",
        )
        dry = ansible.playbook(tmp_path, "site", "--check", "--diff", "--tags", "cni_plugins")
        assert dry.code == 0 and not any(any((tmp_path / host).iterdir()) for host in hosts), dry.output
        assert dry.output.count("+/opt/cni/bin/portmap 0755") == len(hosts)
        first = ansible.tasks(tmp_path, ROLE, "-vvv")
        again = ansible.tasks(tmp_path, ROLE, "-vvv")
    assert (first.code, again.code) == (0, 0), first.output
    for host, variables in hosts.items():
        assert installed(tmp_path / host) == builds[variables["cni_plugins_arch"]]
    # Once for each architecture, and by the far node for the dry run and the real one.
    assert sorted(path for path, _headers in server.requests) == ["/amd64"] * 3 + ["/arm64"]
    assert again.output.count("Using module file") == again.output.count("changed=0") == len(hosts)
    assert "hunter2" not in dry.output + first.output + again.output + json.dumps(dry.report)


@pytest.mark.full
def test_the_role_fails_a_host_for_its_findings_and_the_modules_do_not(tmp_path):
    (tmp_path / "p.tgz").write_bytes(plugins.archive(scripts()))
    for host in ("strict", "accepting"):
        (tmp_path / host / "etc/cni/net.d").mkdir(parents=True)
        (tmp_path / host / "etc/cni/net.d/1.conflist").write_text(plugins.conflist("{{ 7*7 }}", "portmap"))
    accepted = [{"code": "cni-provider-binary-missing", "reason": "not joined yet"}]
    hosts = {"strict": {}, "accepting": {"nodeready_ignore": accepted}}
    ansible.sandboxes(tmp_path, hosts, cni_plugins_source="p.tgz", cni_plugins_verify=False)
    steps = [
        {"nodeready.k8s.cni_info": {"bin_dir": "{{ nothing | default(omit) }}"}, "register": "info"},
        {"nodeready.k8s.cni_check": {}, "register": "check"},
        {"nodeready.k8s.cni_info": {"bindir": "/x"}, "register": "typo", "ignore_errors": True},
        {
            "ansible.builtin.assert": {
                "that": [
                    "info.network.missing | map('length') == [9, 7]",
                    "not check.ready and not check.changed",
                    "'There is no option bindir' in typo.msg",
                ]
            }
        },
        *ROLE,
    ]
    run = ansible.tasks(tmp_path, steps)
    recap = dict(line.split(":", 1) for line in run.output.split("PLAY RECAP")[1].replace(" ", "").split()[1:])
    assert "failed=1" in recap["strict"] and "failed=0" in recap["accepting"], run.output
    assert "{{ 7*7 }} is not in /opt/cni/bin" in run.output
    assert installed(tmp_path / "strict") == scripts()


def test_mistakes_end_in_their_cause_and_change_nothing(tmp_path):
    (tmp_path / "p.tgz").write_bytes(plugins.archive(scripts()))
    (tmp_path / "bad.yaml").write_text("a: 1\n b: 2\n")
    (tmp_path / "file").write_text("")
    cases = {
        "misspelt": ({"nodeready_manifest": "x"}, "variable-misspelt", "but nodeready_manifests is"),
        "path": ({"nodeready_manifests": "bda.yaml"}, "manifest-not-found", "Did you mean bad.yaml?"),
        "syntax": ({"nodeready_manifests": "bad.yaml"}, "manifest-unreadable", "bad.yaml, line 2"),
        "number": ({"cni_plugins_version": 1.9}, "variable-invalid", "Quote the version"),
        "undefined": ({"cni_plugins_mirror": "{{ nope }}"}, "variable-invalid", "'nope' is undefined"),
        "cache": ({"nodeready_cache_dir": "file/cache"}, "output-unwritable", "nodeready_cache_dir"),
        "root": ({"nodeready_root": str(tmp_path / "file")}, "node-failed", "not a directory"),
    }
    ansible.sandboxes(tmp_path, {host: case[0] for host, case in cases.items()}, cni_plugins_source="p.tgz")
    run = ansible.playbook(tmp_path, "site", "--tags", "cni_plugins")
    assert run.code == 2
    for host, (_variables, code, said) in cases.items():
        (finding,) = (each for each in run.report["nodes"][host]["findings"] if each["severity"] == "error")
        assert finding["code"] == code and said in f"{finding['message']} {finding['fix']}", finding
        assert not any((tmp_path / host).iterdir())


def test_the_lookup_and_the_filter(tmp_path):
    text = yaml.safe_dump(plugins.kops({"cilium": {"chainingMode": "{{ 7*7 }}"}}))
    (tmp_path / "c.yaml").write_bytes(text.encode("utf-16"))
    steps = [
        {"ansible.builtin.set_fact": {"documents": "{{ query('nodeready.k8s.manifests', ['c.yaml', {'a': 1}]) }}"}},
        {
            "ansible.builtin.assert": {
                "that": [
                    "documents[0].spec.networking.cilium.chainingMode | length == 9",
                    "documents[0]['__nodeready_source__'] == 'c.yaml'",
                    "(documents | nodeready.k8s.cni_assets('arm64', version=omit)).assets[0].arch == 'arm64'",
                    "({'cni': {'chainingMode': omit, 'exclusive': 1}} | nodeready.k8s.cni_assets).plugins == []",
                    "(nothing | nodeready.k8s.cni_assets | default('none')) == 'none'",
                ]
            }
        },
        {"ansible.builtin.debug": {"msg": "{{ [] | nodeready.k8s.cni_assets(arc='x') }}"}, "ignore_errors": True},
    ]
    run = ansible.tasks(tmp_path, steps, inventory=None)
    assert run.code == 0, run.output
    assert "[WARNING]: c.yaml sets spec.networking.cilium.chainingMode to {{ 7*7 }}" in run.output
    assert "Its arguments are: arch, version, mirror, selection" in run.output


@pytest.mark.full
def test_the_summarys_command_undoes_that_run_and_no_older_one(tmp_path):
    old, new = scripts("old"), scripts("new")
    for name, files in (("old", old), ("new", new)):
        (tmp_path / f"{name}.tgz").write_bytes(plugins.archive(files))
    ansible.sandboxes(tmp_path, {"a": {}, "b": {}}, cni_plugins_source="old.tgz", cni_plugins_verify=False)
    first = ansible.playbook(tmp_path, "site", "--tags", "cni_plugins").report["run_id"]
    source = "{{ 'new.tgz' if inventory_hostname == 'a' else 'old.tgz' }}"
    (tmp_path / "my vars.yml").write_text(yaml.safe_dump({"cni_plugins_source": source}))
    given = ("-e", "@my vars.yml", "-e", "ansible_password=hunter2 nodeready_output_dir='my out'")
    second = ansible.playbook(tmp_path, "site", "--tags", "cni_plugins", *given)
    assert (installed(tmp_path / "a"), installed(tmp_path / "b")) == (new, old)
    run_id = json.loads((tmp_path / "my out/report.json").read_text())["run_id"]
    command = re.search(r"To undo this run's changes on the nodes:\n +(.+)", second.output)[1]
    assert command.endswith(f"nodeready_run={run_id}") and run_id != first and "hunter2" not in second.output

    undone = ansible.command(tmp_path, *shlex.split(command))
    assert undone.code == 0 and installed(tmp_path / "a") == installed(tmp_path / "b") == old, undone.output
    assert f"Undid what run {run_id} did" in undone.output and "nothing to undo on 1 node: b" in undone.output
    assert "To undo" not in undone.output and "my out/report.html" in undone.output
    assert f"No node has a change of run {run_id}" in ansible.command(tmp_path, *shlex.split(command)).output
