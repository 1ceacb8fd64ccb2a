# SPDX-License-Identifier: Apache-2.0
# kind: runtime
# cause: slow_backend, two awaits below main, awaits for 500 ms.
# right: slow_backend
# wrong: save_page|selectors\.py|selector_events\.py|base_events\.py|main_loop
# fixed: slow_backend awaits for 1 ms.
traced "$PYTHON" "$CASE/job.py"
