#!/bin/sh
# Make a directory of conda-forge packages, without root: with micromamba, or else with conda's own py-rattler.
#   fetch-conda.sh DIRECTORY PACKAGE...
set -eu
target=$(realpath -m "$1")
shift
[ ! -e "$target" ] || { echo "$target already exists" >&2; exit 1; }
mkdir -p "${target%/*}"
work=$(mktemp -d)
# A directory that exists must be whole, since make would not fetch it again.
trap 'rm -rf "$work" "$target"' EXIT
trap 'exit 1' INT TERM

if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$target" --override-channels --channel conda-forge "$@"
elif python3 -m venv "$work" && "$work/bin/pip" install --quiet --disable-pip-version-check py-rattler==0.30.0; then
    "$work/bin/python" - "$target" "$@" <<'END'
import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def fetch(target, *packages):
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, target, show_progress=False)


asyncio.run(fetch(*sys.argv[1:]))
END
else
    echo "Install micromamba, which fetches $* from conda-forge, and run this again." >&2
    exit 1
fi
trap 'rm -rf "$work"' EXIT
