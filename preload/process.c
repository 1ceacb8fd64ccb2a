/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/process.h"

#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include "format/checksum.h"
#include "preload/clock.h"
#include "preload/file.h"
#include "preload/inside.h"
#include "preload/lineage.h"
#include "preload/modules.h"
#include "preload/notices.h"
#include "preload/real.h"
#include "preload/ring.h"
#include "preload/rules.h"
#include "preload/script.h"
#include "preload/settings.h"
#include "preload/sites.h"
#include "preload/text.h"
#include "preload/threads.h"

struct eeg_gate eeg_gate;
struct eeg_process_header eeg_header __attribute__((aligned(EEG_PAGE)));

static uint64_t epochs;
static uint32_t generations;
static uint64_t lost_while_starting;

/* The first hook may run on a small stack, and no writer exists yet. */
static char start_stack[48 << 10] __attribute__((aligned(16)));
static struct eeg_process_header draft;

void eeg_process_new_epoch(void)
{
	if (eeg_load(&eeg_gate.generation))
		eeg_store(&eeg_gate.epoch, eeg_add(&epochs, 1) + 1);
}

void eeg_process_remark(enum eeg_remark remark)
{
	if (eeg_load(&eeg_gate.phase) == EEG_PHASE_RUNNING)
		__atomic_fetch_or(&eeg_header.remarks, remark,
				  __ATOMIC_RELAXED);
}

void eeg_process_lose_call(void)
{
	uintptr_t shard = ((uintptr_t)&eeg_thread >> 12) % 4093;

	eeg_add(&eeg_header.lost[shard % EEG_LOST_SHARDS].calls, 1);
}

void eeg_process_stop(enum eeg_stop_reason reason, int error)
{
	if (eeg_load(&eeg_gate.phase) != EEG_PHASE_RUNNING ||
	    !eeg_replace(&eeg_header.stop_reason, EEG_STOP_NONE, reason))
		return;
	eeg_header.stop_errno = (uint32_t)error;
	eeg_header.stop_ticks = eeg_ticks();
	eeg_process_new_epoch();
}

bool eeg_process_is_borrowed(void)
{
	long pid = eeg_sys(SYS_getpid);

	return pid > 0 && eeg_gate.pid && pid != eeg_gate.pid;
}

static uint64_t start_jiffies(void)
{
	char line[1024];
	const char *field;
	uint64_t value = 0;

	eeg_read_file("/proc/self/stat", line, sizeof(line));
	/* The name, field 2, may hold anything; the start time is field 22. */
	field = strrchr(line, ')');
	for (int i = 2; field && i < 22; i++)
		field = strchr(field + 1, ' ');
	while (field && *++field >= '0' && *field <= '9')
		value = value * 10 + (uint64_t)(*field - '0');
	return value;
}

static void describe_machine(struct eeg_identity *self)
{
	struct utsname names = { 0 };

	eeg_read_file("/proc/sys/kernel/random/boot_id", self->boot_id, 37);
	eeg_sys(SYS_uname, &names);
	eeg_text_copy(self->host, sizeof(self->host),
		      *eeg_settings.host ? eeg_settings.host : names.nodename);
	self->disabled = eeg_settings.disabled;
	self->folder_hash = eeg_settings.folder_hash;
	self->settings_hash = eeg_settings.hash;
}

static void describe_process(struct eeg_identity *self)
{
	self->pid = eeg_gate.pid;
	self->parent_pid = (uint32_t)eeg_sys(SYS_getppid);
	self->pid_namespace = eeg_inode_of("/proc/self/ns/pid");
	self->net_namespace = eeg_inode_of("/proc/self/ns/net");
	self->time_namespace = eeg_inode_of("/proc/self/ns/time");
	self->start_jiffies = start_jiffies();
	eeg_sys(SYS_prctl, PR_GET_NAME, self->name);
	eeg_clock_anchor(&self->anchors[0]);
}

static uint32_t settings_remarks(void)
{
	return (eeg_clock_uses_tsc ? 0 : EEG_REMARK_NO_TSC) |
	       (eeg_settings.keep_last ? EEG_REMARK_KEEP_LAST : 0) |
	       (eeg_settings.fold ? 0 : EEG_REMARK_DETAIL_ALL) |
	       (eeg_settings.delay_ns ? EEG_REMARK_DELAYED : 0) |
	       (eeg_settings.cupti ? EEG_REMARK_CUPTI : 0);
}

/* Creates the file that `draft` describes. Returns 0 or a negative errno. */
static int create_file(void)
{
	int error = eeg_lineage_create_file(&draft.identity);

	if (error)
		return error;
	eeg_clock_anchor(&draft.identity.anchors[1]);
	draft.version = EEG_PROCESS_VERSION;
	draft.header_size = EEG_PAGE;
	draft.end = EEG_PAGE;
	draft.identity_checksum =
		eeg_checksum(&draft.identity, sizeof(draft.identity));
	/* A process that is born paused has no earlier switches of its own. */
	draft.switches &= 1;
	draft.switch_wall_ns[1] = draft.identity.anchors[0].wall_ns;
	return eeg_file_publish(&draft);
}

