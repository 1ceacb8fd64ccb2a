/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/common/fleet_layout.h"

#include <string.h>

#include "tools/common/clickhouse.h"

#define ASK(surveyor, ...) \
	(surveyor)->ask((surveyor)->context, eeg_format(__VA_ARGS__))

static uint64_t next_number(char **rest)
{
	return *rest ? strtoull(*rest, rest, 10) : 0;
}

bool eeg_server_is_current(const struct eeg_surveyor *surveyor)
{
	char *version = ASK(
		surveyor,
		"SELECT replaceAll(version(), '.', ' ') FORMAT TabSeparated");
	uint64_t year = next_number(&version);

	return year * 100 + next_number(&version) >= 2408;
}

struct eeg_cluster_shape eeg_survey_cluster(const struct eeg_surveyor *surveyor,
					    const char *cluster)
{
	const char *is_internal =
		eeg_server_is_current(surveyor) ? "internal_replication" : "1";
	char *answer = ASK(
		surveyor,
		"SELECT sum(n), min(n), max(n > 1 AND one_copy) FROM (SELECT "
		"count() AS n, max(%s) AS one_copy FROM system.clusters WHERE "
		"cluster = '%s' GROUP BY shard_num) FORMAT TabSeparated",
		is_internal, cluster);
	struct eeg_cluster_shape shape = { .servers = next_number(&answer) };

	shape.fewest_replicas = next_number(&answer);
	shape.needs_replication = next_number(&answer);
	return shape;
}

/* The macro `shard` decides which servers copy each other. */
static char *find_macro_fault(const struct eeg_surveyor *surveyor,
			      struct eeg_cluster_shape shape)
{
	char *answer =
		ASK(surveyor,
		    "SELECT count() - uniqExact(zookeeper_path), "
		    "min(total_replicas) FROM `%s`.replicas WHERE database = "
		    "'%s' AND table = 'events_shard' FORMAT TabSeparated",
		    surveyor->database, surveyor->database);

	if (next_number(&answer))
		return eeg_format("two shards copy each other's rows, which "
				  "would count twice; give each its own macro "
				  "`shard`, and use a new --database");
	if (answer && next_number(&answer) < shape.fewest_replicas)
		return eeg_format("not every replica copies its shard's rows; "
				  "give a shard's replicas one macro `shard`, "
				  "and run eeg-ship --create on each");
	return NULL;
}

char *eeg_find_layout_fault(const struct eeg_surveyor *surveyor,
			    bool *is_replicated)
{
	char *answer =
		     ASK(surveyor,
			 "SELECT countIf(engine LIKE 'Replicated%%'), "
			 "countIf(engine LIKE 'Shared%%'), "
			 "max(extract(engine_full, "
			 "'^Distributed[(][^a-zA-Z0-9_]?([a-zA-Z0-9_]+)')) "
			 "FROM system.tables WHERE database = '%s' AND name IN "
			 "('events_raw', 'events_shard') FORMAT TabSeparated",
			 surveyor->database),
	     *cluster, *fault = NULL;
	struct eeg_cluster_shape shape;

	*is_replicated = next_number(&answer);
	if (next_number(&answer) || !answer || !*eeg_trim(answer)) {
		*is_replicated = false;
		return NULL;
	}
	cluster = eeg_format("%s", eeg_trim(answer));
	shape = eeg_survey_cluster(surveyor, cluster);
	if (*is_replicated)
		fault = find_macro_fault(surveyor, shape);
	else if (shape.needs_replication)
		fault = eeg_format(
			"the cluster %s sends each row to one replica of a "
			"shard, but the tables of %s do not replicate, so each "
			"replica has only some rows; ship to a new --database",
			cluster, surveyor->database);
	free(cluster);
	return fault;
}
