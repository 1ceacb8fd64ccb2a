/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The calls of a thread that reads requests itself. With several open it is an
 * event loop, which has one of four habits. All are tried, and the order of
 * its answers shows which holds.
 */
#include "tools/analysis/requests/thread_log.h"
#include "tools/base/heap.h"

/* A habit is trusted alone if at most one answer in so many goes against it. */
#define MISS_DIVISOR 50

#define STAGES_MAX 64
/* Of inputs that a loop gathers at once, as far as connects are concerned. */
#define BATCH_MAX 256

enum {
	LATEST, /* it acts on each input at once, as nginx does */
	OLDEST, /* it gathers inputs, and takes them in turn */
	STAGED, /* likewise, but only those at the same point of the code */
	POOLED, /* likewise, but the last of a batch find the pool empty, and
		   connect first */
	HABITS,
};

struct place {
	uint32_t request;
	uint32_t ticket;
};

/* The requests that have had the same kind of input, and wait to be acted on.
 */
struct stage {
	EEG_LIST(struct place) ready;
	size_t head;
	bool has_sequel;
};

/* What a habit makes of one request. */
struct guess {
	uint32_t parent;
	uint32_t ticket; /* 0 unless it is ready */
	uint32_t heir;	 /* of the call that was taken to be its own */
	uint8_t stage;
	bool is_confirmed;
};

struct habit {
	struct guess *guesses; /* by request */
	uint32_t context;
	uint32_t tickets;
	struct stage stages[STAGES_MAX];
	struct eeg_map
		stage_numbers;	/* by the site of the call that was answered */
	struct eeg_map sequels; /* by a call's site: the stage that it follows,
				   plus one */
	struct eeg_map connections;
	uint64_t misses;
	int64_t last_miss_ts;
};

struct reader {
	const struct eeg_request_context *work;
	uint32_t thread;
	struct eeg_thread_log *thread_log;
	struct habit habits[HABITS];
	bool *is_taken; /* by request */
	eeg_heap open;	/* by their ends */
	eeg_indexes doubtful;
	uint32_t last_read;
	uint64_t answers;
	bool has_idled; /* since its last input */
};

static bool is_ready(const struct reader *reader, const struct habit *habit,
		     struct place place, int64_t ts)
{
	return habit->guesses[place.request].ticket == place.ticket &&
	       eeg_is_open_at(eeg_served(reader->work, place.request), ts);
}

/* Blank if there is none. */
static struct place first_of(const struct reader *reader, struct habit *habit,
			     size_t number, int64_t ts)
{
	for (struct stage *stage = &habit->stages[number];
	     stage->head < stage->ready.count; stage->head++) {
		struct place place = stage->ready.items[stage->head];

		if (is_ready(reader, habit, place, ts))
			return place;
	}
	return (struct place){ 0 };
}

static uint32_t oldest_ready(const struct reader *reader, struct habit *habit,
			     int64_t ts, bool without_sequel)
{
	struct place oldest = { 0, UINT32_MAX };

	for (size_t number = 0; number <= habit->stage_numbers.count;
	     number++) {
		struct place place = first_of(reader, habit, number, ts);

		if (place.request && place.ticket < oldest.ticket &&
		    !(without_sequel && habit->stages[number].has_sequel))
			oldest = place;
	}
	return oldest.request;
}

static void make_ready(struct habit *habit, uint32_t site)
{
	struct guess *guess = &habit->guesses[habit->context];

	if (!habit->context || guess->ticket)
		return;
	if (site && !eeg_map_get(&habit->stage_numbers, site) &&
	    habit->stage_numbers.count + 1 < STAGES_MAX)
		eeg_map_put(&habit->stage_numbers, site,
			    habit->stage_numbers.count + 1);
	guess->stage = (uint8_t)eeg_map_get(&habit->stage_numbers, site);
	guess->ticket = ++habit->tickets;
	eeg_list_add(&habit->stages[guess->stage].ready,
		     (struct place){ habit->context, guess->ticket });
}

