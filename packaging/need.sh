#!/bin/sh
# need.sh PURPOSE... installs what tools.txt lists for those purposes and this
# host lacks. Without the right to, it prints the line to run, and fails.
set -eu
. packaging/lib.sh
purposes=" $* "

# Not the caller's PATH: Airlock distrusts a bubblewrap in a home folder, and the tests set their own.
search=$(test_tools):/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
search=${search#:}

present() {
	case $1 in
	/*) for file in $1; do [ -e "$file" ] && return; done ;;
	*) (PATH=$search && command -v "$1" >/dev/null) ;;
	esac
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

# The tests start their own servers. A package's must neither start now nor at the next boot.
forbid_services() {
	[ ! -e /usr/sbin/policy-rc.d ] || return 0
	trap 'as_root rm -f /usr/sbin/policy-rc.d' EXIT
	trap 'exit 1' HUP INT TERM
	printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin /usr/sbin/policy-rc.d
}

install_packages() {
	command -v apt-get >/dev/null || die "missing:$packages" "install your distribution's packages of these, and try again"
	[ -d /run/systemd/system ] || disable=
	as_root true 2>/dev/null || die "missing:$packages" "run this line, and try again:
  sudo apt-get update && sudo apt-get install -y --no-install-recommends$packages${disable:+ && sudo $disable}"

	echo "installing:$packages"
	[ -z "$services" ] || forbid_services
	as_root apt-get -qq update || echo "going on with the package lists as they are" >&2
	# shellcheck disable=SC2086 # A list of words.
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends --no-remove $packages </dev/null
	# shellcheck disable=SC2086
	[ -z "$disable" ] || as_root $disable
}

# rows_from PURPOSE SOURCE prints the program, package and file of each such row.
rows_from() {
	awk -v purpose="$1" -v source="$2:" '$1 == purpose && index($3, source) == 1 { print $2, substr($3, length(source) + 1), $4 }' packaging/tools.txt
}

# fetch SOURCE FOLDER PACKAGE...
fetch() {
	origin=$1 folder=$2
	shift 2
	case $origin in
	conda) micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" ;;
	conda-nodeps) fetch conda "$folder" --no-deps "$@" ;;
	npm) npm install --prefix "$folder" --loglevel error --no-audit --no-fund --ignore-scripts --no-bin-links "$@" ;;
	esac </dev/null
}

# provide PURPOSE SOURCE installs all such rows in one call, if any is missing.
provide() (
	wanted "$1" || exit 0
	prefix=$(tools_prefix) rows=$(rows_from "$1" "$2") into=$1-$2 missing=
	into=${into#test-}
	for program in $(echo "$rows" | cut -d ' ' -f 1); do
		present "$program" || missing="$missing $program"
	done
	[ -n "$missing" ] || exit 0
	echo "installing:$missing, into $prefix"
	umask 022
	remedy='install micromamba and npm, or name their folder in AIRLOCK_TEST_TOOLS'
	# shellcheck disable=SC2046 # A list of words.
	if mkdir -p "$prefix/bin" && fetch "$2" "$prefix/$into" $(echo "$rows" | cut -d ' ' -f 2); then
		cd "$prefix/bin"
		echo "$rows" | while read -r program _ pattern; do
			# Tests find a tool on PATH, so even a library's file must be executable.
			for file in ../"$into"/$pattern; do chmod +x "$file" && ln -sf "$file" "$program"; done
		done
	elif [ "$1" = test ]; then
		echo "missing:$missing. Their tests are skipped (with CI set they fail): $remedy" >&2
	else
		die "missing:$missing" "$remedy"
	fi
)

wanted() {
	case $purposes in *" $1 "*) ;; *) false ;; esac
}

! wanted test || purposes="${purposes}run dist "
! wanted lint || purposes="${purposes}dist "
packages='' services=''
while read -r purpose program package service; do
	case $package in *:*) continue ;; esac
	if wanted "$purpose" && ! present "$program"; then
		packages="$packages $package" services=$services${service:+ $service}
	fi
done <packaging/tools.txt
disable=${services:+systemctl disable --now$services}

[ -z "$packages" ] || install_packages
provide dist npm
provide lint npm
provide lint conda
provide test npm &
provide test conda
provide test conda-nodeps
wait
