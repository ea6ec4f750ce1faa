"""Lines as real daemons write them."""

import time
from pathlib import Path

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host import logs
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host.logs import Line
from ansible_collections.nodeready.k8s.plugins.module_utils._node.redaction import redacted

ID = "ce949d8d" * 8
FAILURE = (
    r'E1225 22:00:43.866 104 pod_workers.go:1324] "Error syncing pod, skipping" err="failed to \"CreatePodSandbox\" for'
    r" \"web_shop(u1)\" with CreatePodSandboxError: \"Failed to create sandbox for pod \\\"web_shop(u1)\\\": rpc error:"
    rf" code = Unknown desc = failed to setup network for sandbox \\\"{ID}\\\": plugin type=\\\"portmap\\\" failed"
    r' (add): no room\"" pod="shop/web" podUID="u1"'
)
AS_JSON = (
    r'{"ts":1798236043865.7,"msg":"Error syncing pod, skipping","pod":{"name":"web","namespace":"shop"},"podUID":"u1",'
    r'"err":"failed to \"CreatePodSandbox\" for \"web_shop(u1)\" with CreatePodSandboxError: \"rpc error: code ='
    r' Unknown desc = failed to setup network: plugin type=\\\"portmap\\\" failed (add): no room\""}'
)


@pytest.mark.parametrize("text", [FAILURE, AS_JSON])
def test_a_sandboxs_cause_is_told_without_what_differs_each_time(text):
    (found,) = logs.recent([Line(5, text), Line(9, text)], 0, {"u1": 0})
    assert (found.kind, found.pod, found.first, found.last) == ("sandbox", "shop/web", 5, 9)
    assert found.text == 'failed to setup network: plugin type="portmap" failed (add): no room'


@pytest.mark.parametrize("waiting", [{}, {"u1": 6}], ids=["it runs or is gone", "it has run since"])
def test_a_pod_that_got_past_its_failure_is_forgotten(waiting):
    assert logs.recent([Line(5, FAILURE)], 0, waiting) == []


@pytest.mark.parametrize(("started_at", "kinds"), [(0.1, ["sandbox"]), (0.5, [])])
def test_a_failure_counts_in_the_second_in_which_the_kubelet_started(tmp_path, started_at, kinds):
    second = int(time.time())
    stamp = time.strftime("E%m%d %H:%M:%S.297243", time.localtime(second))
    (tmp_path / "log").write_text(FAILURE.replace("E1225 22:00:43.866", stamp) + "\n")
    lines = logs.read(None, None, [str(tmp_path / "log")]).lines
    assert [each.kind for each in logs.recent(lines, second + started_at, {"u1": 0})] == kinds


def test_the_cause_is_that_of_the_last_start_that_ended():
    def start(said):
        ended = ["Main process exited, code=exited, status=1/FAILURE", "Failed with result 'exit-code'."]
        return [Line(0, text) for text in said] + [Line(0, text, True) for text in (*ended, "Scheduled restart job")]

    lines = start(['E1225 22:00:25.1 9 run.go:72] "command failed" err="no config"'])
    lines += start(["panic: bad gate", "goroutine 1 [running]:"])
    lines.append(Line(0, "I1225 starting again"))
    assert logs.why_down(lines) == "panic: bad gate"
    assert logs.why_down(lines + start(["out of luck"])) == "out of luck"


def captured(state):
    return logs.parse_journal((Path(__file__).parent / f"logs/{state}.journal").read_text())


EXPIRED, NO_BOOTSTRAP = (line.text for line in captured("certificate_expired_at_start") if line.text.startswith("E"))
ENDED = 'level=fatal msg="kubelet exited: exit status 1"'


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ([EXPIRED, NO_BOOTSTRAP, NO_BOOTSTRAP.replace("19:13", "19:14")], "no such file"),
        (["Error: unknown flag: --old", "Usage:", "  kubelet [flags]", ENDED], "unknown flag"),
        (["E0102 19:00:00.1 9 a.go:1] too many open files", "I0102 19:00:00.2 9 a.go:2] Stopping", ENDED], "too many"),
        (["fatal error: out of memory", "goroutine 1 [running]:", "main.main()"], "out of memory"),
        (["level=info msg=starting", ENDED], "exit status 1"),
    ],
)
def test_the_cause_is_not_always_the_last_line(said, cause):
    assert cause in logs.why_down([Line(0, text) for text in said])


def test_a_real_kubelets_expired_certificate_is_quoted():
    assert "kubelet.conf is expired" in logs.why_down(captured("certificate_expired_at_start"))


def test_a_real_kubelet_behind_a_proxy_has_lost_its_api_server():
    said = {each.kind: each.text for each in logs.recent(captured("proxy_without_no_proxy"), 0, {})}
    assert "proxyconnect" in said["api-server"]


def test_what_the_stopped_daemon_last_said_is_no_cause_of_the_next_starts_failure():
    check = "kubelet.service: Control process exited, code=exited, status=1/FAILURE"
    told = ("Stopped kubelet.service.", "Starting kubelet.service...", check, "Failed with result 'exit-code'.")
    assert logs.why_down([Line(0, "all is well"), *(Line(0, text, True) for text in told)]) == check


@pytest.mark.parametrize(
    "line",
    [
        'toml: line 9: password = "s3cretVALUE',
        "password = 's3cretVALUE and more'",
        r'msg="bad config" error="{\"identitytoken\":\"s3cretVALUE\"}"',
        'invalid argument "X-Key:s3cretVALUE" for "--manifest-url-header" flag',
        "staticPodURLHeader:map[X-Key:[s3cretVALUE]]",
        "Get https://user:s3cretVALUE@registry.example/v2",
        'Get "https://example.com/pods?sig=s3cretVALUE": EOF',
        "Authorization: Bearer s3cretVALUE",
        "--token=s3cretVALUE failed",
        "token: s3cretVALUE",
        "bad bootstrap abcdef.s3cret0123456789",
        "got eyJhbGciOi.s3cretVALUE.sig",
        "data LS0tLS1CRUdJTiBSU0EgUFJJVks3cretVALUEFURSBLRVk=",
        "-----BEGIN PRIVATE KEY----- s3cretVALUE",
    ],
)
def test_secrets_are_left_out(line):
    assert "s3cret" not in redacted(line)


@pytest.mark.parametrize(
    "line",
    [
        "error getting ClusterInformation: connection is unauthorized: Unauthorized",
        "unable to load client CA file /etc/kubernetes/pki/ca.crt: open /etc/kubernetes/pki/ca.crt: no such file",
        "unrecognized feature gate: DisableKubeletCloudCredentialProviders",
        f'failed to setup network for sandbox "{ID}": no IP addresses available in range set: 10.244.3.1-10.244.3.254',
        "failed to read token: open /var/run/secrets/token: permission denied",
    ],
)
def test_a_cause_is_kept_whole(line):
    assert redacted(line) == line
