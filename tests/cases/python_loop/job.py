# SPDX-License-Identifier: Apache-2.0
def add_squares():
    total = 0
    for number in range(30_000_000):
        total += number * number
    return total


def save(total):
    with open("total", "w") as file:
        file.write(str(total))


save(add_squares())
