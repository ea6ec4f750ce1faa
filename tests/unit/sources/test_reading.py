import json
from dataclasses import replace

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.run_store import RunStore
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.host import Host
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.reading import Manifests

SOURCE = "__nodeready_source__"
TEXT = "kind: A\nnote: |\n  é {{ x }}\n---\n# nothing\n---\nkind: B\nday: 2026-01-01\nsign: =\n"
DOCUMENTS = [{"kind": "A", "note": "é {{ x }}\n"}, {"kind": "B", "day": "2026-01-01", "sign": "="}]


@pytest.fixture
def find(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = RunStore(tmp_path_factory.mktemp("run"))
    return lambda *entries: Manifests.find(entries, [tmp_path / "inventory", tmp_path], store)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(find, tmp_path, encoding, line_end):
    texts = {
        "a.yaml": TEXT,
        "b.json": json.dumps({"kind": "List", "items": DOCUMENTS}, indent="\t"),
        "c": "\n".join(map(json.dumps, DOCUMENTS)),
    }
    for name, text in texts.items():
        write(tmp_path / name, text.replace("\n", line_end).encode(encoding))
        assert find(name).documents() == [document | {SOURCE: name} for document in DOCUMENTS]


def test_directories_globs_and_inline_documents(find, tmp_path):
    for name in ("m/b.yml", "m/a.YAML", "m/deep/c.yaml", "m/.git/x.yaml", "m/README.md", "inventory/n.yaml", "n.yaml"):
        write(tmp_path / name, "kind: X")
    write(tmp_path / "odd[1].yaml", "kind: X")
    (tmp_path / "m/deep/loop").symlink_to("..")
    found = find("m", ["m/*.yml", "n.yaml"], "odd[1].yaml", {"kind": "Y"}, "kind: Z\nspec: {}\n").documents()
    files = ["m/a.YAML", "m/b.yml", "m/deep/c.yaml", "inventory/n.yaml", "odd[1].yaml"]
    assert [document[SOURCE] for document in found] == [*files, "an inline document", "an inline document"]


def test_typed_lists_anchors_and_foreign_tags(find):
    text = "kind: NodeList\napiVersion: v1\nitems:\n- &a {x: !Ref y}\n- {<<: *a, z: 1}\n"
    node = {"kind": "Node", "apiVersion": "v1", "x": "y", SOURCE: "an inline document"}
    assert find(text).documents() == [node, node | {"z": 1}]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.yaml", "a: 1\n b: hunter2: 3", "a.yaml, line 2: it is not valid YAML"),
        ("a.yaml", "a:\n\tb: hunter2", "line 2.*not tabs"),
        ("a.yaml", "kind: A\nkind: B", "line 2: the key 'kind' appears twice"),
        ("a.yaml", "a: 1\n{{- if .x }}\nb: 2", "render it first"),
        ("a.yaml", "a: 1\nb: \x07", "line 2: it holds a control character"),
        ("a.yaml", b"a: 1\nb: caf\xe9", "line 2: it is not valid UTF-8"),
        ("a.yaml", b"\xef\xbb\xbfa: 1\n\xe9: 2", "line 2: it is not valid UTF-8(?!-)"),
        ("a.yaml", "a: \u010a\nb: \ud800 ".encode("utf-16", "surrogatepass"), "line 2: it is not valid UTF-16"),
        ("a.yaml", "a: !!int hunter2", "does not fit its YAML tag"),
        ("a.yaml", "keys: [${KEYS}]\n", "fill in its variables first"),
        ("a.yaml", "```yaml\na: 1\n```", "Markdown fence"),
        ("a.yaml", "a:\xa01\nb: 2", "no-break space"),
        ("a.yaml", "a: &a [*a]", "contains itself"),
        ("a.yaml", "hunter2", "holds text where a document should be"),
        ("a.yaml", "$ANSIBLE_VAULT;1.1;AES256\n00", "Ansible Vault"),
        ("a.json", '{"a": 1,\n"hunter2"}', "line 2: it is not valid JSON"),
        ("a.toml", "```toml\na = 1\n```", "Markdown fence"),
        ("a.toml", 'a =\xa0"hunter2"', "no-break space"),
        ("a.toml", '[a]\nexample.com/x = "hunter2"', "line 2.*Put the key in quotes"),
    ],
)
def test_errors_name_file_line_and_cause_but_no_value(find, tmp_path, name, content, said):
    write(tmp_path / name, content)
    with pytest.raises(CheckError, match=said) as refusal:
        find(name).as_written()
    assert name in str(refusal.value) and "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("m/clutser.yaml", "matches no file.*Did you mean m/cluster.yaml"),
        ("m/*.json", "matches no file"),
        ("m/empty", "has no .yaml"),
        ("m/dangling", "No such file"),
        (7, "is a number"),
    ],
)
def test_an_entry_that_gives_nothing(find, tmp_path, entry, said):
    write(tmp_path / "m/cluster.yaml", "kind: X")
    (tmp_path / "m/empty").mkdir()
    (tmp_path / "m/dangling").symlink_to("nowhere")
    with pytest.raises(CheckError, match=said):
        find(entry).as_written()


def test_an_empty_file_is_a_warning(find, tmp_path):
    write(tmp_path / "a.yaml", "")
    assert (find("a.yaml").documents(), find("a.yaml").faults()[0].message) == ([], "a.yaml is empty")


def test_hosts_share_one_reading_until_the_file_changes(find, tmp_path):
    readings = []

    def kinds(documents):
        readings.append(1)
        return [document["kind"] for document in documents]

    write(tmp_path / "a.yaml", "kind: A")
    assert find("a.yaml").extract(kinds) == find("./a.yaml").extract(kinds) == ["A"]
    write(tmp_path / "a.yaml", "kind: AB")
    assert (find("a.yaml").extract(kinds), len(readings)) == (["AB"], 2)


def test_a_copy_of_a_host_does_not_load_the_documents_again(tmp_path):
    (tmp_path / "pod.yaml").write_text("kind: Pod\n")
    host = Host("a", Inputs({"nodeready_manifests": "pod.yaml"}), RunStore(tmp_path / "run"), (tmp_path,), None)
    assert replace(host).manifests().documents() is host.manifests().documents()
