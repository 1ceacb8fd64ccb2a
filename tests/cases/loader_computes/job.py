# SPDX-License-Identifier: Apache-2.0
from images import train


def augment(pixels):
    for _ in range(2000):
        pixels = [(pixel * 31 + 7) % 251 for pixel in pixels]
    return pixels


if __name__ == "__main__":
    train(augment)
