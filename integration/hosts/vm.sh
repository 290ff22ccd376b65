#!/bin/bash
# Boots a Debian release with its own kernel under QEMU, runs a command there as
# an ordinary user, and exits with its status (124: timed out, 125: no result).
#
#   vm.sh [-s SUITE] [-a ARCH] [-u] [-p PACKAGES] [-S] [-d DIR] [-r SCRIPT] [-k ARGS] [-t SECONDS] -- CMD...
#
#   -s  bullseye (Debian 11), bookworm (12, the default) or trixie (13)
#   -a  amd64 (the default) or arm64
#   -u  take the suite's security updates
#   -p  more Debian packages for the guest
#   -S  boot systemd with D-Bus, and run the command in a login session
#   -d  a folder to copy to /payload; /payload/bin is first on PATH
#   -r  shell code that root runs in the guest first
#   -k  more kernel arguments
#   -t  time limit (1800)
#
# The processor is emulated, so this needs neither root nor KVM. The guest has no
# network device and shares no file with the host; what it writes is discarded.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "vm.sh: $*" >&2
	exit 125
}

suite=bookworm arch=amd64 updates=none packages=() systemd='' payload='' setup='' kernel_args='' limit=1800
while getopts s:a:up:Sd:r:k:t: flag; do
	case $flag in
	s) suite=$OPTARG ;;
	a) arch=$OPTARG ;;
	u) updates=security ;;
	p) read -ra packages <<<"$OPTARG" ;;
	S) systemd=yes ;;
	d) payload=$OPTARG ;;
	r) setup=$OPTARG ;;
	k) kernel_args=$OPTARG ;;
	t) limit=$OPTARG ;;
	*) die "the top of $0 lists the flags" ;;
	esac
done
shift $((OPTIND - 1))
[ $# -gt 0 ] || die "there is no command; the top of $0 says how to give one"
[ -z "$systemd" ] || packages+=(systemd libpam-systemd dbus-user-session)
case $arch in
amd64) qemu=(qemu-system-x86_64 -M q35 -cpu Nehalem) console=ttyS0 ;;
arm64) qemu=(qemu-system-aarch64 -M virt -cpu cortex-a72) console=ttyAMA0 ;;
*) die "there is no architecture $arch" ;;
esac
command -v "${qemu[0]}" >/dev/null || die "${qemu[0]} is missing; make test-hosts installs it"

# write_scripts CMD... writes what the guest runs: init, which starts main, which runs setup and command.
write_scripts() {
	echo "$setup" >setup
	echo "cd; export PATH=/payload/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin LANG=C.UTF-8 TERM=xterm; exec ${*@Q}" >"command"
	cat >main <<-'END'
		#!/bin/bash
		export PATH=/payload/bin:/usr/sbin:/usr/bin
		set -o pipefail
		{ bash -e /payload/.vm/setup && runuser -l user -c 'exec bash /payload/.vm/command'; } </dev/null 2>&1 | cat >"$(echo /dev/vport*p1)"
		echo "vm-status=$?" >/dev/console
		sleep 1 # The ports have no way to flush.
		busybox poweroff -fn
	END
	if [ -n "$systemd" ]; then
		cat >init <<-'END'
			#!/bin/sh
			units='dbus.service systemd-logind.service systemd-user-sessions.service'
			printf '%s\n' [Unit] "Wants=$units" "After=$units" [Service] ExecStart=/payload/.vm/main >/etc/systemd/system/main.service
			exec /lib/systemd/systemd --unit=main.service
		END
	else
		cat >init <<-'END'
			#!/bin/sh
			export PATH=/usr/sbin:/usr/bin
			mkdir -p /dev/pts /dev/shm
			mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t securityfs security /sys/kernel/security
			mount -t devpts -o gid=5,mode=620 devpts /dev/pts; mount -t tmpfs shm /dev/shm; mount -t tmpfs -o mode=755 run /run
			mount --make-rshared /
			ln -s /proc/self/fd /dev/fd; ln -s fd/0 /dev/stdin; ln -s fd/1 /dev/stdout; ln -s fd/2 /dev/stderr
			busybox ip link set lo up
			/payload/.vm/main
		END
	fi
	chmod 755 init main
}

# The guest's files must belong to its root.
as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else fakeroot "$@"; fi
}

image=$(as_root bash "$(dirname "$0")/image.sh" "$suite" "$arch" "$updates" "${packages[@]}") || die "cannot build the image"

work=$(mktemp -d /var/tmp/airlock-vm.XXXXXX) vm=''
trap '[ -z "$vm" ] || kill "$vm"; rm -rf "$work"' EXIT
mkdir -p "$work/payload/.vm"
[ -z "$payload" ] || cp -RL "$payload/." "$work/payload/"
(cd "$work/payload/.vm" && write_scripts "$@")
cd "$work"
chmod -R a+rX,go-w payload
as_root mke2fs -q -t ext4 -d payload disk "$(($(du -sm payload | cut -f 1) + 256))M" >/dev/null

boot() {
	cat out &
	timeout --foreground "$limit" "${qemu[@]}" -accel tcg -m "${VM_MEMORY:-2G}" -smp "${VM_CPUS:-2}" -nodefaults -nic none -display none -no-reboot \
		-kernel "$image/kernel" -initrd "$image/initrd" -append "console=$console quiet panic=-1 mitigations=off no_timer_check $kernel_args" \
		-drive "file=${image//,/,,}/root,format=raw,if=virtio,snapshot=on" -drive file=disk,format=raw,if=virtio,cache=unsafe \
		-serial file:console -device virtio-serial-pci -chardev file,id=out,path=out -device virtserialport,chardev=out </dev/null &
	vm=$! code=0
	wait "$vm" || code=$?
	vm=''
	: 3<>out # Ends the reader if QEMU never started.
	wait
	touch console
}

mkfifo out
boot
# With a thread for each processor, QEMU can run a breakpoint that the kernel has removed as it patches itself.
if grep -q 'int3: 0000' console; then
	echo "vm.sh: the emulator crashed the guest's kernel; booting again" >&2
	boot
fi

status=$(sed -n 's/.*vm-status=\([0-9]*\).*/\1/p' console)
[ -z "$status" ] || exit "$status"
tail -n 40 console >&2
[ "$code" != 124 ] || exit 124
die "the guest gave no result"
