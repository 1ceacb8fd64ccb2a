/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/start.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include "preload/budget.h"
#include "preload/clock.h"
#include "preload/dynamic.h"
#include "preload/file.h"
#include "preload/handover.h"
#include "preload/lease.h"
#include "preload/lineage.h"
#include "preload/modules.h"
#include "preload/notices.h"
#include "preload/overhead.h"
#include "preload/real.h"
#include "preload/ring.h"
#include "preload/runtime.h"
#include "preload/signals.h"
#include "preload/sites.h"
#include "preload/text.h"
#include "preload/threads.h"
#include "preload/window.h"

/* These hold for the program, and so for its forked children. */
#define LASTING_REMARKS (EEG_REMARK_NO_UNWINDER | EEG_REMARK_GO)

static uint32_t generations;
static uint64_t lost_while_starting;
bool eeg_process_is_wanted;
bool eeg_process_is_forked;

/* The first hook may run on a small stack, and no writer exists yet. */
static char start_stack[48 << 10] __attribute__((aligned(16)));
static struct eeg_process_header draft;

static struct eeg_outer_pids outer;
static uint64_t forked_ns;
static struct eeg_shortage failure;

static void describe_machine(void)
{
	struct utsname names = { 0 };

	eeg_read_file("/proc/sys/kernel/random/boot_id", eeg_self.boot_id, 37);
	eeg_sys(SYS_uname, &names);
	eeg_text_copy(eeg_self.host, sizeof(eeg_self.host),
		      *eeg_settings.host ? eeg_settings.host : names.nodename);
	eeg_self.disabled = eeg_settings.disabled;
}

static void note_birth(void)
{
	eeg_clock_anchor(&eeg_self.anchors[0]);
	eeg_self.pid = eeg_gate.pid;
	eeg_self.parent_pid = (uint32_t)eeg_sys(SYS_getppid);
	eeg_sys(SYS_prctl, PR_GET_NAME, eeg_self.name);
}

/* /proc is still the parent's, and so tells our pid there. */
static void note_fork(void)
{
	struct eeg_outer_pids parents = { eeg_self.pid_namespace, 0,
					  eeg_self.pid };
	char digits[16] = "";

	note_birth();
	outer = (struct eeg_outer_pids){ 0 };
	forked_ns = eeg_swap(&eeg_thread.forking_ns, 0);
	/* The parent of a daemon may have gone already. */
	if (eeg_self.parent_pid && forked_ns)
		eeg_self.parent_pid = parents.parent_pid;
	if (eeg_self.parent_pid ||
	    !eeg_read_link("/proc/self", digits, sizeof(digits)))
		return;
	outer = parents;
	for (const char *digit = digits; *digit; digit++)
		outer.pid = outer.pid * 10 + (uint32_t)(*digit - '0');
}

static void describe_process(void)
{
	struct eeg_status status;

	eeg_read_status_of(0, &status);
	eeg_self.start_jiffies = status.start_jiffies;
	eeg_self.pid_namespace = eeg_inode_of("/proc/self/ns/pid");
	eeg_self.net_namespace = eeg_inode_of("/proc/self/ns/net");
	eeg_self.time_namespace = eeg_inode_of("/proc/self/ns/time");
}

static void draft_header(void)
{
	bool was_delayed = eeg_settings.delay_ns &&
			   eeg_self.anchors[0].monotonic_ns <
				   eeg_run.start_ns + eeg_settings.delay_ns;

	memset(&draft, 0, sizeof(draft));
	draft.outer = outer;
	draft.forked_ns = forked_ns;
	draft.version = EEG_PROCESS_VERSION;
	draft.header_size = draft.end = EEG_PAGE;
	draft.max_total = eeg_settings.keep_last ? eeg_settings.max_total : 0;
	draft.remarks = eeg_early_remarks |
			(eeg_process_is_forked ? EEG_REMARK_FORKED : 0) |
			(eeg_clock_uses_tsc ? 0 : EEG_REMARK_NO_TSC) |
			(eeg_settings.keep_last ? EEG_REMARK_KEEP_LAST : 0) |
			(eeg_settings.fold ? 0 : EEG_REMARK_DETAIL_ALL) |
			(was_delayed ? EEG_REMARK_DELAYED : 0) |
			(eeg_is_attached && eeg_process_is_forked ?
				 EEG_REMARK_FOLLOWED :
				 0) |
			(eeg_settings.cupti ? EEG_REMARK_CUPTI : 0);
	eeg_clock_anchor(&eeg_self.anchors[1]);
	/* One that was born paused has been so until now, and may be still. */
	if (eeg_window_is_paused() || eeg_run.paused_wall_ns)
		draft.switches = eeg_window_is_paused() ? 1 : 2;
	draft.switch_wall_ns[1] = eeg_self.anchors[0].wall_ns;
	draft.switch_wall_ns[2] = eeg_larger(eeg_usage.resumed_wall_ns,
					     eeg_self.anchors[0].wall_ns);
}

