# SPDX-License-Identifier: Apache-2.0
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import Lab, free_port, need, need_root, wait_for_port


@pytest.fixture
def lab():
    # Not tmp_path, which other users cannot reach.
    folder = Path(tempfile.mkdtemp(prefix="eeg-test-"))
    os.chmod(folder, 0o755)
    made = Lab(folder)
    yield made
    made.end_processes()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def ssh(lab):
    """A real sshd on loopback. It alone sees the folder `private` filled."""
    need_root()
    port = free_port()
    for key in "host", "user":
        lab.run(
            need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key, traced=False
        )
    (lab.folder / "private").mkdir()
    (lab.folder / "remote").mkdir()
    (lab.folder / "sshd.conf").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {lab.folder}/host\nPidFile none\n"
        f"AuthorizedKeysFile {lab.folder}/user.pub\nStrictModes no\nUsePAM yes\n"
    )
    (lab.folder / "ssh.conf").write_text(
        f"Host node*\nHostName 127.0.0.1\nPort {port}\nIdentityFile {lab.folder}/user\n"
        "BatchMode yes\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n"
    )
    script = (
        "mount --bind remote private && mount -t tmpfs none /run && mkdir /run/sshd && "
        f"exec {need('sshd')} -D -e -f sshd.conf"
    )
    lab.start(need("unshare"), "-m", "sh", "-c", script, traced=False)
    wait_for_port(port)
    return f"--ssh=ssh -F {lab.folder}/ssh.conf"
