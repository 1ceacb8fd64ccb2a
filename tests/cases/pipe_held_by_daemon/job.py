# SPDX-License-Identifier: Apache-2.0
"""Starts a service, and captures what its launcher prints."""

import subprocess
import sys
from pathlib import Path


def start_service():
    return subprocess.check_output(
        [sys.executable, Path(__file__).with_name("launcher.py")]
    )


start_service()