static enum eeg_phase fail(struct eeg_shortage why, bool starts_run)
{
	eeg_lineage_report_failure(failure = why, starts_run);
	return EEG_PHASE_OFF;
}

static bool must_wait(void)
{
	return eeg_window_is_ahead() || eeg_window_is_paused();
}

/* A run's first process always has a file, which tells of the window. */
static enum eeg_phase open_file(bool starts_run, bool may_wait)
{
	struct eeg_shortage why = { EEG_STOP_SECCOMP, 0 };

	if (!eeg_clock_forbidden && eeg_window_is_over())
		return EEG_PHASE_OFF;
	if (eeg_sandboxed || eeg_clock_forbidden ||
	    (eeg_run.flags & EEG_RUN_SECCOMP))
		return fail(why, false);
	why = eeg_lineage_enter_folder(starts_run, eeg_process_is_forked);
	if (why.reason)
		return fail(why, starts_run);
	if (may_wait && must_wait()) {
		eeg_store(&eeg_usage.has_waiters, true);
		return EEG_PHASE_WAITING;
	}
	if (eeg_process_is_forked)
		describe_process();
	draft_header();
	why = eeg_lineage_create_file(&draft);
	eeg_header_is_own = !why.reason;
	return why.reason ? fail(why, starts_run) : EEG_PHASE_RUNNING;
}

static bool is_tool(void)
{
	struct eeg_elf_image program;

	eeg_elf_describe_program(&program);
	return program.is_tool;
}

static enum eeg_phase start_first(void)
{
	const struct link_map *own = eeg_own_link_map();
	bool received, starts_run;

	eeg_is_attached = own && eeg_starts_with(own->l_name, EEG_ATTACH_PATH);
	if (eeg_is_attached || !eeg_is_first_copy())
		return EEG_PHASE_OFF;
	received = eeg_receive_run();
	/* The environment of a setuid program is an attacker's. */
	if (getauxval(AT_SECURE) || is_tool())
		return EEG_PHASE_OFF;
	eeg_settings_read();
	if (getauxval(AT_PAGESZ) != EEG_PAGE) {
		if (!received)
			eeg_complain("LD_PRELOAD", "libeegpre.so",
				     "needs a kernel with 4 KiB pages; nothing "
				     "is recorded");
		eeg_is_handing_over = true;
		return EEG_PHASE_OFF;
	}
	if (!eeg_clock_choose())
		return EEG_PHASE_OFF;
	note_birth();
	describe_machine();
	describe_process();
	starts_run = eeg_lineage_join(received);
	eeg_process_is_wanted = eeg_is_handing_over = true;
	eeg_options_forbidden = eeg_run.flags & EEG_RUN_NO_OPTIONS;
	if (eeg_window_is_over())
		return EEG_PHASE_OFF;
	if (!(eeg_run.flags & EEG_RUN_SECCOMP))
		eeg_take_signal(SIGBUS, eeg_file_claim_fault);
	return open_file(starts_run, !starts_run);
}

static void forget_file(void)
{
	eeg_sites_disinherit();
	eeg_names_disinherit();
	eeg_script_disinherit();
	eeg_notices_disinherit();
	eeg_ring_disinherit();
	eeg_modules_disinherit();
	eeg_file_disinherit();
	eeg_overhead_disinherit();
}

static enum eeg_phase start_child(void)
{
	eeg_threads_disinherit();
	forget_file();
	if (!eeg_process_is_wanted)
		return EEG_PHASE_OFF;
	eeg_signals_disinherit();
	eeg_process_is_forked = true;
	eeg_early_remarks &= LASTING_REMARKS;
	eeg_run.image = 0;
	eeg_run.paused_wall_ns = eeg_window_pause_for_child();
	eeg_header_is_own = false;
	if (!eeg_clock_forbidden)
		note_fork();
	return open_file(false, true);
}

static void enter(enum eeg_phase phase, uint64_t began_ticks)
{
	eeg_process_new_epoch();
	eeg_store(&eeg_gate.phase, phase);
	if (phase == EEG_PHASE_RUNNING)
		eeg_overhead_end(began_ticks, EEG_OVERHEAD_STARTING);
}

