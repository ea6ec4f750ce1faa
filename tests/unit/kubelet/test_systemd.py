"""Units and their environment files. Where this machine has systemd's library, its own parser is the judge."""

import ctypes
import itertools
import json
import random
import re
from pathlib import Path

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._config.edits import EXTRA_ARGS, with_flag
from ansible_collections.nodeready.k8s.plugins.module_utils._node import systemd
from ansible_collections.nodeready.k8s.plugins.module_utils._node.excerpts import Malformed, scalars
from ansible_collections.nodeready.k8s.plugins.module_utils._node.launch import Word
from ansible_collections.nodeready.k8s.plugins.module_utils._node.root import Root
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.kubelet.configuration import persistent_location

from ..features.sandbox import CONFIG, HEADER, HEADER_TEXT, codes, only

PIECES = [f"{EXTRA_ARGS}=", f"\n{EXTRA_ARGS}=", "\nB =", "--a", "b=c", "\\\n", "\r\n", *'\n  \t""\'\\#;$']
STRINGS = ctypes.POINTER(ctypes.c_char_p)
UNIT = "/etc/systemd/system/kubelet.service"


@pytest.fixture
def real_arguments(tmp_path):
    found = sorted(Path("/usr/lib").glob("*/systemd/libsystemd-shared-25[0-3].so"))
    if not found:
        pytest.skip("needs the library of systemd 250 to 253")
    library = ctypes.CDLL(str(found[0]))
    library.replace_env_argv.restype = STRINGS

    def arguments(text):
        (tmp_path / "env").write_bytes(text.encode())
        loaded = STRINGS()
        assert library.load_env_file(None, bytes(tmp_path / "env"), ctypes.byref(loaded)) == 0
        words = library.replace_env_argv((ctypes.c_char_p * 2)(f"${EXTRA_ARGS}".encode(), None), loaded)
        return [word.decode() for word in itertools.takewhile(lambda word: word is not None, words)]

    return arguments


def test_we_read_and_edit_an_environment_file_as_systemd_reads_it(real_arguments, tmp_path):
    pick, root, edits = random.Random(1), Root("/"), 0
    for _ in range(2000):
        text = "".join(pick.choices(PIECES, k=pick.randrange(12)))
        expected = real_arguments(text)
        value = systemd.environment_file(root, str(tmp_path / "env")).get(EXTRA_ARGS, Word("", ""))
        assert [word.text for word in systemd.split(value)] == expected, repr(text)
        try:
            edited = with_flag(root, text, "--new")
        except ValueError:
            assert re.search(r"""["'\\]""", text)
        else:
            edits += 1
            assert real_arguments(edited) == [*expected, "--new"], repr(text)
    assert edits > 1700


@pytest.mark.parametrize(("release", "names"), [(252, []), (255, ["A"])])
def test_a_backslash_continues_a_comment_only_in_an_old_systemd(box, release, names):
    box.put(f"/usr/lib64/systemd/libsystemd-shared-{release}.so", "").put("/env", "# a \\\nA=b\n")
    assert list(systemd.environment_file(Root(str(box.root)), "/env")) == names


@pytest.mark.parametrize(
    ("setting", "content", "expected"),
    [
        ("/env", 'A="--v=2" \\\n  --max-pods=9\n', []),
        ("-/e\0nv", "", []),
        ("/env\0", "A=--nope", ["kubelet-flag-invalid"]),
        ("-/env", "A=--nope --config=/a\0b", []),
        ("/env", "A=\0", ["kubelet-flag-invalid"]),
        ("/env", b"A=\xff", ["kubelet-flag-invalid"]),
        ("/env", b"# \xff\nA=", []),
    ],
)
def test_odd_environment_files(box, setting, content, expected):
    box.kubelet().config().put("/env", content)
    box.put(UNIT, f"[Service]\nEnvironmentFile={setting}\nExecStart=/usr/bin/kubelet --config={CONFIG} $A\n")
    assert codes(box.examine().findings) == expected


def test_a_path_with_a_nul_names_no_file(box):
    assert not Root(str(box.put("/a", "").root)).exists("/a\0")


@pytest.mark.parametrize("escape", [r"\UFFFFFFFF", r"\U00110000", r"\xZZ", r"\uD800"])
def test_an_escape_that_is_no_character_is_malformed(escape):
    with pytest.raises(Malformed):
        scalars(f'"{escape}"')


@pytest.mark.parametrize(
    ("encoding", "is_refused"),
    [("utf-8", False), ("utf-16", False), ("utf-16-le", True), ("utf-32", True), ("latin-1", True)],
)
def test_the_encodings_that_a_kubelet_refuses(box, encoding, is_refused):
    box.kubelet().put(CONFIG, f"{HEADER_TEXT}# é\n".encode(encoding))
    assert codes(box.examine().findings) == ["kubelet-config-invalid"] * is_refused


def test_json_may_hold_bytes_that_are_not_utf_8(box):
    content = json.dumps(HEADER | {"providerID": "é"}, ensure_ascii=False).encode("latin-1")
    assert box.kubelet().put(CONFIG, content).examine().findings == []


@pytest.mark.parametrize(
    ("sign", "command"),
    [
        ("/run/systemd/units/invocation:rke2-agent.service", "systemctl restart rke2-agent"),
        ("/etc/systemd/system/multi-user.target.wants/rke2-agent.service", "systemctl restart rke2-agent"),
        ("/etc/neither", "systemctl try-restart 'rke2-*.service'"),
    ],
)
def test_a_fix_restarts_the_nodes_own_unit(box, sign, command):
    for role in ("server", "agent"):
        box.put(f"/usr/lib/systemd/system/rke2-{role}.service", f"ExecStart=/usr/bin/rke2 {role}\n")
    box.kubelet("1.34.3+rke2r1", "/usr/bin/rke2", "rke2 version").put(sign, "")
    box.put("/etc/rancher/rke2/config.yaml", "kubelet-arg: [max-pods=-1]\n")
    assert only(box.examine().findings, "kubelet-config-invalid").commands == [command]


@pytest.mark.parametrize("installer", ["k3s", "rke2", "k0s"])
def test_without_a_node_one_command_suits_servers_and_agents(installer):
    assert re.search(
        rf"`systemctl try-restart '{installer}-?\*\.service'`\.$", persistent_location(installer, "maxPods").advice
    )
