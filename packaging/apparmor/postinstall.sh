#!/bin/sh
# Activates the profile only where AppArmor understands it: in /etc/apparmor.d,
# an older AppArmor would fail on it at every boot. Nothing here fails an install.
set -u
root=${DPKG_ROOT-}
shipped=$root/usr/share/airlock/apparmor/airlock
active=$root/etc/apparmor.d/airlock

[ -d "$root/etc/apparmor.d" ] || exit 0
apparmor_parser --skip-kernel-load --skip-cache "$shipped" >/dev/null 2>&1 || exit 0
cp "$shipped" "$active" || exit 0
if [ -z "$root" ] && [ -d /sys/kernel/security/apparmor ]; then
	apparmor_parser --replace --skip-cache "$active" || echo "airlock: cannot load $active; run: airlock doctor" >&2
fi
exit 0
