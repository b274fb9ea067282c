#!/usr/bin/env bash
# Runs the README's two commands on the last commit, in a minimal Debian root that holds nothing else. A package that
# the build or a test needs, and that the lists in ./dev lack, fails here.
#   sudo tests/fresh_machine.sh [SUITE [MIRROR]]
# It needs debootstrap, about 5 GB under TMPDIR, and Debian's mirror.
set -euo pipefail
cd "$(dirname "$0")/.."

root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase "${1:-bookworm}" "$root" ${2:+"$2"} >/dev/null
cp /etc/hosts "$root/etc"
mkdir "$root/rea"
git archive HEAD | tar -x -C "$root/rea"

# The mounts, and every process, end with the namespaces.
# shellcheck disable=SC2016
unshare --mount --pid --fork --kill-child --mount-proc="$root/proc" sh -ec '
    mount --rbind /dev "$0/dev"
    chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin ${http_proxy:+"http_proxy=$http_proxy"} \
        sh -ec "cd /rea; ./dev demo; ./dev test"' "$root"
