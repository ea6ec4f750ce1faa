#!/usr/bin/python
# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: cni_check
short_description: Prove that a node's CNI plugins work
version_added: 1.0.0
author: The nodeready.k8s maintainers (!UNKNOWN)
description:
  - Finds each plugin as the runtime would, and checks its mode, architecture, CNI versions and recorded digest.
  - Runs the standard plugins in throwaway namespaces, with a TCP connection through a hostPort. A provider's plugin
    is only asked for its versions.
  - Changes nothing on the node, and downloads nothing. Findings do not fail the task unless O(enforce=true).
extends_documentation_fragment:
  - nodeready.k8s._step
  - nodeready.k8s._step.read_only
  - nodeready.k8s._step.manifests
  - nodeready.k8s._step.root
  - nodeready.k8s._cni
  - nodeready.k8s._cni.proof
"""

EXAMPLES = r"""
- name: Check the node against the cluster's manifests
  nodeready.k8s.cni_check:
    manifests: manifests/cluster.yaml
  register: cni

- name: Show what is missing
  ansible.builtin.debug:
    msg: "{{ cni.findings | selectattr('code', '==', 'cni-plugin-missing') | map(attribute='subject') }}"
"""

RETURN = r"""
findings:
  description: What is wrong, or could not be checked. Each has C(code), C(severity), C(subject), C(message) and C(fix).
  returned: always
  type: list
  elements: dict
ready:
  description: Whether no finding has a severity in C(nodeready_fail_on).
  returned: always
  type: bool
provider:
  description: The network provider, by the manifests or else by the node's network; null if unknown.
  returned: success
  type: str
plugins:
  description:
    - By name, C(required) (the reasons), C(present), C(sha256), C(owner) (V(nodeready), V(provider) or V(other)) and
      C(proof) (V(proven), V(version-only), V(failed), V(unchecked), or null where it was not run).
  returned: success
  type: dict
"""
