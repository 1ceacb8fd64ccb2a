/* SPDX-License-Identifier: Apache-2.0 */
/* Choosing the kind of tables that a cluster needs, and getting them onto each
 * of its servers. */
#include <string.h>

#include "tools/common/fleet_layout.h"
#include "tools/ship/creation.h"

#define NO_ELEMENTS_IN_CONFIG 139
#define QUERY_IS_PROHIBITED 392

#define COUNT(shipper, ...) \
	number_of(eeg_run_sql(shipper, NULL, eeg_format(__VA_ARGS__)))

static uint64_t number_of(const char *answer)
{
	return answer ? strtoull(answer, NULL, 10) : 0;
}

static char *ask(void *shipper, char *sql)
{
	return eeg_run_sql(shipper, NULL, sql);
}

/* Takes over the reason, which may be NULL. */
static void refuse(struct eeg_shipper *shipper, char *reason)
{
	if (reason && !shipper->has_failed)
		eeg_warn("%s", reason);
	shipper->has_failed |= !!reason;
	free(reason);
}

/* Of every server that is up; or on an old one, of a replica of each shard. */
static char *ask_each(const struct eeg_blueprint *plan, const char *columns,
		      const char *table, const char *condition)
{
	bool is_current = plan->shipper->is_current;
	char *sql = eeg_format("SELECT %s FROM %s('%s', system.%s) WHERE %s "
			       "FORMAT TabSeparated",
			       columns,
			       is_current ? "clusterAllReplicas" : "cluster",
			       plan->cluster, table, condition),
	     *answer = eeg_insist(
		     plan->shipper,
		     (struct eeg_clickhouse_call){
			     .sql = sql,
			     .settings =
				     is_current && plan->replicates ?
					     "&skip_unavailable_shards=1" :
					     "&skip_unavailable_shards=0" });

	free(sql);
	return answer;
}

static bool is_everywhere(const struct eeg_blueprint *plan, const char *marker)
{
	uint64_t servers = number_of(ask_each(plan, "count()", "one", "1"));

	return number_of(ask_each(plan, "count()", "tables", marker)) >=
	       servers;
}

/* Each server is asked at the address in its macro eeg_url or eeg_tls_url.
 * Returns how many were. */
static uint64_t build_elsewhere(const struct eeg_blueprint *plan)
{
	bool needs_tls = !strncasecmp(plan->shipper->server.url, "https",
				      strlen("https"));
	const char *answer = ask_each(plan, "substitution", "macros",
				      needs_tls ? "macro = 'eeg_tls_url'" :
						  "macro = 'eeg_url'");
	char *urls = eeg_format("%s", answer ? answer : "");
	uint64_t count = 0;

	for (char *rest = urls; *rest;) {
		struct eeg_blueprint other = *plan;

		other.url = eeg_next_tsv_field(&rest);
		if (!other.url || !eeg_is_url(other.url) ||
		    (needs_tls &&
		     strncasecmp(other.url, "https", strlen("https")) != 0))
			continue;
		eeg_build_tables(&other);
		count++;
	}
	free(urls);
	return count;
}

static bool can_broadcast(const struct eeg_blueprint *plan)
{
	struct eeg_clickhouse *server = &plan->shipper->server;
	char *sql =
		eeg_format("CREATE DATABASE IF NOT EXISTS `%s` ON CLUSTER `%s`",
			   server->database, plan->cluster);
	bool can = eeg_ask_clickhouse(server,
				      (struct eeg_clickhouse_call){
					      .sql = sql,
					      .patience_s = EEG_PATIENCE_S }) ||
		   (server->code != NO_ELEMENTS_IN_CONFIG &&
		    server->code != QUERY_IS_PROHIBITED);

	free(sql);
	return can;
}

/* Tables that are there decide. */
static void choose_engine(struct eeg_blueprint *plan,
			  struct eeg_cluster_shape shape)
{
	struct eeg_shipper *shipper = plan->shipper;
	const char *engine = eeg_run_sql(
		shipper, NULL,
		eeg_format("SELECT engine FROM system.tables WHERE database = "
			   "'%s' AND name = 'events_shard' FORMAT TabSeparated",
			   shipper->server.database));

	if (engine && *engine) {
		plan->replicates = eeg_has_prefix(engine, "Replicated");
		return;
	}
	plan->replicates = shape.needs_replication;
	if (plan->replicates &&
	    COUNT(shipper, "SELECT count() FROM system.macros WHERE macro IN "
			   "('shard', 'replica') FORMAT TabSeparated") < 2)
		refuse(shipper,
		       eeg_format("the cluster %s has replicas, which would "
				  "each hold only some rows; to copy each "
				  "other's they need Keeper, and the macros "
				  "`shard` and `replica`",
				  plan->cluster));
}

static void roll_out(struct eeg_blueprint *plan, uint64_t servers,
		     bool only_here)
{
	struct eeg_shipper *shipper = plan->shipper;
	char *marker = eeg_format("database = '%s' AND name = '%s_raw'",
				  shipper->server.database,
				  eeg_sheets[EEG_NEWEST_SHEET].name);
	bool is_due_here = shipper->changes_expiry ||
			   !COUNT(shipper,
				  "SELECT count() FROM system.tables WHERE %s "
				  "FORMAT TabSeparated",
				  marker),
	     is_due_elsewhere = plan->cluster && !only_here &&
				(is_due_here || !is_everywhere(plan, marker));

	plan->is_broadcast = is_due_elsewhere && plan->replicates &&
			     !shipper->has_failed && can_broadcast(plan);
	if (is_due_here || plan->is_broadcast)
		eeg_build_tables(plan);
	if (is_due_elsewhere && !plan->is_broadcast &&
	    build_elsewhere(plan) < servers && servers > 1 &&
	    (shipper->changes_expiry || !is_everywhere(plan, marker)))
		refuse(shipper,
		       eeg_format(
			       "other servers of the cluster %s lack the %s; "
			       "run eeg-ship --create%s with each one's URL",
			       plan->cluster,
			       shipper->changes_expiry ? "change" : "tables",
			       shipper->changes_expiry ? " --keep" : ""));
	free(marker);
}

bool eeg_create_tables(struct eeg_shipper *shipper, bool only_here)
{
	struct eeg_surveyor surveyor = { ask, shipper,
					 shipper->server.database };
	const char *wanted = shipper->cluster ? shipper->cluster : "eeg";
	struct eeg_cluster_shape shape = eeg_survey_cluster(&surveyor, wanted);
	struct eeg_blueprint plan = { shipper, .cluster = shape.servers ?
								  wanted :
								  NULL };

	shipper->is_current = eeg_server_is_current(&surveyor);
	if (shipper->cluster && !plan.cluster)
		refuse(shipper,
		       eeg_format("--cluster %s: %s knows no such cluster",
				  wanted, shipper->server.url));
	if (shipper->changes_expiry && !shipper->is_current)
		refuse(shipper,
		       eeg_format("--keep needs ClickHouse 24.8 or later"));
	if (plan.cluster)
		choose_engine(&plan, shape);
	roll_out(&plan, shape.servers, only_here);
	if (!only_here)
		refuse(shipper,
		       eeg_find_layout_fault(&surveyor, &plan.replicates));
	return !shipper->has_failed;
}
