#!/bin/sh
# install.sh install|uninstall puts what bin/ holds, and its manuals, under DESTDIR and PREFIX, or removes them.
set -eu
. packaging/lib.sh
umask 022

case $PREFIX in
/*) ;;
*) die "PREFIX=$PREFIX is not an absolute path" ;;
esac
root=$DESTDIR${PREFIX%/}

# A folder that exists keeps its owner and mode, and a running binary is replaced, not overwritten.
put() { install -D -m "$1" "$2" "$root/$3" && touch -d "@$SOURCE_DATE_EPOCH" "$root/$3"; }

# The generator runs here, even in a cross build.
write_manuals() (
	GOOS=$(go env GOHOSTOS) GOARCH=$(go env GOHOSTARCH)
	export GOOS GOARCH CGO_ENABLED=0
	go run -trimpath -buildvcs=false -tags tools ./outer/cmd/airlock/internal/manual "$VERSION" "$scratch/share"
)

write_documents() {
	doc=$scratch/share/doc/airlock
	mkdir -p "$doc" "$scratch/share/airlock/apparmor"
	cp -R LICENSE docs "$doc"
	[ ! -f README.md ] || cp README.md "$doc"
	sh packaging/notices.sh >"$doc/THIRD-PARTY-NOTICES"
	sed "s|@PREFIX@|$(printf %s "${PREFIX%/}" | sed 's/[|&\\]/\\&/g')|" packaging/apparmor/airlock >"$scratch/share/airlock/apparmor/airlock"
}

if [ "$1" = uninstall ]; then
	rm -f "$root/bin/airlock" "$root/share/man/man1/airlock.1" "$root/share/bash-completion/completions/airlock" \
		"$root/share/zsh/site-functions/_airlock" "$root/share/fish/vendor_completions.d/airlock.fish"
	rm -rf "$root/libexec/airlock" "$root/share/airlock/apparmor" "$root/share/doc/airlock"
	rmdir "$root/share/airlock" 2>/dev/null || : # Under ~/.local it may hold a user's data.
	exit
fi

settle_epoch
make_scratch "${TMPDIR:-/tmp}"
write_manuals
write_documents

put 755 bin/airlock-inner libexec/airlock/airlock-inner
if [ -f bin/airlock-resources/bwrap ]; then
	put 755 bin/airlock-resources/bwrap libexec/airlock/airlock-resources/bwrap
fi
put 755 bin/airlock bin/airlock
(cd "$scratch" && find share -type f) | while read -r file; do
	put 644 "$scratch/$file" "$file"
done
