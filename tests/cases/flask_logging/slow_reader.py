# SPDX-License-Identifier: Apache-2.0
"""A log collector that takes 160 kB a second."""

import os
import signal
import time

while os.read(0, 16384):
    time.sleep(0.1)
signal.pause()
