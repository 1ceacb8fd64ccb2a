/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "format/checksum.h"
#include "preload/arena.h"
#include "preload/attach_request.h"
#include "preload/clock.h"
#include "preload/elf_image.h"
#include "preload/symbols.h"
#include "preload/text.h"

#define MAX_MODULES 8192
#define PATH_LIMIT 1024

enum state {
	CHANGING,
	LOADED,
	UNLOADED,
};

/* An entry keeps its identity for good; it is revived by a later load. */
static struct entry {
	uint32_t state;
	uint32_t recorded_state;
	uint32_t recorded_in; /* the generation that this holds for */
	uint32_t last_seen;
	bool has_changed;
	bool is_new; /* to eeg_next_new_module() */
	uint64_t name_hash;
	const char *path;
	struct eeg_kept_symbols *symbols;
	struct eeg_elf_image image;
} entries[MAX_MODULES];

static uint32_t entry_count, loaded_count, scans;
static bool started, unrecorded, process_recorded;
static bool has_backlog;
static char program_path[PATH_LIMIT], own_path[PATH_LIMIT];

uint32_t eeg_module_era;

/* struct dl_find_object, which glibc has had since 2.35. */
struct found_object {
	unsigned long long flags;
	void *start;
	void *end;
	struct link_map *map;
	void *eh_frame_hdr;
	unsigned long long reserved[8];
};

/* Looked up by name, so that the library loads on older systems too. */
static int (*find_object)(void *address, struct found_object *found);

void eeg_modules_new_era(void)
{
	eeg_add(&eeg_module_era, 1);
	eeg_process_new_epoch();
}

static uint32_t count_entries(void)
{
	uint32_t count = eeg_load(&entry_count);

	return count < MAX_MODULES ? count : MAX_MODULES;
}

static const char *program(void)
{
	/* After `ld.so PROGRAM` there is no base, and /proc names the loader.
	 */
	if (!*program_path &&
	    (!getauxval(AT_BASE) ||
	     !eeg_read_link("/proc/self/exe", program_path, PATH_LIMIT)))
		eeg_text_copy(program_path, PATH_LIMIT,
			      (const char *)getauxval(AT_EXECFN));
	return program_path;
}

static const char *keep_path(const char *name)
{
	char path[PATH_LIMIT];
	struct eeg_text text = eeg_text_in(path, sizeof(path));
	char *kept;

	if (!*name)
		name = program();
	if (eeg_starts_with(name, EEG_ATTACH_PATH))
		name = own_path;
	if (*name != '/' && strchr(name, '/') &&
	    eeg_sys(SYS_getcwd, path, sizeof(path)) > 0) {
		text.length = strlen(path);
		eeg_text_add(&text, "/");
	}
	eeg_text_add(&text, name);
	kept = eeg_arena_take(text.length + 1);
	return kept ? memcpy(kept, path, text.length + 1) : "";
}

static struct entry *claim_entry(const char *name, uint64_t name_hash,
				 const struct eeg_elf_image *image)
{
	uint32_t index = count_entries();

	/* Without a build id, the file may have changed between the loads. */
	for (struct entry *old = entries;
	     image->build_id_size && old < entries + index; old++)
		if (old->name_hash == name_hash &&
		    !memcmp(old->image.build_id, image->build_id,
			    sizeof(image->build_id)) &&
		    eeg_replace(&old->state, UNLOADED, CHANGING))
			return old;
	if (index == MAX_MODULES)
		return NULL;
	index = eeg_add(&entry_count, 1);
	if (index >= MAX_MODULES)
		return NULL;
	entries[index].name_hash = name_hash;
	entries[index].path = keep_path(name);
	entries[index].symbols = eeg_keep_symbols(entries[index].path);
	return &entries[index];
}

static void note_change(struct entry *entry)
{
	eeg_store(&entry->has_changed, true);
	eeg_store(&unrecorded, true);
}

/* Finds or adds the entry for an object that is loaded now. */
static struct entry *note_object(const char *name, uintptr_t base,
				 const ElfW(Phdr) * headers, unsigned count)
{
	uint64_t name_hash = eeg_checksum(name, strlen(name));
	struct entry *entry = entries, *end = entries + count_entries();
	struct eeg_elf_image image;

	eeg_elf_describe(&image, base, headers, count);
	while (entry < end &&
	       (entry->image.base != base || entry->name_hash != name_hash ||
		eeg_load(&entry->state) != LOADED ||
		memcmp(entry->image.build_id, image.build_id,
		       sizeof(image.build_id)) != 0))
		entry++;
	if (entry < end) {
		entry->last_seen = eeg_load(&scans);
		return entry;
	}
	entry = claim_entry(name, name_hash, &image);
	if (!entry)
		return NULL;
	entry->image = image;
	entry->last_seen = eeg_load(&scans);
	entry->recorded_state = CHANGING;
	entry->is_new = true;
	eeg_store(&entry->state, LOADED);
	eeg_add(&loaded_count, 1);
	note_change(entry);
	return entry;
}

