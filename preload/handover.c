/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/handover.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "preload/dynamic.h"
#include "preload/inside.h"
#include "preload/memory.h"
#include "preload/state.h"
#include "preload/text.h"
#include "preload/window.h"

/* The number changes with struct eeg_run. */
#define ENTRY "_EEG_RUN_1="
#define COMMENT "#" ENTRY
#define PRELOAD "LD_PRELOAD="
#define SEPARATORS ": "
#define FIXED_BYTES offsetof(struct eeg_run, folder)

bool eeg_is_handing_over;
bool eeg_paths_have_changed;

static char library[PATH_MAX];

static void find_library(void)
{
	struct eeg_text text = eeg_text_in(library, sizeof(library));
	const struct link_map *map = eeg_own_link_map();

	if (!map)
		return;
	if (*map->l_name != '/' &&
	    eeg_sys(SYS_getcwd, library, sizeof(library)) > 0) {
		text.length = strlen(library);
		eeg_text_add(&text, "/");
	}
	eeg_text_add(&text, map->l_name);
}

/* Finds us in a list of libraries. Returns the item's length, or 0. */
static size_t find_item(const char **list)
{
	const char *leaf = eeg_leaf_of(library);
	size_t length, leaf_length = strlen(leaf);

	for (; *(*list += strspn(*list, SEPARATORS)); *list += length) {
		const char *end = *list + (length = strcspn(*list, SEPARATORS));

		if (length >= leaf_length &&
		    !strncmp(end - leaf_length, leaf, leaf_length) &&
		    (length == leaf_length || end[-leaf_length - 1] == '/'))
			return length;
	}
	return 0;
}

static void *take_room(struct eeg_parcel *parcel, size_t size)
{
	size_t *pages;

	if (size <= sizeof(parcel->room))
		return parcel->room;
	/* A vfork child that went on to exec has left these in its parent. */
	pages = eeg_swap(&eeg_thread.spare_pages, NULL);
	if (pages)
		eeg_sys(SYS_munmap, pages, *pages);
	pages = parcel->pages = eeg_map_memory(size += sizeof(*pages));
	if (!pages)
		return NULL;
	*pages = size;
	if (eeg_process_is_borrowed())
		eeg_thread.spare_pages = pages;
	return pages + 1;
}

void eeg_parcel_free(struct eeg_parcel *parcel)
{
	if (!parcel->pages)
		return;
	eeg_replace(&eeg_thread.spare_pages, parcel->pages, NULL);
	eeg_sys(SYS_munmap, parcel->pages, *(size_t *)parcel->pages);
}

static size_t entry_size(void)
{
	return sizeof(COMMENT "\n") +
	       2 * (FIXED_BYTES + strlen(eeg_run.folder));
}

static void add_bytes(struct eeg_text *text, const void *bytes, size_t size)
{
	for (const uint8_t *at = bytes; size--; at++) {
		eeg_text_add_number(text, *at >> 4, 16);
		eeg_text_add_number(text, *at & 15, 16);
	}
}

static void add_entry(struct eeg_text *text, uint32_t flags, bool is_exec)
{
	char fixed[FIXED_BYTES] __attribute__((aligned(8)));
	struct eeg_run *run = memcpy(fixed, &eeg_run, sizeof(fixed));

	run->paused_wall_ns = eeg_window_pause_for_child();
	run->flags |= flags | (eeg_options_forbidden ? EEG_RUN_NO_OPTIONS : 0);
	if (eeg_sandboxed || eeg_thread.filtered_child == eeg_sys(SYS_getpid))
		run->flags |= EEG_RUN_SECCOMP;
	if (!is_exec || eeg_process_is_borrowed())
		run->pid = run->image = 0;
	eeg_text_add(text, ENTRY);
	add_bytes(text, fixed, sizeof(fixed));
	add_bytes(text, eeg_run.folder, strlen(eeg_run.folder));
}

