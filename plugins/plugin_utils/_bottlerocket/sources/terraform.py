"""User data in what terraform show -json prints, where all its templates and variables are filled in."""

from __future__ import annotations

import base64
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ..._core.findings import Finding
from ..._manifests.documents import Document, source
from ..._manifests.part import Part
from ..._manifests.terraform import Resource, resources
from ..._manifests.user_data import NODE_GROUP_LABEL, TERRAFORM_SOURCE, is_terraform_output
from ..._steps.fleet import some
from .. import codes
from ..settings import advice
from ..settings.image import Image, version_in
from ..userdata import layers
from ..userdata.layers import Layer
from .candidate import Candidate

TOOL = "Terraform"
_LAUNCH_TEMPLATE = "aws_launch_template"
_GUESTINFO = "guestinfo.userdata"
# The attributes that hold user data, by type of resource.
_ATTRIBUTES = {
    _LAUNCH_TEMPLATE: ("user_data",),
    "aws_launch_configuration": ("user_data_base64", "user_data"),
    "aws_instance": ("user_data_base64", "user_data"),
    "vsphere_virtual_machine": ("extra_config",),
}
_MOST_BYTES = 1 << 20
_SHOW = "terraform plan -out=tfplan && terraform show -json tfplan > plan.json"


@dataclass(frozen=True)
class _Machine:
    resource: Resource
    content: bytes | None
    """None where it is unknown until apply, or only its hash is kept."""
    image: Image | None
    """None unless the plan says that it is Bottlerocket."""
    is_another_os: bool
    is_merged: bool
    """EKS adds the cluster's address to it."""
    node_groups: list[str]

    @cached_property
    def text(self) -> str | None:
        """Bytes that are not UTF-8 are kept, for the TOML reader to name."""
        if self.content is None:
            return None
        try:
            plain = zlib.decompressobj(wbits=31).decompress(self.content, _MOST_BYTES) or self.content
        except zlib.error:
            plain = self.content
        return plain.decode(errors="surrogateescape")

    @property
    def is_bottlerocket(self) -> bool:
        return bool(self.image) or (not self.is_another_os and layers.has_settings(self.text or ""))

    @property
    def origin(self) -> str:
        return f"{self.resource.values.origin} (user data of {self.resource.address})"

    def unknown(self) -> Finding:
        message = f"{self.origin} is not known until apply, or is kept only as a hash, so it was not checked"
        fix = "Apply what it depends on and plan again, or give the output of terraform show -json after apply."
        return codes.NOT_READ(self.resource.address, message, fix)


def candidates(documents: Sequence[Document]) -> Iterator[Candidate]:
    for machine in _machines(documents):
        if machine.is_bottlerocket:
            resource, image = machine.resource, machine.image or Image()
            yield Candidate(
                TOOL,
                resource.address,
                resource.values.origin,
                partial(_read, machine.text, len(machine.content or b""), machine.origin, machine.unknown()),
                aliases=tuple(dict.fromkeys([resource.name, *re.findall(r'\["([^"]*)"\]', resource.address)])),
                platform="aws" if resource.type.startswith("aws_") else "vmware",
                image=image,
                reviews=(advice.reaching_cluster,) if image.family == "k8s" and not machine.is_merged else (),
                tool=TOOL,
                part=Part(machine.text, machine.origin),
                marks=((NODE_GROUP_LABEL, machine.node_groups[0]),) if len(machine.node_groups) == 1 else (),
            )


def notes(documents: Sequence[Document]) -> list[Finding]:
    """About user data that may be Bottlerocket's, and that only Terraform can work out."""
    found = []
    for machine in _machines(documents):
        is_in_doubt = not (machine.is_bottlerocket or machine.is_another_os)
        if machine.text is None and is_in_doubt and machine.resource.type == _LAUNCH_TEMPLATE:
            found.append(machine.unknown())
    files = [source(document) for document in documents if TERRAFORM_SOURCE in document]
    if files and not any(map(is_terraform_output, documents)):
        message = f"Bottlerocket is mentioned in {some(files)}, but only Terraform can work out the user data there"
        found.append(codes.NOT_READ("terraform", message, f"Run {_SHOW}, and add plan.json to nodeready_manifests."))
    return found


