#!/bin/sh
# Takes back what the package's install activated. An upgrade keeps it.
set -u
root=${DPKG_ROOT-}
active=$root/etc/apparmor.d/airlock

[ "$1" = remove ] && [ -f "$active" ] || exit 0
if [ -z "$root" ] && [ -d /sys/kernel/security/apparmor ]; then
	apparmor_parser --remove "$active" 2>/dev/null
fi
rm -f "$active"
exit 0
