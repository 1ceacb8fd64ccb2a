# SPDX-License-Identifier: Apache-2.0
# kind: graph
# cause: start_service reads a pipe to its end. The launcher exits at once, but its daemon, in daemon_loop, inherited the write end.
# right: daemon_loop
# right: (?i)\bpipe|inherit|stdout|standard output|write end
# wrong: (running|waiting for a CPU|unknown cause).* in (start_service|launch|<module>)
# wrong: untraced
# fixed: The daemon closes the output that it inherited.
traced "$PYTHON" "$CASE/job.py"
