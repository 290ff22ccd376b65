#!/bin/bash
# image.sh SUITE ARCH UPDATES PACKAGE... prints the folder that holds a guest's
# kernel, initrd and root filesystem, and builds it first unless it is cached.
#
# UPDATES is "security" to take the suite's security updates, or "none".
# Packages are only unpacked, so that any architecture can be built on any other.
set -euo pipefail
suite=$1 arch=$2 updates=$3
shift 3
packages=(base-files bash dash coreutils diffutils findutils grep sed mawk tar gzip util-linux mount login libc-bin
	ncurses-base netbase kmod procps dpkg busybox-static bubblewrap "$@")
cache=${VM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/airlock-vm}
image=$cache/$suite-$arch-$({ echo "$updates ${packages[*]}" && cat "$0"; } | sha256sum | cut -c 1-12)

# archive LABEL prints where this host's apt finds that archive of Debian's.
archive() {
	# shellcheck disable=SC2016 # The variable is apt's.
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p | grep . ||
		{ echo "image.sh: apt knows no archive labelled $1; run apt-get update on Debian, or set VM_MIRROR and VM_SECURITY_MIRROR" >&2 && false; }
}

# download uses an apt state of its own, and sets $release to the kernel's.
download() {
	local state=$cache/apt-$suite-$arch-$updates source='deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' mirror kernel
	mkdir -p "$state"/lists/partial "$work"/{debs/partial,empty}
	mirror=${VM_MIRROR:-$(archive Debian)}
	echo "$source $mirror $suite main" >"$work/sources.list"
	if [ "$updates" = security ]; then
		mirror=${VM_SECURITY_MIRROR:-$(archive Debian-Security)}
		echo "$source $mirror $suite-security main" >>"$work/sources.list"
	fi
	cat >"$work/apt.conf" <<-END
		Dir::State::Lists "$state/lists"; Dir::State::status "/dev/null"; Dir::Cache "$state"; Dir::Cache::Archives "$work/debs";
		Dir::Etc::SourceList "$work/sources.list"; Dir::Etc::SourceParts "$work/empty"; APT::Sandbox::User "root";
		APT::Architecture "$arch"; #clear APT::Architectures;
		APT::Architectures {"$arch";}; Acquire::Languages "none"; Acquire::Retries "3"; APT::Install-Recommends "false";
		Debug::NoLocking "true"; #clear APT::Update::Post-Invoke-Success; #clear APT::Update::Post-Invoke;
	END
	apt-get -qq -c "$work/apt.conf" update
	apt-get -qq -c "$work/apt.conf" install --download-only "${packages[@]}"
	kernel=$(apt-cache -c "$work/apt.conf" depends "linux-image-cloud-$arch" | awk '/Depends: linux-image/ { print $2 }')
	(cd "$work/debs" && apt-get -qq -c "$work/apt.conf" download "$kernel")
	release=${kernel#linux-image-}
}

# unpack also records each package as installed, so that dpkg works in the guest.
unpack() {
	local dir deb
	mkdir -p "$root"/{usr/{bin,sbin,lib,lib64,local/bin},var/lib/dpkg/info,payload,home/user,mnt,opt,srv,media}
	for dir in bin sbin lib lib64; do ln -s "usr/$dir" "$root/$dir"; done
	for deb in "$work"/debs/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -xC "$root" --keep-directory-symlink --exclude=./usr/share/{doc,man,locale,info}
		# shellcheck disable=SC2016 # The variables are dpkg's.
		dpkg-deb --show --showformat 'Package: ${Package}\nStatus: install ok installed\nArchitecture: ${Architecture}\nVersion: ${Version}\nMaintainer: Debian\nDescription: unpacked\n\n' \
			"$deb" >>"$root/var/lib/dpkg/status"
		deb=${deb##*/}
		: >"$root/var/lib/dpkg/info/${deb%%_*}.list"
	done
	depmod -b "$root" "$release"
}

# configure makes what the packages' scripts would have made.
configure() {
	local kind
	ln -sf mawk "$root/usr/bin/awk"
	ln -sf dash "$root/usr/bin/sh"
	[ ! -L "$root/usr/bin/gcc" ] || ln -s gcc "$root/usr/bin/cc"
	[ -L "$root/var/run" ] || { rm -rf "$root/var/run" && ln -s ../run "$root/var/run"; }
	printf '%s\n' root:x:0:0::/root:/bin/bash messagebus:x:100:100::/:/bin/false user:x:1000:1000::/home/user:/bin/bash nobody:x:65534:65534::/:/bin/false >"$root/etc/passwd"
	printf '%s\n' root:x:0: tty:x:5: utmp:x:43: messagebus:x:100: user:x:1000: nogroup:x:65534: >"$root/etc/group"
	printf '%s\n' '127.0.0.1 localhost guest' '::1 localhost' >"$root/etc/hosts"
	printf '%s\n' 'passwd: files' 'group: files' 'hosts: files dns' >"$root/etc/nsswitch.conf"
	echo 0123456789abcdef0123456789abcdef >"$root/etc/machine-id"
	mkdir -p "$root/etc/pam.d"
	for kind in auth account password session; do echo "$kind required pam_permit.so" >"$root/etc/pam.d/common-$kind"; done
	cp "$root"/etc/pam.d/common-session{,-noninteractive}
	echo '-session optional pam_systemd.so' >>"$root/etc/pam.d/common-session"
	chown 1000:1000 "$root/home/user"
}

# pack writes an ext4 root, and an initrd that only mounts it and the payload.
pack() {
	local initrd=$work/initrd n module
	mkdir -p "$initrd"/{dev,root,modules} "$work/image"
	cp "$root/usr/bin/busybox" "$initrd/"
	modprobe -d "$root" -S "$release" -a --show-depends virtio_pci virtio_blk virtio_console crc32c ext4 |
		awk '$1 == "insmod" && !seen[$2]++ { print 100 + NR, $2 }' | while read -r n module; do
		cp "$module" "$initrd/modules/$n-${module##*/}"
	done
	install -m 755 /dev/stdin "$initrd/init" <<-'END'
		#!/busybox sh
		/busybox mount -t devtmpfs dev /dev
		for module in /modules/*; do /busybox insmod "$module"; done
		until [ -e /dev/vdb ]; do /busybox sleep 0.1; done
		/busybox mount -t ext4 /dev/vda /root && /busybox mount -t ext4 /dev/vdb /root/payload
		/busybox mount --move /dev /root/dev
		exec /busybox switch_root /root /payload/.vm/init
	END
	(cd "$initrd" && find . | cpio --quiet -o -H newc) >"$work/image/initrd"
	mv "$root/boot/vmlinuz-$release" "$work/image/kernel"
	mke2fs -q -t ext4 -d "$root" "$work/image/root" 4G >/dev/null
	mv -T "$work/image" "$image"
}

umask 022
mkdir -p "$cache"
exec 9>"$cache/$suite-$arch.lock"
flock 9
if [ ! -d "$image" ]; then
	echo "image.sh: building $image" >&2
	work=$(mktemp -d "$cache/build.XXXXXX")
	root=$work/root
	trap 'rm -rf "$work"' EXIT
	{
		download
		unpack
		configure
		pack
	} >&2
fi
echo "$image"
