/* SPDX-License-Identifier: Apache-2.0 */
/* Alignment of simulated clocks, against the true time. */
#include "tests/generate/clock.h"

#include <stdio.h>

#include "tests/unit/suites.h"
#include "tools/merge/clock/align.h"
#include "tools/trace/timeline.h"

#define MAX_HOSTS 12

struct sent {
	eeg_ref from, to;
	int64_t sent_ns, received_ns; /* true */
};

struct world {
	uint64_t state;
	struct eeg_trace trace;
	struct eeg_hulls hulls;
	struct simulated_clock clocks[MAX_HOSTS + 1];
	int64_t born_ns[MAX_HOSTS + 1];
	int64_t length_ns;
	EEG_LIST(struct sent) messages;
	struct eeg_timeline *timelines;
};

static void add_host(struct world *world, struct simulated_clock clock,
		     int64_t born_ns)
{
	eeg_ref row = world->trace.hosts.count;
	struct eeg_host host = { .first_ns = clock_reading(&clock, born_ns),
				 .last_ns = clock_reading(&clock,
							  world->length_ns) };
	char name[24];

	snprintf(name, sizeof(name), "%d", (int)row);
	host.given_name = host.name = eeg_intern(&world->trace, name);
	eeg_table_append(&world->trace.hosts.any, &host);
	world->clocks[row] = clock;
	world->born_ns[row] = born_ns;
}

/* Host 1 has the true time. */
static void begin(struct world *world, uint64_t seed, double seconds)
{
	*world = (struct world){ .state = seed,
				 .length_ns = (int64_t)(seconds * 1e9) };
	eeg_trace_init(&world->trace);
	eeg_table_resize(&world->trace.overview.any, 2);
	add_host(world, (struct simulated_clock){ 0 }, 0);
}

static void send_some(struct world *world, eeg_ref from, eeg_ref to, int count,
		      double delay_ns, double jitter_ns)
{
	double start =
		(double)EEG_MAX(world->born_ns[from], world->born_ns[to]);

	for (int i = 0; i < count; i++) {
		struct sent message = { from, to, 0, 0 };

		message.sent_ns = (int64_t)random_between(
			&world->state, start, (double)world->length_ns);
		message.received_ns =
			message.sent_ns +
			(int64_t)(delay_ns +
				  random_between(&world->state, 0, jitter_ns));
		eeg_list_add(&world->messages, message);
		world->trace.hosts.rows[to].last_ns = EEG_MAX(
			world->trace.hosts.rows[to].last_ns,
			clock_reading(&world->clocks[to], message.received_ns));
		eeg_hull_add(
			eeg_hull_between(&world->hulls, from, to),
			clock_reading(&world->clocks[from], message.sent_ns),
			clock_reading(&world->clocks[to], message.received_ns));
	}
}

static void talk(struct world *world, eeg_ref one, eeg_ref other, int count,
		 double delay_ns)
{
	send_some(world, one, other, count, delay_ns, delay_ns);
	send_some(world, other, one, count, delay_ns, delay_ns);
}

static void align(struct world *world)
{
	ck_assert(eeg_align_hosts(
		&world->trace, &world->hulls,
		&(struct eeg_align_options){ .reference = "1" }));
	world->timelines = eeg_timelines_of(&world->trace);
}

static int64_t error_at(struct world *world, eeg_ref host, int64_t true_ns)
{
	return eeg_aligned_ns(&world->timelines[host],
			      clock_reading(&world->clocks[host], true_ns)) -
	       clock_reading(&world->clocks[1], true_ns);
}

static int64_t worst_error(struct world *world, eeg_ref host)
{
	int64_t worst = 0, born = world->born_ns[host];

	for (int64_t i = 0; i <= 2000; i++) {
		int64_t error = llabs(
			error_at(world, host,
				 born + (world->length_ns - born) * i / 2000));

		worst = EEG_MAX(worst, error);
	}
	return worst;
}

