/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/ancestor.h"

#include <fcntl.h>
#include <string.h>

#include "preload/text.h"

/* Enough to see past a static wrapper or two. */
#define GENERATIONS 3

static uint64_t parse_number(const char **text, unsigned base)
{
	uint64_t value = 0;

	for (;; ++*text) {
		unsigned digit = (unsigned char)**text;

		digit = digit >= 'a' ? digit - 'a' + 10 : digit - '0';
		if (digit >= base)
			return value;
		value = value * base + digit;
	}
}

/* The header is the one shared, writable page of such a file at offset 0. */
static const char *header_mapping(const char *line, size_t length)
{
	static const char access[] = " rw-s 00000000 ";
	size_t suffix = strlen(EEG_FILE_SUFFIX);
	const char *at = line;
	uint64_t start;

	if (length < suffix ||
	    strcmp(line + length - suffix, EEG_FILE_SUFFIX) != 0)
		return NULL;
	start = parse_number(&at, 16);
	at++;
	if (parse_number(&at, 16) - start != EEG_PAGE ||
	    strncmp(at, access, strlen(access)) != 0)
		return NULL;
	return strchr(at, '/');
}

static bool search_maps(long fd, char path[PATH_MAX])
{
	static char lines[2 * PATH_MAX];
	size_t held = 0;
	long got;

	while ((got = eeg_sys(SYS_read, fd, lines + held,
			      sizeof(lines) - held)) > 0) {
		char *line = lines, *end = lines + held + got, *newline;

		while ((newline = memchr(line, '\n', (size_t)(end - line)))) {
			const char *found;

			*newline = '\0';
			found = header_mapping(line, (size_t)(newline - line));
			if (found) {
				eeg_text_copy(path, PATH_MAX, found);
				return true;
			}
			line = newline + 1;
		}
		held = (size_t)(end - line) % sizeof(lines);
		memmove(lines, line, held);
	}
	return false;
}

static uint32_t parent_of(uint32_t pid)
{
	char path[48], line[256] = "";
	const char *field;

	eeg_text_numbered(path, sizeof(path), "/proc/", pid, "/stat");
	eeg_read_file(path, line, sizeof(line));
	field = strrchr(line, ')');
	if (!field || strlen(field) < strlen(") S 1"))
		return 0;
	field += strlen(") S ");
	return (uint32_t)parse_number(&field, 10);
}

bool eeg_find_ancestor(uint32_t pid, char path[PATH_MAX])
{
	for (int i = 0; pid && i < GENERATIONS; i++, pid = parent_of(pid)) {
		char maps[48];
		bool found;
		long fd;

		eeg_text_numbered(maps, sizeof(maps), "/proc/", pid, "/maps");
		fd = eeg_sys(SYS_openat, AT_FDCWD, maps, O_RDONLY | O_CLOEXEC);
		if (fd < 0)
			continue;
		found = search_maps(fd, path);
		eeg_sys(SYS_close, fd);
		if (found)
			return true;
	}
	return false;
}

bool eeg_read_header(const char *path, struct eeg_process_header *header)
{
	/* The last byte, which is padding, makes way for a NUL. */
	return eeg_read_file(path, header, sizeof(*header)) ==
		       sizeof(*header) - 1 &&
	       !memcmp(header->magic, EEG_PROCESS_MAGIC, sizeof(header->magic));
}
