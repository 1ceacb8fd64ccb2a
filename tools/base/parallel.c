/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/base/parallel.h"

#include <sched.h>

#include "tools/base/memory.h"

struct team {
	void (*work)(void *context, size_t worker, size_t piece);
	void *context;
	size_t pieces;
	size_t next_piece;
	size_t next_worker;
};

static pthread_mutex_t exclusive = PTHREAD_MUTEX_INITIALIZER;

size_t eeg_workers_for(size_t pieces)
{
	size_t workers = EEG_MIN(pieces, EEG_WORKERS_MAX);
	cpu_set_t allowed;

	if (!sched_getaffinity(0, sizeof(allowed), &allowed))
		workers = EEG_MIN(workers, (size_t)CPU_COUNT(&allowed));
	return EEG_MAX(workers, 1);
}

static size_t take(size_t *next)
{
	return __atomic_fetch_add(next, 1, __ATOMIC_RELAXED);
}

static void work_as(struct team *team, size_t worker)
{
	for (size_t piece; (piece = take(&team->next_piece)) < team->pieces;)
		team->work(team->context, worker, piece);
}

static void *help(void *argument)
{
	struct team *team = argument;

	work_as(team, take(&team->next_worker));
	return NULL;
}

void eeg_in_parallel(size_t pieces,
		     void (*work)(void *context, size_t worker, size_t piece),
		     void *context)
{
	struct team team = { work, context, pieces, 0, 1 };
	size_t wanted = eeg_workers_for(pieces) - 1, started = 0;
	pthread_t helpers[EEG_WORKERS_MAX];

	while (started < wanted &&
	       !pthread_create(&helpers[started], NULL, help, &team))
		started++;
	work_as(&team, 0);
	while (started)
		pthread_join(helpers[--started], NULL);
}

void eeg_background_start(struct eeg_background *background,
			  void *(*work)(void *context), void *context)
{
	background->is_running =
		!pthread_create(&background->thread, NULL, work, context);
	if (!background->is_running)
		work(context);
}

void eeg_background_wait(struct eeg_background *background)
{
	if (background->is_running)
		pthread_join(background->thread, NULL);
	background->is_running = false;
}

void eeg_exclusive_begin(void)
{
	pthread_mutex_lock(&exclusive);
}

void eeg_exclusive_end(void)
{
	pthread_mutex_unlock(&exclusive);
}
