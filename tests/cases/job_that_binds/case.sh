# SPDX-License-Identifier: Apache-2.0
# kind: graph
# cause: The job spends 2 s in train_model. Its one bind() does not make it a server, nor the short sleep beside it the run.
# right: train_model
# wrong: \bsleep \(pid|\bsleep\+0x|reserve_port
traced "$PYTHON" "$CASE/job.py" &
sleep 0.3
traced sleep 0.06
wait $!
