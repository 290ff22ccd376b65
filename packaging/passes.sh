#!/bin/sh
# passes.sh PACKAGE... runs integration packages in the passes that passes.txt
# gives them. MODES and USERS narrow that down, and TEST_FLAGS go to `go test -c`.
set -eu
. packaging/lib.sh

all_modes='native legacy brokered old-kernel'
all_users=self
[ "$(id -u)" != 0 ] || all_users='self ordinary'
modes=${MODES:-$all_modes} users=${USERS:-$all_users}

has() {
	case " $1 " in *" $2 "*) ;; *) false ;; esac
}

# passes_of NAME prints the passes of a package, as MODE USER.
passes_of() {
	if row=$(grep -E "^$1( |\$)" packaging/passes.txt); then
		row=${row#"$1"}
	else
		row="native/self $(for mode in $all_modes; do echo "$mode/ordinary"; done)"
	fi
	for pass in $row; do
		mode=${pass%/*} user=${pass#*/}
		has "$users" ordinary || user=self # Then one user stands for both.
		! { has "$modes" "$mode" && has "$users" "$user"; } || echo "$mode $user"
	done | sort -u
}

# run_pass NAME MODE USER keeps the output in a log, and shows it on failure.
run_pass() {
	log=$AIRLOCK_TEST_LOGS/$1.$2.$3.log started=$(date +%s) verdict='ok  '
	(cd "integration/$1" && AIRLOCK_TEST_MODE=${2#native} AIRLOCK_TEST_USER=${3#self} \
		"$AIRLOCK_TEST_LOGS/$1.test" -test.v -test.timeout 20m) >"$log" 2>&1 </dev/null || verdict=FAIL
	[ "$verdict" != FAIL ] || grep -Ev '^ *(=== (RUN|PAUSE|CONT|NAME)|--- (PASS|SKIP))' "$log" || :
	printf '%s  integration/%-11s %-20s %3d s, %d tests passed\n' "$verdict" "$1" "$2/$3" $(($(date +%s) - started)) "$(grep -c -- '--- PASS' "$log")"
	[ "$verdict" != FAIL ]
}

# never_run prints the tests that every pass skipped.
never_run() {
	(cd "$scratch" && awk '$1 == "---" { name = FILENAME; sub(/^\.\//, "", name); sub(/\..*/, "", name); name = name ": " $3; if ($2 == "SKIP:") skipped[name]; else ran[name] }
		END { for (name in skipped) if (!(name in ran)) print name }' ./*.log) | sort
}

if [ "$1" = --pass ]; then
	shift
	run_pass "$@"
	exit
fi

for mode in $modes; do has "$all_modes" "$mode" || die "there is no mode $mode" "MODES takes native, legacy, brokered and old-kernel"; done
for user in $users; do has 'self ordinary' "$user" || die "there is no user $user" "USERS takes self and ordinary"; done
make_scratch /var/tmp
AIRLOCK_TEST_TOOLS=$(test_tools)
export AIRLOCK_TEST_TOOLS AIRLOCK_TEST_BUILT="$scratch/bin" AIRLOCK_TEST_LOGS="$scratch"

# In the order of the table.
names=$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' "$@")
names=$(echo "$names" | sed 's|.*/integration/||' | xargs)
for name in $({ sed '/^#/d; s/ .*//' packaging/passes.txt && echo "$names" | tr ' ' '\n'; } | awk '!seen[$0]++'); do
	! has "$names" "$name" || passes_of "$name" | sed "s|^|$name |"
done >"$scratch/passes"
[ -s "$scratch/passes" ] || die "no package has such a pass" "packaging/passes.txt lists them"

CGO_ENABLED=0 go build -tags tools -o "$AIRLOCK_TEST_BUILT/" ./outer/cmd/airlock ./inner/cmd/airlock-inner ./integration/rig/probe
# shellcheck disable=SC2086 # A list of words.
sed 's|^|./integration/|; s/ .*//' "$scratch/passes" | uniq | (umask 022 && xargs go test -c ${TEST_FLAGS-} -o "$scratch/")

# One more than there are processors, since tests also wait.
xargs -L 1 -P $(($(nproc) + 1)) sh "$0" --pass <"$scratch/passes" || die "the passes marked FAIL failed"

skipped=$(never_run)
if [ -n "$skipped" ]; then
	printf 'no pass ran these tests:\n%s\n' "$skipped"
	# Fewer passes, or a caller who is not root, must skip some.
	[ -z "${CI-}" ] || [ "$modes $users" != "$all_modes self ordinary" ] || die "under CI, every test must run in some pass"
fi
