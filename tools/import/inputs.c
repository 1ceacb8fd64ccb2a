/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/import/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/usage_file.h"
#include "tools/base/files.h"

static void add_path(eeg_inputs *inputs, char *path, bool named)
{
	eeg_list_add(
		inputs,
		(struct eeg_input){
			.file = { .name = path, .reopenable = true, .fd = -1 },
			.named = named,
		});
}

bool eeg_is_trace_name(const char *name)
{
	const char *dot = strrchr(name, '.');

	return *name != '.' && dot && !strcmp(dot, EEG_FILE_SUFFIX);
}

static bool is_folder(const char *path, bool follow)
{
	struct stat info;

	return !(follow ? stat : lstat)(path, &info) && S_ISDIR(info.st_mode);
}

/* Subfolders hold the files of other users, or of other hosts. */
static bool add_folder(struct eeg_trace *trace, const char *folder, int levels,
		       eeg_inputs *inputs)
{
	const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, versionsort);

	if (count < 0)
		return false;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		char *path = eeg_format("%s%s%s", folder, slash, name);

		if (eeg_is_trace_name(name) && !is_folder(path, false)) {
			add_path(inputs, path, false);
			path = NULL;
		} else if (*name != '.' && levels && is_folder(path, false) &&
			   !add_folder(trace, path, levels - 1, inputs)) {
			eeg_add_note(trace, "%s: %s; skipped", path,
				     strerror(errno));
		}
		free(path);
		free(entries[i]);
	}
	free(entries);
	return true;
}

bool eeg_find_inputs(struct eeg_trace *trace, const char *path,
		     eeg_inputs *inputs)
{
	size_t before = inputs->count;

	if (access(path, F_OK))
		return eeg_fail(trace, "%s: %s", *path ? path : "\"\"",
				strerror(errno));
	if (!is_folder(path, true)) {
		add_path(inputs, eeg_format("%s", path), true);
		return true;
	}
	if (!add_folder(trace, path, 2, inputs))
		return eeg_fail(trace, "%s: %s", path, strerror(errno));
	if (inputs->count == before)
		return eeg_fail(trace,
				"%s: no trace files (*" EEG_FILE_SUFFIX
				") in this folder",
				path);
	return true;
}

bool eeg_is_housekeeping(const char *path)
{
	const char *name = basename(path);

	return !strcmp(name, ".gitignore") || !strcmp(name, EEG_SHARE_FILE) ||
	       !strncmp(name, EEG_USAGE_PREFIX, strlen(EEG_USAGE_PREFIX));
}

enum eeg_file_kind eeg_classify(struct eeg_trace *trace,
				const struct eeg_input_file *file)
{
	int fd = file->reopenable ? eeg_open_regular(eeg_input_path(file)) :
				    file->fd;
	char magic[8] = "";
	size_t got;

	if (fd < 0) {
		eeg_fail(trace, "%s: %s", file->name,
			 errno == EINVAL ? "not a regular file" :
					   strerror(errno));
		return EEG_FILE_UNUSABLE;
	}
	got = eeg_read_at(fd, magic, sizeof(magic), 0);
	if (file->reopenable)
		close(fd);
	if (!memcmp(magic, EEG_PROCESS_MAGIC, sizeof(magic)))
		return EEG_FILE_PROCESS;
	if (!memcmp(magic, EEG_KERNEL_MAGIC, sizeof(magic)))
		return EEG_FILE_KERNEL;
	if (!memcmp(magic, EEG_MERGED_MAGIC, sizeof(magic)))
		return EEG_FILE_MERGED;
	eeg_fail(trace, "%s: %s", file->name,
		 got ? "not an EEG trace" :
		       "empty file (it was truncated, or its process was "
		       "killed as it started or found the disk full)");
	return EEG_FILE_UNUSABLE;
}

void eeg_inputs_free(eeg_inputs *inputs)
{
	eeg_for_each(input, inputs)
		eeg_input_close(&input->file);
	eeg_list_free(inputs);
}
