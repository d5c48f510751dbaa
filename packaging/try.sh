#!/bin/sh
# Installs spawn from the archive and the .deb in dist/, and by `go install` from a fresh
# clone. Each must then launch an agent outside the checkout, on a tmux server of its own.
set -eu
work=$(mktemp -d /tmp/spawn.XXXXXX)
trap 'rm -rf "$work"' EXIT
arch=$(go env GOARCH)
mkdir "$work/archive"
tar -C "$work/archive" -xzf dist/spawn_*_linux_"$arch".tar.gz
dpkg-deb --extract dist/spawn_*_"$arch".deb "$work/deb"
git clone --quiet . "$work/clone"
(cd "$work/clone" && GOBIN=$work/go go install ./cmd/spawn)
rm -rf "$work/clone"

cd "$work"
for binary in archive/spawn deb/usr/bin/spawn go/spawn; do
	spawn() { env -i HOME="$work" TMUX_TMPDIR="$work" PATH="$PATH" "$work/$binary" "$@"; }
	spawn --name demo --provider shell -- sh -c 'read -r word; echo "heard $word"'
	spawn send demo hello
	spawn wait demo --for exited --timeout 30s
	spawn read demo | grep 'heard hello'
	spawn rm demo
done
