"""User data in what terraform show -json prints, where all its templates and variables are filled in."""

from __future__ import annotations

import base64
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ..._core.commands import join
from ..._core.findings import Finding
from ..._core.places import Place
from ..._core.text import some
from ..._sources.documents import Document, source
from ..._sources.part import Part
from ..._sources.user_data import NODE_GROUP_LABEL, TERRAFORM_SOURCE, Resource, is_terraform_output, resources
from .. import codes, layers
from ..layers import Layer
from ..render import DATA_KEY, ENCODING_KEY
from ..settings import advice
from ..settings.target import Image, version_in
from .candidate import Candidate

TOOL = "Terraform"
_LAUNCH_TEMPLATE = "aws_launch_template"
# The attributes that hold user data, by type of resource.
_ATTRIBUTES = {
    _LAUNCH_TEMPLATE: ("user_data",),
    "aws_launch_configuration": ("user_data_base64", "user_data"),
    "aws_instance": ("user_data_base64", "user_data"),
    "vsphere_virtual_machine": ("extra_config",),
}
_DISKS = ("root_block_device", "ebs_block_device", "block_device_mappings")
_ANOTHER_OS = re.compile(r"(?i)^AL2|amazon-linux|amazon-eks|windows|ubuntu")
_MAX_UNPACKED_BYTES = 1 << 20
_INPUTS = ("bootstrap_extra_args", "user_data_template_path")
_GROUPS, _DEFAULTS = "eks_managed_node_groups", "eks_managed_node_group_defaults"
_CALL = re.compile(r'module\.([\w-]+)(?:\["?(.*?)"?\])?(?=\.module\.|$)')
_FIX = (
    "Remove use_custom_launch_template = false and create_launch_template = false, and give the disk's size in "
    "block_device_mappings. With a launch template of your own, put the settings in its user data."
)


@dataclass(frozen=True)
class _Machine:
    resource: Resource
    content: bytes | None
    """None where it is unknown until apply, or only its hash is kept."""
    image: Image | None
    """None unless the plan says that it is Bottlerocket."""
    is_another_os: bool
    is_merged: bool
    """Whether EKS adds the cluster's address to the user data."""
    node_groups: list[str]

    @cached_property
    def _plain(self) -> bytes:
        """What is no whole gzip stands for itself."""
        content, unpacker = self.content or b"", zlib.decompressobj(wbits=31)
        try:
            plain = unpacker.decompress(content, _MAX_UNPACKED_BYTES + 1)
        except zlib.error:
            return content
        return plain if plain and (unpacker.eof or len(plain) > _MAX_UNPACKED_BYTES) else content

    @property
    def _is_too_long(self) -> bool:
        return len(self._plain) > _MAX_UNPACKED_BYTES

    @cached_property
    def text(self) -> str | None:
        """Bytes that are not UTF-8 are kept, for the TOML reader to name."""
        if self.content is None or self._is_too_long:
            return None
        return self._plain.decode(errors="surrogateescape")

    @property
    def is_bottlerocket(self) -> bool:
        return bool(self.image) or (not self.is_another_os and layers.has_settings(self.text or ""))

    @property
    def origin(self) -> str:
        values = self.resource.values
        holder = next(filter(None, map(values.peek, _ATTRIBUTES[self.resource.type])), values)
        return holder.as_source(f"{values.origin} (user data of {self.resource.address})")

    def volume_sizes(self) -> dict[str, Part]:
        values = replace(self.resource.values, path=self.resource.address, is_settings=True)
        sizes = {}
        for device in (each for key in _DISKS for each in values.peek(key).only_mappings()):
            ebs = next(iter(device.peek("ebs").only_mappings()), device)
            sizes[device.peek("device_name").only(str) or advice.OS_DEVICE] = ebs.peek("volume_size")
        return sizes

    def unknown(self) -> Finding:
        if self._is_too_long:
            message = f"{self.origin} unpacks to over {_MAX_UNPACKED_BYTES >> 20} MiB, so it was not checked"
            fix = "Move its large values into a container image."
        else:
            message = f"{self.origin} is not known until apply, or is kept only as a hash, so it was not checked"
            fix = "Apply what it depends on and plan again, or give the output of terraform show -json after apply."
        return codes.NOT_READ(self.resource.address, message, fix).at(self.resource.values.place)


