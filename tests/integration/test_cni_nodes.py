"""Installing on real SSH nodes, each with a fault of its own."""

import json
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from ..lab import runtime
from ..lab.processes import wait_until
from ..support import ansible, plugins, proof, tools

pytestmark = pytest.mark.lab

NAMES = ("bridge", "host-local", "loopback", "portmap")
NETWORK = json.dumps(runtime.NETWORK)
CNI_ONLY = ("--tags", "cni_plugins")


def release(directory):
    return {name: (tools.need(directory) / name).read_bytes() for name in NAMES}


@pytest.fixture(scope="module")
def old():
    return release(tools.DEBIAN_PLUGINS)


@pytest.fixture(scope="module")
def new():
    return release(tools.CONDA_PLUGINS)


def source(directory, name, files):
    (directory / name).mkdir()
    for plugin, content in files.items():
        (directory / name / plugin).write_bytes(content)
    return name


def installed(node):
    return {path.name: path.read_bytes() for path in node.path("/opt/cni/bin").glob("*")}


def put(node, files, mode=0o755):
    node.put("/etc/cni/net.d/10-lab.conflist", NETWORK)
    for name, content in files.items():
        node.put(f"/opt/cni/bin/{name}", content, mode)


def said(run, node):
    return " ".join(f"{f['code']}: {f['message']} {f['fix']}" for f in run.report["nodes"][node.name]["findings"])


@pytest.mark.long
@pytest.mark.full
def test_audit_names_each_fault_and_changes_nothing(make_lab, tmp_path, old):
    portmap = old["portmap"]
    faults = {
        "rm /opt/cni/bin/portmap": "cni-plugin-missing: portmap is not in /opt/cni/bin",
        "rm /usr/sbin/*tables* /usr/sbin/nft": "iptables",
        "sed -i s/1.0.0/1.1.0/ /etc/cni/net.d/*": "cni-plugin-too-old: /opt/cni/bin/portmap is incompatible",
        "cp /tmp/arm64 /opt/cni/bin/portmap": "is built for arm64, but the node is amd64",
        "chmod 644 /opt/cni/bin/portmap": "is not executable",
        "mount --bind /opt /opt; mount -o remount,bind,noexec /opt": "the mount /opt, which is noexec",
        "truncate -s 0 /opt/cni/bin/portmap": "portmap is empty",
        f"truncate -s {len(portmap) * 9 // 10} /opt/cni/bin/portmap": "portmap is truncated",
    }
    lab = make_lab(len(faults) + 1)
    *broken, healthy = lab.nodes
    for node, script in zip(lab.nodes, [*faults, ":"], strict=True):
        put(node, old)
        node.put("/tmp/arm64", plugins.for_arm64(portmap))
        node.sh(script)
    listing = "find /opt /etc /var/lib -printf '%p %C@\\n'"
    before = [node.sh(listing) for node in lab.nodes]
    lab.inventory(tmp_path, {healthy.name: {"ansible_python_interpreter": tools.in_node(tools.PYTHON_39)}})
    run = ansible.playbook(tmp_path, "audit", *CNI_ONLY)
    assert run.code == 2 and [node.sh(listing) for node in lab.nodes] == before
    for node, cause in zip(broken, faults.values(), strict=True):
        assert cause in said(run, node) and run.report["nodes"][node.name]["status"] == "not-ready"
    assert said(run, healthy) == ""
    assert {plugin["proof"] for plugin in run.report["nodes"][healthy.name]["cni_plugins"]["plugins"].values()} == {
        "proven"
    }


@pytest.mark.full
def test_faults_leave_the_old_plugins_whole_and_the_next_run_finishes(make_lab, tmp_path, old, new):
    bin_dir, keep = "/opt/cni/bin", "cp -a /opt/cni/bin /tmp/keep"
    own_disk = f"{keep}; mount -t tmpfs -o mode=755,size={{}} tmpfs {bin_dir}; cp -a /tmp/keep/* {bin_dir}"
    faults = {
        "node1": (own_disk.format("16m"), f"mount -o remount,size=99m {bin_dir}", "No space left on device"),
        "node2": (
            "mkdir -p /var/lib/nodeready; mount -t tmpfs -o size=4m tmpfs /var/lib/nodeready",
            "mount -o remount,size=99m /var/lib/nodeready",
            "No space left on device",
        ),
        "node3": ("mount --bind -o ro /opt /opt", "umount /opt", "Read-only file system"),
        "node4": ("sed -i s/deploy/other/ /etc/sudoers", "sed -i s/other/deploy/ /etc/sudoers", "node-no-root"),
        "node5": ("mv /usr/bin/python3 /tmp", "mv /tmp/python3 /usr/bin", "node-no-python"),
        "node6": (":", ":", "Run as root: set become to true"),
        "node7": (":", ":", "cni-plugin-restored"),
    }
    lab = make_lab(len(faults))
    for node in lab.nodes:
        put(node, old)
        node.sh(faults[node.name][0])
    shared = {"cni_plugins_source": source(tmp_path, "new", new), "cni_plugins_replace": True}
    idle = source(tmp_path, "idle", new | {"portmap": proof.fake().encode()})
    lab.inventory(tmp_path, {"node6": {"ansible_become": False}, "node7": {"cni_plugins_source": idle}}, **shared)
    run = ansible.playbook(tmp_path, "site", *CNI_ONLY)
    for node in lab.nodes:
        assert faults[node.name][2] in said(run, node) and installed(node) == old, run.output
        assert run.report["nodes"][node.name]["status"] == "not-ready"
        node.sh(faults[node.name][1])

    lab.inventory(
        tmp_path, **shared, cni_plugins_verify=False, ansible_python_interpreter=tools.in_node(tools.PYTHON_39)
    )
    run = ansible.playbook(tmp_path, "site", *CNI_ONLY)
    assert run.code == 0 and all(installed(node) == new for node in lab.nodes), run.output
    assert {node.sh("stat -c '%U:%G %a' /opt/cni/bin/* | sort -u") for node in lab.nodes} == {"root:root 755\n"}
    run = ansible.playbook(tmp_path, "rollback")
    assert run.code == 0 and all(installed(node) == old for node in lab.nodes), run.output


