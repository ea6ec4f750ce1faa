#!/bin/sh
# Print the mirror of Debian that the machine's apt uses.
set -eu
# shellcheck disable=SC2016
apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Identifier: Packages' | grep -m 1 -E '/debian/?$' ||
    { echo "apt's sources name no mirror of Debian" >&2; exit 1; }
