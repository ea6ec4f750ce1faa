"""Pin a release of the CNI plugins: read its published digests, and add them to the data file."""

import argparse
import json
import re
import sys
import urllib.error
import urllib.request
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPO / "collections"))

from ansible_collections.nodeready.k8s.plugins.module_utils._cni.binaries import ARCHITECTURES  # noqa: E402
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni.releases import Release, numbers  # noqa: E402
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.files import write  # noqa: E402

DIGESTS = REPO / "plugins/plugin_utils/_cni/data/digests.json"


def published_digest(archive_url: str) -> str | None:
    """None for an architecture that the release lacks."""
    url = f"{archive_url}.sha256"
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            text = response.read(1000).decode(errors="replace")
    except OSError as error:
        if isinstance(error, urllib.error.HTTPError) and error.code == 404:
            return None
        sys.exit(f"Cannot read {url}: {error}. Nothing was added.")
    found = re.fullmatch(r"([0-9a-f]{64})\s+\*?(\S+)\s*", text)
    if not found or Path(found[2]).name != Path(archive_url).name:
        sys.exit(f"{url} does not hold that archive's sha256. Nothing was added.")
    return found[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", help="such as 1.9.2")
    parser.add_argument("--mirror", help="a base URL to read from, in upstream's place")
    parser.add_argument("--file", type=Path, default=DIGESTS, help="the data file")
    arguments = parser.parse_args()
    version = arguments.version.removeprefix("v")
    if not re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", version):
        parser.error(f"{arguments.version} is not a release's version")
    release = Release.choose(version, arguments.mirror, ())
    found = {arch: digest for arch in ARCHITECTURES if (digest := published_digest(release.url(arch)))}
    if not found:
        sys.exit(f"No digest is published for {version}, such as {release.url('amd64')}.sha256.")
    pinned = json.loads(arguments.file.read_text())
    for arch, digest in pinned.get(version, {}).items():
        if found.setdefault(arch, digest) != digest:
            sys.exit(f"{version} on {arch} is pinned as {digest}, but is now published as {found[arch]}. Find out why.")
    pinned[version] = dict(sorted(found.items()))
    in_order = {key: pinned[key] for key in sorted(pinned, key=numbers)}
    write(arguments.file, (json.dumps(in_order, indent=2) + "\n").encode())
    print(f"Pinned {version} for {', '.join(pinned[version])}. New plugins, CVEs and kops's picks go in releases.yml.")


if __name__ == "__main__":
    main()
