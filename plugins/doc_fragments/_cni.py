# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  bin_dir:
    description:
      - The plugin directory on the node, or V(runtime) for the first one that the container runtime reads.
      - Variable C(cni_plugins_bin_dir).
    type: str
    default: /opt/cni/bin
  arch:
    description:
      - The node's architecture, such as V(arm64). By default, that of the programs under O(root), else the machine's.
      - Variable C(cni_plugins_arch).
    type: str
"""

    PROOF = r"""
options:
  extra:
    description: More plugins to require. Variable C(cni_plugins_extra).
    type: list
    elements: str
    default: []
  verify:
    description: Prove the plugins by running them in throwaway namespaces. Variable C(cni_plugins_verify).
    type: bool
    default: true
"""
