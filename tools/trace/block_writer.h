/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Collects events, a host at a time, into blocks in a scratch file. Another
 * thread compresses and writes one block while the next is filled.
 */
#ifndef EEG_TOOLS_TRACE_BLOCK_WRITER_H
#define EEG_TOOLS_TRACE_BLOCK_WRITER_H

#include "tools/trace/event.h"

struct eeg_block_writer;

/* NULL on failure, with the trace's error set. */
struct eeg_block_writer *eeg_block_writer_new(struct eeg_trace *trace);

/* One for another thread and other hosts. It is finished with the first. */
struct eeg_block_writer *
eeg_block_writer_beside(struct eeg_block_writer *first);

/* Hosts' events must not interleave. */
void eeg_block_writer_add(struct eeg_block_writer *writer, eeg_ref host,
			  const struct eeg_event *event);

/* Frees the writer, and makes its blocks the trace's in place of any others. */
bool eeg_block_writer_finish(struct eeg_block_writer *first);

#endif