static struct entry *note_map(const struct link_map *map, uintptr_t start)
{
	const ElfW(Phdr) *headers = (void *)getauxval(AT_PHDR);
	unsigned count = (unsigned)getauxval(AT_PHNUM);

	if (*map->l_name && !eeg_elf_headers_at(start, &headers, &count))
		return NULL;
	return note_object(map->l_name, map->l_addr, headers, count);
}

static struct entry *listed_at(uintptr_t address)
{
	for (uint32_t i = count_entries(); i--;)
		if (eeg_load(&entries[i].state) == LOADED &&
		    address >= entries[i].image.start &&
		    address < entries[i].image.end)
			return &entries[i];
	return NULL;
}

static struct entry *entry_at(uintptr_t address)
{
	struct entry *entry = listed_at(address);
	struct found_object found;

	/* Before the constructor, the loader's list holds still. */
	for (struct link_map *map = _r_debug.r_map; !started && !entry && map;
	     map = map->l_next) {
		note_map(map, map->l_addr);
		entry = listed_at(address);
	}
	if (!find_object)
		return entry;
	/* libc loads and unloads some objects without telling any hook. */
	if (find_object((void *)address, &found))
		return NULL;
	if (entry && entry->image.base == found.map->l_addr &&
	    entry->image.eh_frame_hdr == found.eh_frame_hdr)
		return entry;
	return note_map(found.map, (uintptr_t)found.start);
}

bool eeg_module_at(uintptr_t address, struct eeg_module *module)
{
	const struct entry *entry = entry_at(address);
	uintptr_t own_code = (uintptr_t)eeg_module_at;

	if (!entry)
		return false;
	*module = (struct eeg_module){
		.id = (uint32_t)(entry - entries) + 1,
		.is_recorder = own_code >= entry->image.start &&
			       own_code < entry->image.end,
		.base = entry->image.base,
		.start = entry->image.start,
		.end = entry->image.end,
		.eh_frame_hdr = entry->image.eh_frame_hdr,
	};
	return true;
}

const struct eeg_elf_image *eeg_next_new_module(const char **path)
{
	for (struct entry *entry = entries; entry < entries + count_entries();
	     entry++) {
		if (eeg_load(&entry->state) != LOADED || !entry->is_new ||
		    !eeg_swap(&entry->is_new, false))
			continue;
		*path = entry->path;
		return &entry->image;
	}
	return NULL;
}

const char *eeg_module_path_named(const char *prefix)
{
	for (struct entry *entry = entries; entry < entries + count_entries();
	     entry++) {
		const char *slash = eeg_load(&entry->state) == LOADED ?
					    strrchr(entry->path, '/') :
					    NULL;

		if (slash && !strncmp(slash + 1, prefix, strlen(prefix)))
			return entry->path;
	}
	return NULL;
}

static void mark_unloaded(struct entry *entry)
{
	if (!eeg_replace(&entry->state, LOADED, UNLOADED))
		return;
	eeg_add(&loaded_count, -1);
	note_change(entry);
	eeg_modules_new_era();
}

bool eeg_may_be_news(struct eeg_news *news, struct eeg_news_mark *mark,
		     const struct dl_phdr_info *info)
{
	/* Each removal may have moved a new object one place forward. */
	if (!news->visited && !news->wants_all)
		news->known = mark->count -
			      eeg_smaller(info->dlpi_subs - mark->removals,
					  mark->count);
	*mark = (struct eeg_news_mark){ info->dlpi_subs, ++news->visited };
	return news->visited > news->known;
}

struct scan {
	struct eeg_news news;
	uint32_t number;
};

/* Runs under the loader's lock. */
static int visit_object(struct dl_phdr_info *info, size_t size, void *argument)
{
	static struct eeg_news_mark mark;
	struct scan *scan = argument;

	(void)size;
	if (!scan->number)
		scan->number = eeg_add(&scans, 1) + 1;
	if (eeg_may_be_news(&scan->news, &mark, info))
		note_object(info->dlpi_name, info->dlpi_addr, info->dlpi_phdr,
			    info->dlpi_phnum);
	return 0;
}

static void scan_loader_list(void *unused)
{
	struct scan scan = { 0 };

	(void)unused;
	dl_iterate_phdr(visit_object, &scan);
	if (eeg_load(&loaded_count) == scan.news.visited)
		return;
	/* Something has gone that no hook was told of, such as an iconv module.
	 */
	scan = (struct scan){ .news.wants_all = true };
	dl_iterate_phdr(visit_object, &scan);
	for (uint32_t i = 0; i < count_entries(); i++)
		if (entries[i].last_seen < scan.number)
			mark_unloaded(&entries[i]);
}

