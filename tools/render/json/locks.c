/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "tools/render/json.h"
#include "tools/render/show.h"

static void put_users(struct eeg_json *json, const struct eeg_trace *trace,
		      const eeg_lock_users *users, bool holders)
{
	eeg_json_open_array(json, holders ? "holders" : "waiters");
	eeg_for_each(user, users) {
		eeg_json_open_object(json, NULL);
		eeg_put_thread_fields(json, trace, user->thread);
		eeg_json_uint(json, "count", user->count);
		eeg_json_int(json, "total_ns", user->total_ns);
		eeg_json_int(json, "max_ns", user->max_ns);
		if (holders) {
			eeg_json_int(json, "wait_ns", user->blamed_ns);
			eeg_json_bool(json, "is_lower_bound",
				      user->is_lower_bound);
		}
		eeg_put_site_stack(json, trace, user->site);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_put_stack_json(
		json, holders ? "holder_stack" : "waiter_stack", trace,
		users->count ? trace->sites.rows[users->items->site].stack : 0);
}

void eeg_put_lock_fields(struct eeg_json *json, struct eeg_trace *trace,
			 const struct eeg_lock *lock)
{
	const struct eeg_resource *resource =
		&trace->resources.rows[lock->resource];

	eeg_put_process_fields(json, trace, resource->process);
	eeg_json_words(json, "name", eeg_lock_words(trace, lock->resource));
	eeg_json_words(json, "object",
		       eeg_format("0x%" PRIx64, resource->address));
	eeg_json_flag(json, "inferred", resource->is_inferred);
	eeg_json_int(json, "wait_ns", lock->wait_ns);
	eeg_json_int(json, "max_wait_ns", lock->max_wait_ns);
	eeg_json_uint(json, "waits", lock->waits);
	eeg_json_uint(json, "time_outs", lock->time_outs);
	eeg_json_uint(json, "unfinished", lock->unfinished);
	eeg_put_stack_json(json, "creation_stack", trace,
			   trace->sites.rows[resource->made_at].stack);
	put_users(json, trace, &lock->waiters, false);
	put_users(json, trace, &lock->holders, true);
}

void eeg_put_locks_json(struct eeg_json *json, struct eeg_trace *trace,
			const struct eeg_locks *locks,
			const eeg_other_waits *others)
{
	eeg_json_open_array(json, "locks");
	eeg_for_each(lock, &locks->all) {
		eeg_json_open_object(json, NULL);
		eeg_put_lock_fields(json, trace, lock);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_json_open_array(json, "other_waits");
	eeg_for_each(wait, others) {
		eeg_json_open_object(json, NULL);
		eeg_put_thread_fields(json, trace, wait->waiter.thread);
		eeg_json_text(json, "name",
			      eeg_site_name(trace, wait->waiter.site));
		eeg_json_uint(json, "waits", wait->waiter.count);
		eeg_json_int(json, "wait_ns", wait->waiter.total_ns);
		eeg_json_int(json, "max_wait_ns", wait->waiter.max_ns);
		eeg_put_stack_json(json, "waiter_stack", trace,
				   trace->sites.rows[wait->waiter.site].stack);
		eeg_put_stack_json(json, "waker_stack", trace,
				   trace->sites.rows[wait->waker_site].stack);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}
