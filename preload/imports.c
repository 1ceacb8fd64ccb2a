/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/imports.h"

#include <dlfcn.h>
#include <string.h>

#include "preload/dynamic.h"
#include "preload/protect.h"
#include "preload/text.h"

/* Over twice as many as there are. */
#define PLACES 1024

static struct hook {
	const char *name;
	const char *version; /* NULL if it serves all */
	uintptr_t ours;
	uintptr_t glibcs;
	bool is_first; /* the loader would find glibc's before any other */
	bool lasts;
} hooks[PLACES];

static struct span {
	uintptr_t first;
	uintptr_t last;
} ours = { UINTPTR_MAX, 0 }, glibcs = { UINTPTR_MAX, 0 };

struct walk {
	const struct eeg_elf_image *user;
	struct eeg_dynamic dynamic;
	uintptr_t open_page;
	bool hooks;
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	while (*prefixes && !eeg_starts_with(name, *prefixes))
		prefixes++;
	return *prefixes;
}

static unsigned place_of(const char *name)
{
	unsigned hash = 0;

	/* C++ names are long, and none is ours. */
	for (int i = 0; i < 24 && name[i]; i++)
		hash = hash * 33 + (uint8_t)name[i];
	return hash % PLACES;
}

static void *look_up(void *where, const struct hook *hook)
{
	return hook->version ? dlvsym(where, hook->name, hook->version) :
			       dlsym(where, hook->name);
}

static void widen(struct span *span, uintptr_t address)
{
	span->first = eeg_smaller(span->first, address);
	span->last = eeg_larger(span->last, address);
}

static void add_hook(struct hook hook)
{
	/* These serve a program's start, and libraries that are left out. */
	static const char *const needless[] = { "getenv", "dl_iterate_phdr",
						"dlsym", NULL };
	static const char *const lasting[] = {
		"sig",		 "__sig",   "pthread_sigmask",
		"bsd_signal",	 "ssignal", "sysv_signal",
		"__sysv_signal", "exec",    "fexecve",
		"posix_spawn",	 "system",  "popen",
		"dlclose",	 "dladdr",  NULL
	};
	unsigned place = place_of(hook.name);

	hook.glibcs = (uintptr_t)look_up(RTLD_NEXT, &hook);
	if (!hook.glibcs || starts_with_any(hook.name, needless))
		return;
	hook.is_first = (uintptr_t)look_up(RTLD_DEFAULT, &hook) == hook.glibcs;
	hook.lasts = starts_with_any(hook.name, lasting);
	while (hooks[place].name)
		place = (place + 1) % PLACES;
	hooks[place] = hook;
	widen(&ours, hook.ours);
	widen(&glibcs, hook.glibcs);
}

static bool describe(struct eeg_elf_image *image, const struct link_map *map)
{
	const ElfW(Phdr) * headers;
	unsigned count;

	if (!*map->l_name)
		eeg_elf_describe_program(image);
	else if (eeg_elf_headers_at(map->l_addr, &headers, &count))
		eeg_elf_describe(image, map->l_addr, headers, count);
	else
		return false;
	return true;
}

void eeg_imports_prepare(void)
{
	struct eeg_dynamic dynamic;
	struct eeg_elf_image self;
	uint32_t count;

	if (!describe(&self, eeg_own_link_map()) ||
	    !eeg_read_dynamic(&self, &dynamic))
		return;
	count = eeg_count_symbols(&dynamic);
	for (uint32_t i = 0; i < count; i++) {
		const ElfW(Sym) *symbol = &dynamic.symbols[i];

		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
		    symbol->st_shndx != SHN_UNDEF)
			add_hook((struct hook){
				.name = dynamic.strings + symbol->st_name,
				.version = eeg_version_of(&dynamic, i),
				.ours = self.base + symbol->st_value });
	}
	dlerror();
}

