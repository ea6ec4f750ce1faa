import base64
import copy

import pytest

from .helpers import b64, brief, refused, rendered, text


def at(path, value):
    for key in reversed(path.split("/")):
        value = {key: value}
    return value


@pytest.mark.parametrize(
    ("path", "given", "wanted"),
    [
        ("kernel/sysctl/kernel.shmmax", 18446744073692774399, "18446744073692774399"),
        ("kubernetes/max-pods", " 40", 40),
        ("kubernetes/max-pods", 40.0, 40),
        ("kubernetes/standalone-mode", "False", False),
        ("kubernetes/node-labels/spot", True, "true"),
        ("kubernetes/kube-reserved/cpu", 0.5, "0.5"),
        ("kubernetes/image-gc-low-threshold-percent", "70", "70"),
        ("kubernetes/image-gc-low-threshold-percent", 70, 70),
        ("kubernetes/node-taints/a", ":NoSchedule", ":NoSchedule"),
        ("kubernetes/server-key", base64.encodebytes(b"a" * 99).decode(), b64("a" * 99)),
        (
            "oci-defaults/resource-limits/max-open-files",
            {"soft-limit": "9", "hard-limit": "unlimited"},
            {"soft-limit": 9, "hard-limit": "unlimited"},
        ),
        ("kubernetes/memory-manager-reserved-memory", {0: {"enabled": "yes"}}, {"0": {"enabled": True}}),
        ("bootstrap-containers/a/mode", False, "off"),
        ("boot/kernel-parameters/hugepages", 4, ["4"]),
        ("container-registry/mirrors", [{"endpoint": "a.io"}], [{"endpoint": ["a.io"]}]),
        ("container-registry/credentials", [{"password": 1234}], [{"password": "1234"}]),
    ],
)
def test_a_plain_value_gets_the_type_that_the_os_wants(path, given, wanted):
    assert repr(sorted_keys(rendered(at(path, given)))) == repr(sorted_keys(at(path, wanted)))


def sorted_keys(value):
    return {key: sorted_keys(value[key]) for key in sorted(value)} if isinstance(value, dict) else value


@pytest.mark.parametrize(
    ("path", "given"),
    [
        ("kubernetes/node-labels/version", 1.30),
        ("kubernetes/node-labels/empty", None),
        ("kubernetes/max-pods", True),
        ("kubernetes/max-pods", 1.5),
        ("kubernetes/shutdown-grace-period", 30),
        ("kernel/sysctl/forward", True),
        ("boot/kernel-parameters/mitigations", False),
        ("bootstrap-containers/a/mode", True),
        ("ntp/time-servers", "a.example,b.example"),
        ("motd", "\udcff"),
    ],
)
def test_an_unclear_value_is_refused(path, given):
    assert brief(refused(at(path, given))) == {("value-invalid", "error", "settings." + path.replace("/", "."))}


def test_layers_merge_in_order_and_stay_as_they_were():
    layers = [
        {"motd": "first", "ntp": {"time-servers": ["a", "b"]}, "boot": {"kernel": {"a": ["1"]}}},
        '[settings]\nmotd = "second"\nntp.time-servers = ["c"]',
        {"settings": {"boot": {"kernel-parameters": {"b": []}}, "ntp": None}},
    ]
    before = copy.deepcopy(layers)
    boot = {"kernel-parameters": {"a": ["1"], "b": []}}
    assert rendered(layers) == {"motd": "second", "ntp": {"time-servers": ["c"]}, "boot": boot}
    assert layers == before


def test_a_later_layer_can_mend_an_earlier_one():
    assert rendered([{"kernel": {"lockdown": "?"}}, {"kernel": {"lockdown": "none"}}]) == {
        "kernel": {"lockdown": "none"}
    }


def test_each_error_names_its_layer():
    found = refused([{"motd": []}, "[settings", 7, {"motd": "fine", "zzz": 1}])
    assert [finding.message[:8] for finding in found] == ["input[1]", "input[2]", "input[3]"]


@pytest.mark.parametrize(
    "given", ['{"motd": "a"}', '[{"motd": "b"}, {motd: a}]', '[settings]\nmotd = "a"\n[settings.ntp]']
)
def test_text_from_the_command_line(given):
    assert rendered(given)["motd"] == "a"


def test_a_file_name_is_not_taken_for_toml():
    assert "lookup('file'" in refused("files/node.toml")[0].fix


def test_deep_nesting_is_refused():
    assert "nested" in refused(at("a/" * 2000, 1))[0].message


def test_the_layout():
    given = {"container-registry": {"mirrors": [{"registry": "*", "endpoint": ["a"]}]}, "motd": "é", "ntp": {}}
    assert text(given) == (
        '[settings]\nmotd = "é"\n\n'
        '[[settings.container-registry.mirrors]]\nendpoint = ["a"]\nregistry = "*"\n\n'
        "[settings.ntp]\n"
    )
