#!/bin/sh
# Checks that there is a Go that can build this tree.
set -eu
. packaging/lib.sh

want=$(sed -n 's/^go //p' go.mod)
hint="install Go $want or later from https://go.dev/dl/ and put it on PATH; a distribution's own is often older"
command -v go >/dev/null || die "Go is not installed" "$hint"

# Asked here, a Go that may fetch a newer toolchain answers for that one.
answer=$(go version 2>/dev/null) || answer=$(cd / && go version)
have=$(echo "$answer" | sed -n 's/^go version [a-z ]*go\([0-9.]*[0-9]\).*/\1/p')
[ "$(printf '%s\n' "${want%.0}" "$have" | sort -V | head -n 1)" = "${want%.0}" ] || die "Go $have is too old: Airlock needs $want" "$hint"
