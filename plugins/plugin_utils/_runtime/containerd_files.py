"""How each release of containerd gathers, migrates and merges its files into the CRI plugin's table."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass

from ...module_utils._runtime.config_files import K0S_DROP_INS, K0S_GENERATED, import_pattern
from .._core.versions import Numbers, dotted
from .node_files import NodeFiles
from .settings import Refused, Settings

# The CRI plugin's table in config versions 1, 2, and 3 onwards.
SHORT_NAME, OLD_TABLE, NEW_TABLE = "cri", "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"
_IMAGES = "io.containerd.cri.v1.images"


@dataclass(frozen=True)
class File:
    path: str
    settings: Settings

    @property
    def version(self) -> int:
        """0 where it has none."""
        return self.settings.get(int, "version") or 0

    def listed(self, key: str) -> list[str]:
        return self.settings.get(list, key) or []

    def table(self, name: str) -> Settings:
        return self.settings.under("plugins", name)


@dataclass(frozen=True)
class Merged:
    cri: Settings
    switched_off_by: str | None
    """The file whose disabled_plugins names CRI."""


def _is_before(release: Numbers, in_1_6: int, in_1_7: int) -> bool:
    """Whether it lacks a change that was made to both branches."""
    return release < (1, 6, in_1_6) or (1, 7) <= release < (1, 7, in_1_7)


def gather(files: NodeFiles, config: str, release: Numbers) -> list[File]:
    """In the order in which containerd merges them."""
    queue, found = list(files.glob(config)), []
    for path in queue:
        found.append(File(path, Settings.read(files, path, takes_mark=release < (2,))))
        for named in found[-1].listed("imports"):
            # These take a relative glob from their working directory, which is / under systemd.
            importer = "/" if "*" in named and _is_before(release, 29, 16) else path
            matches = files.glob(import_pattern(importer, named))
            if not matches and named == K0S_GENERATED:
                found.append(_as_k0s_will_write(files))
            elif not matches and "*" not in named:
                raise Refused(path, f"it imports {named}, which does not exist")
            queue += [match for match in matches if match not in queue]
    return found


def _as_k0s_will_write(files: NodeFiles) -> File:
    """At each start, k0s merges its drop-ins key by key over a table that has runc."""
    runc: dict[str, object] = {"plugins": {OLD_TABLE: {"containerd": {"runtimes": {"runc": {}}}}}}
    settings = Settings.of(runc, posixpath.dirname(K0S_DROP_INS))
    for path in files.glob(K0S_DROP_INS):
        settings |= Settings.read(files, path, takes_mark=True)
    return File(K0S_GENERATED, settings.without("imports"))


def merge(found: list[File], release: Numbers) -> Merged:
    if release < (2,):
        return _merge_in_1_x(found, release)
    return _merge_then_migrate(found, release) if release < (2, 3) else _migrate_then_merge(found, release)


def _last_versioned(found: list[File]) -> File | None:
    return next((file for file in reversed(found) if file.version), None)


def _refuse_version_above(highest: int, file: File | None, release: Numbers) -> None:
    if file and file.version > highest:
        shown = dotted(release)
        fix = f"Write the file in version {highest}, as `containerd config default` prints it, or upgrade containerd."
        raise Refused(file.path, f"it has version {file.version}, and containerd {shown} knows up to {highest}", fix)


def _refuse_short_names(file: File, names: list[str], dots: int) -> None:
    for name in names:
        if name.count(".") < dots:
            fix = f"From version 2 on, give a plugin's full name, such as {OLD_TABLE}."
            raise Refused(file.path, f"it names the plugin {name} in the way of version 1", fix)


def _switches(file: File) -> list[str]:
    return [*file.listed("disabled_plugins"), *file.listed("required_plugins")]


def _switched_off_by(found: list[File], *names: str) -> str | None:
    return next((file.path for file in found if set(names) & set(file.listed("disabled_plugins"))), None)


def _merge_in_1_x(found: list[File], release: Numbers) -> Merged:
    """The last version counts for all files, and a later file's table replaces the whole table."""
    deciding = _last_versioned(found)
    if not _is_before(release, 32, 17):
        _refuse_version_above(2, deciding, release)
    name = OLD_TABLE if deciding and deciding.version > 1 else SHORT_NAME
    for file in found if name == OLD_TABLE else ():
        _refuse_short_names(file, [*_switches(file), *file.settings.under("plugins").names()], dots=3)
    tables = [file.table(name) for file in found if file.settings.file_of("plugins", name)]
    return Merged(tables[-1] if tables else Settings(), _switched_off_by(found, name))


def _old_table(file: File) -> Settings:
    return file.table(OLD_TABLE) | (file.table(SHORT_NAME) if file.version < 2 else Settings())


def _off_in_2_x(found: list[File]) -> str | None:
    for file in found:
        _refuse_short_names(file, _switches(file) if file.version > 1 else [], dots=1)
    return _switched_off_by(found, SHORT_NAME, OLD_TABLE, NEW_TABLE, _IMAGES)


def _merge_then_migrate(found: list[File], release: Numbers) -> Merged:
    """A file of version 1 or none takes the version so far, which starts at 3. The last one decides for all."""
    deciding = _last_versioned([file for file in found if file.version > 1])
    _refuse_version_above(3, deciding, release)
    old, new = Settings(), Settings()
    for file in found:
        old, new = old | _old_table(file), new | file.table(NEW_TABLE)
    return Merged(_migrated(old, new, release) if deciding and deciding.version == 2 else new, _off_in_2_x(found))


def _migrate_then_merge(found: list[File], release: Numbers) -> Merged:
    first = next((file for file in found if file.version), None)
    cri = Settings()
    for file in found:
        if first and file.version > first.version and release <= (2, 3, 4):
            cause = f"it has version {file.version}, which is higher than the {first.version} of {first.path}"
            raise Refused(file.path, cause, "Give both files the same version.")
        cri |= (
            _migrated(_old_table(file), file.table(NEW_TABLE), release) if file.version < 4 else file.table(NEW_TABLE)
        )
    _refuse_version_above(4, _last_versioned(found), release)
    return Merged(cri, _off_in_2_x(found))


def _filled_from(old: Settings, new: Settings) -> Settings:
    return old.without(*new.names()) | new


def _migrated(old: Settings, new: Settings, release: Numbers) -> Settings:
    """The old table gives only what the new one lacks, but for bin_dir, which becomes bin_dirs in any case."""
    runtimes = _filled_from(old.under("containerd"), new.under("containerd")).moved_to("containerd")
    if release < (2, 1):
        return _filled_from(old, new).without("containerd") | runtimes
    cni = _filled_from(old.under("cni").without("bin_dir"), new.under("cni"))
    if (bin_dir := old.get(str, "cni", "bin_dir")) is not None:
        cni |= Settings.of({"bin_dirs": [bin_dir]}, old.file_of("cni", "bin_dir") or "")
    return runtimes | cni.moved_to("cni")
