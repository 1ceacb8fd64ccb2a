/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/views.h"

#include <string.h>

#define COLUMN(title, field, format, ...)                      \
	{                                                      \
		title, field, EEG_FORMAT_##format, __VA_ARGS__ \
	}

const struct eeg_view eeg_views[EEG_VIEWS] = {
	{ "threads",
	  "threads",
	  "No thread is running, or was left in a call.",
	  { "host", "pid", "tid" },
	  "cpu",
	  {
		  COLUMN("HOST", "host", HOST, 6, 2),
		  COLUMN("PID", "pid", ID, 0, 6),
		  COLUMN("TID", "tid", ID, 0, 0),
		  COLUMN("THREAD", "thread", TEXT, 8, 0),
		  COLUMN("CPU%", "cpu", PERCENT, 0, 0),
		  COLUMN("RUNQ%", "run_queue", PERCENT, 0, 3),
		  COLUMN("CPU, 1 MIN", "cpu", HISTORY, 0, 5),
		  COLUMN("TIME", "shares", SHARES, 0, 4),
		  COLUMN("CALL", "name", CALL, 10, 0),
		  COLUMN("FOR", "ns", DURATION, 0, 0),
		  COLUMN("WAITS FOR", "waits_for", AWAITED, 9, 1),
		  COLUMN("FUNCTION", "function", TEXT, 14, 0),
		  COLUMN("BUSY IN", "busy_in", TEXT, 14, 7),
	  } },
	{ "processes",
	  "processes",
	  "No process.",
	  { "host", "pid", "execs" },
	  "cpu",
	  {
		  COLUMN("HOST", "host", HOST, 6, 1),
		  COLUMN("PID", "pid", ID, 0, 0),
		  COLUMN("PROGRAM", "role", TEXT, 9, 0),
		  COLUMN("STATE", "state", TEXT, 7, 5),
		  COLUMN("THR", "threads", ID, 0, 6),
		  COLUMN("CPU%", "cpu", PERCENT, 0, 0),
		  COLUMN("RUNQ%", "run_queue", PERCENT, 0, 2),
		  COLUMN("CPU, 1 MIN", "cpu", HISTORY, 0, 4),
		  COLUMN("TIME", "shares", SHARES, 0, 3),
		  COLUMN("CALLS/S", "calls_per_s", RATE, 0, 0),
		  COLUMN("CALL", "name", CALL, 10, 1),
		  COLUMN("FOR", "ns", DURATION, 0, 7),
		  COLUMN("WAITS FOR", "waits_for", AWAITED, 9, 8),
		  COLUMN("BUSY IN", "busy_in", TEXT, 14, 7),
		  COLUMN("TAGS", "tags", TAGS, 10, 9),
	  } },
	{ "calls",
	  "rates",
	  "No call is being recorded.",
	  { "host", "pid", "name" },
	  "calls_per_s",
	  {
		  COLUMN("HOST", "host", HOST, 6, 1),
		  COLUMN("PID", "pid", ID, 0, 0),
		  COLUMN("PROGRAM", "role", TEXT, 9, 0),
		  COLUMN("CALL", "name", CALL, 13, 0),
		  COLUMN("CALLS/S", "calls_per_s", RATE, 0, 0),
		  COLUMN("RATE, 1 MIN", "calls_per_s", HISTORY, 0, 2),
		  COLUMN("FOLDED/S", "folded_per_s", RATE, 0, 5),
		  COLUMN("TIME%", "threads_inside", PERCENT, 0, 3),
		  COLUMN("P50", "p50_ns", DURATION, 0, 0),
		  COLUMN("P99", "p99_ns", DURATION, 0, 0),
		  COLUMN("FUNCTION", "function", TEXT, 14, 4),
	  } },
	{ "locks",
	  "locks",
	  "No thread is waiting for a lock.",
	  { "host", "pid", "object" },
	  "wait_ns",
	  {
		  COLUMN("HOST", "host", HOST, 6, 2),
		  COLUMN("PID", "pid", ID, 0, 1),
		  COLUMN("LOCK", "name", TEXT, 14, 0),
		  COLUMN("WAITED", "wait_ns", DURATION, 0, 0),
		  COLUMN("WAIT, 1 MIN", "wait_ns", HISTORY, 0, 4),
		  COLUMN("WAITS/S", "waits_per_s", RATE, 0, 3),
		  COLUMN("LONGEST", "max_wait_ns", DURATION, 0, 6),
		  COLUMN("NOW", "unfinished", ID, 0, 0),
		  COLUMN("HOLDER", "holder_tid", ID, 0, 0),
		  COLUMN("HELD IN", "holder_function", TEXT, 16, 0),
		  COLUMN("WAITED FOR IN", "waiter_function", TEXT, 14, 5),
	  } },
	{ "peers",
	  "peers",
	  "No bytes are moving through sockets or pipes.",
	  { "host", "pid", "peer" },
	  "bytes_per_s",
	  {
		  COLUMN("HOST", "host", HOST, 6, 1),
		  COLUMN("PID", "pid", ID, 0, 0),
		  COLUMN("PROGRAM", "role", TEXT, 9, 0),
		  COLUMN("PEER", "peer", TEXT, 16, 0),
		  COLUMN("BYTES/S", "bytes_per_s", BYTES, 0, 3),
		  COLUMN("BYTES, 1 MIN", "bytes_per_s", HISTORY, 0, 2),
		  COLUMN("SENT/S", "sent_per_s", BYTES, 0, 0),
		  COLUMN("RECEIVED/S", "received_per_s", BYTES, 0, 0),
	  } },
	{ "devices",
	  "devices",
	  "No accelerator is in use.",
	  { "host", "pid", "type", "name", "function" },
	  "busy",
	  {
		  COLUMN("HOST", "host", HOST, 6, 1),
		  COLUMN("PID", "pid", ID, 0, 3),
		  COLUMN("WHAT", "type", TEXT, 8, 0),
		  COLUMN("NAME", "name", TEXT, 16, 0),
		  COLUMN("BUSY%", "busy", PERCENT, 0, 0),
		  COLUMN("BUSY, 1 MIN", "busy", HISTORY, 0, 4),
		  COLUMN("CALLS/S", "calls_per_s", RATE, 0, 0),
		  COLUMN("BYTES/S", "bytes_per_s", BYTES, 0, 2),
		  COLUMN("P50", "p50_ns", DURATION, 0, 1),
		  COLUMN("P99", "p99_ns", DURATION, 0, 5),
		  COLUMN("FUNCTION", "function", TEXT, 12, 6),
	  } },
	{ "ops",
	  "spans",
	  "No op, range or probed function is being recorded.",
	  { "host", "name" },
	  "threads_inside",
	  {
		  COLUMN("HOST", "host", HOST, 6, 1),
		  COLUMN("WHAT", "type", TEXT, 10, 0),
		  COLUMN("NAME", "name", TEXT, 20, 0),
		  COLUMN("TIME%", "threads_inside", PERCENT, 0, 0),
		  COLUMN("TIME, 1 MIN", "threads_inside", HISTORY, 0, 2),
		  COLUMN("CALLS/S", "calls_per_s", RATE, 0, 0),
		  COLUMN("P50", "p50_ns", DURATION, 0, 0),
		  COLUMN("P99", "p99_ns", DURATION, 0, 3),
		  COLUMN("FUNCTION", "function", TEXT, 14, 4),
	  } },
	{ "profile",
	  "functions",
	  "No sample was taken.",
	  { "host", "pid", "tid", "name" },
	  "cpu",
	  {
		  COLUMN("HOST", "host", HOST, 6, 1),
		  COLUMN("PID", "pid", ID, 0, 3),
		  COLUMN("TID", "tid", ID, 0, 0),
		  COLUMN("THREAD", "thread", TEXT, 8, 0),
		  COLUMN("CPU%", "cpu", PERCENT, 0, 0),
		  COLUMN("CPU, 1 MIN", "cpu", HISTORY, 0, 2),
		  COLUMN("SAMPLES", "samples", ID, 0, 4),
		  COLUMN("FUNCTION", "function", TEXT, 24, 0),
	  } },
	{ "requests",
	  "requests",
	  "No request was answered.",
	  { "host", "service" },
	  "requests_per_s",
	  {
		  COLUMN("HOST", "host", HOST, 6, 1),
		  COLUMN("SERVICE", "service", TEXT, 12, 0),
		  COLUMN("REQ/S", "requests_per_s", RATE, 0, 0),
		  COLUMN("RATE, 1 MIN", "requests_per_s", HISTORY, 0, 4),
		  COLUMN("ERR/S", "errors_per_s", RATE, 0, 3),
		  COLUMN("P50", "p50_ns", DURATION, 0, 0),
		  COLUMN("P99", "p99_ns", DURATION, 0, 0),
		  COLUMN("CAUSE%", "share", PERCENT, 0, 2),
		  COLUMN("TOP CAUSE", "cause", TEXT, 40, 0),
	  } },
};

size_t eeg_column_count(const struct eeg_view *view)
{
	size_t count = 0;

	while (view->columns[count].title)
		count++;
	return count;
}

size_t eeg_measure_column(const struct eeg_view *view)
{
	size_t index = 0;

	while (strcmp(view->columns[index].field, view->measure) != 0)
		index++;
	return index;
}