static bool start_first(void)
{
	int error;

	/* The environment of a setuid program is an attacker's. */
	if (getauxval(AT_SECURE))
		return false;
	eeg_settings_read();
	if (getauxval(AT_PAGESZ) != EEG_PAGE) {
		eeg_complain(
			"LD_PRELOAD", "libeegpre.so",
			"needs a kernel with 4 KiB pages; nothing is recorded");
		return false;
	}
	if (!eeg_clock_choose())
		return false;
	describe_machine(&draft.identity);
	describe_process(&draft.identity);
	draft.remarks = settings_remarks();
	if (!eeg_lineage_trace(&draft))
		return false;
	error = create_file();
	if (error)
		eeg_lineage_report_failure(EEG_STOP_CANNOT_CREATE, -error);
	return !error;
}

static bool start_child(void)
{
	int error = -EPERM;

	eeg_threads_disinherit();
	eeg_sites_disinherit();
	eeg_names_disinherit();
	eeg_script_disinherit();
	eeg_notices_disinherit();
	eeg_ring_disinherit();
	eeg_modules_disinherit();
	if (!eeg_header.version)
		return false;
	if (!eeg_sandboxed && !eeg_clock_forbidden) {
		draft.switches = eeg_header.switches;
		draft.remarks = settings_remarks() | EEG_REMARK_FORKED |
				(eeg_header.remarks & EEG_REMARK_NO_UNWINDER);
		describe_process(&draft.identity);
		error = create_file();
	}
	if (error)
		eeg_count_untraced_child(&eeg_header,
					 eeg_sandboxed ? EEG_STOP_SECCOMP :
							 EEG_STOP_CANNOT_CREATE,
					 -error);
	return !error;
}

static void start(void *unused)
{
	bool running;

	(void)unused;
	eeg_gate.pid = (uint32_t)eeg_sys(SYS_getpid);
	if (!generations)
		eeg_sys(SYS_madvise, &eeg_gate, EEG_PAGE, MADV_WIPEONFORK);
	running = generations++ ? start_child() : start_first();
	eeg_store(&eeg_gate.generation, generations);
	eeg_process_new_epoch();
	eeg_store(&eeg_gate.phase, running ? EEG_PHASE_RUNNING : EEG_PHASE_OFF);
	if (running)
		eeg_add(&eeg_header.lost[0].calls,
			eeg_swap(&lost_while_starting, 0));
}

bool eeg_process_is_running(void)
{
	uint32_t phase = eeg_load(&eeg_gate.phase);

	if (likely(phase == EEG_PHASE_RUNNING))
		return true;
	if (phase == EEG_PHASE_OFF || eeg_thread.inside)
		return false;
	if (!eeg_replace(&eeg_gate.phase, EEG_PHASE_UNSTARTED,
			 EEG_PHASE_STARTING)) {
		eeg_add(&lost_while_starting, 1);
		return false;
	}
	eeg_run_inside(start, NULL, start_stack + sizeof(start_stack));
	return eeg_gate.phase == EEG_PHASE_RUNNING;
}

void eeg_process_forked(void)
{
	/* Where the kernel is too old to have wiped the gate. */
	if (eeg_gate.generation && eeg_process_is_borrowed())
		memset(&eeg_gate, 0, sizeof(eeg_gate));
	/* Now, before the child gives up its privileges. */
	if (eeg_process_is_running())
		eeg_modules_record();
}

/* Takes the loader's lock and calls malloc, so no hook may do it. */
static void finish_starting(void *running)
{
	eeg_real_find_all();
	if (!running)
		return;
	pthread_atfork(NULL, NULL, eeg_process_forked);
	if (!eeg_rules_load_unwinder())
		eeg_process_remark(EEG_REMARK_NO_UNWINDER);
	eeg_modules_start();
}

/* Before the hooks' own constructors. */
__attribute__((constructor(101))) static void construct(void)
{
	bool running = eeg_process_is_running();

	eeg_run_inside(finish_starting, running ? &eeg_gate : NULL, NULL);
	eeg_modules_record();
}

static void note_ending(void *ending)
{
	struct timespec used = { 0 };

	if (!eeg_clock_forbidden)
		eeg_clock_anchor(&eeg_header.last_anchor);
	eeg_sys(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &used);
	eeg_header.cpu_ns =
		(uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
	eeg_header.ending = *(uint32_t *)ending;
	eeg_file_trim();
}

static bool owns_file(void)
{
	return eeg_process_is_running() && !eeg_process_is_borrowed();
}

/* The lowest priority runs last, after the hooks' own destructors. */
__attribute__((destructor(101))) static void destruct(void)
{
	uint32_t ending = EEG_ENDING_EXIT;

	if (owns_file())
		eeg_run_inside(note_ending, &ending, NULL);
}

void eeg_process_exec_begin(const char *path, char *const environment[])
{
	uint32_t ending = EEG_ENDING_EXEC;

	if (!owns_file())
		return;
	eeg_header.exec_target[0] = '\0';
	if (eeg_is_readable((uintptr_t)path & ~(uintptr_t)7))
		eeg_text_copy(eeg_header.exec_target,
			      sizeof(eeg_header.exec_target), path);
	eeg_run_inside(note_ending, &ending, NULL);
	eeg_lineage_leave_trail(environment);
}

void eeg_process_exec_failed(void)
{
	if (!owns_file())
		return;
	eeg_header.ending = EEG_ENDING_NONE;
	eeg_lineage_remove_trail();
}
