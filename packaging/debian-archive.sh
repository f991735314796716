#!/bin/sh
# Prints the Debian archive that apt is set to use, or nothing on other systems.
[ -r /etc/os-release ] || exit 0
# shellcheck source=/dev/null
. /etc/os-release
[ "$ID" = debian ] || exit 0
# shellcheck disable=SC2016  # apt expands these.
apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
  awk -v suites="^($VERSION_CODENAME|(old|un)?stable|testing|sid)\$" \
    '$1 ~ suites && !found++ { print $2 }'
