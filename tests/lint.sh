#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Usage: lint.sh BUILD_FOLDER COMPILER_FLAG...
set -euo pipefail

build=$1
venv=$build/venv
shift

sources() {
	find format hooks preload tests tools -type f \( "$@" \) | sort
}

# Usage: may_include FOLDER PATTERN, where the pattern lists what it may use.
may_include() {
	if grep -rn '^#include "' "$1" | grep -Ev "#include \"($2)/"; then
		echo "lint: $1 may include only from $2" >&2
		return 1
	fi
}

if [[ ! -x $venv/bin/mypy ]]; then
	/usr/bin/python3 -m venv "$venv"
	"$venv/bin/pip" install --quiet ruff==0.6.9 mypy==1.11.2
fi

unreadable=()
# Each release of these two has other opinions.
if ! clang-format --version | grep -q 'version 14\.'; then
	"$venv/bin/pip" install --quiet clang-format==14.0.6 clang-tidy==14.0.6 'setuptools<80'
	PATH=$(realpath "$venv/bin"):$PATH
	# The wheel has no headers of its own, and cannot read a later one's for vectors.
	set -- "$@" -resource-dir="$(clang -print-resource-dir)" -U__SSE2__
	unreadable=(! -name probed.c)
fi

sources -name '*.[ch]' -o -name '*.cpp' -o -name '*.cu' |
	xargs clang-format --dry-run --Werror

may_include format 'format'
may_include preload 'format|preload'
may_include hooks 'format|preload|hooks'
may_include tools/base 'tools/base'
may_include tools/trace 'format|tools/(base|trace)'
may_include tools/import 'format|tools/(base|trace|import)'
may_include tools/graph 'format|tools/(base|trace|graph)'
may_include tools/analysis 'format|tools/(base|trace|graph|analysis)'
may_include tools/render 'format|tools/(base|trace|graph|analysis|render)'
may_include tools/common 'format|tools/(base|trace|import|merge|graph|analysis|render|common)'
for folder in tools/*/; do
	# eeg-record writes into the library's folder, by the library's rules, and
	# reads Python's objects as the library does.
	may_include "$folder" "format|tools$([[ $folder != tools/record/ ]] || echo '|preload|hooks/runtimes/python')"
done

# The recorder's files call each other one way. arch/ holds its entry points.
nm -A "$build"/strict/lib/preload/{,probe/}*.o | awk -F '[: ]+' '
	$(NF - 1) == "U" { user[NR] = $1; wanted[NR] = $NF }
	$(NF - 1) ~ /^[BDRT]$/ && $NF ~ /^eeg_/ { home[$NF] = $1 }
	END { for (i in user) if (wanted[i] in home) print user[i], home[wanted[i]] }' |
	tsort >/dev/null

# What a call means is the graph's to say. eeg-record writes calls of its own.
if grep -rnE '\bEEG_CALL_[a-z]' tools | grep -Ev '^tools/(graph|import|record)/'; then
	echo "lint: test a call's role or kind there, not its id" >&2
	exit 1
fi

# The recorder's verdict on a seccomp filter is only as good as its list.
for call in $(cat preload/*.c preload/*/*.c hooks/*.c hooks/*/*.c hooks/*/*/*.c | tr -d '\n\t' |
	grep -oE 'eeg_sys\w*\(SYS_\w+' | cut -d'(' -f2 | sort -u); do
	if ! grep -qw "$call" preload/seccomp.c; then
		echo "lint: preload/seccomp.c does not list $call" >&2
		exit 1
	fi
done

shellcheck .ci/run tools/*.sh tests/*.sh tests/*/*.sh
shellcheck --shell=bash tools/packaging/*
shellcheck --shell=bash --exclude=SC1091 tests/cases/*/*.sh
mandoc -T lint -W warning man/*

# A probe's quick path runs with the program's vector registers unsaved.
for compiler in strict strict-clang; do
	if objdump -d "$build/$compiler/lib/preload/probe/quick.o" |
		grep -E '\scall|%[xyz]mm' ||
		objdump -r "$build/$compiler/lib/preload/probe/quick.o" | grep PLT; then
		echo "lint: preload/probe/quick.c must use no function or vector" >&2
		exit 1
	fi
done

"$venv/bin/ruff" check --no-cache --quiet --config tests/ruff.toml docs tests tools
"$venv/bin/ruff" format --no-cache --quiet --diff --config tests/ruff.toml docs tests tools
"$venv/bin/mypy" --strict --cache-dir "$build/mypy" --no-error-summary -p tools.signatures
"$venv/bin/mypy" --strict --cache-dir "$build/mypy" --no-error-summary --disable-error-code import-untyped docs/shop.py

# Debian's packages of these look for their modules there.
export NODE_PATH=/usr/share/nodejs
eslint --format unix --no-eslintrc --config tests/eslint.json tools/view/web
tsc --allowJs --checkJs --noEmit --strict --target es2020 --lib es2020,dom,dom.iterable \
	--typeRoots tools/view/web tools/view/web/*.js

tidy() {
	xargs -P "$(nproc)" -I FILE clang-tidy --quiet FILE -- "$@" 2>&1 |
		{ grep -v 'warnings\? generated' || true; }
}

sh tests/cuda/install.sh "$build"
read -ra cuda < <(EEG_BUILD=$build /usr/bin/python3 -B tests/system/cuda.py)
python=$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
sources -name '*.c' ! -name aarch64.c "${unreadable[@]}" | tidy "$@" -DFIXED=0 "${cuda[@]}" -isystem "$python"
sources -name aarch64.c | tidy "$@" --target=aarch64-linux-gnu
sources -name '*.cpp' | tidy -I. -D_GNU_SOURCE -resource-dir="$(clang -print-resource-dir)"