void eeg_modules_name_self(const char *path)
{
	eeg_text_copy(own_path, sizeof(own_path), path);
}

void eeg_modules_start(void)
{
	find_object = dlvsym(RTLD_DEFAULT, "_dl_find_object", "GLIBC_2.35");
	dlerror();
	scan_loader_list(NULL);
	eeg_store(&started, true);
}

bool eeg_modules_notice_load(void)
{
	if (!eeg_load(&started) || eeg_thread.inside)
		return false;
	eeg_run_inside(scan_loader_list, NULL, NULL);
	return true;
}

bool eeg_modules_notice_unload(void)
{
	struct found_object found;

	if (!find_object)
		return eeg_modules_notice_load();
	for (uint32_t i = 0; i < count_entries(); i++)
		if (eeg_load(&entries[i].state) == LOADED &&
		    (find_object((void *)entries[i].image.start, &found) ||
		     found.eh_frame_hdr != entries[i].image.eh_frame_hdr))
			mark_unloaded(&entries[i]);
	return true;
}

static void record_process(struct eeg_writer *writer)
{
	size_t path = strlen(program()), tags = strlen(eeg_settings.tags);
	uint8_t *out =
		eeg_definition_begin(writer, EEG_RECORD_PROCESS, path + tags);

	if (!out)
		return;
	out = eeg_put_bytes(out, program_path, path);
	out = eeg_put_bytes(out, eeg_settings.tags, tags);
	eeg_control_end(&writer->definitions, out);
}

static bool put_entry(struct eeg_writer *writer, const struct entry *entry,
		      enum eeg_record_type type)
{
	const struct eeg_elf_image *image = &entry->image;
	size_t path = strlen(entry->path);
	uint8_t *out = eeg_definition_begin(writer, type,
					    path + sizeof(image->build_id));

	if (!out)
		return false;
	if (image->is_go)
		eeg_process_remark(EEG_REMARK_GO);
	out = eeg_put_varint(out, (uint64_t)(entry - entries) + 1);
	out = eeg_put_varint(out, eeg_ticks());
	if (type == EEG_RECORD_MODULE) {
		out = eeg_put_varint(out, image->base);
		out = eeg_put_varint(out, image->start);
		out = eeg_put_varint(out, image->end);
		out = eeg_put_bytes(out, image->build_id, image->build_id_size);
		out = eeg_put_bytes(out, entry->path, path);
	}
	eeg_control_end(&writer->definitions, out);
	return true;
}

static void record_entry(struct eeg_writer *writer, struct entry *entry)
{
	uint32_t state = eeg_load(&entry->state),
		 before = eeg_load(&entry->recorded_state);
	uint32_t recorded =
		entry->recorded_in == eeg_gate.generation ? before : CHANGING;

	if (state == CHANGING || state == recorded ||
	    (state == UNLOADED && !entry->has_changed))
		return;
	entry->has_changed = false;
	if ((recorded == CHANGING &&
	     !put_entry(writer, entry, EEG_RECORD_MODULE)) ||
	    (state == UNLOADED && !put_entry(writer, entry, EEG_RECORD_UNLOAD)))
		return;
	eeg_replace(&entry->recorded_state, before, state);
	entry->recorded_in = eeg_gate.generation;
}

void eeg_module_record(struct eeg_writer *writer, uint64_t id)
{
	if (id && id <= count_entries())
		record_entry(writer, &entries[id - 1]);
}

void eeg_module_record_name(struct eeg_writer *writer, uint32_t id,
			    uint64_t offset)
{
	if (!id || id > count_entries() || !entries[id - 1].symbols)
		return;
	record_entry(writer, &entries[id - 1]);
	eeg_record_symbol(writer, entries[id - 1].symbols, id, offset);
}

void eeg_modules_record_with(struct eeg_writer *writer)
{
	if (!eeg_load(&process_recorded) && !eeg_swap(&process_recorded, true))
		record_process(writer);
	if (!eeg_load(&unrecorded) || !eeg_swap(&unrecorded, false))
		return;
	for (uint32_t i = 0; i < count_entries(); i++)
		if (entries[i].has_changed)
			record_entry(writer, &entries[i]);
}

void eeg_modules_record_backlog(struct eeg_writer *writer)
{
	if (!eeg_load(&has_backlog) || !eeg_swap(&has_backlog, false))
		return;
	for (uint32_t i = 0; i < count_entries(); i++)
		record_entry(writer, &entries[i]);
}

bool eeg_modules_are_pending(void)
{
	return eeg_load(&unrecorded) || !eeg_load(&process_recorded);
}

void eeg_modules_disinherit(void)
{
	process_recorded = unrecorded = false;
	has_backlog = true;
}