static void start(void *unused)
{
	enum eeg_phase phase;

	(void)unused;
	eeg_gate.pid = (uint32_t)eeg_sys_for_signals(SYS_getpid);
	if (!generations)
		eeg_sys(SYS_madvise, &eeg_gate, EEG_PAGE, MADV_WIPEONFORK);
	phase = generations++ ? start_child() : start_first();
	eeg_store(&eeg_gate.generation, generations);
	enter(phase, eeg_self.anchors[0].ticks);
	if (phase == EEG_PHASE_RUNNING)
		eeg_add(&eeg_header.lost[0].calls,
			eeg_swap(&lost_while_starting, 0));
}

static void start_late(void *unused)
{
	uint64_t began_ticks = eeg_ticks();

	(void)unused;
	enter(open_file(false, false), began_ticks);
}

static void start_from(enum eeg_phase phase, void (*how)(void *))
{
	/* A vfork child would make its parent's file, under its own name. */
	if (phase == EEG_PHASE_WAITING && eeg_process_is_borrowed())
		return;
	if (eeg_replace(&eeg_gate.phase, phase, EEG_PHASE_STARTING))
		eeg_run_inside(how, NULL, start_stack + sizeof(start_stack));
}

bool eeg_process_is_running(void)
{
	uint32_t phase = eeg_load(&eeg_gate.phase);

	if (likely(phase == EEG_PHASE_RUNNING))
		return true;
	if (phase == EEG_PHASE_OFF || eeg_thread.inside)
		return false;
	if (phase == EEG_PHASE_UNSTARTED)
		start_from(phase, start);
	else if (phase == EEG_PHASE_STARTING)
		eeg_add(&lost_while_starting, 1);
	else if (!eeg_clock_forbidden && !must_wait())
		start_from(phase, start_late);
	return eeg_load(&eeg_gate.phase) == EEG_PHASE_RUNNING;
}

bool eeg_process_is_traced(void)
{
	uint32_t phase;

	eeg_process_is_running();
	phase = eeg_load(&eeg_gate.phase);
	return phase == EEG_PHASE_RUNNING || phase == EEG_PHASE_WAITING ||
	       (phase == EEG_PHASE_STARTING && eeg_gate.generation);
}

void eeg_process_stop_waiting(void)
{
	if (!eeg_process_is_running() && !eeg_clock_forbidden)
		start_from(EEG_PHASE_WAITING, start_late);
}

static void join_request(const struct eeg_attach_request *request)
{
	note_birth();
	memcpy(eeg_self.name, request->name, sizeof(eeg_self.name));
	describe_machine();
	describe_process();
	outer = (struct eeg_outer_pids){ 0 };
	forked_ns = 0;
	eeg_run.image = eeg_run.pid == eeg_self.pid ? eeg_run.image : 0;
	eeg_run.id = eeg_self.run_id = request->run_id;
	eeg_run.start_ns = eeg_self.run_start_ns =
		eeg_self.anchors[0].monotonic_ns;
	eeg_run.paused_wall_ns = 0;
	eeg_run.reserve = request->reserve;
	eeg_text_copy(eeg_run.folder, sizeof(eeg_run.folder),
		      eeg_settings.folder);
	eeg_options_forbidden = request->options_forbidden;
	eeg_early_remarks =
		(eeg_early_remarks & LASTING_REMARKS) | EEG_REMARK_ATTACHED;
	eeg_process_is_forked = eeg_header_is_own = false;
}

long eeg_process_attach(const struct eeg_attach_request *request)
{
	enum eeg_phase phase = EEG_PHASE_OFF;
	bool is_fit;

	eeg_settings = request->settings;
	is_fit = getauxval(AT_PAGESZ) == EEG_PAGE && !eeg_sandboxed &&
		 !eeg_clock_forbidden && eeg_clock_choose();
	if (is_fit) {
		/* In a forked child, these are still the parent's. */
		eeg_file_release();
		forget_file();
		eeg_notices_repeat();
		join_request(request);
		eeg_take_signal(SIGBUS, eeg_file_claim_fault);
		failure = (struct eeg_shortage){ 0 };
		phase = open_file(false, false);
	}
	eeg_process_is_wanted =
		phase == EEG_PHASE_RUNNING && request->with_children;
	eeg_store(&eeg_gate.generation, ++generations);
	enter(phase, eeg_self.anchors[0].ticks);
	if (phase == EEG_PHASE_RUNNING)
		return EEG_ATTACH_DONE;
	return is_fit ? EEG_ATTACH_NO_FILE * (failure.error + 1L) +
				failure.reason :
			EEG_ATTACH_UNFIT;
}

void eeg_process_turn_off(void)
{
	eeg_process_is_wanted = eeg_header_is_own = false;
	eeg_store(&eeg_gate.phase, EEG_PHASE_OFF);
	eeg_store(&eeg_gate.generation, ++generations);
	eeg_process_new_epoch();
}
