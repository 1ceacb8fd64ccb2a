# SPDX-License-Identifier: Apache-2.0
# kind: training
# cause: Rank 0 alone enters a barrier, in evaluate, while rank 1 waits for it in the next step's all-reduce.
# right: evaluate
# right: (?i)rank 0
# wrong: uv__io_poll|runLoop|make_batch|(?i:sleeping)
# wrong: in <module>|(?i:\bimport)
# fixed: Both ranks evaluate, and the job ends.
. "$CASE/../lib/training.sh"
traced_torchrun "$CASE/job.py" &
until [ -e evaluating ]; do
    kill -0 $!
    sleep 0.2
done
if [ "$FIXED" ]; then wait $!; else sleep 6; kill -0 $!; fi
ask
