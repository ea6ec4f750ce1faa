#!/bin/sh
# Unpack Debian packages into a directory, without root and without installing them.
#   fetch-debs.sh [--suite SUITE] DIRECTORY PACKAGE...     a suite such as sid, of the machine's own mirror
set -eu
suite=
if [ "$1" = --suite ]; then suite=$2 && shift 2; fi
tools=$(cd "$(dirname "$0")" && pwd)
target=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$target" "$work/lists/partial" "$work/cache/archives/partial" "$work/debs"
own_apt() {
    apt-get -qq -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work/cache" \
        -o "APT::Sandbox::User=$(id -un)" "$@"
}
suite_apt() {
    own_apt -o "Dir::Etc::sourcelist=$work/sources.list" -o Dir::Etc::sourceparts=- -o Dir::State::status=/dev/null "$@"
}
from_suite() {
    mirror=$("$tools/debian-mirror.sh")
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$work/sources.list"
    suite_apt update && suite_apt download "$@"
}
# A new machine has no package lists, or stale ones, and only root may refresh the system's.
from_own_suite() { apt-get -qq download "$@" 2>/dev/null || { own_apt update && own_apt download "$@"; }; }
(cd "$work/debs" && if [ -n "$suite" ]; then from_suite "$@"; else from_own_suite "$@"; fi)
for deb in "$work"/debs/*.deb; do
    dpkg-deb --extract "$deb" "$target"
done
