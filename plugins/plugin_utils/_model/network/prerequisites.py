"""What the standard plugins need of a node's kernel, and what packages put on a node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..._core.parsing import load
from ..providers.base import Prerequisites

FORWARDING = "net/ipv4/ip_forward"
BRIDGE_FILTERING = "net/bridge/bridge-nf-call-iptables"
RP_FILTER = "net/ipv4/conf/all/rp_filter"
FORWARDING_6 = "net/ipv6/conf/all/forwarding"
BRIDGE_FILTERING_6 = "net/bridge/bridge-nf-call-ip6tables"
DISABLE_6 = "net/ipv6/conf/all/disable_ipv6", "net/ipv6/conf/default/disable_ipv6"
OF_IPV6 = FORWARDING_6, BRIDGE_FILTERING_6, *DISABLE_6

_FACTS = load(__file__, "prerequisites.yml")
OF_PLUGIN = {name: Prerequisites(**facts) for name, facts in _FACTS["plugins"].items()}
OF_EVERY_NODE: Mapping[str, str] = _FACTS["every_node"]
SAMPLES: Sequence[str] = _FACTS["samples"]
USUAL_DIRECTORIES: Sequence[str] = _FACTS["usual_directories"]
