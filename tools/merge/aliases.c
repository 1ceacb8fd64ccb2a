/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/aliases.h"

#include <sys/stat.h>

#include "tools/trace/frames.h"

#define SEVERAL UINT64_MAX

/* A script's process has the script's name, which is none of its interpreter's.
 */
static bool is_link_beside(const char *program, const char *name)
{
	char *path =
		eeg_format("%.*s%s", (int)(eeg_leaf_name(program) - program),
			   program, name);
	struct stat one, other;
	bool is = !stat(program, &one) && !stat(path, &other) &&
		  one.st_dev == other.st_dev && one.st_ino == other.st_ino;

	free(path);
	return is;
}

void eeg_find_aliases(struct eeg_trace *trace)
{
	struct eeg_map names = { 0 }, tried = { 0 };

	eeg_for_each_row(process, &trace->processes) {
		uint64_t pair = process->program << 32 ^ process->name,
			 known = eeg_map_get(&names, process->program);

		if (!eeg_map_get(&tried, pair) &&
		    is_link_beside(eeg_string(trace, process->program),
				   eeg_string(trace, process->name)))
			eeg_map_put(&names, process->program,
				    known ? SEVERAL : process->name);
		eeg_map_put(&tried, pair, 1);
	}
	eeg_for_each_row(module, &trace->modules)
		if (eeg_map_get(&names, module->path) &&
		    module->symbols == EEG_SYMBOLS_FOUND)
			module->alias =
				eeg_map_get(&names, module->path) == SEVERAL ?
					0 :
					eeg_map_get(&names, module->path);
	eeg_map_free(&names);
	eeg_map_free(&tried);
}
