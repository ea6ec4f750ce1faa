#!/bin/sh
# Unpack Debian packages into a directory, without root and without installing them.
#   fetch-debs.sh DIRECTORY PACKAGE...
set -eu
target=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$target" "$work/lists/partial" "$work/cache/archives/partial" "$work/debs"
own_apt() {
    apt-get -qq -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work/cache" \
        -o "APT::Sandbox::User=$(id -un)" "$@"
}
# A new machine has no package lists, or stale ones, and only root may refresh the system's.
(cd "$work/debs" && { apt-get -qq download "$@" 2>/dev/null || { own_apt update && own_apt download "$@"; }; })
for deb in "$work"/debs/*.deb; do
    dpkg-deb --extract "$deb" "$target"
done