@pytest.mark.long
@pytest.mark.full
def test_ssh_is_cut_during_the_transfer(make_lab, tmp_path, old, new):
    lab = make_lab(1)
    (node,) = lab.nodes
    put(node, old)
    lab.inventory(tmp_path, cni_plugins_source=source(tmp_path, "new", new), cni_plugins_replace=True)
    lab.limit(node, "8mbit")
    with ThreadPoolExecutor(1) as background:
        cut = background.submit(ansible.playbook, tmp_path, "site", *CNI_ONLY)
        wait_until(lambda: any(node.path("/home/deploy").glob(".ansible/tmp/*/upload")), "the transfer", 120)
        node.stop_sshd()
        node.sh("kill -KILL $(ps -o pid= -u deploy)", check=False)  # one may end with another
        assert cut.result().report["nodes"][node.name]["status"] == "unreachable" and installed(node) == old
    node.sh("/usr/sbin/sshd")
    lab.limit(node, "1gbit")
    assert ansible.playbook(tmp_path, "site", *CNI_ONLY).code == 0 and installed(node) == new


POD_LOOP = """
cd /tmp; ip netns add pod
export CNI_PATH=/opt/cni/bin CNI_CONTAINERID=pod CNI_NETNS=/run/netns/pod CNI_IFNAME=eth0
while [ ! -e stop ]; do
    for command in ADD DEL; do
        CNI_COMMAND=$command /opt/cni/bin/bridge <bridge.json >result 2>&1 || cat result >>failures
    done
    sha256sum </opt/cni/bin/bridge >>seen
done
"""


@pytest.mark.long
@pytest.mark.full
def test_two_upgrades_at_once_while_pods_come_and_go(make_lab, tmp_path, old, new):
    lab = make_lab(1)
    (node,) = lab.nodes
    put(node, old)
    node.put("/tmp/bridge.json", json.dumps(plugins.BRIDGE | {"cniVersion": "1.0.0", "name": "loop"}))
    shared = {"cni_plugins_source": str(tmp_path / source(tmp_path, "new", new)), "cni_plugins_replace": True}
    runs = [tmp_path / "one", tmp_path / "two"]
    for directory in runs:
        directory.mkdir()
        lab.inventory(directory, nodeready_cache_dir=str(tmp_path / "cache"), **shared)
    with subprocess.Popen([*node.enter, "sh", "-c", POD_LOOP]), ThreadPoolExecutor(2) as background:
        try:
            wait_until(node.path("/tmp/seen").exists, "the first pod")
            done = list(background.map(lambda directory: ansible.playbook(directory, "site", *CNI_ONLY), runs))
        finally:
            node.put("/tmp/stop", "")
    assert [run.code for run in done] == [0, 0] and installed(node) == new
    assert sorted(run.report["nodes"][node.name]["changed"] for run in done) == [False, True]
    assert not node.path("/tmp/failures").exists(), node.read("/tmp/failures")
    assert set(node.read("/tmp/seen").split()) == {"-", *(plugins.sha256(files["bridge"]) for files in (old, new))}


@pytest.mark.long
@pytest.mark.full
def test_cni_info_agrees_with_a_real_containerd(make_lab, tmp_path):
    imports = ("none/*.toml", "/etc/containerd/conf.d/*.toml", "conf.d/*.toml", "conf.d/1.toml")
    lab = make_lab(len(imports))
    for node, imported in zip(lab.nodes, imports, strict=True):
        runtime.start_containerd(node, bin_dir="/usr/lib/cni")
        node.run("sed", "-i", f'1a imports = ["{imported}"]', "/etc/containerd/config.toml")
        node.put("/etc/containerd/conf.d/1.toml", '[plugins."io.containerd.grpc.v1.cri"]\nsandbox_image = "x"\n')
    dumps = {node.name: tomllib.loads(node.sh("containerd config dump")) for node in lab.nodes}
    real = {name: dump["plugins"]["io.containerd.grpc.v1.cri"]["cni"]["bin_dir"] for name, dump in dumps.items()}
    assert set(real.values()) == {"/usr/lib/cni", "/opt/cni/bin"}
    lab.inventory(tmp_path, {name: {"real": directory} for name, directory in real.items()})
    checks = ["cni.runtime.bin_dirs == [real]", "cni.network.missing == ['bridge', 'host-local', 'portmap']"]
    steps = [{"nodeready.k8s.cni_info": {}, "register": "cni"}, {"ansible.builtin.assert": {"that": checks}}]
    run = ansible.tasks(tmp_path, steps, become=True)
    assert run.code == 0, run.output
