#!/bin/sh
# Run by `task package`, which sets GO_BUILD. It needs tar, zip and dpkg-deb.
set -eu
umask 022
version=${1#v}
rm -rf dist
mkdir dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

deb() { # ARCH BINARY
	root=$work/deb-$1
	install -D "$2" "$root/usr/bin/spawn"
	for pair in \
		packaging/spawn@.service:usr/lib/systemd/user/spawn@.service \
		cmd/spawn/completions/spawn.bash:usr/share/bash-completion/completions/spawn \
		cmd/spawn/completions/spawn.zsh:usr/share/zsh/vendor-completions/_spawn \
		cmd/spawn/completions/spawn.fish:usr/share/fish/vendor_completions.d/spawn.fish \
		LICENSE:usr/share/doc/spawn/copyright; do
		install -D -m 644 "${pair%%:*}" "$root/${pair#*:}"
	done
	mkdir "$root/DEBIAN"
	cat >"$root/DEBIAN/control" <<-END
		Package: spawn
		Version: $(echo "$version" | tr - '~')
		Architecture: $1
		Maintainer: The spawn authors <spawn@example.invalid>
		Depends: tmux (>= 3.2)
		Section: devel
		Priority: optional
		Homepage: https://github.com/spawn/spawn
		Description: start coding agents under a name, in tmux, and drive them
	END
	dpkg-deb --root-owner-group -Zgzip --build "$root" "dist/spawn_${version}_$1.deb"
}

for os in linux darwin windows; do
	for arch in amd64 arm64; do
		name=spawn_${version}_${os}_$arch
		mkdir "$work/$name"
		eval "GOOS=$os GOARCH=$arch $GO_BUILD -o \"\$work/\$name/\" ./cmd/spawn"
		cp -R README.md LICENSE docs schema/*.json cmd/spawn/completions "$work/$name"
		case $os in
		windows) (cd "$work/$name" && zip -qr - .) >"dist/$name.zip" ;;
		*) tar -C "$work/$name" -czf "dist/$name.tar.gz" . ;;
		esac
		[ $os != linux ] || deb $arch "$work/$name/spawn"
	done
done
(cd dist && sha256sum -- * >SHA256SUMS)
