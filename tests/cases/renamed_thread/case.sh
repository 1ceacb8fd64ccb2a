# SPDX-License-Identifier: Apache-2.0
# kind: names
# cause: run_task sleeps while its thread is called export-csv, which is neither the thread's first name nor its last.
# right: run_task
# right: export-csv
# wrong: health-check|login
cc -D_GNU_SOURCE -g -O0 -pthread -o job "$CASE/job.c"
traced ./job
