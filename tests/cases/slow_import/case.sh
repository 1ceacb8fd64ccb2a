# SPDX-License-Identifier: Apache-2.0
# kind: computing
# cause: Importing the module tables runs build_table, which computes in plain Python. The import after it is quick.
# right: build_table
# wrong: job\.py:[124]\b|decimal|asyncio|json
# fixed: The table is not built at import.
traced "$PYTHON" "$CASE/job.py"
