"""Files on the controller that are encrypted with Ansible Vault."""

import pytest

from ..support import ansible, plugins

PLUGINS = plugins.scripts()
PASSWORD = ("--vault-password-file", "password")


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "password").write_text("hunter2")
    (tmp_path / "p.tgz").write_bytes(plugins.archive(PLUGINS))
    (tmp_path / "net.conflist").write_text(plugins.conflist(plugins.BRIDGE, plugins.PORTMAP))
    assert ansible.command(tmp_path, "ansible-vault", "encrypt", *PASSWORD, "p.tgz", "net.conflist").code == 0
    shared = {"cni_plugins_source": "p.tgz", "cni_plugins_verify": False, "nodeready_manifests": "net.conflist"}
    ansible.sandboxes(tmp_path, {"a": {}, "b": {}}, **shared)
    return tmp_path


def test_manifests_and_an_archive_are_read(directory):
    run = ansible.playbook(directory, "site", *PASSWORD)
    assert run.code == 0, run.output
    for host in "ab":
        assert (directory / host / "opt/cni/bin/portmap").read_bytes() == PLUGINS["portmap"]
        assert "net.conflist" in run.report["nodes"][host]["cni_plugins"]["plugins"]["portmap"]["required"][0]
    lookup = {
        "ansible.builtin.assert": {"that": "query('nodeready.k8s.manifests', 'net.conflist')[0].plugins | length == 2"}
    }
    assert ansible.tasks(directory, [lookup], *PASSWORD).code == 0


@pytest.mark.parametrize(("manifests", "code"), [("net.conflist", "manifest-unreadable"), ("", "cni-source-invalid")])
@pytest.mark.full
def test_without_the_password_the_fix_asks_for_it(directory, manifests, code):
    run = ansible.playbook(directory, "site", "-e", f"nodeready_manifests={manifests}")
    assert (run.code, code in run.codes("a"), "--ask-vault-pass" in run.output) == (2, True, True)
    assert not any((directory / "a").iterdir())


@pytest.mark.parametrize(("key", "is_needed"), [("chainingMode", True), ("token", False)])
@pytest.mark.full
def test_a_single_encrypted_value_is_refused_only_where_we_need_it(directory, key, is_needed):
    ciphertext = "!vault |\n    $ANSIBLE_VAULT;1.1;AES256\n    00"
    (directory / "values.yaml").write_text(f"cni:\n  exclusive: false\n  {key}: {ciphertext}\n")
    run = ansible.playbook(directory, "site", *PASSWORD, "-e", "nodeready_manifests=values.yaml")
    assert (run.code, "encrypted on its own" in run.output) == (2 if is_needed else 0, is_needed)
