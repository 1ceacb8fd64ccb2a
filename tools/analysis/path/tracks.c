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

static bool read_chunk(struct eeg_spill *spill, uint64_t end,
		       struct chunk *chunk)
{
	if (!end || spill->error)
		return false;
	if (eeg_read_at(spill->fd, chunk, sizeof(*chunk),
			end - sizeof(*chunk)) != sizeof(*chunk))
		spill->error = EIO;
	return !spill->error;
}

/* False if it may lie before all of these. */
static bool amend_among(struct eeg_stretch *stretches, size_t count,
			const struct eeg_stretch *amended)
{
	while (count && stretches[count - 1].to > amended->to)
		count--;
	if (count && stretches[count - 1].to == amended->to) {
		int64_t from = stretches[count - 1].from;

		stretches[count - 1] = *amended;
		stretches[count - 1].from = from;
	}
	return count;
}

void eeg_track_amend(struct eeg_spill *spill, struct eeg_track *track,
		     const struct eeg_stretch *amended)
{
	struct chunk chunk;

	if (amend_among(track->latest.items, track->latest.count, amended))
		return;
	for (uint64_t end = track->spilled; read_chunk(spill, end, &chunk);
	     end = chunk.earlier) {
		if (!amend_among(chunk.stretches, CHUNK_STRETCHES, amended))
			continue;
		if (!eeg_write_at(spill->fd, &chunk, sizeof(chunk),
				  end - sizeof(chunk)))
			spill->error = errno;
		return;
	}
}

static bool read_back(struct eeg_spill *spill, struct eeg_track *track)
{
	struct chunk chunk;

	if (!track->latest.items || !read_chunk(spill, track->spilled, &chunk))
		return false;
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