static int count_early(struct world *world)
{
	int early = 0;

	eeg_for_each(message, &world->messages)
		early += message->received_ns + error_at(world, message->to,
							 message->received_ns) <
			 message->sent_ns + error_at(world, message->from,
						     message->sent_ns);
	return early;
}

static void assert_sound(struct world *world)
{
	for (eeg_ref host = 2; host < world->trace.hosts.count; host++) {
		ck_assert_int_eq(world->trace.hosts.rows[host].conflict_ns, 0);
		ck_assert_int_le(worst_error(world, host),
				 world->trace.hosts.rows[host].error_bound_ns);
	}
	ck_assert_int_eq(count_early(world), 0);
}

static void end(struct world *world)
{
	free(world->timelines);
	eeg_list_free(&world->messages);
	eeg_hulls_free(&world->hulls);
	eeg_trace_free(&world->trace);
}

static double random_scale(struct world *world, double low, double high)
{
	return exp(random_between(&world->state, log(low), log(high)));
}

/* Any graph, length, asymmetry and amount of traffic, with the usual wander. */
START_TEST(the_bound_always_holds)
{
	struct world world;
	eeg_ref hosts;

	begin(&world, (uint64_t)_i, 0.01 * pow(1.07, _i % 200));
	hosts = 2 + next_random(&world.state) % (MAX_HOSTS - 1);
	for (eeg_ref host = 2; host <= hosts; host++) {
		int64_t born = next_random(&world.state) % 3 ?
				       0 :
				       (int64_t)random_between(
					       &world.state, 0,
					       0.99 * (double)world.length_ns);
		eeg_ref parent = 1 + next_random(&world.state) % (host - 1);

		add_host(&world, random_clock(&world.state, 5, 300), born);
		for (int way = 0; way < 2; way++) {
			int count = (int)random_scale(&world, 1, 3000);
			double delay = random_scale(&world, 1e3, 2e6);

			send_some(&world, way ? host : parent,
				  way ? parent : host, count, delay,
				  random_scale(&world, 1e2, 2e6));
		}
		parent = 1 + next_random(&world.state) % (host - 1);
		send_some(&world, host, parent,
			  (int)(next_random(&world.state) % 2 * 100), 5e3, 5e3);
	}
	align(&world);
	assert_sound(&world);
	end(&world);
}
END_TEST

/* Forty times the usual wander, which the messages themselves reveal. */
START_TEST(fast_wander_is_followed)
{
	struct world world;

	begin(&world, (uint64_t)_i, 60);
	add_host(&world, random_clock(&world.state, 30, 20), 0);
	talk(&world, 1, 2, 20000, 5e3);
	align(&world);
	assert_sound(&world);
	ck_assert_int_le(worst_error(&world, 2), 5000);
	end(&world);
}
END_TEST

START_TEST(a_lucky_packet_does_not_pull_the_estimate)
{
	struct world world;

	begin(&world, (uint64_t)_i, 3);
	add_host(&world, random_clock(&world.state, 0, 1), 0);
	send_some(&world, 1, 2, 1000, 1e6, 1e5);
	send_some(&world, 2, 1, 1000, 1e6, 1e5);
	send_some(&world, 1 + _i % 2, 2 - _i % 2, 1 + _i % 3, 2e5, 3e5);
	align(&world);
	assert_sound(&world);
	ck_assert_int_le(worst_error(&world, 2), 20000);
	end(&world);
}
END_TEST

START_TEST(a_cycle_tightens_the_bound)
{
	int64_t bounds[2];

	for (int closed = 0; closed < 2; closed++) {
		struct world world;

		begin(&world, 1, 2);
		for (eeg_ref host = 2; host <= 6; host++)
			add_host(&world, random_clock(&world.state, 0, 1), 0);
		for (eeg_ref host = 2; host <= 6; host++)
			talk(&world, host - 1, host, 500, 1e4);
		talk(&world, 6, 1, closed ? 500 : 0, 1e4);
		align(&world);
		assert_sound(&world);
		bounds[closed] = world.trace.hosts.rows[6].error_bound_ns;
		end(&world);
	}
	ck_assert_int_lt(4 * bounds[1], bounds[0]);
}
END_TEST

