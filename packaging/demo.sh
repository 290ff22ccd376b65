#!/bin/sh
# Shows real commands in a real sandbox, on scratch files, and checks each outcome on the host.
set -eu
. packaging/lib.sh
airlock=$PWD/bin/airlock

# Not under /tmp: a sandbox has its own, and would not see these files at all.
make_scratch /var/tmp
mkdir -p "$scratch/project" "$scratch/home/.ssh"
echo 'a made-up key' >"$scratch/home/.ssh/id_ed25519"
cd "$scratch/project"
export HOME="$scratch/home"
unset AIRLOCK_FLAGS XDG_CONFIG_HOME XDG_CACHE_HOME XDG_STATE_HOME

# show TITLE SCRIPT fails if the script does, and ends the demo if Airlock itself refuses.
show() {
	printf "\n# %s\n\$ airlock -c '%s'\n" "$1" "$2"
	"$airlock" -c "$2" 2>&1 && return
	[ $? != 125 ] || die "this host cannot sandbox yet" "follow the hint above; bin/airlock doctor checks again"
	return 1
}

echo "The workspace is $PWD, with a made-up home folder beside it."
show 'The workspace is writable.' 'echo hello > note.txt && cat note.txt' || :
[ -s note.txt ] || die "the write in the workspace failed"
if show 'Nothing else is.' 'echo oops > ~/.profile' || [ -e "$HOME/.profile" ]; then
	die "the write outside the workspace was not refused"
fi
if show 'Credentials cannot be read.' 'cat ~/.ssh/id_ed25519'; then
	die "the read of a hidden file was not refused"
fi
printf '\nThe sandbox works. In a project of your own, try: %s -- COMMAND\n' "$airlock"
