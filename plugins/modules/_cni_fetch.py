#!/usr/bin/python
# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: _cni_fetch
short_description: Download the CNI plugins on a node
version_added: 1.0.0
description: The part of M(nodeready.k8s.cni_plugins) that runs on the node.
options:
  request:
    description: What the controller asks for.
    type: dict
    required: true
  secrets:
    description: The URL and the proxy, which must reach no log.
    type: dict
  upload:
    description: Where the archive is written.
    type: path
extends_documentation_fragment: nodeready.k8s._step.private
"""

EXAMPLES = r"""
# Only the collection's own action plugins call this module.
"""

RETURN = r""""""

from ansible.module_utils.basic import AnsibleModule
from ansible_collections.nodeready.k8s.plugins.module_utils._cni.download import fetch
from ansible_collections.nodeready.k8s.plugins.module_utils._node.root import result_of


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "request": {"type": "dict", "required": True},
            "secrets": {"type": "dict", "no_log": True},
            "upload": {"type": "path"},
        },
        supports_check_mode=True,
    )
    given = module.params
    module.exit_json(**result_of(lambda: fetch(given["request"], given["upload"], given["secrets"])))


if __name__ == "__main__":
    main()
