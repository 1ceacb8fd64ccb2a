/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/zoom/zoom.h"

#include "tests/generate/random.h"
#include "tests/unit/suites.h"
#include "tools/trace/block_writer.h"

#define EVENTS 6000
#define THREADS 3
#define DEPTH_MAX 6

struct made {
	int64_t start_ns;
	int64_t end_ns;
	unsigned depth;
	unsigned times_given;
};

struct tally {
	struct made *made;
	uint64_t first_id;
	uint64_t count;
	int64_t busy_ns;
	size_t wrong;
};

static void describe(struct eeg_trace *trace)
{
	eeg_trace_init(trace);
	trace->wants_summaries = true;
	eeg_table_resize(&trace->overview.any, 2);
	eeg_table_resize(&trace->hosts.any, 2);
	eeg_table_append(&trace->processes.any,
			 &(struct eeg_process){ .host = 1 });
	for (int i = 0; i < THREADS; i++)
		eeg_table_append(&trace->threads.any,
				 &(struct eeg_thread){ .process = 1 });
	eeg_table_append(&trace->sites.any,
			 &(struct eeg_site){ .call = EEG_CALL_usleep });
}

/* Large details make for many blocks, and so for three levels. */
static int64_t write_nested(struct eeg_trace *trace, struct made *made,
			    uint64_t *state)
{
	static const uint8_t details[EEG_DETAILS_MAX];
	struct eeg_block_writer *writer = eeg_block_writer_new(trace);
	int64_t ends[THREADS][DEPTH_MAX], now_ns = 0, total_ns = 0;
	unsigned depths[THREADS] = { 0 };

	for (int i = 0; i < EVENTS; i++) {
		unsigned thread = next_random(state) % THREADS,
			 *depth = &depths[thread];
		int64_t end_ns;

		now_ns += 1 + next_random(state) % 1000;
		while (*depth && ends[thread][*depth - 1] <= now_ns)
			--*depth;
		end_ns = now_ns + (1LL << next_random(state) % 21);
		if (*depth)
			end_ns = EEG_MIN(end_ns, ends[thread][*depth - 1]);
		if (*depth == DEPTH_MAX - 1)
			end_ns = now_ns + 1;
		made[i] = (struct made){ now_ns, end_ns, *depth, 0 };
		ends[thread][(*depth)++] = end_ns;
		total_ns += end_ns - now_ns;
		eeg_block_writer_add(
			writer, 1,
			&(struct eeg_event){
				.start_ns = now_ns,
				.duration_ns = end_ns - now_ns,
				.site = 1,
				.thread = 1 + thread,
				.kind = eeg_call_info(EEG_CALL_usleep)->kind,
				.details = details,
				.details_size = sizeof(details) });
	}
	ck_assert(eeg_block_writer_finish(writer));
	ck_assert_uint_gt(trace->blocks.count, EEG_ZOOM_FAN);
	return total_ns;
}

static void take_shape(void *context, const struct eeg_shape *shape)
{
	struct tally *tally = context;
	struct made *made;

	tally->count += eeg_shape_count(shape);
	tally->busy_ns += eeg_shape_busy_ns(shape);
	if (shape->is_crowd)
		return;
	made = &tally->made[shape->index - tally->first_id];
	made->times_given++;
	tally->wrong += made->start_ns != shape->start_ns ||
			made->end_ns != shape->end_ns ||
			made->depth != shape->lane;
}

START_TEST(any_zoom_accounts_for_each_event_once)
{
	static struct made made[EVENTS];
	uint64_t state = (uint64_t)_i;
	struct tally tally = { .made = made };
	struct eeg_zoom_query query = { .to_ts = INT64_MAX / 2,
					.take = take_shape,
					.context = &tally };
	struct eeg_seeker seeker;
	struct eeg_trace trace;
	struct eeg_zoom *zoom;
	int64_t total_ns;

	describe(&trace);
	total_ns = write_nested(&trace, made, &state);
	tally.first_id = trace.hosts.rows[1].first_event_id;
	eeg_seeker_init(&seeker, &trace);
	zoom = eeg_zoom_new(&seeker);
	ck_assert_ptr_nonnull(zoom);
	for (; query.budget < 4 * EVENTS;
	     query.budget = query.budget * 3 + 100) {
		tally.count = tally.busy_ns = 0;
		ck_assert(eeg_zoom_into(zoom, &query) > 0 || query.budget);
		ck_assert_uint_eq(tally.count, EVENTS);
		ck_assert_int_eq(tally.busy_ns, total_ns);
	}
	for (int round = 0; round < 20; round++) {
		query.from_ts = made[next_random(&state) % EVENTS].start_ns;
		query.to_ts = query.from_ts + (1LL << round);
		for (int i = 0; i < EVENTS; i++)
			made[i].times_given = 0;
		ck_assert_int_eq(eeg_zoom_into(zoom, &query), 0);
		for (int i = 0; i < EVENTS; i++)
			tally.wrong += made[i].times_given !=
				       (made[i].end_ns >= query.from_ts &&
					made[i].start_ns < query.to_ts);
	}
	ck_assert_uint_eq(tally.wrong, 0);
	eeg_zoom_free(zoom);
	eeg_seeker_free(&seeker);
	eeg_trace_free(&trace);
}
END_TEST

void add_zoom_tests(TCase *tests)
{
	tcase_add_loop_test(tests, any_zoom_accounts_for_each_event_once, 0,
			    10);
}
