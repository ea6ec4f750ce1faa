#!/bin/sh
# Make a directory of conda-forge packages, without root.
#   fetch-conda.sh DIRECTORY PACKAGE...
set -eu
target=$(realpath -m "$1")
shift
if ! command -v micromamba >/dev/null; then
    echo "Install micromamba, which fetches $* from conda-forge, and run this again." >&2
    exit 1
fi
mkdir -p "${target%/*}"
[ ! -e "$target" ] || { echo "$target already exists" >&2; exit 1; }
# A directory that exists must be whole, since make would not fetch it again.
trap 'rm -rf "$target"' EXIT
trap 'exit 1' INT TERM
micromamba create --quiet --yes --prefix "$target" --override-channels --channel conda-forge "$@"
trap - EXIT
