"""What we know of the runtime that serves a node's kubelet."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._core.findings import Finding
from .._core.versions import Numbers, dotted

DEFAULT_BIN_DIR = "/opt/cni/bin"
DEFAULT_CONF_DIR = "/etc/cni/net.d"


@dataclass
class Runtime:
    name: str | None = None
    """None where there is no runtime yet; the other fields are then containerd's defaults."""
    release: Numbers | None = None
    config_files: list[str] = field(default_factory=list)
    config_version: int | None = None
    bin_dirs: list[str] = field(default_factory=lambda: [DEFAULT_BIN_DIR])
    bin_dirs_set_by: str | None = None
    conf_dir: str = DEFAULT_CONF_DIR
    max_conf_num: int = 1
    conf_template: str | None = None
    handler_conf_dirs: dict[str, int] = field(default_factory=dict)
    """The directories of runtime handlers that have their own, each with its max_conf_num."""
    default_network: str | None = None
    needs_loopback: bool = True
    libcni: Numbers | None = None
    """The release of the library with which it reads networks and calls plugins, if that is known."""
    calls_status: bool = False
    calls_check: bool = False
    skips_bad_networks: bool = False
    capabilities: tuple[str, ...] = ("portMappings", "bandwidth")
    """Those for which it has something to pass."""
    cgroup_driver: str | None = None
    """That of its default handler, if we know it."""
    cgroup_driver_key: str = ""
    """Its file and key."""
    is_understood: bool = True
    """False where its configuration is refused, so that the fields above are only defaults."""
    findings: list[Finding] = field(default_factory=list)

    @property
    def title(self) -> str:
        return " ".join(filter(None, (self.name, dotted(self.release or ()))))

    @property
    def reads(self) -> str:
        origin = f"set in {self.bin_dirs_set_by}" if self.bin_dirs_set_by else "its default"
        return f"{self.name} reads {', '.join(self.bin_dirs)} ({origin})"

    @property
    def appends_plugins(self) -> bool:
        """Whether it adds a network's plugins from a subdirectory."""
        return (self.libcni or ()) >= (1, 3)

    @property
    def knows_spec_1_1(self) -> bool | None:
        """cniVersions came with it too."""
        return None if self.libcni is None else self.libcni >= (1, 2)