static void end_turn(struct reader *reader, int64_t ts)
{
	if (reader->thread_log->turns.count)
		eeg_list_last(&reader->thread_log->turns)->to = EEG_MIN(
			eeg_list_last(&reader->thread_log->turns)->to, ts);
}

static void take_input(struct reader *reader, const struct eeg_move *move)
{
	bool is_read = move->type == EEG_MOVE_READ;
	uint32_t site =
		is_read ? 0 : eeg_served(reader->work, move->request)->site;
	const struct eeg_served *request;
	uint32_t context;

	for (int i = 0; i < HABITS; i++) {
		struct habit *habit = &reader->habits[i];

		habit->context = is_read ? move->request :
					   habit->guesses[move->request].parent;
		while (habit->guesses[habit->context].heir)
			habit->context = habit->guesses[habit->context].heir;
		if (i != LATEST)
			make_ready(habit, i == OLDEST ? 0 : site);
	}
	reader->has_idled = false;
	context = reader->open.count == 1 ? (uint32_t)reader->open.items->tie :
					    reader->habits[LATEST].context;
	request = eeg_served(reader->work, context);
	end_turn(reader, move->ts);
	if (eeg_is_open_at(request, move->ts))
		eeg_list_add(&reader->thread_log->turns,
			     (struct eeg_turn){ move->ts, request->server.end,
						context,
						reader->open.count == 1 });
}

/* A one-way stream looks like a request that is never answered. */
static void take_read(struct reader *reader, const struct eeg_move *move)
{
	const struct eeg_served *request =
		eeg_served(reader->work, move->request);

	if (request->is_void ||
	    (!request->server.last_thread && !request->operation &&
	     move->request != reader->last_read))
		return;
	if (!reader->is_taken[move->request])
		eeg_heap_push(&reader->open,
			      (struct eeg_heap_item){ request->server.end,
						      move->request, NULL });
	reader->is_taken[move->request] = true;
	take_input(reader, move);
}

/* `site` is 0 for a connect. */
static uint32_t act(struct reader *reader, struct habit *habit, int64_t ts,
		    uint32_t site)
{
	uint64_t stage = eeg_map_get(&habit->sequels, site);
	uint32_t ready = stage || !site ? first_of(reader, habit,
						   stage ? stage - 1 : 0, ts)
						  .request :
					  oldest_ready(reader, habit, ts, true);

	if (!ready)
		ready = oldest_ready(reader, habit, ts, false);
	habit->guesses[ready].ticket = 0;
	if (reader->open.count == 1)
		habit->context = (uint32_t)reader->open.items->tie;
	else if (ready)
		habit->context = ready;
	else if (reader->has_idled)
		habit->context = 0;
	return habit->context;
}

static void take_call(struct reader *reader, const struct eeg_move *move)
{
	const struct eeg_served *call = eeg_served(reader->work, move->request),
				*parent;
	uint32_t only =
		reader->open.count == 1 ? (uint32_t)reader->open.items->tie : 0;

	reader->work->contexts[move->request].is_loose = !reader->open.count;
	if (!reader->open.count)
		return;
	for (struct habit *habit = reader->habits;
	     habit < reader->habits + HABITS; habit++) {
		uint32_t opener =
			(uint32_t)eeg_map_get(&habit->connections, move->other);

		if (!eeg_is_open_at(eeg_served(reader->work, opener), move->ts))
			opener = act(reader, habit, move->ts, call->site);
		habit->guesses[move->request].parent = opener;
		eeg_map_remove(&habit->connections, move->other);
		if (!opener || eeg_map_get(&habit->sequels, call->site))
			continue;
		eeg_map_put(&habit->sequels, call->site,
			    habit->guesses[opener].stage + 1U);
		habit->stages[habit->guesses[opener].stage].has_sequel = true;
	}
	parent = eeg_served(reader->work, only);
	if (!only)
		eeg_list_add(&reader->doubtful, move->request);
	else
		eeg_attach(reader->work, move->request, only,
			   !reader->has_idled &&
					   parent->server.last_thread ==
						   reader->thread &&
					   call->client.end <=
						   parent->server.end ?
				   EEG_PARENT_CERTAIN :
				   EEG_PARENT_INFERRED);
}

