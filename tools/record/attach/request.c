/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/attach/request.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "preload/budget.h"
#include "preload/text.h"
#include "tools/base/files.h"
#include "tools/common/command.h"
#include "tools/record/child.h"
#include "tools/record/descriptors.h"
#include "tools/record/inspect.h"

#define ENVIRONMENT_MAX (1 << 20)

/* Adds as much of the file as the loader maps. The caller ends the result. */
static Elf *add_file(struct eeg_payload *payload, const char *path)
{
	int fd = eeg_open_regular(path);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
	size_t size = 0;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		size = EEG_MAX(size, segment.p_offset + segment.p_filesz);
	size = eeg_whole_pages(size);
	payload->bytes =
		eeg_resize(payload->bytes, payload->size + size + 1, 1);
	memset(payload->bytes + payload->size, 0, size);
	if (fd >= 0) {
		eeg_read_at(fd, payload->bytes + payload->size, size, 0);
		elf_cntl(elf, ELF_C_FDDONE);
		close(fd);
	}
	payload->size += size;
	return elf;
}

static void add_unwinder(struct eeg_payload *payload)
{
	void *library = dlopen(EEG_ARCH_UNWINDER, RTLD_LAZY);
	struct link_map *map;

	if (library && !dlinfo(library, RTLD_DI_LINKMAP, &map)) {
		payload->unwinder_offset = payload->size;
		elf_end(add_file(payload, map->l_name));
	}
}

bool eeg_read_payload(struct eeg_payload *payload)
{
	struct eeg_mapped_binary library = { 0 };
	const struct eeg_export *entry;
	const void *id = NULL;
	ssize_t size;

	elf_version(EV_CURRENT);
	*payload = (struct eeg_payload){ .path = eeg_library_path() };
	library.elf = payload->path ? add_file(payload, payload->path) : NULL;
	entry = eeg_export_named(&library, EEG_ATTACH_ENTRY);
	if (entry) {
		payload->entry = entry->start;
		size = dwelf_elf_gnu_build_id(library.elf, &id);
		id = size > 0 ? memmem(payload->bytes, EEG_PAGE, id,
				       (size_t)size) :
				NULL;
		/* Without one, its headers must do. */
		payload->id_offset =
			id ? (uint64_t)((const uint8_t *)id - payload->bytes) :
			     0;
		payload->id_size = id ? (size_t)size : EEG_PAGE;
		add_unwinder(payload);
		payload->lease_offset = payload->size;
	} else {
		eeg_warn("%s: %s", payload->path ? payload->path : EEG_LIBRARY,
			 payload->path ?
				 "not the library of this release" :
				 "not found beside eeg-record, or in ../lib");
	}
	eeg_list_free(&library.exports);
	elf_end(library.elf);
	return entry;
}

void eeg_payload_free(struct eeg_payload *payload)
{
	free(payload->path);
	free(payload->bytes);
}

bool eeg_is_payload(const struct eeg_payload *payload, uint32_t pid,
		    uint64_t base)
{
	uint8_t found[EEG_PAGE];

	return eeg_read_memory(pid, base + payload->id_offset, found,
			       payload->id_size) == payload->id_size &&
	       !memcmp(found, payload->bytes + payload->id_offset,
		       payload->id_size);
}

/* Our own EEG_ variables; and the process's others, which tell its rank. */
static struct eeg_settings settings_for(uint32_t pid)
{
	struct eeg_settings ours = eeg_settings, theirs;
	char *path = eeg_format("/proc/%u/environ", pid),
	     *text = eeg_alloc(ENVIRONMENT_MAX + 1, 1), **own = environ;
	int fd = eeg_open_regular(path);
	size_t size = fd < 0 ? 0 : eeg_read_at(fd, text, ENVIRONMENT_MAX, 0);
	EEG_LIST(char *) entries = { 0 };

	for (char **entry = own; *entry; entry++)
		if (eeg_starts_with(*entry, "EEG_"))
			eeg_list_add(&entries, *entry);
	for (char *entry = text; entry < text + size;
	     entry += strlen(entry) + 1)
		if (!eeg_starts_with(entry, "EEG_"))
			eeg_list_add(&entries, entry);
	eeg_list_add(&entries, NULL);
	environ = entries.items;
	eeg_settings = (struct eeg_settings){ 0 };
	eeg_settings_read();
	theirs = eeg_settings;
	eeg_settings = ours;
	environ = own;
	if (fd >= 0)
		close(fd);
	eeg_list_free(&entries);
	free(text);
	free(path);
	return theirs;
}

void eeg_make_request(struct eeg_attach_request *request,
		      const struct eeg_payload *payload,
		      const struct eeg_tasks *tasks,
		      const struct eeg_watched_process *process,
		      const char *folder)
{
	char *outside = eeg_format("/proc/%u/root%s", process->pid, folder);
	struct eeg_settings *settings = &request->settings;

	memset(request, 0, offsetof(struct eeg_attach_request, threads));
	request->run_id = tasks->machine.run_id;
	request->reserve = eeg_choose_reserve(outside);
	request->unwinder_offset = payload->unwinder_offset;
	request->has_perf =
		(tasks->remarks & EEG_REMARK_SWITCHES) && tasks->has_samples;
	memcpy(request->name, process->view->header.identity.name,
	       sizeof(request->name));
	eeg_text_copy(request->library, sizeof(request->library),
		      payload->path);
	*settings = settings_for(process->pid);
	eeg_text_copy(settings->folder, sizeof(settings->folder), folder);
	/* A container has a name of its own for the machine. */
	eeg_text_copy(settings->host, sizeof(settings->host),
		      tasks->machine.host);
	*settings->probes = '\0';
	settings->cupti = false;
	eeg_for_each(thread, &process->threads)
		if (request->thread_count < EEG_ATTACH_THREADS_MAX)
			request->threads[request->thread_count++] =
				(*thread)->events.tid;
	eeg_describe_sockets(process->pid, request);
	free(outside);
}

bool eeg_write_request(int fd, const struct eeg_payload *payload,
		       const struct eeg_attach_request *request, bool with_code)
{
	uint64_t offset = payload->lease_offset + EEG_PAGE;

	return !ftruncate(fd, (off_t)(offset + sizeof(*request))) &&
	       (!with_code ||
		eeg_write_at(fd, payload->bytes, payload->size, 0)) &&
	       eeg_write_at(fd, request,
			    offsetof(struct eeg_attach_request, members) +
				    request->member_count *
					    sizeof(*request->members),
			    offset);
}
