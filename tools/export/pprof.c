/* SPDX-License-Identifier: Apache-2.0 */
/* pprof's profile.proto, compressed with gzip. */
#include <string.h>

#include "format/checksum.h"
#include "tools/export/gzip.h"
#include "tools/export/protobuf.h"
#include "tools/export/weights.h"
#include "tools/render/diagnostics.h"
#include "tools/trace/frames.h"
#include "tools/trace/timeline.h"

/* clang-format off */
enum {
	SAMPLE_TYPE = 1, SAMPLE = 2, MAPPING = 3, LOCATION = 4, FUNCTION = 5, STRING = 6, START = 9, DURATION = 10, COMMENT = 13,
	TYPE_NAME = 1, TYPE_UNIT = 2,
	SAMPLE_LOCATION = 1, SAMPLE_VALUE = 2, SAMPLE_LABEL = 3, LABEL_KEY = 1, LABEL_TEXT = 2,
	ID = 1, HAS_FUNCTIONS = 7, LOCATION_MAPPING = 2, LOCATION_LINE = 4, LINE_FUNCTION = 1, LINE_NUMBER = 2,
	FUNCTION_NAME = 2, FUNCTION_FILE = 4,
};
/* clang-format on */

struct writer {
	struct eeg_proto samples, tables;
	struct eeg_map strings, functions, locations;
};

static uint64_t string_of(struct writer *writer, const char *text)
{
	uint64_t key = eeg_checksum(text, strlen(text));

	if (!eeg_map_get(&writer->strings, key)) {
		eeg_map_put(&writer->strings, key, writer->strings.count + 1);
		eeg_proto_text(&writer->tables, STRING, text);
	}
	return eeg_map_get(&writer->strings, key) - 1;
}

/* Returns whether it is new, and then leaves its message open. */
static bool begin_row(struct writer *writer, struct eeg_map *ids,
		      unsigned field, uint64_t key)
{
	if (eeg_map_get(ids, key))
		return false;
	eeg_map_put(ids, key, ids->count + 1);
	eeg_proto_begin(&writer->tables, field);
	eeg_proto_number(&writer->tables, ID, ids->count);
	return true;
}

static void put_location(struct writer *writer, const char *function,
			 const char *file, uint64_t line)
{
	uint64_t name = string_of(writer, function),
		 path = string_of(writer, file), key = name << 32 | path, id;

	if (begin_row(writer, &writer->functions, FUNCTION, key)) {
		eeg_proto_number(&writer->tables, FUNCTION_NAME, name);
		eeg_proto_number(&writer->tables, FUNCTION_FILE, path);
		eeg_proto_end(&writer->tables);
	}
	id = eeg_map_get(&writer->functions, key);
	key = id << 32 | (uint32_t)line;
	if (begin_row(writer, &writer->locations, LOCATION, key)) {
		eeg_proto_number(&writer->tables, LOCATION_MAPPING, 1);
		eeg_proto_begin(&writer->tables, LOCATION_LINE);
		eeg_proto_number(&writer->tables, LINE_FUNCTION, id);
		eeg_proto_number(&writer->tables, LINE_NUMBER, (uint32_t)line);
		eeg_proto_end(&writer->tables);
		eeg_proto_end(&writer->tables);
	}
	eeg_proto_number(&writer->samples, SAMPLE_LOCATION,
			 eeg_map_get(&writer->locations, key));
}

/* A sample's type and a label are both two strings. */
static void put_pair(struct writer *writer, unsigned field, const char *first,
		     const char *second)
{
	eeg_proto_begin(&writer->samples, field);
	eeg_proto_number(&writer->samples, LABEL_KEY, string_of(writer, first));
	eeg_proto_number(&writer->samples, LABEL_TEXT,
			 string_of(writer, second));
	eeg_proto_end(&writer->samples);
}

static void put_sample(struct writer *writer, const struct eeg_export *job,
		       const struct eeg_weighed_site *site)
{
	struct eeg_frame_walk walk = {
		.trace = job->trace,
		.stack = job->trace->sites.rows[site->site].stack
	};
	const struct eeg_process *process =
		&job->trace->processes.rows[site->process];

	eeg_proto_begin(&writer->samples, SAMPLE);
	if (eeg_weight_has_call(job->weight))
		put_location(writer, eeg_site_name(job->trace, site->site), "",
			     0);
	while (eeg_frame_next(&walk))
		put_location(writer, walk.function, walk.file, walk.line);
	eeg_proto_number(&writer->samples, SAMPLE_VALUE, site->count);
	eeg_proto_number(&writer->samples, SAMPLE_VALUE, (uint64_t)site->ns);
	put_pair(writer, SAMPLE_LABEL, "host",
		 eeg_host_name(job->trace, process->host));
	put_pair(writer, SAMPLE_LABEL, "program",
		 eeg_string(job->trace, process->name));
	eeg_proto_end(&writer->samples);
}

bool eeg_export_pprof(const struct eeg_export *job)
{
	static const char *const names[EEG_WEIGHTS] = { "time", "delay",
							"cpu" };
	const struct eeg_overview *overview = eeg_overview(job->trace);
	eeg_weighed_sites sites = eeg_weigh_sites(job);
	eeg_diagnostics lacks =
		eeg_find_diagnostics(job->trace, job->selection, NULL);
	struct writer writer = { 0 };
	bool done;

	string_of(&writer, "");
	put_pair(&writer, SAMPLE_TYPE, "events", "count");
	put_pair(&writer, SAMPLE_TYPE, names[job->weight], "nanoseconds");
	/* So that pprof looks for no binaries. */
	eeg_proto_begin(&writer.tables, MAPPING);
	eeg_proto_number(&writer.tables, ID, 1);
	eeg_proto_number(&writer.tables, HAS_FUNCTIONS, true);
	eeg_proto_end(&writer.tables);
	eeg_for_each(site, &sites)
		put_sample(&writer, job, site);
	eeg_for_each(lack, &lacks)
		eeg_proto_number(&writer.samples, COMMENT,
				 string_of(&writer, lack->text));
	eeg_proto_number(&writer.samples, START,
			 (uint64_t)eeg_wall_origin(job->trace));
	eeg_proto_number(&writer.samples, DURATION,
			 (uint64_t)(overview->end_ns - overview->origin_ns));
	eeg_append_bytes(&writer.samples.bytes, writer.tables.bytes.items,
			 writer.tables.bytes.count);
	done = eeg_gzip(&writer.samples.bytes, job->trace);
	eeg_proto_flush(&writer.samples, job->out);
	eeg_diagnostics_free(&lacks);
	eeg_list_free(&sites);
	eeg_list_free(&writer.samples.bytes);
	eeg_list_free(&writer.tables.bytes);
	eeg_map_free(&writer.strings);
	eeg_map_free(&writer.functions);
	eeg_map_free(&writer.locations);
	return done;
}
