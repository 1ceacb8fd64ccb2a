/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/show.h"

#include <inttypes.h>

#include "tools/render/grid.h"
#include "tools/render/text.h"
#include "tools/render/words.h"
#include "tools/trace/frames.h"

void eeg_put_stack_json(struct eeg_json *json, const char *key,
			const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };

	eeg_json_open_array(json, key);
	while (eeg_frame_next(&walk)) {
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "function", walk.function);
		eeg_json_text(json, "module", walk.module);
		eeg_json_text(json, "file", walk.file);
		eeg_json_uint(json, "line", walk.line);
		eeg_json_text(json, "kind", eeg_frame_kind(&walk));
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

void eeg_put_site_stack(struct eeg_json *json, const struct eeg_trace *trace,
			eeg_ref site)
{
	eeg_put_stack_json(json, "stack", trace, trace->sites.rows[site].stack);
}

static char *whereabouts(const struct eeg_frame_walk *walk)
{
	if (*walk->file)
		return eeg_format(" (%s:%" PRIu64 ")",
				  eeg_leaf_name(walk->file), walk->line);
	return eeg_format(walk->named && *walk->module ? " (%s)" : "%.0s",
			  walk->module_name);
}

void eeg_put_stack(FILE *out, const struct eeg_trace *trace, eeg_ref stack,
		   int indent, unsigned limit, size_t width)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };
	size_t room = width ? width - (size_t)indent : SIZE_MAX;

	while (walk.count < limit && eeg_frame_next(&walk)) {
		char *raw = whereabouts(&walk),
		     *where = eeg_escape_within(raw, room / 2);
		char *function = eeg_escape_within(walk.function,
						   room - eeg_columns(where));

		fprintf(out, "%*s%s%s\n", indent, "", function, where);
		free(function);
		free(where);
		free(raw);
	}
}

struct host_traffic {
	uint64_t bytes;
	uint64_t matched;
};

static struct host_traffic *traffic_by_host(const struct eeg_trace *trace)
{
	struct host_traffic *all = eeg_alloc(trace->hosts.count, sizeof(*all));

	eeg_for_each_row(flow, &trace->flows) {
		eeg_ref host = trace->processes.rows[flow->process].host;

		all[host].bytes += flow->bytes;
		all[host].matched += flow->matched_bytes;
	}
	return all;
}

static const char *method_of(const struct eeg_host *host)
{
	static const char *const methods[] = {
		[EEG_ALIGNED_REFERENCE] = "reference",
		[EEG_ALIGNED_BY_TRAFFIC] = "traffic",
		[EEG_ALIGNED_BY_WALL_CLOCK] = "wall clock",
		[EEG_ALIGNED_BY_ONE_WAY] = "one-way traffic",
		[EEG_ALIGNED_BY_USER] = "given offset",
	};

	return host->alignment < EEG_COUNT_OF(methods) ?
		       methods[host->alignment] :
		       "unknown";
}

static void add_host_row(struct eeg_grid *grid, const struct eeg_trace *trace,
			 eeg_ref row, const struct host_traffic *traffic)
{
	const struct eeg_host *host = &trace->hosts.rows[row];
	bool reference = host->alignment == EEG_ALIGNED_REFERENCE;
	char *offset = eeg_format("%s%s", host->offset_ns > 0 ? "+" : "",
				  eeg_duration_words(host->offset_ns).text);
	char *drift = eeg_format("%+.2f ppm", (double)host->drift_ppb / 1000);

	eeg_grid_row(grid, eeg_host_name(trace, row), method_of(host),
		     reference ? "-" : offset,
		     host->drift_ppb ||
				     host->alignment == EEG_ALIGNED_BY_TRAFFIC ?
			     drift :
			     "-",
		     host->conflict_ns > 0    ? "conflict" :
		     host->error_bound_ns < 0 ? "unknown" :
		     reference		      ? "-" :
				 eeg_duration_words(host->error_bound_ns).text,
		     eeg_share_words(traffic->matched, traffic->bytes).text);
	free(offset);
	free(drift);
}

void eeg_put_hosts(FILE *out, const struct eeg_trace *trace, int indent,
		   size_t limit)
{
	struct host_traffic *traffic = traffic_by_host(trace);
	struct eeg_grid grid = { .alignment = "llrrrr" };
	eeg_ref *hosts = eeg_hosts_by_name(trace);
	size_t count = trace->hosts.count - 1;

	eeg_grid_row(&grid, "host", "aligned by", "offset", "drift",
		     "error bound", "bytes matched");
	for (size_t i = 0; i < count && i < limit; i++)
		add_host_row(&grid, trace, hosts[i], &traffic[hosts[i]]);
	eeg_grid_print(&grid, out, indent);
	if (count > limit)
		fprintf(out, "%*s... and %zu more\n", indent, "",
			count - limit);
	free(hosts);
	free(traffic);
}

void eeg_put_hosts_json(struct eeg_json *json, const struct eeg_trace *trace)
{
	struct host_traffic *traffic = traffic_by_host(trace);
	eeg_ref *hosts = eeg_hosts_by_name(trace);

	eeg_json_open_array(json, "hosts");
	for (size_t i = 0; i + 1 < trace->hosts.count; i++) {
		const struct eeg_host *host = &trace->hosts.rows[hosts[i]];

		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "name", eeg_string(trace, host->name));
		eeg_json_int(json, "offset_ns", host->offset_ns);
		eeg_json_double(json, "drift_ppm", "%.3f",
				(double)host->drift_ppb / 1000);
		eeg_json_int_if(json, "error_bound_ns",
				host->error_bound_ns >= 0,
				host->error_bound_ns);
		eeg_json_text(json, "aligned_by", method_of(host));
		eeg_json_double(json, "wander_ppm_per_s", "%.3f",
				(double)host->wander_ppb_per_s / 1000);
		eeg_json_int(json, "conflict_ns", host->conflict_ns);
		eeg_json_uint(json, "bytes", traffic[hosts[i]].bytes);
		eeg_json_uint(json, "matched_bytes", traffic[hosts[i]].matched);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	free(hosts);
	free(traffic);
}
