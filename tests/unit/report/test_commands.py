"""A fix's commands, as the outputs give them."""

import json
import shlex
import subprocess

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.commands import playbook
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report import output, page, terminal
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.playbooks import Extra, Invocation

from ...support.ansible import printed_commands
from ...support.fleets import MISSING, linux, report_of
from ...support.report import validated

DEEP = "/var/lib/rancher/rke2/data/" + "v1.34.3-rke2r1-0123456789ab/" * 4 + "bin"
BY_SITE = MISSING("portmap", "portmap is gone", f"Run the site playbook: {playbook('site', cni_plugins_replace=True)}.")


def summary(report):
    return "\n" + terminal.render(report, None)


def stored(report):
    return validated(json.loads(output.as_json(report)))


def test_each_command_is_whole_on_its_own_line_and_no_path_or_url_is_cut():
    commands = [f"cp -p {DEEP}/bandwidth {DEEP}/flannel /opt/cni/bin", "printf 'a  b\\n' >/etc/x"]
    url, prose = f"https://mirror.example.com{DEEP}/plugins.tgz", "Read this first. " * 40
    finding = MISSING("x", f"{DEEP}/x is not in {url}", f"{prose}Run `{commands[0]}`, and then `{commands[1]}`.")
    report = report_of({"a": linux(finding)})
    assert printed_commands(summary(report)) == stored(report)["problems"][0]["commands"] == commands
    assert {f"{DEEP}/x", url} <= set(summary(report).split())


def test_a_fix_that_is_taller_than_the_screen_is_still_shown():
    commands = [f"rm /etc/cni/net.d/{number}.conf" for number in range(50)]
    finding = MISSING("x", "Leftovers", "Run " + ", ".join(f"`{command}`" for command in commands))
    assert printed_commands(summary(report_of({"a": linux(finding)}))) == commands


def test_one_node_s_command_is_not_offered_for_another():
    def node(number):
        return linux(MISSING("route", f"No route to 10.0.{number}.0/24", f"Run `ip route add 10.0.{number}.0/24`."))

    report = report_of({"a": node(1), "b": node(2)})
    assert "on 2 nodes" in summary(report) and "Fix for a: Run\n" in summary(report)
    assert stored(report)["problems"][0]["nodes_with_other_commands"] == ["b"]
    assert "<li>b: Run <code>ip route add 10.0.2.0/24</code>" in page.render(report)


def test_a_playbook_s_command_has_the_run_s_options_and_the_problem_s_nodes():
    extras = Extra("cni_plugins_source", "my plugins.tgz"), "@vars.yml", Extra("cni_plugins_replace", "false")
    given = Invocation(("hosts.yml",), "web", ("-u", "admin"), extras)
    report = report_of({"a": linux(BY_SITE), "b": linux(), "c": linux(BY_SITE)}, invocation=given)
    (command,) = printed_commands(summary(report))
    assert shlex.split(command) == [
        *("ansible-playbook", "-i", "hosts.yml", "--limit", "a,c", "-u", "admin", "nodeready.k8s.site"),
        *("-e", '{"cni_plugins_source": "my plugins.tgz"}', "-e", "@vars.yml"),
        *("-e", "cni_plugins_replace=true"),
    ]
    assert stored(report)["nodes"]["c"]["findings"][0]["commands"] == [command.replace("a,c", "c")]


@pytest.mark.parametrize(
    ("name", "value", "is_needed"),
    [
        ("ansible_password", "hunter2", False),
        ("ansible_become_pass", "hunter2", False),
        ("ansible_ssh_common_args", "-o ProxyCommand='sshpass -p hunter2 ssh -W %h:%p jump'", False),
        ("registry_login", "hunter2", False),
        ("cni_plugins_source", "https://me:hunter2@files.example.com/cni.tgz", True),
        ("cni_plugins_source", {"amd64": "https://files.example.com/cni.tgz?signature=hunter2"}, True),
        ("cni_plugins_proxy", "http://me:hunter2@proxy:3128", True),
        ("bottlerocket_settings", {"motd": "hunter2"}, True),
        ("nodeready_manifests", [{"kind": "Secret", "data": {"a": "hunter2"}}], True),
    ],
)
def test_no_command_shows_a_secret_or_runs_without_one_that_it_needs(name, value, is_needed):
    given = Invocation(("hosts.yml",), extras=(Extra(name, value),))
    report = report_of({"a": linux(BY_SITE)}, invocation=given, undo_command=given.undo_command("7"))
    assert "hunter2" not in summary(report) + output.as_json(report) + page.render(report)
    assert f"may be a secret: {name}." in summary(report)
    for command, starts in ((*printed_commands(summary(report)), not is_needed), (report.run.undo_command, True)):
        pasted = subprocess.run(["bash", "-c", f"echo {command}"], capture_output=True, env={})
        assert (pasted.returncode == 0) == starts


def test_a_run_s_force_is_not_passed_on():
    given = Invocation(extras=(Extra("cni_plugins_force", "true"), Extra("nodeready_run", "6")))
    assert given.undo_command("7") == "ansible-playbook nodeready.k8s.rollback -e nodeready_run=7"


def test_a_node_without_a_host_asks_for_the_inventory():
    (log := linux(BY_SITE)).has_host = False
    (command,) = printed_commands(summary(report_of({"n1": log})))
    assert command.startswith('ansible-playbook -i "${INVENTORY:?}" --limit n1 nodeready.k8s.site')
