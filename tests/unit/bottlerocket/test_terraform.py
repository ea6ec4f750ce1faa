import base64
import gzip
import tomllib

import pytest
import yaml
from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket.check import check_documents
from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket.sources.selection import find_candidates
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.documents import SOURCE_KEY, flatten
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.user_data import terraform_source

from .helpers import SCRIPT, b64, brief, pem
from .test_patches import OURS, bare
from .test_sources import node_class

MODULE = 'module.eks.module.eks_managed_node_group["web"]'
TYPO = "[settings.kubernetes]\nmax-podz = 1\n"
MISSPELT = {("key-unknown", "error", "settings.kubernetes.max-podz")}
MIME = 'Content-Type: multipart/mixed; boundary="B"\nMIME-Version: 1.0\n\n--B--\n'
ADDRESS = (
    '[settings.kubernetes]\n"cluster-name" = "blue"\n"api-server" = "https://blue.example"\n'
    f'"cluster-certificate" = "{b64(pem())}"\n"cluster-dns-ip" = ["172.20.0.10"]\n'
)


def resource(kind, name="this", mode="managed", **values):
    address = f"{MODULE}.{'data.' * (mode == 'data')}{kind}.{name}[0]"
    return {"address": address, "mode": mode, "type": kind, "name": name, "index": 0, "values": values}


def template(text, name="this", **values):
    return resource("aws_launch_template", name, user_data=b64(text), **values)


def group(ami_type, **values):
    return resource("aws_eks_node_group", ami_type=ami_type, **{"launch_template": [{}]} | values)


def output(*resources, key="planned_values", unknown=(), **rest):
    def tree(mode):
        inner = {"address": MODULE, "resources": [each for each in resources if mode in (None, each["mode"])]}
        return {"root_module": {"child_modules": [{"address": "module.eks", "child_modules": [inner]}]}}

    changes = [{"address": each["address"], "change": {"after_unknown": {"user_data": True}}} for each in unknown]
    plan = {key: tree("managed"), "prior_state": {"values": tree("data")}, "resource_changes": changes}
    body = plan if key == "planned_values" else {key: tree(None)}
    return {"format_version": "1.2", "terraform_version": "1.9.8", SOURCE_KEY: "plan.json", **body, **rest}


def checked(*documents):
    return check_documents(documents, Inputs({}))


@pytest.mark.parametrize("key", ["planned_values", "values"])
@pytest.mark.parametrize(
    "machine",
    [
        template(TYPO),
        resource("aws_launch_template", user_data=base64.b64encode(gzip.compress(TYPO.encode())).decode()),
        resource("aws_instance", user_data=TYPO),
        resource("aws_launch_configuration", user_data_base64=b64(TYPO)),
        resource("vsphere_virtual_machine", extra_config={"guestinfo.userdata": TYPO}),
    ],
)
def test_user_data_is_read_from_a_plan_or_a_state(machine, key):
    found = checked(output(machine, key=key))
    assert brief(found) == MISSPELT
    assert f"plan.json (user data of {machine['address']})" in found[0].message


def test_other_systems_are_left_alone_until_the_plan_says_bottlerocket():
    script = f"#!/bin/sh\ncat > a.toml <<EOF\n{TYPO}EOF\n"
    for text in (MIME, script, ""):
        assert find_candidates([output(template(text), group("AL2023_x86_64_STANDARD"))]) == []
        assert find_candidates([output(template(text))]) == []
    for text, name in ((MIME, "MIME"), (SCRIPT, "shell script")):
        (finding,) = checked(output(template(text), group("BOTTLEROCKET_x86_64")))
        assert (finding.severity, name in finding.message) == ("error", True)
    assert checked(output(template(""), group("BOTTLEROCKET_x86_64"))) == []


def test_a_group_is_linked_to_its_own_template_only():
    templates = template(MIME, "linux", id="lt-1"), template("", "rocket", id="lt-2")
    assert checked(output(*templates, group("BOTTLEROCKET_ARM_64", launch_template=[{"id": "lt-2"}]))) == []
    assert checked(output(*templates, group("BOTTLEROCKET_ARM_64", launch_template=[{"id": "lt-1"}])))
    for name, count in (("rocket", 0), ("linux", 1)):
        expressions = {
            "launch_template": [
                {"id": {"references": [f"aws_launch_template.{name}[0].id", f"aws_launch_template.{name}"]}}
            ]
        }
        module = {"resources": [{"address": "aws_eks_node_group.this", "expressions": expressions}]}
        for call in ("eks_managed_node_group", "eks"):
            module = {"module_calls": {call: {"module": module}}}
        assert (
            len(checked(output(*templates, group("BOTTLEROCKET_ARM_64"), configuration={"root_module": module})))
            == count
        )


def test_the_group_or_the_image_s_lookup_gives_the_version_and_the_variant():
    gpu = "[settings.kubelet-device-plugins.nvidia]\npass-device-specs = true\n"
    assert checked(output(template(gpu), group("BOTTLEROCKET_x86_64_NVIDIA", release_version="1.50.0-0a1b2c3d"))) == []
    assert "NVIDIA" in checked(output(template(gpu), group("BOTTLEROCKET_x86_64")))[0].message
    too_old = group("BOTTLEROCKET_x86_64_NVIDIA", release_version="1.22.0-0a1b2c3d")
    assert "the version is 1.22.0" in checked(output(template(gpu), too_old))[0].message
    name = "/aws/service/bottlerocket/aws-k8s-1.34/x86_64/latest/image_id"
    lookup = resource("aws_ssm_parameter", mode="data", value="ami-1")
    lookup["values"]["name"] = name
    assert "NVIDIA" in checked(output(template(ADDRESS + gpu, image_id="ami-1"), lookup))[0].message
    assert checked(output(template(ADDRESS, image_id="ami-1"), lookup)) == []
    assert {found.code for found in checked(output(template("", image_id="ami-1"), lookup))} == {
        "bottlerocket-will-not-join"
    }


