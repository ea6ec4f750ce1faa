"""Fill in containerd's conf_template as it would for a node with one IPv4 pod network."""

from __future__ import annotations

import re

POD_CIDR = "198.51.100.0/24"
"""Stands for the network that the cluster has yet to give the node."""

NOT_UNDERSTOOD = "it has a template action that we do not know"

_LISTS = {"PodCIDRRanges": POD_CIDR, "Routes": "0.0.0.0/0"}
_ACTION = re.compile(r"(?:\s*\{\{-\s|\{\{)\s*(.*?)\s*(?:\s-\}\}\s*|\}\})", re.S)
_LOOP = re.compile(
    r"\{\{range (?:(?:(?P<index>\$\w+) ?, ?)?(?P<item>\$\w+) ?:= ?)?\.(?P<list>PodCIDRRanges|Routes)\}\}"
    r"(?P<body>(?:\{\{if \$\w+\}\}[^{]*\{\{end\}\}|(?!\{\{end\}\})[\s\S])*)\{\{end\}\}"
)


def fill(template: str) -> str:
    """What we do not understand stays as it is."""
    text = _ACTION.sub(lambda action: "{{" + " ".join(action[1].split()) + "}}", template)
    text = re.sub(r"\{\{/\*.*?\*/\}\}", "", text)
    text = re.sub(r"\{\{index \.(PodCIDRRanges|Routes) 0\}\}", lambda first: _LISTS[first[1]], text)
    return _LOOP.sub(_first_round, text).replace("{{.PodCIDR}}", POD_CIDR)


def _first_round(loop: re.Match[str]) -> str:
    body = re.sub(r"\{\{if " + re.escape(loop["index"] or "$") + r"\}\}[^{]*\{\{end\}\}", "", loop["body"])
    for name in (".", loop["item"] or "."):
        body = body.replace("{{" + name + "}}", _LISTS[loop["list"]])
    return body
