#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Usage: install.sh BUILD_FOLDER
# Fetches Perfetto's and OpenTelemetry's own schemas from PyPI.
set -eu

folder=$1/consumers
[ -e "$folder/complete" ] && exit
/usr/bin/python3 -m venv "$folder"
"$folder/bin/pip" install --quiet perfetto==0.59.1 opentelemetry-proto==1.46.2
touch "$folder/complete"
