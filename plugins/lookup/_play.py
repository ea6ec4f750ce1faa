# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: _play
short_description: Values for the keywords of the collection's plays
version_added: 1.0.0
author: The nodeready.k8s maintainers (!UNKNOWN)
description:
  - With a bad C(nodeready_hosts) or C(nodeready_serial) no node is touched, and the report still runs to say why.
  - This lookup is private to the collection, and may change in any release.
options:
  _terms:
    description:
      One of V(first_hosts), V(hosts), V(serial), V(report_hosts), V(verdict_hosts), V(has_traffic) and
      V(batch_failed).
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
# Use the playbook nodeready.k8s.site.
"""

RETURN = r"""
_list:
  description:
    Host patterns, batch sizes, whether the node has pods to send from, or
    whether an earlier batch has an error that stops the run.
  type: list
  elements: raw
"""

from contextlib import suppress
from itertools import takewhile
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils._ansible.internals import lift_limit
from ..plugin_utils._ansible.play import exact_pattern, matching, play_settings, skips_report
from ..plugin_utils._ansible.values import run_store
from ..plugin_utils._core.findings import CheckError
from ..plugin_utils._core.inputs import Inputs
from ..plugin_utils._health.domain import HEALTH
from ..plugin_utils._health.traffic import has_senders
from ..plugin_utils._run.outcome import ResultStore
from ..plugin_utils._run.playbooks import batch_sizes, host_pattern

_NOBODY = ["!all"]


class LookupModule(LookupBase):
    def run(self, terms: Any, variables: Any = None, **kwargs: Any) -> list[Any]:
        if terms[0] == "verdict_hosts" and (hosts := ResultStore(run_store()).verdict_hosts()):
            return list(map(exact_pattern, hosts))
        if terms[0] == "has_traffic":
            return [has_senders(ResultStore(run_store()).read(str(variables["inventory_hostname"])).last(HEALTH.role))]
        if terms[0] == "batch_failed":
            batch = set(variables["ansible_play_batch"])
            earlier = takewhile(lambda name: name not in batch, variables["ansible_play_hosts_all"])
            return [ResultStore(run_store()).stops_the_run(map(str, earlier))]
        is_limited = bool(variables.get("ansible_limit") and variables["groups"]["all"])
        if terms[0] == "first_hosts":
            if variables.get("ansible_limit") and not is_limited:
                lift_limit()
            return ["all" if is_limited else "localhost"]
        keywords = self._keywords(variables, is_limited)
        if terms[0] == "hosts" and keywords["hosts"] == _NOBODY and skips_report(variables):
            raise AnsibleError("No host would be examined, and only the report can say why. Do not skip its tag.")
        return keywords["report_hosts" if terms[0] == "verdict_hosts" else terms[0]]

    def _keywords(self, variables: Any, is_limited: bool) -> dict[str, list[Any]]:
        inputs = Inputs(play_settings(variables, self._templar))
        # The report needs a host to run for, though it contacts none; --limit drops localhost.
        stand_ins = ["localhost", "all"] if is_limited else ["localhost"]
        keywords: dict[str, list[Any]] = {"hosts": _NOBODY, "serial": [0], "report_hosts": stand_ins}
        # The report reads the same settings, and says what is wrong with them.
        with suppress(CheckError):
            pattern = host_pattern(inputs)
            fleet = set(matching(pattern, variables, self._loader))
            # Until a play's hosts are known, this variable holds all that --limit allows.
            if not fleet.isdisjoint(variables["ansible_play_hosts_all"]):
                keywords["report_hosts"] = pattern
                keywords |= {"serial": batch_sizes(inputs), "hosts": pattern}
        return keywords
