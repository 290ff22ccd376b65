#!/bin/sh
# Writes the release files into dist/. The source tarball is the last commit,
# and all the others are built from it, so they prove that it is complete.
set -eu
. packaging/lib.sh
umask 022
export LC_ALL=C TZ=UTC

check_version
[ -z "$BWRAP_SHA256" ] || die "dist cannot bundle a digest alone" "pass BWRAP=path"
[ -e .git ] || die "dist needs a git checkout" "from a source tarball, use make install"
git diff --quiet HEAD || echo "make: dist leaves out the changes that are not committed" >&2
settle_epoch
make_scratch "${TMPDIR:-/tmp}"
out=$scratch/dist source=$scratch/airlock-$VERSION
mkdir "$out" "$source"

# BWRAP is one path, or two with a colon between. Each goes only to the packages that can run it.
sort_bundles() (
	set -f
	IFS=:
	for file in $BWRAP; do
		arch=$(elf_arch "$file")
		[ ! -e "$scratch/bwrap-$arch" ] || die "BWRAP names two files for $arch"
		cp "$file" "$scratch/bwrap-$arch"
	done
)

# pack FOLDER NAME leaves out all that differs between two builders.
pack() {
	tar -C "$scratch" -cf "$out/$2.tar" --format=gnu --sort=name --mtime="@$SOURCE_DATE_EPOCH" \
		--owner=0 --group=0 --numeric-owner --mode=u+w,go-w,a+rX "$1"
	gzip -n "$out/$2.tar"
}

pack_source() {
	git archive -o "$scratch/head.tar" HEAD
	tar -C "$source" -xf "$scratch/head.tar"
	echo "$VERSION" >"$source/packaging/VERSION"
	go -C "$source" mod vendor
	pack "airlock-$VERSION" "airlock-$VERSION-source"
}

# pack_binaries ARCH
pack_binaries() (
	cd "$source"
	export GOOS=linux GOARCH="$1" PREFIX=/usr DESTDIR="$source/root" BWRAP="$scratch/bwrap-$1" GO_LDFLAGS="-s -w $GO_LDFLAGS"
	export ARCH="$1" MAINTAINER="${MAINTAINER:-The Airlock authors}" DEB_DEPENDS='' RPM_DEPENDS='' RECOMMENDS=bubblewrap
	[ -f "$BWRAP" ] || BWRAP='' DEB_DEPENDS='bubblewrap (>= 0.4.0)' RPM_DEPENDS='bubblewrap >= 0.4.0' RECOMMENDS=''
	rm -rf bin root
	sh packaging/build.sh
	sh packaging/install.sh install

	name=airlock-$VERSION-linux-$1
	cp -R root/usr "$scratch/$name"
	pack "$name" "$name"

	# Distributions compress man pages, and Debian looks elsewhere for licences and for zsh's completions.
	gzip -9n root/usr/share/man/man1/airlock.1
	nfpm rpm
	cat root/usr/share/doc/airlock/LICENSE root/usr/share/doc/airlock/THIRD-PARTY-NOTICES >root/usr/share/doc/airlock/copyright
	mv root/usr/share/zsh/site-functions root/usr/share/zsh/vendor-completions
	nfpm deb
)

nfpm() {
	find root -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
	"$NFPM" package --config packaging/nfpm.yaml --packager "$1" --target "$out" >/dev/null
}

sort_bundles
pack_source
(cd "$source" && sh packaging/clients.sh pack "$out")
pack_binaries amd64
pack_binaries arm64
(cd "$out" && sha256sum airlock* >SHA256SUMS)
rm -rf dist
mv "$out" dist
ls dist