def _read(text: str | None, size: int, origin: str, unknown: Finding, _phase: str) -> list[Layer]:
    if text is None:
        return [Layer(origin, {}, [unknown])]
    return [replace(layers.from_toml(text, origin, verbatim=True), sent_size=size) if text.strip() else Layer(origin)]


def _machines(documents: Sequence[Document]) -> Iterator[_Machine]:
    for document in filter(is_terraform_output, documents):
        found = resources(document)
        for resource in found:
            if resource.type in _ATTRIBUTES and not resource.is_data:
                yield _machine(resource, found)


def _machine(resource: Resource, found: Sequence[Resource]) -> _Machine:
    image_id = resource.text("image_id") or resource.text("ami")
    groups = [each for each in found if each.type == "aws_eks_node_group" and _uses(each, resource, found)]
    names = [*_image_names(image_id, found), *(group.text("ami_type") for group in groups)]
    names = [name for name in names if name not in ("", "CUSTOM")]
    images = [_image_of(group) for group in groups if group.text("ami_type").startswith("BOTTLEROCKET")]
    images = images or [image for name in names if (image := Image.named(name))]
    is_another_os = not images and any(
        re.search(r"(?i)^AL2|amazon-linux|amazon-eks|windows|ubuntu", name) for name in names
    )
    image = Image.one_of(images) if images else None
    group_names = [name for group in groups if (name := group.text("node_group_name"))]
    return _Machine(resource, _user_data(resource), image, is_another_os, not image_id, group_names)


def _image_names(image_id: str, found: Sequence[Resource]) -> Iterator[str]:
    """An image's ID says nothing, but the data source that looked it up has its name."""
    if image_id.startswith("resolve:ssm:"):
        yield image_id
    for each in found if image_id else ():
        keys = {"aws_ami": ("id", "image_id"), "aws_ssm_parameter": ("value", "insecure_value")}.get(each.type, ())
        if image_id in map(each.text, keys):
            yield each.text("name")


def _image_of(group: Resource) -> Image:
    kind, kubernetes = group.text("ami_type"), re.fullmatch(r"1\.[0-9]+", group.text("version"))
    image = Image(version_in(group.text("release_version")), "k8s", None, "NVIDIA" in kind, "FIPS" in kind)
    return replace(image, kubernetes=kubernetes[0]) if kubernetes else image


def _uses(group: Resource, template: Resource, found: Sequence[Resource]) -> bool:
    """Before apply a template has no ID. The configuration then links the two, or else their module does."""
    blocks = group.values.peek("launch_template").only_mappings()
    if template.type != _LAUNCH_TEMPLATE or not (blocks or group.is_unknown("launch_template")):
        return False
    for block in blocks:
        for key in ("id", "name"):
            if block.peek(key).only(str):
                return block.peek(key).only(str) == template.text(key)
    beside = [each for each in found if (each.type, each.module, each.is_data) == (template.type, group.module, False)]
    named = [each for each in beside if f"{each.type}.{each.name}" in group.references]
    return template in named and (len(named) == 1 or template.index == group.index) if named else beside == [template]


def _user_data(resource: Resource) -> bytes | None:
    if resource.type == "vsphere_virtual_machine":
        keys = resource.values.peek("extra_config").only(dict)
        text = str(keys.get(_GUESTINFO) or "")
        return _decoded(text) if keys.get(f"{_GUESTINFO}.encoding") else text.encode(errors="replace")
    for name in _ATTRIBUTES[resource.type]:
        text = resource.text(name)
        if text and (name.endswith("base64") or resource.type == _LAUNCH_TEMPLATE):
            return _decoded(text)
        if text:
            return None if re.fullmatch("[0-9a-f]{40}", text) else _decoded(text)
    return None if any(map(resource.is_unknown, _ATTRIBUTES[resource.type])) else b""


def _decoded(text: str) -> bytes:
    """Text that is not base64 stands for itself."""
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        return text.encode(errors="replace")
