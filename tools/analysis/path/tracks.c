/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/path/tracks.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/files.h"

#define CHUNK_STRETCHES 256

struct chunk {
	uint64_t earlier; /* as ->spilled was */
	struct eeg_stretch stretches[CHUNK_STRETCHES];
};

static void spill_track(struct eeg_spill *spill, struct eeg_track *track)
{
	struct chunk chunk;

	chunk.earlier = track->spilled;
	memcpy(chunk.stretches, track->latest.items, sizeof(chunk.stretches));
	track->latest.count = 0;
	if (spill->error)
		return;
	if (!spill->size)
		spill->fd = eeg_open_scratch();
	if (spill->fd < 0 || !eeg_write_all(spill->fd, &chunk, sizeof(chunk)))
		spill->error = errno;
	track->spilled = spill->size += sizeof(chunk);
}

void eeg_track_add(struct eeg_spill *spill, struct eeg_track *track,
		   const struct eeg_stretch *stretch)
{
	if (track->latest.items && track->latest.count == CHUNK_STRETCHES)
		spill_track(spill, track);
	eeg_list_add(&track->latest, *stretch);
}

static bool read_back(struct eeg_spill *spill, struct eeg_track *track)
{
	struct chunk chunk;

	if (!track->spilled || !track->latest.items || spill->error)
		return false;
	if (eeg_read_at(spill->fd, &chunk, sizeof(chunk),
			track->spilled - sizeof(chunk)) != sizeof(chunk)) {
		spill->error = EIO;
		return false;
	}
	memcpy(track->latest.items, chunk.stretches, sizeof(chunk.stretches));
	track->latest.count = CHUNK_STRETCHES;
	track->spilled = chunk.earlier;
	return true;
}

struct eeg_stretch *eeg_track_before(struct eeg_spill *spill,
				     struct eeg_track *track, int64_t ts)
{
	for (; track->latest.count || read_back(spill, track);
	     track->latest.count--)
		if (eeg_list_last(&track->latest)->from < ts)
			return eeg_list_last(&track->latest);
	return NULL;
}

void eeg_spill_close(struct eeg_spill *spill)
{
	if (spill->size && spill->fd >= 0)
		close(spill->fd);
}
