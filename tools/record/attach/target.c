/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/attach/target.h"

#ifdef __x86_64__
#include <gelf.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>

#include "preload/attach_request.h"
#include "tools/record/attach/resume.h"

#define LOADER_STATE_MAX 16384
#define STUB_ALIGNMENT 16
#define REMEDY "start it under eeg-record, or with LD_PRELOAD"

static uint64_t address_in(const struct eeg_code *code, const char *name)
{
	const struct eeg_export *found =
		code ? eeg_export_named(code->binary, name) : NULL;

	return found ? code->base + found->start : 0;
}

static const struct eeg_code *code_named(const eeg_code_map *map,
					 const char *name)
{
	eeg_for_each(code, map)
		if (eeg_binary_is(code->binary, name))
			return code;
	return NULL;
}

static bool is_recursive_mutex(const uint8_t *bytes)
{
	pthread_mutex_t mutex;

	memcpy(&mutex, bytes, sizeof(mutex));
	return mutex.__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
	       !mutex.__data.__list.__prev && !mutex.__data.__list.__next;
}

/*
 * The loader's state has no public layout. But dl_load_lock and
 * dl_load_write_lock are its first two recursive mutexes side by side.
 */
static uint64_t find_loader_lock(uint32_t pid, const struct eeg_code *loader)
{
	const struct eeg_export *state =
		eeg_export_named(loader->binary, "_rtld_global");
	uint8_t bytes[LOADER_STATE_MAX];
	size_t size =
		state ? eeg_read_memory(pid, loader->base + state->start, bytes,
					EEG_MIN(state->size, sizeof(bytes))) :
			0;

	for (size_t at = 0; at + 2 * sizeof(pthread_mutex_t) <= size;
	     at += sizeof(uint64_t))
		if (is_recursive_mutex(bytes + at) &&
		    is_recursive_mutex(bytes + at + sizeof(pthread_mutex_t)))
			return loader->base + state->start + at;
	return 0;
}

bool eeg_loader_admits(const struct eeg_target *target, uint32_t tid)
{
	struct eeg_task_status status;
	pthread_mutex_t locks[2];

	if (eeg_read_memory(target->process->pid, target->imports.loader_lock,
			    locks, sizeof(locks)) < sizeof(locks) ||
	    locks[1].__data.__lock)
		return false;
	if (!locks[0].__data.__lock)
		return true;
	eeg_for_each(thread, &target->process->threads)
		if ((*thread)->events.tid == (uint32_t)locks[0].__data.__owner)
			return (*thread)->tid != tid &&
			       eeg_read_status((*thread)->tid, &status) &&
			       status.state == 'R';
	return false;
}

/* Past the end of the code, in its last page: zeros, or the stub of last time.
 */
static uint64_t find_room(uint32_t pid, const struct eeg_code *code)
{
	size_t size = (size_t)(eeg_stub_end - eeg_stub);
	uint64_t at = (code->end - size) & -(uint64_t)STUB_ALIGNMENT;
	static const uint8_t zeros[EEG_PAGE];
	uint8_t found[EEG_PAGE];
	GElf_Phdr segment;
	bool is_past = false;

	for (int i = 0; gelf_getphdr(code->binary->elf, i, &segment); i++)
		is_past |=
			segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
			at - (code->base + segment.p_vaddr + segment.p_memsz) <
				EEG_PAGE;
	return is_past && eeg_read_memory(pid, at, found, size) == size &&
			       (!memcmp(found, zeros, size) ||
				!memcmp(found, eeg_stub, size)) ?
		       at :
		       0;
}

static bool is_program(const struct eeg_code *code)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(code->binary->elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return !eeg_is_libc(code);
	return false;
}