def candidates(documents: Sequence[Document]) -> Iterator[Candidate]:
    for machine in _machines(documents):
        if machine.is_bottlerocket:
            resource, image = machine.resource, machine.image or Image()
            yield Candidate(
                TOOL,
                resource.address,
                resource.values.origin,
                partial(
                    _read,
                    machine.text,
                    len(machine.content or b""),
                    machine.origin,
                    machine.unknown(),
                    machine.volume_sizes(),
                ),
                aliases=tuple(dict.fromkeys([resource.name, *re.findall(r'\["([^"]*)"\]', resource.address)])),
                platform="aws" if resource.type.startswith("aws_") else "vmware",
                image=image,
                reviews=(advice.reaching_cluster,) if image.family == "k8s" and not machine.is_merged else (),
                tool=TOOL,
                part=Part(machine.text, machine.origin),
                origin_labels=((NODE_GROUP_LABEL, machine.node_groups[0]),) if len(machine.node_groups) == 1 else (),
            )


def notes(documents: Sequence[Document]) -> list[Finding]:
    """Findings about user data that may be Bottlerocket's, and that only Terraform can work out or that is lost."""
    found = [each for document in filter(is_terraform_output, documents) for each in unused_settings(document)]
    for machine in _machines(documents):
        is_undecided = not (machine.is_bottlerocket or machine.is_another_os)
        if machine.text is None and is_undecided and (machine.content or machine.resource.type == _LAUNCH_TEMPLATE):
            found.append(machine.unknown())
    files = [source(document) for document in documents if TERRAFORM_SOURCE in document]
    if files and not any(map(is_terraform_output, documents)):
        message = f"Bottlerocket is mentioned in {some(files)}, but only Terraform can work out the user data there"
        # Of several directories, the one nearest the top is most likely the root module.
        root = os.path.dirname(min(files, key=lambda file: file.count("/")))
        program = join("terraform", *([f"-chdir={root}"] if root else []))
        command = f"{program} plan -out=tfplan && {program} show -json tfplan >plan.json"
        fix = f"Run `{command}`, and add plan.json to nodeready_manifests."
        found.append(codes.NOT_READ("terraform", message, fix).at(Place(files[0])))
    return found


def _read(
    text: str | None, size: int, origin: str, unknown: Finding, sizes: dict[str, Part], _phase: str
) -> list[Layer]:
    layer = Layer(origin, {}, [unknown] if text is None else [])
    if text and text.strip():
        layer = replace(layers.from_toml(text, origin, verbatim=True), sent_size=size)
    layer.objections += advice.misplaced_size(sizes, layer.settings)
    return [layer]


def _machines(documents: Sequence[Document]) -> Iterator[_Machine]:
    for document in filter(is_terraform_output, documents):
        found = resources(document)
        groups, images = _groups_by_template(found), _image_names(found)
        for resource in found:
            if resource.type in _ATTRIBUTES and not resource.is_data:
                yield _machine(resource, groups[resource.address], images)


def _machine(resource: Resource, groups: Sequence[Resource], image_names: dict[str, list[str]]) -> _Machine:
    image_id = resource.text("image_id") or resource.text("ami")
    names = [image_id] if image_id.startswith("resolve:ssm:") else []
    names += [*image_names.get(image_id, ()), *(group.text("ami_type") for group in groups)]
    names = [name for name in names if name not in ("", "CUSTOM")]
    images = [_image_of(group) for group in groups if group.text("ami_type").startswith("BOTTLEROCKET")]
    images = images or [image for name in names if (image := Image.named(name))]
    is_another_os = not images and any(map(_ANOTHER_OS.search, names))
    image = Image.one_of(images) if images else None
    group_names = [name for group in groups if (name := group.text("node_group_name"))]
    return _Machine(resource, _user_data(resource), image, is_another_os, not image_id, group_names)


def _image_names(found: Sequence[Resource]) -> dict[str, list[str]]:
    """An image's ID says nothing, but the data source that looked it up has its name."""
    names: dict[str, set[str]] = defaultdict(set)
    for each in found:
        keys = {"aws_ami": ("id", "image_id"), "aws_ssm_parameter": ("value", "insecure_value")}.get(each.type, ())
        for image_id in filter(None, map(each.text, keys)):
            names[image_id].add(each.text("name"))
    return {image_id: sorted(of_image) for image_id, of_image in names.items()}


def _image_of(group: Resource) -> Image:
    kind, kubernetes = group.text("ami_type"), re.fullmatch(r"1\.[0-9]+", group.text("version"))
    version = version_in(group.text("release_version"))
    return Image(version, "k8s", kubernetes[0] if kubernetes else None, "NVIDIA" in kind, "FIPS" in kind)


