/* SPDX-License-Identifier: Apache-2.0 */
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/trace/symbols/symbols.h"

#define BUILD_ID_MAX 64

static bool has_build_id(int fd, const char *wanted)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	char text[2 * BUILD_ID_MAX + 1] = "";
	const void *id = NULL;
	ssize_t size = elf && elf_kind(elf) == ELF_K_ELF ?
			       dwelf_elf_gnu_build_id(elf, &id) :
			       -1;

	for (ssize_t i = 0; i < size && i < BUILD_ID_MAX; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
	elf_end(elf);
	return size >= 0 && !strcmp(text, wanted);
}

/* Takes over the path. */
static bool try_file(struct eeg_binary *binary, char *path,
		     const char *build_id, int64_t unchanged_since_ns)
{
	int fd = eeg_open_regular(path);
	struct stat info;

	if (fd >= 0 && has_build_id(fd, build_id) && !fstat(fd, &info) &&
	    info.st_mtim.tv_sec * 1000000000 + info.st_mtim.tv_nsec <=
		    unchanged_since_ns) {
		*binary = (struct eeg_binary){ fd, path, EEG_SYMBOLS_FOUND };
		return true;
	}
	if (fd >= 0) {
		binary->verdict = EEG_SYMBOLS_OTHER_BUILD;
		close(fd);
	}
	free(path);
	return false;
}

static bool try_debug_folder(struct eeg_binary *binary, const char *root,
			     const char *build_id)
{
	return try_file(binary,
			eeg_format("%s/usr/lib/debug/.build-id/%.2s/%s.debug",
				   root, build_id, build_id + 2),
			build_id, INT64_MAX);
}

/* Loaded on demand, as libdw does, since it brings in all of libcurl. */
static bool try_debuginfod(struct eeg_binary *binary, const char *build_id)
{
	static const char *const requests[] = { "debuginfod_find_executable",
						"debuginfod_find_debuginfo" };
	static void *library, *client;
	const char *servers = getenv("DEBUGINFOD_URLS");
	void *(*begin)(void);

	if (!library && servers && *servers) {
		library = dlopen("libdebuginfod.so.1", RTLD_NOW);
		begin = library ? dlsym(library, "debuginfod_begin") : NULL;
		client = begin ? begin() : NULL;
	}
	for (size_t i = 0; client && i < EEG_COUNT_OF(requests); i++) {
		int (*find)(void *, const char *, int, char **) =
			dlsym(library, requests[i]);
		char *path = NULL;
		int fd = find ? find(client, build_id, 0, &path) : -1;

		if (fd < 0)
			continue;
		close(fd);
		if (try_file(binary, path, build_id, INT64_MAX))
			return true;
	}
	return false;
}

struct eeg_binary eeg_locate_binary(const struct eeg_trace *trace,
				    const struct eeg_module *module,
				    const char *sysroot)
{
	struct eeg_binary binary = { .fd = -1, .verdict = EEG_SYMBOLS_NO_FILE };
	const char *build_id = eeg_string(trace, module->build_id);
	const char *path = eeg_string(trace, module->path);
	size_t digits = strspn(build_id, "0123456789abcdef");
	eeg_ref copy = eeg_map_get(&trace->copies,
				   (uint64_t)(module - trace->modules.rows));

	elf_version(EV_CURRENT);
	if (copy && try_file(&binary, eeg_format("%s", eeg_string(trace, copy)),
			     build_id, INT64_MAX))
		return binary;
	if (sysroot && *path == '/' &&
	    try_file(&binary, eeg_format("%s%s", sysroot, path), build_id,
		     INT64_MAX))
		return binary;
	/* Without a build id, only its date can show that a file is the same.
	 */
	if (*path == '/' &&
	    try_file(&binary, eeg_format("%s", path), build_id,
		     *build_id ? INT64_MAX : module->loaded_wall_ns))
		return binary;
	if (digits > 2 && !build_id[digits] &&
	    !(sysroot && try_debug_folder(&binary, sysroot, build_id)) &&
	    !try_debug_folder(&binary, "", build_id))
		try_debuginfod(&binary, build_id);
	return binary;
}