/* It was answered before its turn, so it had been taken for the one whose turn
 * it was. That one gets its place, or the queues would stay shifted. */
static void trade_places(struct reader *reader, struct habit *habit,
			 const struct eeg_move *answer)
{
	struct guess *guess = &habit->guesses[answer->request];
	struct stage *stage = &habit->stages[guess->stage];
	uint32_t due = oldest_ready(reader, habit, answer->ts, true);

	if (!due || due == answer->request ||
	    (guess->ticket && !stage->has_sequel))
		return;
	habit->guesses[due].ticket = guess->ticket;
	habit->guesses[due].stage = guess->stage;
	guess->heir = due;
	for (size_t at = stage->ready.count;
	     guess->ticket && at > stage->head &&
	     stage->ready.count - at < BATCH_MAX;
	     at--)
		if (stage->ready.items[at - 1].ticket == guess->ticket)
			stage->ready.items[at - 1].request = due;
}

static void take_answer(struct reader *reader, const struct eeg_move *move)
{
	if (eeg_served(reader->work, move->request)->server.thread !=
	    reader->thread)
		return;
	reader->answers += move->other;
	for (struct habit *habit = reader->habits;
	     habit < reader->habits + HABITS; habit++) {
		struct guess *guess = &habit->guesses[move->request];
		uint32_t expected =
			habit == &reader->habits[LATEST] ?
				habit->context :
				first_of(reader, habit, guess->stage, move->ts)
					.request;

		if (move->other && expected != move->request) {
			habit->misses++;
			habit->last_miss_ts = move->ts;
			if (habit >= reader->habits + STAGED)
				trade_places(reader, habit, move);
		}
		guess->ticket = 0;
		if (!move->other)
			continue;
		/* One wrong guess shifts a whole queue, and two shifts can
		 * cancel. */
		guess->is_confirmed =
			expected == move->request &&
			(habit == &reader->habits[LATEST] ||
			 habit->last_miss_ts <=
				 eeg_served(reader->work, move->request)
					 ->server.ts);
	}
}

/* This one and those that follow it before the next input. */
static size_t connects_from(const struct reader *reader,
			    const struct eeg_move *move)
{
	const struct eeg_move *last = eeg_list_last(&reader->thread_log->moves);
	size_t count = 0;

	for (int i = 0;
	     i < BATCH_MAX && move + i <= last &&
	     move[i].type != EEG_MOVE_READ && move[i].type != EEG_MOVE_HEARD &&
	     move[i].type != EEG_MOVE_IDLE;
	     i++)
		count += move[i].type == EEG_MOVE_CONNECT;
	return count;
}

/* A run of connects is for as many of the requests that were read last. */
static uint32_t left_without_connection(const struct reader *reader,
					const struct eeg_move *connect)
{
	const struct habit *habit = &reader->habits[POOLED];
	const struct stage *stage = habit->stages;
	uint32_t found = 0;

	for (size_t at = stage->ready.count,
		    left = connects_from(reader, connect);
	     left && at > stage->head && stage->ready.count - at < BATCH_MAX;
	     at--) {
		if (!is_ready(reader, habit, stage->ready.items[at - 1],
			      connect->ts))
			continue;
		found = stage->ready.items[at - 1].request;
		left--;
	}
	return found;
}

