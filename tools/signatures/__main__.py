# SPDX-License-Identifier: Apache-2.0
"""Makes hooks/device/signatures/ from the vendors' headers, or checks it."""

import argparse
import sys
from pathlib import Path

from .tables import TABLES, Row, rows_of

FOLDER = Path(__file__).resolve().parents[2] / "hooks/device/signatures"
HEADING = (
    "/* SPDX-License-Identifier: Apache-2.0 */\n"
    "/* Made by tools/signatures; see docs/architecture.md. */\n"
)


def line_of(name: str, version: int, fields: str) -> str:
    return f'{{ "{name}", .version = {version}, {fields} }},\n'


def merge(rows: list[Row]) -> list[str]:
    """An export keeps its major version only where the majors differ."""
    by_name: dict[str, dict[tuple[int, bool], str]] = {}
    for row in rows:
        key = row.since or row.major, row.per_thread
        by_name.setdefault(row.name, {})[key] = row.fields
    looked_up = any(row.since for row in rows)
    lines = []
    for name, forms in sorted(by_name.items()):
        if not looked_up and len(set(forms.values())) == 1:
            forms = {(0, False): next(iter(forms.values()))}
        lines += [line_of(name, key[0], text) for key, text in sorted(forms.items())]
    return lines


def check(table: str, rows: list[Row]) -> bool:
    stored = set((FOLDER / f"{table}.def").read_text().splitlines(keepends=True))
    wrong = [
        row
        for row in rows
        if line_of(row.name, row.since or row.major, row.fields) not in stored
        and line_of(row.name, row.since, row.fields) not in stored
    ]
    for row in wrong:
        print(f"{table}: {row.name} should be {row.fields}", file=sys.stderr)
    print(f"{table}: {len(rows) - len(wrong)} of {len(rows)} agree")
    return not wrong


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools.signatures", description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    parser.add_argument(
        "headers", nargs="+", help="for each release, folders joined by colons"
    )
    options = parser.parse_args()
    releases = [[Path(part) for part in paths.split(":")] for paths in options.headers]
    agreed, found = True, False
    for table in TABLES:
        rows = [row for folders in releases for row in rows_of(table, folders)]
        found |= bool(rows)
        if rows and options.check:
            agreed &= check(table.name, rows)
        elif rows:
            (FOLDER / f"{table.name}.def").write_text(HEADING + "".join(merge(rows)))
            if table.name == "driver":
                newest = max(row.release for row in rows)
                (FOLDER / "driver_version.def").write_text(f"{HEADING}{newest}\n")
    if not found:
        parser.error("none of these folders has cuda.h, nccl.h or CL/cl.h")
    return 0 if agreed else 1


sys.exit(main())
