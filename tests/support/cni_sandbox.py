"""A node in a directory, with the node-side code called in this process."""

import json
import os
import tempfile
from dataclasses import asdict
from pathlib import Path

from ansible_collections.nodeready.k8s.plugins.module_utils._cni import download
from ansible_collections.nodeready.k8s.plugins.module_utils._cni.apply import apply
from ansible_collections.nodeready.k8s.plugins.module_utils._cni.proof import probe
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.survey import survey
from ansible_collections.nodeready.k8s.plugins.module_utils._node.root import NodeError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni import converge, inspect
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.codes import NODE_FAILED
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.run_store import RunStore
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health import examine
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.host import Host
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.outcome import Outcome

from . import plugins

MODULES = {
    "_survey": lambda request: asdict(survey(request)),
    "_cni_apply": lambda request: asdict(apply(request, request["upload"], survey)),
    "_cni_fetch": lambda request: asdict(download.fetch(request, request["upload"], request["secrets"])),
    "_cni_probe": lambda request: asdict(probe.handle(request)),
}


def found(outcome, *severities):
    return {(f.code, f.subject) for f in outcome.findings if not severities or f.severity in severities}


def words(outcome):
    return " ".join(map(str, outcome.findings))


class Sandbox:
    def __init__(self, directory):
        self.directory = directory
        self.root = directory / "root"
        self.root.mkdir(exist_ok=True)
        self.bin = self.root / "opt/cni/bin"
        self.state = self.root / "var/lib/nodeready"
        self.variables = {"nodeready_root": str(self.root), "nodeready_cache_dir": str(directory / "cache")}
        self.modules = dict(MODULES)
        self.calls = []
        self.decrypt = None
        self.runs = 0

    def put(self, path, content, mode=0o644):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        file.chmod(mode)

    def put_plugins(self, files, directory="/opt/cni/bin"):
        for name, content in files.items():
            self.put(f"{directory}/{name}", content, 0o755)

    def put_network(self, *chain, **header):
        self.put("/etc/cni/net.d/10-net.conflist", plugins.conflist(*chain, **header))

    def put_runtime(self, program, release):
        self.put(f"/usr/bin/{program}", f"#!/bin/sh\necho {program} version v{release} abc\n", 0o755)
        for helper in ("conmon", "crun", "pinns") if program == "crio" else ():
            self.put(f"/usr/bin/{helper}", "#!/bin/sh\n", 0o755)

    def join(self):
        self.put("/etc/kubernetes/kubelet.conf", "kind: Config\n")

    def archive(self, files, *more_members):
        content = plugins.archive(files, *more_members)
        path = self.directory / f"{plugins.sha256(content)[:8]}.tgz"
        path.write_bytes(content)
        return str(path)

    def plugins(self):
        return {path.name: path.read_bytes() for path in self.bin.glob("*") if path.is_file()}

    def snapshot(self):
        return {path: (path.lstat().st_ino, path.lstat().st_ctime_ns) for path in self.root.rglob("*")}

    def site(self, files=None, **options):
        source = {} if files is None else {"source": self.archive(files)}
        return self._run(converge.converge, **source, **options)

    def rollback(self, **options):
        return self.site(state="rollback", **options)

    def audit(self, **options):
        return self._run(inspect.check, **options)

    def health(self):
        return self._run(examine.examine)

    def look(self, **options):
        return self._run(inspect.info, **options)

    def info(self, **options):
        return self.look(**options).facts.returned()

    def _run(self, step, check_mode=False, **options):
        self.calls = []
        run = Path(tempfile.mkdtemp(dir=self.directory))

        def call(module, request, upload=None, secrets=None, scratch=False):
            self.calls.append(module)
            path = run / "upload" if scratch else upload
            request = json.loads(json.dumps(request)) | {"upload": path and os.fspath(path), "secrets": secrets}
            try:
                return json.loads(json.dumps(self.modules[module](request)))
            except NodeError as error:
                raise CheckError(NODE_FAILED("node", error.message, error.fix)) from None

        inputs = Inputs(self.variables, {"verify": False} | options)
        self.runs += 1
        own = {"decrypt": self.decrypt, "run_id": f"run-{self.runs}"}
        try:
            return step(Host("node", inputs, RunStore(run), (self.directory,), call, check_mode, **own))
        except CheckError as refusal:
            return Outcome(list(refusal.findings), failed=True)
