# SPDX-License-Identifier: Apache-2.0
"""The tutorial's commands, as they stand."""

import re
import shutil

import pytest
from harness import BUILD, ROOT, need, need_user_namespaces


@pytest.mark.slow
def test_the_tutorial_finds_the_line_and_shows_the_gain(lab):
    need("redis-server"), need("curl")
    commands = re.findall(
        r"^    \$ (.*)", (ROOT / "docs/tutorial.md").read_text(), re.M
    )
    shutil.copy(ROOT / "docs/shop.py", lab.folder)
    script = "\n".join([f"{need('ip')} link set lo up", *commands])
    output = lab.run(
        *(need_user_namespaces(), "-rn", "bash", "-c", script),
        traced=False,
        PATH=f"{BUILD}:/usr/bin:/bin",
        LD_LIBRARY_PATH=BUILD,
    ).stdout
    text = " ".join(output.split())
    assert re.search(
        r"50 requests to python3:8090 took .*? prices_of \(shop.py:14\)", text
    )
    assert text.count("made 200 calls to redis-server:6390") == 1
    assert "The average request went from" in text
    counts = [
        len(lab.report("requests", run)["requests"][0]["children"])
        for run in ("before", "after")
    ]
    assert counts[0] == 200 and counts[1] <= 1
