#!/bin/sh
# Prints the licences of all that is linked into the binaries, or bundled with them.
set -eu
. packaging/lib.sh
export LC_ALL=C

heading() { printf '\n======== %s\n\n' "$1"; }

echo "Airlock's binaries contain the following software. They also contain Go's standard"
echo "library and runtime, whose licence is that of golang.org/x/sys."

modules=$(CGO_ENABLED=0 go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' ./outer/cmd/airlock ./inner/cmd/airlock-inner)
echo "$modules" | sort -u | while read -r module version folder; do
	heading "$module $version"
	found=
	for file in "${folder:-vendor/$module}"/*; do
		case ${file##*/} in
		LICEN[CS]E* | COPYING* | NOTICE* | PATENTS*) cat "$file" && found=yes ;;
		esac
	done
	[ -n "$found" ] || die "$module has no licence file"
done

if [ -f bin/airlock-resources/bwrap ]; then
	heading "bubblewrap, a separate program with SHA-256 $(sha256sum <bin/airlock-resources/bwrap | cut -c 1-64)"
	echo "Copyright Alexander Larsson and others. Source: https://github.com/containers/bubblewrap"
	echo "Licensed under the GNU Library General Public License, version 2 or later:"
	echo "https://www.gnu.org/licenses/old-licenses/lgpl-2.0.html"
fi
