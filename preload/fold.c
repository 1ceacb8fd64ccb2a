/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/fold.h"

#include "preload/sites.h"

/* A site is hot after this many uneventful calls within about 0.1 to 0.3 s. */
#define HOT_CALLS 128
#define HOT_WINDOW_TICKS (1ULL << 28)
/* Or after this many at any pace, so that an idle server's timers stop filling
 * the file. */
#define EVER_CALLS 256
#define COLD_TICKS (8 * HOT_WINDOW_TICKS)
/* Unwinding a frame costs about what recording a call does, so those past this
 * count as calls. */
#define USUAL_DEPTH 16

/* A start-up leaves many hot sites behind that are never called again. */
static bool has_gone_cold(struct eeg_fold_entry *entry, uint64_t now)
{
	if (entry->warmth != (uint32_t)*entry->counter) {
		entry->warmth = (uint32_t)*entry->counter;
		entry->warm_since_ticks = now;
	}
	return now - entry->warm_since_ticks > COLD_TICKS;
}

static struct eeg_fold_entry *find_or_evict(struct eeg_writer *writer,
					    uint64_t key)
{
	struct eeg_fold_entry *entry = eeg_fold_home(writer, key);
	struct eeg_fold_entry *coldest = NULL;

	for (int i = 0; i < EEG_FOLD_PROBES; i++, entry++) {
		if (entry->key == key)
			return entry;
		if (!entry->key) {
			coldest = entry;
			break;
		}
		if ((!entry->counter ||
		     has_gone_cold(entry, writer->last_ticks)) &&
		    (!coldest ||
		     entry->warm_since_ticks < coldest->warm_since_ticks))
			coldest = entry;
	}
	if (!coldest)
		return NULL;
	coldest->counter = NULL;
	coldest->warmth = coldest->calls = 0;
	coldest->warm_since_ticks = writer->last_ticks;
	eeg_signal_fence();
	coldest->key = key;
	return coldest;
}

static uint32_t site_to_count(struct eeg_writer *writer, unsigned call,
			      uintptr_t caller, const struct eeg_name *name)
{
	if (name)
		return eeg_named_site(
			writer, eeg_site_without_stack(writer, call), name);
	return caller == EEG_ANY_CALLER ?
		       eeg_site_without_stack(writer, call) :
		       eeg_site_at(writer, call, eeg_true_return(caller) - 1);
}

static uint64_t *new_counter(struct eeg_writer *writer, uint32_t site)
{
	struct eeg_fold_counter *counter;

	if (!eeg_writer_reserve_kept(writer, EEG_BLOCK_COUNTERS,
				     sizeof(*counter)))
		return NULL;
	counter = (void *)writer->counters.next;
	*counter = (struct eeg_fold_counter){ site, 0 };
	eeg_append_commit(&writer->counters, (uint8_t *)(counter + 1));
	return &counter->count;
}

void eeg_fold_warm(struct eeg_writer *writer, unsigned call, uintptr_t caller,
		   const struct eeg_name *name)
{
	struct eeg_fold_entry *entry =
		find_or_evict(writer, eeg_fold_key(call, caller));
	uint32_t frames = name ? 0 : writer->frames_unwound;

	if (!entry || entry->counter)
		return;
	/* Names are few, so one need not be called often to be worth a counter.
	 */
	if (!name && caller != EEG_ANY_CALLER &&
	    writer->last_ticks - entry->warm_since_ticks > HOT_WINDOW_TICKS) {
		entry->warm_since_ticks = writer->last_ticks;
		entry->warmth = 0;
	}
	entry->warmth += 1 + (frames > USUAL_DEPTH ? frames - USUAL_DEPTH : 0);
	if (entry->warmth < HOT_CALLS && ++entry->calls < EVER_CALLS)
		return;
	entry->warmth = entry->calls = 0;
	entry->counter =
		new_counter(writer, site_to_count(writer, call, caller, name));
}
