#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Usage: install.sh BUILD_FOLDER [training]
# Makes the cases' Python environment; with "training", the frameworks' too,
# which takes several GB.
set -eu

for name in main ${2:-}; do
	environment=$1/cases/$name
	wanted=$(dirname "$0")/requirements-$name.txt
	cmp -s "$wanted" "$environment/requirements.txt" && continue
	/usr/bin/python3 -m venv "$environment"
	"$environment/bin/pip" install --quiet -r "$wanted"
	cp "$wanted" "$environment/requirements.txt"
done