def _groups_by_template(found: Sequence[Resource]) -> dict[str, list[Resource]]:
    """The node groups that use each launch template, by its address."""
    templates: dict[tuple[str, ...], list[Resource]] = defaultdict(list)
    for each in (each for each in found if each.type == _LAUNCH_TEMPLATE and not each.is_data):
        block = ("block", each.module, f"{each.type}.{each.name}")
        keys = ("id", each.text("id")), ("name", each.text("name")), ("module", each.module)
        for key in (*keys, block, (*block, repr(each.index))):
            templates[key].append(each)
    groups = defaultdict(list)
    for group in (each for each in found if each.type == "aws_eks_node_group"):
        for template in _used_by(group, templates):
            groups[template.address].append(group)
    return groups


def _used_by(group: Resource, templates: dict[tuple[str, ...], list[Resource]]) -> list[Resource]:
    """Before apply a template has no ID. The configuration then links the two, or else their module does."""
    blocks = group.values.peek("launch_template").only_mappings()
    if not (blocks or group.is_unknown("launch_template")):
        return []
    for block in blocks:
        for attribute in ("id", "name"):
            if value := block.peek(attribute).only(str):
                return templates[attribute, value]
    named = [key for each in set(group.references) if templates.get(key := ("block", group.module, each))]
    if sum(len(templates[key]) for key in named) > 1:
        return [each for key in named for each in templates[(*key, repr(group.index))]]
    only = templates[named[0] if named else ("module", group.module)]
    return only if len(only) == 1 else []


def _user_data(resource: Resource) -> bytes | None:
    if resource.type == "vsphere_virtual_machine":
        keys = resource.values.peek("extra_config").only(dict)
        text = str(keys.get(DATA_KEY) or "")
        return _decoded(text) if keys.get(ENCODING_KEY) else text.encode(errors="replace")
    for name in _ATTRIBUTES[resource.type]:
        text = resource.text(name)
        if text:
            may_be_hash = name == "user_data" and resource.type != _LAUNCH_TEMPLATE
            return None if may_be_hash and re.fullmatch("[0-9a-f]{40}", text) else _decoded(text)
    return None if any(map(resource.is_unknown, _ATTRIBUTES[resource.type])) else b""


def _decoded(text: str) -> bytes:
    """Text that is not base64 stands for itself."""
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        return text.encode(errors="replace")


def unused_settings(document: Document) -> Iterator[Finding]:
    """The module hands user data to a node group only through the launch template that it makes for it."""
    found = resources(document)
    with_template = {each.module for each in found if each.type == _LAUNCH_TEMPLATE and not each.is_data}
    for group in found:
        is_ours = group.type == "aws_eks_node_group" and group.text("ami_type").startswith("BOTTLEROCKET")
        if is_ours and group.module not in with_template:
            yield from _of_group(group, Part.of(document).peek("configuration.root_module"))


def _of_group(group: Resource, root: Part) -> Iterator[Finding]:
    calls, module = _CALL.findall(group.module), root
    for position, (name, _key) in enumerate(calls):
        call = module.peek("module_calls").peek(name)
        arguments, module = call.peek("expressions"), call.peek("module")
        if groups := arguments.peek(_GROUPS):
            key = calls[min(position + 1, len(calls) - 1)][1]
            constant = groups.peek("constant_value")
            if not constant:
                message = f"{group.address} gets no launch template from its module, so any {_INPUTS[0]} is lost"
                message += ". Only Terraform can work out whether it has any"
                yield codes.NOT_READ(group.address, message, _FIX).hiding(codes.NO_EFFECT).at(groups.place)
                return
            own = constant.below(key, constant.only(dict).get(key))
            shared = arguments.peek(f"{_DEFAULTS}.constant_value")
            given = [(each, own.peek(each) or shared.peek(each)) for each in _INPUTS]
        elif position == len(calls) - 1:
            given = [
                (each, arguments.peek(f"{each}.constant_value") or arguments.peek(f"{each}.references"))
                for each in _INPUTS
            ]
        else:
            continue
        for argument, value in given:
            if value:
                message = f"{root.origin}: {argument} of {group.address} reaches no node, "
                message += "since its module makes no launch template"
                yield codes.NO_EFFECT(group.address, message, _FIX, "error").at(value.place)
        return
