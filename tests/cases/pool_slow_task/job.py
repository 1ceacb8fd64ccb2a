# SPDX-License-Identifier: Apache-2.0
import multiprocessing
import os

FIXED = bool(os.environ.get("FIXED"))


def parse_huge_record():
    return sum(field * field % 7 for field in range(30_000_000))


def parse_record():
    return sum(range(200_000))


def run_task(number):
    return parse_huge_record() if number == 5 and not FIXED else parse_record()


def main():
    with multiprocessing.Pool(2) as pool:
        pool.map(run_task, range(16), chunksize=1)


if __name__ == "__main__":
    main()
