# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  prerequisites:
    description:
      - The modules and sysctls that the node's network needs are there now, and at each boot.
      - Variable C(node_config_prerequisites).
    type: bool
    default: false
  kubelet_gates:
    description:
      - The kubelet's gates, each V(true) or V(false). Null takes one of ours away, and one that is left out stays.
      - Variable C(node_config_kubelet_gates).
    type: raw
    default: {}
  runtime_dirs:
    description: containerd or CRI-O reads its plugins from O(bin_dir). Variable C(node_config_runtime_dirs).
    type: bool
    default: false
  bin_dir:
    description: The directory that holds the plugins. Variable C(cni_plugins_bin_dir).
    type: str
    default: /opt/cni/bin
"""
