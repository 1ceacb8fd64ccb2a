/* SPDX-License-Identifier: Apache-2.0 */
/* The map files that runtimes write for perf. A line is "START SIZE NAME", in
 * hexadecimal. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/trace/symbols/symbols.h"

/* Files are dated by a coarse clock. */
#define DATE_SLACK_NS 1000000000

static int compare_offsets(const void *left, const void *right, void *places)
{
	const struct eeg_place *rows = places;

	return EEG_ORDER(rows[*(const eeg_ref *)left].offset,
			 rows[*(const eeg_ref *)right].offset);
}

static void take_line(struct eeg_trace *trace, char *line,
		      const eeg_ref *places, size_t count)
{
	uint64_t start = strtoull(line, &line, 16),
		 size = strtoull(line, &line, 16);
	size_t low = 0, high = count;

	line += strspn(line, " \t");
	line[strcspn(line, "\r\n")] = '\0';
	while (low < high)
		if (trace->places.rows[places[(low + high) / 2]].offset < start)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	/* Code is replaced, so the last line counts. */
	for (; *line && low < count &&
	       trace->places.rows[places[low]].offset - start < size;
	     low++)
		trace->places.rows[places[low]].frame = eeg_table_intern(
			&trace->frames.any,
			&(struct eeg_frame){ .function =
						     eeg_intern(trace, line) });
}

/* One that was not written in the process's life is another's, with the same
 * pid. */
static FILE *open_map(const struct eeg_trace *trace,
		      const struct eeg_process *process, const char *sysroot)
{
	char *path = eeg_format("%s/tmp/perf-%" PRIu64 ".map",
				sysroot ? sysroot : "", process->pid);
	int64_t to_wall_ns = trace->hosts.rows[process->host]
				     .wall_minus_monotonic_ns,
		ns;
	int fd = eeg_open_regular(path);
	struct stat info;

	free(path);
	if (fd < 0)
		return NULL;
	ns = fstat(fd, &info) ? 0 :
				info.st_mtim.tv_sec * 1000000000 +
					info.st_mtim.tv_nsec - to_wall_ns;
	if (sysroot || (ns >= process->start_ns - DATE_SLACK_NS &&
			ns <= process->end_ns + DATE_SLACK_NS))
		return fdopen(fd, "r");
	close(fd);
	return NULL;
}

void eeg_name_generated_code(struct eeg_trace *trace, const char *sysroot,
			     eeg_ref *places, size_t count)
{
	char *line = NULL;
	size_t room = 0;

	qsort_r(places, count, sizeof(*places), compare_offsets,
		trace->places.rows);
	eeg_for_each_row(process, &trace->processes) {
		FILE *map = open_map(trace, process, sysroot);

		while (map && getline(&line, &room, map) > 0)
			take_line(trace, line, places, count);
		if (map)
			fclose(map);
	}
	free(line);
}
