# SPDX-License-Identifier: Apache-2.0
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import Lab


@pytest.fixture
def lab():
    # Not tmp_path, which other users cannot reach.
    folder = Path(tempfile.mkdtemp(prefix="eeg-test-"))
    os.chmod(folder, 0o755)
    made = Lab(folder)
    yield made
    made.end_processes()
    shutil.rmtree(folder, ignore_errors=True)
