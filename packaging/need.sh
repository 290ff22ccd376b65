#!/bin/sh
# need.sh run|test|lint installs what tools.txt lists for that purpose and this
# host lacks. Without the right to, it prints the line to run, and fails.
set -eu
. packaging/lib.sh
purpose=$1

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

# Debian has no uv.
install_uv() {
	if command -v micromamba >/dev/null; then
		echo "installing: uv, into $(uv_prefix)"
		(umask 022 && micromamba create --quiet --yes --prefix "$(uv_prefix)" --override-channels --channel conda-forge uv) && return
	fi
	echo "uv is missing, so its tests are skipped (with CI set they fail): install micromamba, or name uv's folder in AIRLOCK_TEST_TOOLS" >&2
}

packages='' services=''
while read -r wanted_for program package service; do
	case $purpose:$wanted_for in
	run:run | lint:lint | test:test | test:run)
		present "$program" || packages="$packages $package" services=$services${service:+ $service}
		;;
	esac
done <packaging/tools.txt
disable=${services:+systemctl disable --now$services}

[ -z "$packages" ] || install_packages
[ "$purpose" != test ] || present uv || install_uv
