#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Usage: install.sh BUILD_FOLDER
# Unpacks Debian's arm64 libraries in BUILD_FOLDER/aarch64/root, to build against
# and to run under qemu-user. The machine's own apt is left as it is.
set -eu

mkdir -p "$1/aarch64"
home=$(realpath "$1/aarch64")
# A root that an older version of this script made may lack a package.
cmp -s "$0" "$home/root/complete" && exit
mkdir -p "$home/apt/lists/partial" "$home/apt/archives/partial" "$home/root"
: >"$home/apt/status"

apt() {
	apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
		-o Dir::State="$home/apt" -o Dir::State::status="$home/apt/status" \
		-o Dir::Cache="$home/apt" -o APT::Sandbox::User="$(id -un)" \
		-o Debug::NoLocking=1 "$@"
}

apt update
apt install --download-only --no-install-recommends libc6-dev libstdc++6 libunwind-dev \
	libdw-dev libzstd-dev libiberty-dev libxxhash-dev libncurses-dev libjansson-dev libmicrohttpd-dev \
	libsqlite3-dev libcurl4-openssl-dev libarchive-dev libjemalloc2
for package in "$home"/apt/archives/*.deb; do
	dpkg -x "$package" "$home/root"
done
find "$home/root" -lname '/*' -exec sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$home/root" {} \;
# From Debian 13, packages leave this link to the system.
[ -e "$home/root/lib" ] || ln -s usr/lib "$home/root/lib"
rm -r "$home/apt"
cp "$0" "$home/root/complete"
