# shellcheck shell=sh
# What the scripts in this folder share. Each runs from the top of the tree.

# die CAUSE [HINT]
die() {
	printf 'make: %s\n' "$1" >&2
	[ $# -lt 2 ] || printf 'make: hint: %s\n' "$2" >&2
	exit 1
}

# elf_arch FILE prints the GOARCH that an executable is for.
elf_arch() {
	if [ ! -f "$1" ] || [ "$(od -An -tx1 -N4 "$1" | tr -d ' ')" != 7f454c46 ]; then
		die "$1 is not an executable in ELF format"
	fi
	case $(od -An -tx1 -j18 -N2 "$1" | tr -d ' ') in
	3e00) echo amd64 ;;
	b700) echo arm64 ;;
	*) die "$1 is for neither amd64 nor arm64" ;;
	esac
}

# The version goes into file names and linker flags, and dpkg and rpm must both take it.
check_version() {
	case $VERSION in
	'' | [!0-9]* | *[!0-9A-Za-z.+~-]*) die "VERSION=$VERSION is not a version" "start with a digit, and use only letters, digits and . + ~ -" ;;
	esac
}

# tools_prefix prints where the tests' programs from conda-forge and npm go. Root's must be readable by the ordinary user.
tools_prefix() {
	if [ "$(id -u)" = 0 ] || [ -d /opt/airlock-test-tools/bin ]; then
		echo /opt/airlock-test-tools
	else
		echo "${XDG_CACHE_HOME:-$HOME/.cache}/airlock-test-tools"
	fi
}

# test_tools prints the folders that the tests search before the system's.
test_tools() {
	folders=${AIRLOCK_TEST_TOOLS-}
	for folder in "$(tools_prefix)/bin" /usr/lib/postgresql/*/bin; do
		[ ! -d "$folder" ] || folders=${folders:+$folders:}$folder
	done
	echo "$folders"
}

# settle_epoch exports SOURCE_DATE_EPOCH: the caller's, else the last commit's, else a source tarball's.
settle_epoch() {
	if [ -z "${SOURCE_DATE_EPOCH-}" ]; then
		SOURCE_DATE_EPOCH=$(git --git-dir=.git log -1 --format=%ct 2>/dev/null || stat -c %Y go.mod)
	fi
	case $SOURCE_DATE_EPOCH in
	*[!0-9]*) die "SOURCE_DATE_EPOCH=$SOURCE_DATE_EPOCH is not a number of seconds" ;;
	esac
	export SOURCE_DATE_EPOCH
}

# make_scratch PARENT sets $scratch to a new folder that goes when the script ends.
make_scratch() {
	scratch=$(mktemp -d "$1/airlock.XXXXXX")
	trap 'rm -rf "$scratch"' EXIT
	trap 'exit 1' HUP INT TERM
}
