# SPDX-License-Identifier: Apache-2.0
import time

from images import train


def fetch_remote(pixels):
    time.sleep(0.025)
    return pixels


if __name__ == "__main__":
    train(fetch_remote)
