#!/usr/bin/python
# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: cni_info
short_description: Report a node's CNI directories, networks and plugins
version_added: 1.0.0
author: The nodeready.k8s maintainers (!UNKNOWN)
description:
  - Reads the configuration of containerd (versions 1 to 4, with imports), k3s, RKE2, MicroK8s or CRI-O, and picks the
    network by that runtime's rules.
extends_documentation_fragment:
  - nodeready.k8s._step
  - nodeready.k8s._step.read_only
  - nodeready.k8s._step.root
  - nodeready.k8s._cni
"""

EXAMPLES = r"""
- name: Look at the node
  nodeready.k8s.cni_info:
  register: cni

- name: Show where its runtime looks for plugins
  ansible.builtin.debug:
    var: cni.runtime.bin_dirs
"""

RETURN = r"""
arch:
  description: The node's architecture, as the CNI releases name it.
  returned: success
  type: str
provider:
  description: The provider that the node's network gives away; null if none.
  returned: success
  type: str
runtime:
  description:
    - C(name) (null where there is none yet, and the rest are then containerd's defaults), C(release), C(config_files),
      C(config_version), C(bin_dirs), C(bin_dirs_set_by), C(conf_dir), C(max_conf_num), C(conf_template),
      C(handler_conf_dirs), C(default_network), C(needs_loopback) and C(appends_plugins).
  returned: success
  type: dict
network:
  description:
    - The network that pods get, or null. It has C(file), C(name), C(cni_version), C(state), C(plugins) (every plugin
      that it runs, IPAM and delegates included) and C(missing) (those that the runtime would not find).
  returned: success
  type: dict
networks:
  description:
    - Likewise, every network that matters. C(state) is V(loaded), V(skipped) (by CRI-O or cri-dockerd) or V(template)
      (containerd's C(conf_template)).
  returned: success
  type: list
  elements: dict
binaries:
  description:
    - The files in the plugin directories, each with C(name), C(path), C(defect) (null if none) and C(managed).
    - C(sha256) and C(cni_versions) are null for a provider's plugin.
  returned: success
  type: list
  elements: dict
findings:
  description: What is wrong, or could not be checked. Each has C(code), C(severity), C(subject), C(message) and C(fix).
  returned: always
  type: list
  elements: dict
ready:
  description: Whether no finding has a severity in C(nodeready_fail_on).
  returned: always
  type: bool
"""