/* The malloc() that libc calls is the one that the loader does. */
static uint64_t malloc_of(uint32_t pid, const struct eeg_code *libc)
{
	Elf *elf = libc->binary->elf;
	GElf_Shdr header, table;
	GElf_Rela entry;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Scn *symbols = gelf_getshdr(section, &header) &&
						   header.sh_type == SHT_RELA ?
					   elf_getscn(elf, header.sh_link) :
					   NULL;

		for (int i = 0;
		     gelf_getshdr(symbols, &table) &&
		     gelf_getrela(elf_getdata(section, NULL), i, &entry);
		     i++) {
			const char *name =
				gelf_getsym(elf_getdata(symbols, NULL),
					    (int)GELF_R_SYM(entry.r_info),
					    &symbol) ?
					elf_strptr(elf, table.sh_link,
						   symbol.st_name) :
					NULL;

			if (name && !strcmp(name, "malloc"))
				return eeg_peek_at(pid,
						   libc->base + entry.r_offset,
						   sizeof(uint64_t));
		}
	}
	return 0;
}

static void find_allocator(struct eeg_target *target,
			   const struct eeg_code *libc)
{
	const eeg_code_map *map = &target->process->code;
	const struct eeg_code *chosen =
		eeg_code_at(map, malloc_of(target->process->pid, libc));

	/* A program that takes its address has a stand-in for it, and no name.
	 */
	if (!address_in(chosen, "malloc")) {
		chosen = libc;
		eeg_for_each(code, map)
			if (chosen == libc && code->binary != libc->binary &&
			    code->binary != target->loader &&
			    strstr(code->binary->path, "alloc") &&
			    address_in(code, "malloc"))
				chosen = code;
	}
	target->allocator =
		chosen->binary == libc->binary ? NULL : chosen->binary;
	target->has_own_allocator = is_program(chosen);
	target->imports.malloc = address_in(chosen, "malloc");
	target->imports.free = address_in(chosen, "free");
}

/* The stub returns to where no call was made. */
static bool has_shadow_stack(uint32_t pid)
{
	char status[8192], *line;

	eeg_read_text(status, sizeof(status), "/proc/%u/status", pid);
	line = strstr(status, "\nx86_Thread_features:");
	return line && memmem(line, strcspn(line + 1, "\n") + 1, "shstk",
			      strlen("shstk"));
}

static char *refuse_kind(const struct eeg_watched_process *process,
			 const struct eeg_code *loader, bool *may_change)
{
	const struct eeg_code *ours = code_named(&process->code, EEG_LIBRARY);

	eeg_for_each(code, &process->code) {
		if (gelf_getclass(code->binary->elf) != ELFCLASS64 &&
		    !eeg_binary_is(code->binary, "linux-vdso"))
			return eeg_format("it is a 32-bit program");
		if (code->binary->go.layout && (is_program(code) || !loader))
			return eeg_format("it is a Go program, which makes no "
					  "calls that the library could see; "
					  "-p gives all that there is");
	}
	if (code_named(&process->code, "ld-musl") ||
	    (!loader && code_named(&process->code, "libc.so")))
		return eeg_format("it uses musl, and the library needs glibc; "
				  "run a build of it for glibc");
	if (!loader)
		return eeg_format("it is linked statically, and has no loader; "
				  "link it dynamically");
	if (ours && !ours->is_copy)
		return eeg_format("it was started with the library, which has "
				  "its own folder; see eeg-ctl");
	if (has_shadow_stack(process->pid))
		return eeg_format("it has a CET shadow stack; " REMEDY);
	*may_change = true;
	return NULL;
}

