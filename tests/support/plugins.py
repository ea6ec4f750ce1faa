"""Plugin files and archives for tests."""

import gzip
import hashlib
import io
import json
import struct
import tarfile

SPECS = ["0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0"]
USUAL = ("bridge", "host-local", "loopback", "portmap")


def script(name, build="1", versions=SPECS):
    """A plugin that only answers VERSION, for tests of what goes where."""
    return f"#!/bin/sh\n# {name} {build}\necho '{json.dumps({'supportedVersions': versions})}'\n".encode()


def scripts(build="1", names=USUAL):
    return {name: script(name, build) for name in names}


def for_arm64(binary):
    return binary[:18] + struct.pack("<H", 183) + binary[20:]


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def archive(files, *more_members):
    """A tar.gz laid out as upstream's: executable LICENSE, another user's files."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in {"LICENSE": b"Apache License\n", **files}.items():
            member = tarfile.TarInfo(name if name.startswith(("/", "..")) else f"./{name}")
            member.size, member.mode, member.uid = len(content), 0o775, 1001
            tar.addfile(member, io.BytesIO(content))
        for member in more_members:
            tar.addfile(member)
    return gzip.compress(buffer.getvalue(), 1, mtime=0)


def conflist(*plugins, version="1.0.0", name="net"):
    chain = [{"type": plugin} if isinstance(plugin, str) else plugin for plugin in plugins]
    return json.dumps({"cniVersion": version, "name": name, "plugins": chain})


def kops(networking, **spec):
    return {"apiVersion": "kops.k8s.io/v1alpha2", "kind": "Cluster", "spec": {"networking": networking, **spec}}


CHAINED_CILIUM = kops({"cilium": {"chainingMode": "portmap"}})
BRIDGE = {"type": "bridge", "isGateway": True, "ipam": {"type": "host-local", "subnet": "10.88.0.0/24"}}
PORTMAP = {"type": "portmap", "capabilities": {"portMappings": True}}
