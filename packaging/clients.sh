#!/bin/sh
# clients.sh lint checks the clients, and clients.sh pack FOLDER writes their packages there.
# Both work on a copy, offline, with the tools that need.sh has installed.
set -eu
. packaging/lib.sh
umask 022
PATH=$(test_tools):$PATH
PATH=${PATH#:}

copy() {
	make_scratch "${TMPDIR:-/tmp}"
	tar -C clients -cf - --exclude node_modules --exclude dist --exclude '.*_cache' --exclude __pycache__ python typescript |
		tar -C "$scratch" -xf - --no-same-owner --no-same-permissions
	cp LICENSE "$scratch/python"
	cp LICENSE "$scratch/typescript"
	chmod -R u+w,go-w,a+rX "$scratch/python" "$scratch/typescript"
	types=$(command -v node-types) || die "node-types is missing" "run sh packaging/need.sh dist"
	ln -s "$(dirname "$(readlink -f "$types")")/../.." "$scratch/typescript/node_modules"
}

lint() {
	cd "$scratch/python"
	ruff0.16 check --quiet
	ruff0.16 format --quiet --diff
	mypy2 --no-error-summary
	cd "$scratch/typescript"
	biome2 ci --error-on-warnings --colors off
	tsc7 --noEmit
}

# client_version prints VERSION in a form that both npm and pip take: three numbers,
# then a pre-release that both know, or else the rest as a label.
client_version() {
	numbers=$(echo "$VERSION" | grep -Eo '^[0-9]+(\.[0-9]+){0,2}')
	rest=$(echo "${VERSION#"$numbers"}" | tr '.+~-' ' ' | xargs | tr ' ' .)
	if echo "$rest" | grep -Eqx '(a|b|rc|alpha|beta|dev)\.?[0-9]*'; then rest=-$rest; else rest=${rest:++$rest}; fi
	echo "$(echo "$numbers.0.0" | cut -d . -f 1-3)$rest"
}

# pack FOLDER
pack() {
	version=$(client_version)
	cd "$scratch/typescript"
	export npm_config_cache="$scratch/npm" npm_config_offline=true npm_config_update_notifier=false npm_config_loglevel=error
	tsc7
	npm version --no-git-tag-version --allow-same-version "$version" >/dev/null
	npm pack --pack-destination "$1" >/dev/null

	cd "$scratch/python"
	sed -i "s/^version = .*/version = \"$version\"/" pyproject.toml
	# A zip file has no date before 1980.
	[ "$SOURCE_DATE_EPOCH" -ge 315532800 ] || SOURCE_DATE_EPOCH=315532800
	FLIT_NO_NETWORK=1 flit build --format wheel 2>"$scratch/log" || die "flit failed: $(cat "$scratch/log")"
	mv dist/*.whl "$1"
}

case ${1-}:$# in
lint:1)
	copy
	lint
	;;
pack:2)
	VERSION=${VERSION:-$(cat packaging/VERSION)}
	check_version
	settle_epoch
	copy
	pack "$(realpath "$2")"
	;;
*) die "usage: clients.sh lint | pack FOLDER" ;;
esac