char *eeg_examine_target(struct eeg_target *target,
			 const struct eeg_watched_process *process,
			 bool *may_change)
{
	const struct eeg_code *libc = code_named(&process->code, "libc.so"),
			      *loader = code_named(&process->code, "ld-linux"),
			      *ours = code_named(&process->code, EEG_LIBRARY);
	char *refusal;

	if (!libc)
		libc = code_named(&process->code, "libc-2.");
	if (!loader)
		loader = code_named(&process->code, "ld-2.");
	*may_change = false;
	if ((refusal = refuse_kind(process, loader, may_change)))
		return refusal;
	if (!libc)
		return eeg_format("its libc is not glibc's, or has been "
				  "replaced on disk; run eeg-record as root");
	*target = (struct eeg_target){
		process,
		{ .errno_location = address_in(libc, "__errno_location"),
		  .lock = address_in(libc, "pthread_mutex_lock"),
		  .unlock = address_in(libc, "pthread_mutex_unlock"),
		  .dlopen = address_in(libc, "dlopen"),
		  .dlerror = address_in(libc, "dlerror"),
		  .loader_lock = find_loader_lock(process->pid, loader) },
		find_room(process->pid, libc),
		loader->binary,
		.library = ours ? ours->base : 0,
	};
	if (!target->imports.dlopen)
		return eeg_format("its glibc is older than 2.34; " REMEDY);
	eeg_for_each(code, &process->code)
		if (!target->stub && (code == loader || is_program(code) ||
				      eeg_binary_is(code->binary, "libm.so")))
			target->stub = find_room(process->pid, code);
	if (!target->stub)
		return eeg_format("its code has no spare bytes to load the "
				  "library from; " REMEDY);
	find_allocator(target, libc);
	return target->imports.loader_lock && target->imports.malloc &&
			       target->imports.free ?
		       NULL :
		       eeg_format("its loader or its allocator is not as "
				  "expected; " REMEDY);
}

/* An allocator waits for its locks by futex too, but never for a condition. */
static bool is_harmless(const struct eeg_target *target,
			const struct eeg_unwound *stack,
			const struct eeg_system_call *call)
{
	if (call->number != SYS_futex)
		return eeg_is_resumable(call->number) &&
		       call->number != SYS_openat;
	return (call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ||
	       (!target->has_own_allocator &&
		(!eeg_is_in_libc(stack, "") ||
		 eeg_is_in_libc(stack, "pthread_mutex_lock") ||
		 eeg_is_in_libc(stack, "pthread_barrier_wait") ||
		 eeg_is_in_libc(stack, "syscall")));
}

/* PostgreSQL, for one, forks its workers from a signal handler, where they
 * stay. */
static bool was_waiting(const struct eeg_target *target,
			const struct eeg_unwound *stack, size_t frame)
{
	static const char *const waits[] = { "sig", "select", "poll", "pause",
					     "sleep" };

	if (!eeg_was_in_libc(stack, frame, ""))
		return !target->has_own_allocator;
	for (size_t i = 0; i < EEG_COUNT_OF(waits); i++)
		if (eeg_was_in_libc(stack, frame, waits[i]))
			return !eeg_was_in_libc(stack, frame, "alloc") &&
			       !eeg_was_in_libc(stack, frame, "memalign");
	return false;
}

/* glibc's allocator calls nothing outside libc, so only the innermost frames
 * can be its own, unless a signal has interrupted it. */
bool eeg_is_safe_point(const struct eeg_target *target,
		       const struct eeg_unwound *stack,
		       const struct eeg_system_call *call)
{
	const struct eeg_code *innermost = stack->frames[0].code;

	if ((innermost && eeg_binary_is(innermost->binary, EEG_LIBRARY)) ||
	    eeg_is_in_libc(stack, "alloc") || eeg_is_in_libc(stack, "fork"))
		return false;
	for (size_t i = 0; i < stack->depth; i++) {
		const struct eeg_code *code = stack->frames[i].code;

		if (i && stack->frames[i].was_interrupted &&
		    !was_waiting(target, stack, i))
			return false;
		if (code && (code->binary == target->loader ||
			     (code->binary == target->allocator &&
			      !target->has_own_allocator)))
			return false;
	}
	if (call && is_harmless(target, stack, call))
		return true;
	return !eeg_is_libc(innermost) && !target->has_own_allocator &&
	       !stack->is_in_hook &&
	       /* The clock is read on libc's behalf. */
	       !(innermost && eeg_binary_is(innermost->binary, "linux-vdso") &&
		 stack->depth > 2 && eeg_is_libc(stack->frames[2].code));
}
#endif
