#!/bin/sh
# Runs a cloche command with the image's settings and its `data` environment.
set -eu

command=${1:---help}
[ $# -eq 0 ] || shift

# A new volume has no `data`, and one from an older image has a `data` that is gone.
cloche env show data >/dev/null 2>&1 || cloche env create data --adopt /opt/cloche/data

exec cloche "$command" --config /etc/cloche/cloche.conf "$@"
