/* SPDX-License-Identifier: Apache-2.0 */
/*
 * flock(), fcntl() and lockf(). A file is one lock, whose holds are told apart
 * by their process and their first byte. An unlock, a close or an exit ends
 * them.
 */
#include "format/process_file.h"
#include "tools/graph/build/objects.h"

static uint64_t key_of(eeg_ref channel)
{
	return eeg_pair_key(UINT32_MAX, channel);
}

uint32_t eeg_file_object(struct eeg_builder *builder, eeg_ref thread,
			 eeg_ref channel)
{
	uint32_t number = (uint32_t)eeg_map_get(&builder->locks->numbers,
						key_of(channel));

	return number ? number :
			eeg_make_object(
				builder, key_of(channel),
				(struct eeg_resource){
					.process = eeg_owner(builder, thread),
					.channel = channel });
}

static void release(struct eeg_builder *builder, struct eeg_object *file,
		    const struct eeg_moment *now, uint64_t how, bool keeps)
{
	uint64_t start = how / EEG_FILE_START;

	for (size_t i = file->holds.count; i--;) {
		struct eeg_hold hold = file->holds.items[i];

		if (eeg_owner(builder, hold.thread) !=
			    eeg_owner(builder, now->thread) ||
		    hold.ts > now->ts ||
		    (how & EEG_FILE_TO_END ? hold.address < start :
					     hold.address != start))
			continue;
		if (keeps) {
			file->release = *now;
			continue;
		}
		eeg_drop_hold(&file->holds, &file->holds.items[i]);
		eeg_note_release(builder, file, hold, now);
	}
}

static void note_file(struct eeg_builder *builder, eeg_ref process,
		      uint32_t number)
{
	struct eeg_process_objects *own = &builder->locks->processes[process];

	if (!own->files.count || *eeg_list_last(&own->files) != number)
		eeg_list_add(&own->files, number);
}

/*
 * flock() locks an open file, which a child shares with its parent. So in
 * `flock 9; work` the shell goes on holding it. No call shows that, so the hold
 * is supposed until another takes the lock.
 */
static void pass_to_parent(struct eeg_builder *builder, uint32_t number,
			   const struct eeg_moment *ending)
{
	struct eeg_object *file = eeg_object(builder, number);
	const struct eeg_kin *of = builder->kinship.of;
	eeg_ref parent =
		of[of[eeg_owner(builder, ending->thread)].first_image].parent;

	if (!parent || file->release.id != ending->id || file->holds.count ||
	    file->released.is_lower_bound ||
	    eeg_call_at(builder, file->released.site) != EEG_CALL_flock)
		return;
	eeg_add_hold(&file->holds,
		     (struct eeg_hold){ 0, ending->ts,
					(uint32_t)of[parent].main_thread,
					file->released.site, true });
	note_file(builder, parent, number);
}

void eeg_drop_dead_holders(struct eeg_builder *builder, struct eeg_object *file,
			   int64_t ts)
{
	for (size_t i = file->holds.count; i--;) {
		struct eeg_hold hold = file->holds.items[i];
		struct eeg_moment death = *eeg_ending_of(
			builder, eeg_owner(builder, hold.thread));

		if (death.thread || hold.is_lower_bound)
			eeg_drop_hold(&file->holds, &file->holds.items[i]);
		if (!death.thread)
			continue;
		eeg_note_release(builder, file, hold,
				 &(struct eeg_moment){ .ts = ts });
		file->release = death;
	}
}

static void acquire(struct eeg_builder *builder, const struct eeg_event *event,
		    const struct eeg_moment *now)
{
	uint32_t number =
		eeg_file_object(builder, event->thread, event->subject);
	struct eeg_object *file = eeg_object(builder, number);

	if (!file->waiters)
		eeg_drop_dead_holders(builder, file, event->ts);
	eeg_for_each(hold, &file->holds)
		if (hold->address == event->extra / EEG_FILE_START &&
		    eeg_owner(builder, hold->thread) ==
			    eeg_owner(builder, event->thread))
			return;
	eeg_add_hold(&file->holds,
		     (struct eeg_hold){ event->extra / EEG_FILE_START,
					event->ts + event->dur, now->thread,
					now->site, false });
	note_file(builder, eeg_owner(builder, event->thread), number);
}

void eeg_file_locks_feed(struct eeg_builder *builder,
			 const struct eeg_event *event)
{
	struct eeg_object *file =
		eeg_object(builder, eeg_map_get(&builder->locks->numbers,
						key_of(event->subject)));
	struct eeg_moment now = eeg_moment_of(event);

	if (!event->subject || event->unfinished || event->result)
		return;
	if (event->kind != EEG_KIND_SYNC)
		release(builder, file, &now, EEG_FILE_TO_END, false);
	else if (event->extra & EEG_FILE_UNLOCK)
		release(builder, file, &now, event->extra, false);
	else if (event->extra & EEG_FILE_LOCK)
		acquire(builder, event, &now);
}

/* A process that was killed held them after its last record too. */
void eeg_locks_exit(struct eeg_builder *builder,
		    const struct eeg_moment *ending)
{
	eeg_ref process = eeg_owner(builder, ending->thread);

	eeg_for_each(number, &builder->locks->processes[process].files) {
		release(builder, eeg_object(builder, *number), ending,
			EEG_FILE_TO_END,
			builder->trace->processes.rows[process].ending ==
				EEG_ENDING_NONE);
		pass_to_parent(builder, *number, ending);
	}
}

void eeg_await_file_holders(struct eeg_builder *builder,
			    const struct eeg_wait *wait)
{
	eeg_for_each(hold, &eeg_object(builder, wait->object)->holds)
		if (hold->ts <= wait->end &&
		    (hold->thread != wait->thread ||
		     eeg_call_at(builder, wait->site) == EEG_CALL_flock))
			eeg_await_holder(builder, wait, *hold);
}