static bool is_within_reach(void)
{
	long fd = eeg_sys(SYS_openat, AT_FDCWD, library, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		eeg_sys(SYS_close, fd);
	return fd != -EACCES && fd != -ENOENT;
}

/*
 * The loader would complain in each child of a library that it cannot find. So
 * a relative path is overridden, by a second entry that is hidden like the
 * run's, and a library that is out of reach is left out.
 */
static char *const *pack(struct eeg_parcel *parcel, char *const environment[],
			 size_t count, const char *list, bool is_exec)
{
	const char *item = list + strlen(PRELOAD);
	size_t length = find_item(&item), kept = 0;
	bool is_relative = *item != '/' && memchr(item, '/', length) &&
			   *item != '$' && !strpbrk(library, SEPARATORS);
	bool is_lost = eeg_paths_have_changed &&
		       (is_relative || (length == strlen(library) &&
					!strncmp(item, library, length))) &&
		       !is_within_reach();
	size_t size =
		entry_size() + (is_relative || is_lost ?
					strlen(list) + strlen(library) + 1 :
					0);
	char **copy =
		length ? take_room(parcel, (count + 3) * sizeof(*copy) + size) :
			 NULL;
	struct eeg_text text;

	if (!copy)
		return environment;
	for (size_t i = 0; i < count; i++)
		if (!eeg_starts_with(environment[i], ENTRY) &&
		    !(is_lost && eeg_starts_with(environment[i], PRELOAD)))
			copy[kept++] = environment[i];
	text = eeg_text_in((char *)(copy + count + 3), size);
	if (is_relative || is_lost) {
		copy[kept++] = text.bytes;
		eeg_text_add_part(&text, list, (size_t)(item - list));
		eeg_text_add(&text, is_lost ? "" : library);
		eeg_text_add(&text, item + length);
		text = eeg_text_in(text.bytes + text.length + 1,
				   size - text.length - 1);
	}
	add_entry(&text, is_relative ? EEG_RUN_OWN_PRELOAD : 0, is_exec);
	copy[kept] = is_lost ? NULL : text.bytes;
	copy[kept + 1] = NULL;
	return copy;
}

char *const *eeg_pack_environment(struct eeg_parcel *parcel,
				  char *const environment[], bool is_exec)
{
	const char *list = NULL;
	size_t count = 0;

	parcel->pages = NULL;
	/* The kernel refuses an environment that cannot be read. */
	if (!eeg_is_handing_over || !environment ||
	    (!eeg_sandboxed && !eeg_is_readable((uintptr_t)environment)))
		return environment;
	for (; environment[count]; count++)
		if (eeg_starts_with(environment[count], PRELOAD))
			list = environment[count];
	return list ? pack(parcel, environment, count, list, is_exec) :
		      environment;
}

const char *eeg_pack_command(struct eeg_parcel *parcel, const char *command)
{
	/* Past this the kernel refuses an argument. */
	static const size_t longest = 32 * EEG_PAGE;
	const char *list = eeg_variable("LD_PRELOAD");
	size_t size = command ? entry_size() + strlen(command) : SIZE_MAX;
	struct eeg_text text;
	char *room;

	parcel->pages = NULL;
	if (!eeg_is_handing_over || !command)
		return command;
	/* No wait will name this child, so it is counted here. */
	if (!list || !find_item(&list)) {
		eeg_header.untraced_reason = EEG_STOP_NOT_PRELOADED;
		eeg_header.untraced_errno = 0;
		eeg_add(&eeg_header.untraced_children, 1);
		return command;
	}
	if (size > longest || !(room = take_room(parcel, size)))
		return command;
	text = eeg_text_in(room, size);
	eeg_text_add(&text, "#");
	add_entry(&text, 0, false);
	eeg_text_add(&text, "\n");
	eeg_text_add(&text, command);
	return room;
}

static bool unpack(const char *digits, size_t count)
{
	uint8_t *out = (uint8_t *)&eeg_run;

	if (count / 2 < FIXED_BYTES || count / 2 >= sizeof(eeg_run))
		return false;
	for (size_t i = 0; i < count / 2; i++) {
		const char pair[] = { digits[2 * i], digits[2 * i + 1], '\0' },
			   *at = pair;

		out[i] = (uint8_t)eeg_take_digits(&at, 16);
	}
	eeg_run.file[sizeof(eeg_run.file) - 1] = '\0';
	return true;
}

static bool receive_from_command(void)
{
	char **arguments = eeg_first_arguments(), *command, *end;
	uintptr_t count = (uintptr_t)arguments[-1];
	size_t length;
	bool received;

	if (count < 3 || strcmp(arguments[1], "-c") != 0 ||
	    !eeg_starts_with(command = arguments[count - 1], COMMENT) ||
	    !(end = strchr(command, '\n')))
		return false;
	received = unpack(command + strlen(COMMENT),
			  (size_t)(end - command) - strlen(COMMENT));
	length = strlen(end + 1);
	memmove(command, end + 1, length);
	memset(command + length, 0, (size_t)(end + 1 - command));
	return received;
}

static char *hidden[2];

static void move_to_front(char **entries, char *entry)
{
	size_t at = 0;

	while (entries[at] && entries[at] != entry)
		at++;
	if (!entries[at])
		return;
	memmove(entries + 1, entries, at * sizeof(*entries));
	*entries = entry;
	if (entries == environ)
		environ++;
}

void eeg_hide_handover(void)
{
	for (size_t i = 0; i < EEG_COUNT_OF(hidden) && hidden[i]; i++)
		move_to_front(eeg_environment(), hidden[i]);
}

bool eeg_receive_run(void)
{
	char **entry = eeg_environment(), *preload = NULL;
	bool received = false;
	int preloads = 0;

	find_library();
	for (; *entry; entry++) {
		if (eeg_starts_with(*entry, ENTRY))
			hidden[0] = *entry;
		if (eeg_starts_with(*entry, PRELOAD) && preloads++)
			preload = *entry;
	}
	if (hidden[0])
		received = unpack(hidden[0] + strlen(ENTRY),
				  strlen(hidden[0]) - strlen(ENTRY));
	if (eeg_run.flags & EEG_RUN_OWN_PRELOAD)
		hidden[1] = preload;
	eeg_run.flags &= ~EEG_RUN_OWN_PRELOAD;
	eeg_hide_handover();
	return receive_from_command() || received;
}
