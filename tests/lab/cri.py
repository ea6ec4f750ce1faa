"""Call a node's containerd as a kubelet does. curl carries the calls, so nothing of the product judges itself."""

import base64
import json
import re
import uuid
from urllib.parse import unquote

from .processes import LabError

SOCKET = "/run/containerd/containerd.sock"
CURL = """
base64 -d | curl -sS --max-time 60 --http2-prior-knowledge --unix-socket "$1" -D /run/cri-headers \
    -H content-type:application/grpc -H te:trailers --data-binary @- "http://localhost/runtime.v1.RuntimeService/$2" |
    base64 -w0
echo
cat /run/cri-headers
"""


class Refused(LabError):
    pass


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(**fields):
    """Protocol Buffers, from arguments such as _1="name"."""
    encoded = b""
    for name, value in fields.items():
        number, value = int(name[1:]), value.encode() if isinstance(value, str) else value
        is_number = isinstance(value, int)
        encoded += (
            varint(number << 3) + varint(value) if is_number else varint(number << 3 | 2) + varint(len(value)) + value
        )
    return encoded


def call(node, method, request, socket=SOCKET):
    framed = b"\0" + len(request).to_bytes(4, "big") + request
    body, _, headers = node.run("sh", "-c", CURL, "-", socket, method, stdin=base64.b64encode(framed)).stdout.partition(
        "\n"
    )
    if not body and "grpc-status: 0" not in headers:
        said = re.search(r"grpc-message: (.*)", headers)
        raise Refused(unquote(said[1]).strip() if said else "no answer")
    return base64.b64decode(body)[5:]


def info(reply, key):
    """A value of a verbose reply's map, which is JSON."""
    after_key = reply.partition(message(_1=key) + b"\x12")[2]
    length = re.match(rb"[\x80-\xff]*[\0-\x7f]", after_key)
    size = sum((byte & 127) << 7 * place for place, byte in enumerate(length[0]))
    text = after_key[length.end() :][:size].decode(errors="replace")
    return json.loads(text) if text.startswith("{") else text


def status(node, socket=SOCKET):
    return call(node, "Status", message(_1=1), socket)


def is_network_ready(reply):
    return message(_1="NetworkReady", _2=1) in reply


def run_pod(node, host_port):
    """The sandbox's ID. It answers on port 80, and asks for a hostPort and a bandwidth limit."""
    name = uuid.uuid4().hex
    config = message(
        _1=message(_1=name, _2=name, _3="lab"),
        _5=message(_2=80, _3=host_port),
        _7=message(_1="kubernetes.io/ingress-bandwidth", _2="10M"),
        _8=b"",
    )
    return call(node, "RunPodSandbox", message(_1=config))[2:].decode()


def set_pod_network(node, cidr):
    call(node, "UpdateRuntimeConfig", message(_1=message(_1=message(_1=cidr))))


def addresses(node, pod):
    reply = call(node, "PodSandboxStatus", message(_1=pod, _2=1))
    return [each["IP"] for each in info(reply, "info")["cniResult"]["Interfaces"]["eth0"]["IPConfigs"]]


def remove_pod(node, pod):
    for method in ("StopPodSandbox", "RemovePodSandbox"):
        call(node, method, message(_1=pod))
