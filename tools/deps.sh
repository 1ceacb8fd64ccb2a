#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Installs Debian packages. Usage: deps.sh main|all|cases
#   main  to build, and for `make demo` and `make check`
#   all   for `make lint`, `make check-all` and `make bench` too; these include
#         servers, which Debian starts when it installs them
#   cases for `make accuracy`, likewise
set -eu

packages="gcc g++ make binutils pkg-config libc6-dev libunwind-dev libcapstone-dev
libdw-dev libelf-dev libzstd-dev libxxhash-dev check python3 python3-pytest
python3-pytest-xdist redis-server redis-tools strace libjemalloc2 iproute2 util-linux vde2
libncurses-dev libjansson-dev libmicrohttpd-dev libsqlite3-dev libcurl4-openssl-dev zlib1g-dev
libarchive-dev libiberty-dev dpkg-dev bash-completion tmux gdb pigz clpeak pocl-opencl-icd ocl-icd-opencl-dev
git libfaketime liburing-dev python3-venv python3-redis curl"

if [ "$1" = all ]; then
	packages="$packages clang clang-format clang-tidy libclang-rt-dev shellcheck
btrfs-progs e2fsprogs mandoc nginx-light postgresql memcached
default-jdk-headless nodejs rustc openmpi-bin libopenmpi-dev libgoogle-perftools4
nftables openssh-client openssh-server debuginfod chromium chromium-driver
python3-selenium fonts-dejavu-core eslint node-typescript
python3-torch python3-greenlet python3-dev python3-psycopg2 python3-grpcio python3-uvloop
python3-aiohttp
autoconf apache2-utils musl-tools time wrk linux-perf uftrace lttng-tools liblttng-ust1 libzookeeper-java openssl golang-go libdevel-nytprof-perl
qemu-user gcc-aarch64-linux-gnu g++-aarch64-linux-gnu libc6-dev-arm64-cross"
fi

# Debian 13 has none.
if [ "$1" = all ] && grep -qs bookworm /etc/os-release; then
	packages="$packages clickhouse-common"
fi

if [ "$1" = cases ]; then
	packages="$packages golang-go nginx-light nodejs default-jdk-headless
openssl php-cli postgresql ruby ruby-webrick rustc xz-utils lld mount"
fi

if ! command -v apt-get >/dev/null; then
	echo "There is no apt here. Install the equivalents of these Debian packages:"
	echo "$packages"
	exit 0
fi

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo

add() {
	missing=
	for package in $1; do
		dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null |
			grep -qx installed || missing="$missing $package"
	done
	[ -n "$missing" ] || return 0
	echo "Installing:$missing"
	$sudo apt-get update -qq
	# shellcheck disable=SC2086 # a list of words
	$sudo env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends $missing >/dev/null
}

add "$packages"
# Its name has the version of the Python that has just been installed.
[ "$1" != all ] || add "lib$(py3versions -d)-testsuite"