def test_what_is_unknown_until_apply_is_unchecked(run, out):
    later = resource("aws_launch_template")
    for beside in ([], [group("BOTTLEROCKET_x86_64")]):
        assert brief(checked(output(later, *beside, unknown=[later]))) == {("not-read", "unchecked", later["address"])}
    assert checked(output(later, group("AL2023_x86_64_STANDARD"), unknown=[later])) == []
    assert checked(output(later)) == []
    outcome = run(manifests=[output(later, *beside, unknown=[later])], object="web", settings={"motd": "a"})
    assert (outcome.failed, [found.severity for found in outcome.findings]) == (False, ["unchecked"])
    assert ([path.name for path in out.iterdir()], outcome.facts.file) == (["node.fragment.toml"], None)


def test_a_node_class_that_terraform_applies():
    document = bare(node_class("[settings]\nmotdd = 1"))
    for applied in (
        resource("kubectl_manifest", yaml_body=yaml.safe_dump(document)),
        resource("kubernetes_manifest", manifest=document),
    ):
        assert brief(checked(output(applied))) == {("key-unknown", "error", "settings.motdd")}


def test_a_source_file_gets_a_note_until_its_output_is_given():
    assert terraform_source('ami_type = "AL2023_x86_64_STANDARD"') == []
    stubs = list(flatten(terraform_source('ami_type = "BOTTLEROCKET_x86_64"'), "eks.tf"))
    (note,) = checked(*stubs)
    assert (note.severity, "eks.tf" in note.message, "terraform show -json" in note.fix) == ("unchecked", True, True)
    assert checked(*stubs, output(template(ADDRESS))) == []


ADDED = {"motd": "a", "kubernetes": {"max-pods": 9, "node-labels": {"a.b/c": "d"}}, "kernel": {"sysctl": {"a.b": "1"}}}


def test_the_fragment_holds_only_the_additions_and_continues_the_module_s_table(run, out):
    given = [ADDED, {"kubernetes": {"cluster-name": "green"}}]
    run(manifests=[node_class("[settings.ntp]\ntime-servers = ['a']")], settings=given, bootstrap_containers=OURS)
    joined = tomllib.loads(ADDRESS + (out / "node.fragment.toml").read_text())["settings"]
    assert list(joined.pop("bootstrap-containers")) == ["ours"]
    assert joined == ADDED | {"kubernetes": tomllib.loads(ADDRESS)["settings"]["kubernetes"] | ADDED["kubernetes"]}


@pytest.mark.parametrize("written", [ADDRESS, "", "[settings.ntp]\ntime-servers = ['a']\n"])
def test_the_fragment_suits_the_plan_also_after_it_has_been_applied(run, out, written):
    def fragment(text):
        plan = output(template(text), group("BOTTLEROCKET_x86_64"))
        assert run(manifests=[plan], settings=ADDED).findings == []
        return (out / "node.fragment.toml").read_text()

    first = fragment(written)
    assert tomllib.loads(written + first) == tomllib.loads((out / "node.toml").read_text())
    assert fragment(written + first) == first


@pytest.mark.parametrize(
    ("extra", "subject"),
    [("[settings.kernel.sysctl]\n", "fragment"), ("[settings.ntp]\n", "settings.kubernetes.max-pods")],
)
def test_a_fragment_that_cannot_follow_the_plan_s_text_is_reported(run, extra, subject):
    outcome = run(manifests=[output(template(ADDRESS + extra))], settings=ADDED)
    assert brief(outcome.findings) == {("not-carried", "error", subject)}


def test_user_data_that_was_not_rendered_leaves_site_incomplete(run):
    machine = resource("aws_launch_template")
    unknown = output(machine, group("BOTTLEROCKET_x86_64"), unknown=[machine])
    assert [each.is_incomplete for each in run(manifests=[unknown]).findings] == [True]
    assert [each.is_incomplete for each in run(manifests=[unknown], audit=True).findings] == [False]


def test_the_command_for_a_plan_names_the_directory():
    (finding,) = checked(*flatten(terraform_source("bottlerocket"), "my infra/main.tf"))
    program = "terraform '-chdir=my infra'"
    assert finding.commands == [f"{program} plan -out=tfplan && {program} show -json tfplan >plan.json"]


@pytest.mark.parametrize(("lost", "expected"), [(0, set()), (4, {("syntax", "error", "(syntax)")})])
def test_gzip_that_is_cut_short_does_not_pass_for_its_first_part(lost, expected):
    packed = gzip.compress(b"[settings.kubernetes]\nmax-pods = 9\n")
    machine = resource("aws_launch_template", user_data=base64.b64encode(packed[: len(packed) - lost]).decode())
    assert brief(checked(output(machine, group("BOTTLEROCKET_x86_64")))) == expected
