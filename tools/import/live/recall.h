/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The few calls of a process that say who waits for whom: each thread's latest,
 * its held locks, the latest use of each channel, and the contention since the
 * last look. They are kept in the file's own numbers, so that they outlast the
 * trace's tables.
 */
#ifndef EEG_TOOLS_IMPORT_LIVE_RECALL_H
#define EEG_TOOLS_IMPORT_LIVE_RECALL_H

#include "tools/import/process_input.h"

#define EEG_RECALLED_CALLS 16

/* A record's outcome, without its details. */
struct eeg_recalled {
	uint64_t order;	 /* from 1; 0 if there is no call */
	uint64_t thread; /* its serial */
	uint64_t site;
	uint64_t start_ticks;
	uint64_t subject;
	uint64_t ticks;
	int64_t result;
	uint64_t extra;
	bool returned;
	bool contended;
	bool is_news; /* it is among the contention */
};

typedef EEG_LIST(struct eeg_recalled) eeg_recalled_calls;

struct eeg_recalled_thread {
	uint64_t serial;
	struct eeg_recalled latest[EEG_RECALLED_CALLS];
	uint64_t calls;
	EEG_LIST(struct eeg_recalled_lock {
		uint64_t address;
		struct eeg_recalled acquire;
	})
	held;
	bool has_ended;
};

struct eeg_recalled_channel {
	uint64_t number;
	struct eeg_recalled latest[2]; /* by whether it receives */
	bool is_closed;
	bool is_locked;
};

/* Zeroed is empty. */
struct eeg_recall {
	/* Its latest of each, which show that it is a rank. */
	struct eeg_recalled op, collective;
	EEG_LIST(struct eeg_recalled_thread) threads;
	EEG_LIST(struct eeg_recalled_channel) channels;
	eeg_recalled_calls contention;
	eeg_recalled_calls holdings; /* the latest changes to its pipes and its
					file locks */
	uint64_t holdings_added;
	struct eeg_map thread_indexes;
	struct eeg_map channel_indexes;
	uint64_t order;
	bool was_contended; /* at the look before */
	bool has_overflowed;
};

/* Each is valid until the next is added. */
struct eeg_recalled_thread *eeg_recalled_thread(struct eeg_recall *recall,
						uint64_t serial);
struct eeg_recalled_channel *eeg_recalled_channel(struct eeg_recall *recall,
						  uint64_t number);

static inline struct eeg_recalled
eeg_recalled_of(const struct eeg_record *record, uint64_t thread,
		uint64_t order)
{
	return (struct eeg_recalled){ order,
				      thread,
				      record->site,
				      record->start_ticks,
				      record->subject,
				      record->outcome.ticks,
				      record->outcome.result,
				      record->outcome.extra,
				      record->outcome.returned,
				      record->outcome.contended,
				      false };
}

static inline struct eeg_record eeg_record_of(const struct eeg_recalled *call)
{
	return (struct eeg_record){ .site = call->site,
				    .start_ticks = call->start_ticks,
				    .subject = call->subject,
				    .outcome = { .ticks = call->ticks,
						 .result = call->result,
						 .extra = call->extra,
						 .returned = call->returned,
						 .contended =
							 call->contended } };
}

/* `call` is the id of the record's call. */
void eeg_recall_add(struct eeg_recall *recall,
		    struct eeg_recalled_thread *thread,
		    const struct eeg_record *record, enum eeg_kind kind,
		    uint64_t call);

/* Adds them all, some more than once. */
void eeg_recall_list(const struct eeg_recall *recall,
		     eeg_recalled_calls *calls);

/* Forgets the contention, and the threads that have ended. */
void eeg_recall_turn(struct eeg_recall *recall);

/* Forgets closed channels; and, past a limit, those that are idle longest. */
void eeg_recall_prune(struct eeg_recall *recall);

void eeg_recall_free(struct eeg_recall *recall);

#endif
