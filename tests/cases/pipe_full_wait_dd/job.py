# SPDX-License-Identifier: Apache-2.0
"""Waits for a child before it reads the child's output, which is more than a pipe holds."""

import os
import subprocess
import sys


def run_tool(command):
    child = subprocess.Popen(command, stdout=subprocess.PIPE)
    if not os.environ.get("FIXED"):
        child.wait()
    return child.communicate()


run_tool(sys.argv[1:])
