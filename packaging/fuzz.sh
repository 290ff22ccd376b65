#!/bin/sh
# fuzz.sh TIME PACKAGE... runs each fuzz target in turn, as go test takes only one.
set -eu
. packaging/lib.sh
time=$1
shift

failed=
packages=$(go list "$@")
for package in $packages; do
	listing=$(go test -list '^Fuzz' "$package") || die "$listing"
	for target in $(echo "$listing" | grep '^Fuzz'); do
		echo "== $target in $package"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "$time" "$package" || failed="$failed $target"
	done
done
[ -z "$failed" ] || die "these targets failed:$failed" "each failing input is now a test under its package's testdata/fuzz"
