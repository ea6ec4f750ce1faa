import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.codes import NODE_UNREACHABLE
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.model import group, kinds_first
from hypothesis import given
from hypothesis import strategies as st

from ...support.fleets import MISSING, NOTE, OLD, UNSEEN


def grouped(messages):
    return group((host, NODE_UNREACHABLE("connection", message), True, ()) for host, message in messages.items())


@pytest.mark.parametrize(
    "message",
    [
        "ssh: connect to host 10.0.0.{n} port 22: Connection refused",
        "ssh: connect to host 127.0.0.1 port 220{n}: Connection refused",
        "ssh: connect to host fd00::{n} port 22: Connection timed out",
        "ssh: connect to host w{n}.example.org port 22: No route to host",
        "ssh: Could not resolve hostname w{n}.example.org: Name or service not known",
        "Warning: Permanently added '[w{n}]:22' (ED25519) to the list. core@w{n}: Permission denied (publickey).",
        'Data could not be sent to remote host "w{n}.example.org". Make sure this host can be reached over ssh',
        "Shared connection to w{n}.example.org closed.",
        "kex_exchange_identification: Connection closed by fd00::{n} port 22",
        "Cannot write /srv/images/node-{n}/opt/cni/bin",
        "Cannot write out/node-{n}.toml",
        "No space left in /root/.ansible/tmp/ansible-tmp-170000000{n}.5-4{n}-99{n}",
    ],
)
def test_messages_that_differ_only_by_host_are_one_problem(message):
    (problem,) = grouped({f"node-{n}": message.format(n=n) for n in (1, 2, 3)})
    assert problem.nodes == ["node-1", "node-2", "node-3"]
    assert problem.finding.message == message.format(n=1)
    assert problem.varies


@pytest.mark.parametrize(
    "messages",
    [
        {"a": "connect to host a port 22: Connection refused", "b": "connect to host b port 22: No route to host"},
        {"a": "bridge is from 1.1.1", "b": "bridge is from 1.3.0"},
        {"n1": "n10 is the cause", "n2": "n20 is the cause"},
    ],
)
def test_other_differences_keep_problems_apart(messages):
    assert len(grouped(messages)) == 2


def test_a_host_named_like_a_word_of_the_message_stays_in_the_group():
    (problem,) = grouped(dict.fromkeys(["a", "bridge", "c"], "bridge is not a plugin"))
    assert (problem.nodes, problem.varies) == (["a", "bridge", "c"], False)


def test_worst_first_and_then_the_most_nodes():
    few, many, fatal_warning = MISSING("few", "few"), MISSING("many", "many"), OLD("fatal", "fatal")
    sightings = [
        ("n1", NOTE("note", "x"), False, ()),
        (None, UNSEEN("unseen", "x"), False, ()),
        ("n1", OLD("old", "x"), False, ()),
    ]
    sightings += [
        ("n1", fatal_warning, True, ()),
        ("n1", few, True, ()),
        ("n1", many, True, ()),
        ("n2", many, True, ()),
    ]
    assert [each.finding.subject for each in group(sightings)] == ["many", "few", "fatal", "old", "unseen", "note"]


def test_a_flood_of_one_code_hides_no_other():
    sightings = [("n", MISSING(f"p{n}", "gone"), True, ()) for n in range(9)] + [
        ("n", NODE_UNREACHABLE("c", "x"), True, ())
    ]
    assert [each.finding.subject for each in kinds_first(group(sightings))[:3]] == ["p0", "c", "p1"]


@given(
    st.sets(st.tuples(st.sampled_from([None, "a", "b", "c"]), st.sampled_from(["a", "b", "x", "10.0.0.1", "10.0.0.2"])))
)
def test_grouping_loses_and_repeats_no_finding(pairs):
    problems = group((host, MISSING("s", f"about {word}"), True, ()) for host, word in sorted(pairs, key=str))
    hosts = [host for problem in problems for host in problem.nodes or [None]]
    assert sorted(hosts, key=str) == sorted((host for host, _ in pairs), key=str)
    assert all(len(set(problem.nodes)) == len(problem.nodes) for problem in problems)
