"""cri-dockerd, which has flags and no file. It hands the node's pod network to a plugin that asks for ipRanges."""

from __future__ import annotations

import posixpath

from ...module_utils._runtime.runtimes import Candidate
from .._core.versions import numbers
from .model import DEFAULT_BIN_DIR, DEFAULT_CONF_DIR, Runtime


def read(found: Candidate) -> Runtime:
    flags = {name: values[-1] for name, values in found.flags.items()}
    bin_dirs = flags.get("cni-bin-dir") or DEFAULT_BIN_DIR
    return Runtime(
        "cri-dockerd",
        numbers(found.release) or None,
        bin_dirs=list(map(posixpath.normpath, bin_dirs.split(","))),
        bin_dirs_set_by="its command line" if flags.get("cni-bin-dir") else None,
        conf_dir=posixpath.normpath(flags.get("cni-conf-dir") or DEFAULT_CONF_DIR),
        libcni=(1, 1),
        skips_bad_networks=True,
        capabilities=("portMappings", "bandwidth", "ipRanges"),
    )
