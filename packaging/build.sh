#!/bin/sh
# Builds both binaries into bin/, with the bundled bubblewrap if there is one.
set -eu
. packaging/lib.sh
check_version

digest=$(printf %s "$BWRAP_SHA256" | tr A-F a-f)
if [ -n "$BWRAP_SHA256" ]; then
	case ${#BWRAP_SHA256}:$BWRAP_SHA256 in
	64:*[!0-9a-fA-F]*) false ;;
	64:*) ;;
	*) false ;;
	esac || die "BWRAP_SHA256 is not 64 hex digits: $BWRAP_SHA256" "take the first word that sha256sum prints, or pass BWRAP=path"
fi

bundled=bin/airlock-resources/bwrap
if [ -n "$BWRAP" ]; then
	arch=$(elf_arch "$BWRAP")
	[ "$arch" = "$(go env GOARCH)" ] || die "$BWRAP is for $arch, but this build is for $(go env GOARCH)"
	actual=$(sha256sum <"$BWRAP" | cut -c 1-64)
	[ "${digest:=$actual}" = "$actual" ] || die "the SHA-256 digest of $BWRAP is $actual, not $BWRAP_SHA256"
	cmp -s "$BWRAP" $bundled || install -D -m 755 "$BWRAP" $bundled
elif [ -f $bundled ] && [ "$(sha256sum <$bundled | cut -c 1-64)" != "$digest" ]; then
	rm -r bin/airlock-resources # An earlier build's, which this one would never run.
fi

flags="-X main.version=$VERSION -X github.com/airlock/airlock/outer/internal/bwrap.bundledSHA256=$digest $GO_LDFLAGS"
linked=$(mktemp -d)
trap 'rm -r "$linked"' EXIT
CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags "$flags" -o "$linked/" ./outer/cmd/airlock ./inner/cmd/airlock-inner
# The linker leaves a file cached in single pages, which are slower to map than a copy's.
install -D -m 755 -t bin "$linked"/*
