/* SPDX-License-Identifier: Apache-2.0 */
/*
 * SQLite waits for a database's lock by sleeping between tries, and within a
 * process a try is no call at all. But a writer holds one byte of a file with
 * fcntl(), as its file format specifies, so the holder is known.
 */
#include <string.h>

#include "tools/graph/build/objects.h"
#include "tools/trace/frames.h"

#define FRAMES_MAX 4
#define FILES_MAX 16
#define WAL_WRITE_LOCK 120
#define RESERVED_BYTE 0x40000001

static bool is_sqlites(const struct eeg_trace *trace, eeg_ref site)
{
	struct eeg_frame_walk walk = { .trace = trace,
				       .stack = trace->sites.rows[site].stack };

	for (int depth = 0; depth < FRAMES_MAX && eeg_frame_next(&walk);
	     depth++)
		if (strstr(eeg_leaf_name(walk.module), "sqlite") ||
		    !strcmp(walk.function, "sqliteDefaultBusyCallback"))
			return true;
	return false;
}

void eeg_explain_busy_database(struct eeg_builder *builder,
			       struct eeg_wait *wait)
{
	const struct eeg_process_objects *own =
		&builder->locks->processes[eeg_owner(builder, wait->thread)];

	if (!own->files.count || !is_sqlites(builder->trace, wait->site))
		return;
	wait->flags |= EEG_SEGMENT_LIKE_LOCK;
	for (size_t i = 1; i <= EEG_MIN(own->files.count, FILES_MAX); i++)
		eeg_for_each(hold,
			     &eeg_object(builder,
					 own->files.items[own->files.count - i])
				      ->holds)
			if ((hold->address == WAL_WRITE_LOCK ||
			     hold->address == RESERVED_BYTE) &&
			    hold->thread != wait->thread &&
			    !builder->awaited.count)
				eeg_await(builder, hold->thread, EEG_EDGE_AWAIT,
					  EEG_BY_LAST_TAKER);
}