START_TEST(a_ring_of_one_way_links_is_bounded)
{
	struct world world;

	begin(&world, (uint64_t)_i, 3);
	for (eeg_ref host = 2; host <= 4; host++)
		add_host(&world, random_clock(&world.state, 0, 1), 0);
	for (eeg_ref host = 1; host <= 4; host++)
		send_some(&world, host, host % 4 + 1, 3000, 1e4, 1e4);
	align(&world);
	assert_sound(&world);
	ck_assert_int_le(world.trace.hosts.rows[3].error_bound_ns, 50000);
	end(&world);
}
END_TEST

START_TEST(one_way_traffic_moves_wall_clocks_only_as_far_as_it_must)
{
	static const int64_t offsets[] = { -5000000000, 5000000000, 5000000000,
					   123 };
	const struct eeg_host *hosts;
	struct world world;

	begin(&world, 1, 1);
	for (size_t i = 0; i < EEG_COUNT_OF(offsets); i++)
		add_host(&world,
			 (struct simulated_clock){ .offset_ns = offsets[i] },
			 0);
	send_some(&world, 1, 2, 50, 1e4, 0);
	send_some(&world, 3, 1, 50, 1e4, 0);
	send_some(&world, 1, 4, 50, 1e4, 0);
	align(&world);
	hosts = world.trace.hosts.rows;
	ck_assert_int_eq(count_early(&world), 0);
	ck_assert(hosts[2].alignment == EEG_ALIGNED_BY_ONE_WAY &&
		  worst_error(&world, 2) == 10000);
	ck_assert(hosts[3].alignment == EEG_ALIGNED_BY_ONE_WAY &&
		  worst_error(&world, 3) == 10000);
	for (eeg_ref host = 4; host <= 5; host++)
		ck_assert(hosts[host].alignment == EEG_ALIGNED_BY_WALL_CLOCK &&
			  !hosts[host].offset_ns);
	for (eeg_ref host = 2; host <= 5; host++)
		ck_assert_int_lt(hosts[host].error_bound_ns, 0);
	end(&world);
}
END_TEST

/* Within a pair, and only around a cycle. */
START_TEST(impossible_evidence_is_reported)
{
	struct world world;

	begin(&world, 1, 1);
	for (eeg_ref host = 2; host <= 3; host++)
		add_host(&world, random_clock(&world.state, 0, 1), 0);
	talk(&world, 1, 2, 500, 1e4);
	talk(&world, 2, 3, 500, 1e4);
	send_some(&world, 3, _i ? 1 : 2, 1, -5e6, 0);
	align(&world);
	ck_assert_int_gt(world.trace.hosts.rows[3].conflict_ns, 1000000);
	end(&world);
}
END_TEST

void add_clock_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_bound_always_holds, 0, 400);
	/* In these, the usual delays contradict each other. */
	tcase_add_loop_test(tests, the_bound_always_holds, 743, 744);
	tcase_add_loop_test(tests, the_bound_always_holds, 2140, 2141);
	tcase_add_loop_test(tests, fast_wander_is_followed, 0, 10);
	tcase_add_loop_test(tests, a_lucky_packet_does_not_pull_the_estimate, 0,
			    12);
	tcase_add_test(tests, a_cycle_tightens_the_bound);
	tcase_add_loop_test(tests, a_ring_of_one_way_links_is_bounded, 0, 10);
	tcase_add_test(
		tests,
		one_way_traffic_moves_wall_clocks_only_as_far_as_it_must);
	tcase_add_loop_test(tests, impossible_evidence_is_reported, 0, 2);
}
