#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Usage: deb.sh FOLDER VERSION
# Makes a Debian package beside FOLDER, of what is installed in FOLDER/debian/eeg.
set -eu
umask 022

top=$PWD
architecture=$(dpkg --print-architecture)
cd "$1"
root=debian/eeg

strip --strip-unneeded "$root"/usr/bin/* "$root"/usr/lib/*.so
gzip -9n "$root"/usr/share/man/*/*
cp "$top/COPYING" "$root/usr/share/doc/eeg/copyright"

# The library loads these two itself, so no file names them as needed.
package_of() {
	dpkg-query -W -f '${Depends}' "$1" | grep -o "${1%-dev}[0-9][a-z0-9]*"
}
mkdir "$root/DEBIAN"
echo 'Source: eeg' >debian/control
linked=$(dpkg-shlibdeps -O "$root"/usr/bin/* "$root"/usr/lib/*.so)

echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"
cat >"$root/DEBIAN/control" <<END
Package: eeg
Version: $2
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The EEG developers} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${linked#*=}, $(package_of libunwind-dev), $(package_of libcapstone-dev)
Suggests: bash-completion, openssh-client
Section: devel
Priority: optional
Description: tracer that says why unmodified programs are slow
 A preloaded library records calls with their times and stacks. Reports and a
 timeline then say which thread, on which host, in which function, made
 everything else wait.
END
chmod -R u=rwX,go=rX "$root"
dpkg-deb --root-owner-group --build "$root" "../eeg_$2_$architecture.deb" >/dev/null
