"""Faults that have stopped real nodes, each with the others of its kind."""

import random

import pytest

from .helpers import b64, brief, findings, pem, refused, rendered, text, warnings
from .test_cluster_api import worker
from .test_sources import eksctl, node_class

DOTTED = [
    ("kubernetes", "node-labels", "example.tier", '"web"'),
    ("kubernetes", "node-taints", "example.gpu", '":NoSchedule"'),
    ("kubernetes", "eviction-hard", "nodefs.available", '"10%"'),
    ("kubernetes", "eviction-soft-grace-period", "memory.available", '"30s"'),
    ("kernel", "sysctl", "net.ipv4.ip_forward", '"1"'),
    ("boot", "kernel-parameters", "usbcore.quirks", '["a"]'),
    ("container-registry", "mirrors", "docker.io", '["a"]'),
]


@pytest.mark.parametrize("table", ["node-labels", "node-taints"])
def test_a_bare_key_with_a_slash(table):
    (finding,) = findings(f'[settings.kubernetes.{table}]\nexample.com/tier = "web"\n')
    assert "line 2" in finding.message
    assert "quotes" in finding.fix


@pytest.mark.parametrize(("section", "table", "key", "value"), DOTTED)
def test_a_bare_key_with_dots(section, table, key, value):
    header = f"[settings.{section}.{table}]\n"
    for (finding,) in (findings(f"{header}{key} = {value}"), refused(f"{header}{key} = {value}")):
        assert (finding.code, finding.subject) == ("bottlerocket-key-unquoted", f"settings.{section}.{table}.{key}")
        assert f'"{key}"' in finding.fix
    assert text(rendered(f"{header}'{key}' = {value}")) == f'{header}"{key}" = {value}\n'


def test_a_nested_key_and_a_typo_come_together():
    given = '[settings.kubernetes]\neviction-hard.nodefs.available = "10%"\nkube-reserved.memroy = "200Mi"\n'
    nested, typo = findings(given)
    assert (nested.severity, typo.severity) == ("error", "error")
    assert '"nodefs.available"' in nested.fix
    assert '"memory"' in typo.fix


TAINTS = [{"key": "example.com/gpu", "effect": "NoSchedule"}, {"key": "example.com/gpu", "effect": "NoExecute"}]


@pytest.mark.parametrize("document", [worker(nodeRegistration={"taints": TAINTS}), eksctl(taints=TAINTS)])
def test_taints_are_quoted_and_keep_every_effect(document):
    assert '"example.com/gpu" = [":NoSchedule", ":NoExecute"]\n' in text(document)


def test_fragments_that_open_one_table():
    fragments = ['[settings.kubernetes]\ncluster-name = "demo"\n', "[settings.kubernetes]\nmax-pods = 40\n"]
    (finding,) = findings("".join(fragments))
    assert "line 3" in finding.message
    assert "separate layers" in finding.fix
    assert text(fragments) == '[settings.kubernetes]\ncluster-name = "demo"\nmax-pods = 40\n'


def test_numbers_in_quotes_and_text_without():
    given = '[settings.kubernetes]\ncontainer-log-max-files = "7"\n[settings.kernel.sysctl]\n"vm.swappiness" = 10\n'
    number, sysctl = findings(given)
    assert "container-log-max-files must be an integer, but is text" in number.message
    assert '"vm.swappiness" must be text, but is a number' in sysctl.message
    assert rendered(given) == {
        "kubernetes": {"container-log-max-files": 7},
        "kernel": {"sysctl": {"vm.swappiness": "10"}},
    }


def test_a_certificate_is_base64_of_the_whole_pem():
    body = "".join(pem().splitlines()[1:-1])
    given = f'[settings.pki]\nraw.data = """{pem()}"""\nbody-only.data = "{body}"\n'
    assert brief(findings(given)) == {
        ("value-invalid", "error", f"settings.pki.{name}.data") for name in ("raw", "body-only")
    }
    assert [finding.subject for finding in refused(given)] == ["settings.pki.body-only.data"]


@pytest.mark.parametrize("given", [pem(), b64(pem()), "\ufeff" + pem().replace("\n", "\r\n")])
def test_rendering_encodes_a_certificate_once(given):
    settings = rendered({"pki": {"a": {"data": given}}, "kubernetes": {"cluster-certificate": given}})
    assert settings["pki"]["a"]["data"] == settings["kubernetes"]["cluster-certificate"] == b64(pem())


@pytest.mark.parametrize(
    ("key", "value", "fate"),
    [
        ("reserved-cpus", '"0-1"', "dropped"),
        ("max-pods", "9", "overwritten"),
        ("node-taints", '{a = [":NoSchedule"]}', "overwritten"),
        ("cluster-dns-ip", '"::1"', "overwritten"),
    ],
)
def test_a_setting_survives_our_merge_and_karpenter_s_loss_is_announced(key, value, fate):
    given = f"[settings.kubernetes]\n{key} = {value}\n"
    assert findings(given) == []
    stack = [node_class(given), {"kubernetes": {"log-level": 1}}]
    assert rendered(stack)["kubernetes"][key] == rendered(given)["kubernetes"][key]
    (warning,) = warnings(stack)
    assert f"{key} will be {fate} by Karpenter" in warning.message
    assert warnings(node_class(f"{given}standalone-mode = true", amiFamily="Custom")) == []


@pytest.mark.parametrize(
    "given", ['[kubernetes]\ncluster-name = "demo"', "# a comment\n", "[Settings]", "settings = 1", ""]
)
def test_no_settings_table(given):
    assert brief(findings(given)) == {("no-settings", "error", "settings")}


def test_ec2_skips_blank_user_data():
    assert findings(" \n", platform="aws") == []


@pytest.mark.parametrize(
    "nothing", [[], {}, "", None, "# a comment", "[settings]", "[]", {"settings": None}, node_class()]
)
def test_rendering_nothing_gives_the_table(nothing):
    assert text(nothing) == "[settings]\n"


def with_script(script):
    return {"motd": "hi", "bootstrap-containers": {"big": {"mode": "once", "user-data": b64("#!/bin/sh\n" + script)}}}


def test_the_size_limit():
    given = with_script("# comment\n" * 1299)
    for (finding,) in (refused(given, platform="aws"), findings(text(given), platform="aws")):
        assert finding.subject == "settings.bootstrap-containers.big.user-data"
        assert f"is {len(text(given))} bytes" in finding.message
        assert "With gzip it would fit" in finding.message
    assert (
        text(given, platform="vmware") == text(given, platform="metal") == text(given, platform="aws", encoding="gzip")
    )


def test_gzip_does_not_always_fit():
    given = with_script(random.Random(0).randbytes(20000).hex())
    assert "would not fit either" in refused(given, platform="aws")[0].message
    assert "with gzip already" in refused(given, platform="aws", encoding="gzip")[0].message


def test_the_limit_counts_bytes_exactly():
    room = 16384 - len(text({"motd": ""}))
    assert len(text({"motd": "é" + "a" * (room - 2)}, platform="aws", encoding="base64").encode()) == 16384
    assert "is 16385 bytes" in refused({"motd": "é" + "a" * (room - 1)}, platform="aws")[0].message