static void take_connect(struct reader *reader, const struct eeg_move *move)
{
	for (int i = 0; i < HABITS; i++) {
		struct habit *habit = &reader->habits[i];
		uint32_t opener =
			i == POOLED ? left_without_connection(reader, move) : 0;

		if (opener) {
			habit->guesses[opener].ticket = 0;
			habit->context = opener;
		} else {
			opener = act(reader, habit, move->ts, 0);
		}
		eeg_map_put(&habit->connections, move->other, opener);
	}
}

static void take_move(struct reader *reader, const struct eeg_move *move)
{
	while (reader->open.count && reader->open.items->key < move->ts)
		eeg_heap_pop(&reader->open);
	if (move->type == EEG_MOVE_READ) {
		take_read(reader, move);
	} else if (move->type == EEG_MOVE_HEARD) {
		take_input(reader, move);
	} else if (move->type == EEG_MOVE_CALL) {
		take_call(reader, move);
	} else if (move->type == EEG_MOVE_ANSWER) {
		take_answer(reader, move);
	} else if (move->type == EEG_MOVE_IDLE) {
		reader->has_idled = true;
		end_turn(reader, move->ts);
	} else if (move->type == EEG_MOVE_CONNECT && reader->open.count) {
		take_connect(reader, move);
	}
}

static void judge(const struct reader *reader)
{
	const struct habit *best = reader->habits,
			   *end = reader->habits + HABITS;

	for (const struct habit *habit = best; habit < end; habit++)
		best = habit->misses < best->misses ? habit : best;
	eeg_for_each(call, &reader->doubtful) {
		uint32_t parent = best->guesses[*call].parent;
		bool is_sound =
			best->guesses[parent].is_confirmed ||
			eeg_served(reader->work, parent)->server.last_thread !=
				reader->thread;

		/* Any habit that did as well must agree; and all must, if none
		 * did well. */
		for (const struct habit *habit = reader->habits; habit < end;
		     habit++)
			if (habit->misses == best->misses ||
			    best->misses * MISS_DIVISOR > reader->answers)
				is_sound &=
					habit->guesses[*call].parent == parent;
		if (is_sound)
			eeg_attach(reader->work, *call, parent,
				   EEG_PARENT_INFERRED);
	}
}

static void forget(struct habit *habit)
{
	for (size_t number = 0; number <= habit->stage_numbers.count;
	     number++) {
		eeg_for_each(place, &habit->stages[number].ready)
			habit->guesses[place->request].ticket = 0;
		eeg_list_free(&habit->stages[number].ready);
	}
	eeg_map_free(&habit->stage_numbers);
	eeg_map_free(&habit->sequels);
	eeg_map_free(&habit->connections);
	*habit = (struct habit){ .guesses = habit->guesses };
}

static void read_thread_log(struct reader *reader)
{
	eeg_for_each(move, &reader->thread_log->moves)
		if (move->type == EEG_MOVE_READ)
			reader->last_read = move->request;
	eeg_for_each(move, &reader->thread_log->moves)
		take_move(reader, move);
	judge(reader);
	reader->open.count = reader->doubtful.count = reader->answers = 0;
	for (int i = 0; i < HABITS; i++)
		forget(&reader->habits[i]);
}

void eeg_attach_readers_calls(struct eeg_request_context *work)
{
	size_t count = work->requests->all.count;
	struct reader reader = { .work = work,
				 .is_taken = eeg_alloc(count, sizeof(bool)) };

	for (int i = 0; i < HABITS; i++)
		reader.habits[i].guesses =
			eeg_alloc(count, sizeof(struct guess));
	for (; reader.thread < work->requests->trace->threads.count;
	     reader.thread++) {
		reader.thread_log = &work->thread_logs[reader.thread];
		read_thread_log(&reader);
	}
	for (int i = 0; i < HABITS; i++)
		free(reader.habits[i].guesses);
	eeg_list_free(&reader.open);
	eeg_list_free(&reader.doubtful);
	free(reader.is_taken);
}
