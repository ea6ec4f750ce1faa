"""Files that hold a machine's user data, or point to it, and are no Kubernetes objects."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .documents import Document

TERRAFORM_SOURCE = "__nodeready_terraform_source__"
"""The only key of the document that stands for a .tf file."""

NODE_CLASS_LABEL = "karpenter.k8s.aws/ec2nodeclass"
"""Karpenter gives each node the name of the class whose user data it has."""
NODE_GROUP_LABEL = "eks.amazonaws.com/nodegroup"

_FOREIGN = {
    "a MIME multi-part document": r"(?i)\A\s*(Content-Type:\s*multipart/|MIME-Version:)",
    "a shell script": r"\A\s*#!",
    "cloud-init's cloud-config": r"\A\s*(##.*\n)?#cloud-config",
    "a NodeConfig for nodeadm": r"(?m)^apiVersion:\s*[\"']?node\.eks\.aws/",
    "a PowerShell script": r"(?i)\A\s*<powershell>",
}


def eksctl_labels(cluster: str, group: str) -> tuple[tuple[str, str], ...]:
    return ("alpha.eksctl.io/cluster-name", cluster), ("alpha.eksctl.io/nodegroup-name", group)


def foreign_format(text: str) -> str | None:
    """What text that is no TOML is instead, where it is the user data of another OS."""
    return next((name for name, pattern in _FOREIGN.items() if re.search(pattern, text)), None)


def is_terraform_output(document: Mapping[str, Any]) -> bool:
    """What terraform show -json prints, for a plan or a state."""
    return "format_version" in document and "terraform_version" in document


def terraform_source(text: str) -> list[Document]:
    """Only Terraform can fill in its files, so one that mentions Bottlerocket stands for a note."""
    return [{TERRAFORM_SOURCE: True}] if "bottlerocket" in text.lower() else []
