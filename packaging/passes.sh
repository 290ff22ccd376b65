#!/bin/sh
# Runs `go test` with these arguments once for each kind of host and user that
# integration/rig can stand for. MODES and USERS narrow that down.
set -eu
. packaging/lib.sh

AIRLOCK_TEST_TOOLS=$(test_tools)
export AIRLOCK_TEST_TOOLS
users=self
[ "$(id -u)" != 0 ] || users='self ordinary'

failed=
for user in ${USERS:-$users}; do
	for mode in ${MODES:-native legacy brokered old-kernel}; do
		case $user in self | ordinary) ;; *) die "there is no user $user" "USERS takes self and ordinary" ;; esac
		case $mode in native | legacy | brokered | old-kernel) ;; *) die "there is no mode $mode" "MODES takes native, legacy, brokered and old-kernel" ;; esac
		echo "== integration: mode $mode, user $user"
		AIRLOCK_TEST_MODE=${mode#native} AIRLOCK_TEST_USER=${user#self} go test -count=1 -timeout 30m "$@" || failed="$failed $mode/$user"
	done
done
[ -z "$failed" ] || die "these passes failed:$failed"
