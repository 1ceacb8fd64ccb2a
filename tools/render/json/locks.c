/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "tools/render/json.h"

static void put_users_json(FILE *out, const struct eeg_trace *trace,
			   const char *role, const eeg_lock_users *users,
			   bool holders)
{
	fprintf(out, ",\"%ss\":[", role);
	for (size_t i = 0; i < users->count; i++) {
		const struct eeg_lock_user *user = &users->items[i];

		eeg_begin_with_thread(out, i, trace, user->thread);
		fprintf(out,
			",\"count\":%" PRIu64 ",\"total_ns\":%" PRId64
			",\"max_ns\":%" PRId64,
			user->count, user->total_ns, user->max_ns);
		if (holders)
			fprintf(out,
				",\"wait_ns\":%" PRId64
				",\"is_lower_bound\":%s",
				user->blamed_ns,
				user->is_lower_bound ? "true" : "false");
		eeg_put_stack_field(out, trace, "stack",
				    trace->sites.rows[user->site].stack);
		fputc('}', out);
	}
	fputc(']', out);
	eeg_put_stack_field(
		out, trace, holders ? "holder_stack" : "waiter_stack",
		users->count ? trace->sites.rows[users->items->site].stack : 0);
}

void eeg_begin_lock_json(FILE *out, size_t index, struct eeg_trace *trace,
			 const struct eeg_lock *lock)
{
	const struct eeg_resource *resource =
		&trace->resources.rows[lock->resource];

	eeg_begin_with_process(out, index, trace, resource->process);
	eeg_put_words_field(out, "name", eeg_lock_words(trace, lock->resource));
	fprintf(out,
		",\"object\":\"0x%" PRIx64 "\",\"wait_ns\":%" PRId64
		",\"max_wait_ns\":%" PRId64 ",\"waits\":%" PRIu64
		",\"time_outs\":%" PRIu64 ",\"unfinished\":%" PRIu64,
		resource->address, lock->wait_ns, lock->max_wait_ns,
		lock->waits, lock->time_outs, lock->unfinished);
	eeg_put_stack_field(out, trace, "creation_stack",
			    trace->sites.rows[resource->made_at].stack);
	put_users_json(out, trace, "waiter", &lock->waiters, false);
	put_users_json(out, trace, "holder", &lock->holders, true);
}

void eeg_put_locks_json(FILE *out, struct eeg_trace *trace,
			const struct eeg_locks *locks)
{
	fputs("\"locks\":[", out);
	for (size_t i = 0; i < locks->all.count; i++) {
		const struct eeg_lock *lock = &locks->all.items[i];

		eeg_begin_lock_json(out, i, trace, lock);
		fputc('}', out);
	}
	fputc(']', out);
}
