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

# from_conda NAME PACKAGE PROGRAM provides, as NAME, a program that Debian lacks.
from_conda() {
	! present "$1" || return 0
	prefix=$(conda_prefix)
	if command -v micromamba >/dev/null; then
		echo "installing: $2, into $prefix"
		(umask 022 && mkdir -p "$prefix/bin" &&
			micromamba create --quiet --yes --prefix "$prefix/$1" --override-channels --channel conda-forge "$2" &&
			ln -sf "../$1/bin/$3" "$prefix/bin/$1") && return
	fi
	echo "$1 is missing, so its tests are skipped (with CI set they fail): install micromamba, or name its folder in AIRLOCK_TEST_TOOLS" >&2
}

wanted() {
	case $purposes in *" $1 "*) ;; *) false ;; esac
}

! wanted test || purposes="${purposes}run "
packages='' services=''
while read -r purpose program package service; do
	if wanted "$purpose" && ! present "$program"; then
		packages="$packages $package" services=$services${service:+ $service}
	fi
done <packaging/tools.txt
disable=${services:+systemctl disable --now$services}

[ -z "$packages" ] || install_packages
if wanted test; then
	from_conda uv uv uv
	from_conda node24 nodejs=24 node # Its fetch can use a proxy. The other tests keep Debian's node.
fi