/* Until its first call, a slot leads back into its own file. */
static bool will_be(const struct walk *walk, const ElfW(Rela) * entry,
		    uintptr_t value, const struct hook *hook)
{
	uint32_t index = ELF64_R_SYM(entry->r_info);
	const char *version;

	if (value < walk->user->start || value >= walk->user->end ||
	    walk->dynamic.symbols[index].st_shndx != SHN_UNDEF ||
	    !hook->is_first)
		return false;
	version = eeg_version_of(&walk->dynamic, index);
	return !hook->version || (version && !strcmp(version, hook->version));
}

static uintptr_t choose(const struct walk *walk, const ElfW(Rela) * entry,
			uintptr_t value)
{
	const char *name =
		walk->dynamic.strings +
		walk->dynamic.symbols[ELF64_R_SYM(entry->r_info)].st_name;

	for (unsigned place = place_of(name); hooks[place].name;
	     place = (place + 1) % PLACES) {
		const struct hook *hook = &hooks[place];

		if (!walk->hooks && value == hook->ours && !hook->lasts)
			return hook->glibcs;
		if (walk->hooks && !strcmp(hook->name, name) &&
		    (value == hook->glibcs ||
		     will_be(walk, entry, value, hook)))
			return hook->ours;
	}
	return value;
}

/* A large library has a million entries, and a name costs a miss in the cache.
 */
static bool may_change(const struct walk *walk, const ElfW(Rela) * entry,
		       uintptr_t value)
{
	const struct span *from = walk->hooks ? &glibcs : &ours;

	if (value >= from->first && value <= from->last)
		return true;
	/* All that is asked of glibc has a version. */
	return walk->hooks &&
	       ELF64_R_TYPE(entry->r_info) == EEG_ARCH_RELOCATION_SLOT &&
	       value >= walk->user->start && value < walk->user->end &&
	       walk->dynamic.versions &&
	       walk->dynamic.versions[ELF64_R_SYM(entry->r_info)] >
		       VER_NDX_GLOBAL;
}

static void close_page(struct walk *walk)
{
	if (walk->open_page)
		eeg_set_writable(walk->user, walk->open_page, 1, false);
	walk->open_page = 0;
}

static void visit(struct walk *walk, const ElfW(Rela) * entry)
{
	uintptr_t *slot = (uintptr_t *)(walk->user->base + entry->r_offset);
	uintptr_t old, new;

	if (!EEG_ARCH_RELOCATION_IS_ADDRESS(ELF64_R_TYPE(entry->r_info)) ||
	    (uintptr_t)slot % sizeof(*slot))
		return;
	old = eeg_load(slot);
	if (!may_change(walk, entry, old))
		return;
	new = choose(walk, entry, old);
	if (new == old)
		return;
	if (((uintptr_t)slot ^ walk->open_page) >= EEG_PAGE) {
		close_page(walk);
		if (!eeg_set_writable(walk->user, (uintptr_t)slot, 1, true))
			return;
		walk->open_page = (uintptr_t)slot;
	}
	/* The program may be changing a pointer of its own. */
	eeg_replace(slot, old, new);
}

static void redirect(const struct eeg_elf_image *user, bool to_hooks)
{
	struct walk walk = { .user = user, .hooks = to_hooks };

	if (user->start == (uintptr_t)__ehdr_start ||
	    !eeg_read_dynamic(user, &walk.dynamic))
		return;
	for (int which = 0; which < 2; which++) {
		const struct eeg_relocations *list =
			&walk.dynamic.relocations[which];

		for (size_t i = which ? 0 : walk.dynamic.relative_count;
		     list->items && i < list->count; i++)
			visit(&walk, &list->items[i]);
	}
	close_page(&walk);
}

/* dl_iterate_phdr() takes a lock that a fork meanwhile would leave taken. */
static void redirect_all(bool to_hooks)
{
	struct eeg_elf_image user;

	for (const struct link_map *map = _r_debug.r_map; map;
	     map = map->l_next)
		if (describe(&user, map))
			redirect(&user, to_hooks);
}

void eeg_imports_hook(const struct eeg_elf_image *user)
{
	redirect(user, true);
}

void eeg_imports_hook_all(void)
{
	redirect_all(true);
}

void eeg_imports_unhook_all(void)
{
	redirect_all(false);
}
