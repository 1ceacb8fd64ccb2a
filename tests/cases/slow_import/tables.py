# SPDX-License-Identifier: Apache-2.0
import os


def build_table():
    return sum(number * number % 7 for number in range(30_000_000))


TABLE = None if os.environ.get("FIXED") else build_table()
