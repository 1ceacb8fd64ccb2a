/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/sampler.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>

#include "preload/attach_request.h"
#include "preload/elf_image.h"
#include "preload/memory.h"
#include "preload/notices.h"
#include "preload/signals.h"
#include "preload/text.h"

#define SUBJECT "CPU samples"
#define SAMPLE_BIT EEG_SIGNAL_BIT(EEG_SAMPLE_SIGNAL)
/* The program keeps nearly all of its limit on pending signals. */
#define LIMIT_DIVISOR 16
#define LIMIT_LEAST 1024
/* What our handler needs of a stack, beside the kernel's frame. */
#define HANDLER_BYTES 512
#define THREAD_STACK_BYTES (64 << 20)

/* Only the pages that are used cost memory. */
struct eeg_sampler {
	/* The program's own SA_ONSTACK handlers come here too. */
	char alternate_stack[256 << 10];
	char work_stack[32 << 10];
	struct eeg_sampler *next;
	const struct eeg_thread *owner;
	int timer; /* its id, plus one */
};

static struct {
	eeg_sample_taker *take; /* NULL unless it is on */
	struct eeg_sampler *all;
	struct eeg_action glibcs;
	uint64_t timers;
	uint64_t timers_max;
	size_t frame_bytes; /* of a signal */
	bool masks_are_widened;
} sampling;

static struct {
	void (*join)(void);
	uint32_t count;
	int timers[EEG_ATTACH_THREADS_MAX];
} invitations;

static void drop_timer(struct eeg_sampler *sampler)
{
	int timer = eeg_swap(&sampler->timer, 0);

	if (!timer)
		return;
	eeg_sys_optional(SYS_timer_delete, timer - 1);
	eeg_add(&sampling.timers, -1);
}

static void tell(const char *reason)
{
	eeg_process_remark(EEG_REMARK_SAMPLES_CUT);
	if (reason && eeg_notices_add(EEG_NOTICE_NO_SAMPLES, SUBJECT, reason))
		eeg_process_new_epoch();
}

void eeg_sampler_stop(const char *reason)
{
	if (!eeg_load(&sampling.take) || eeg_process_is_borrowed() ||
	    !eeg_swap(&sampling.take, NULL))
		return;
	for (struct eeg_sampler *each = eeg_load(&sampling.all); each;
	     each = each->next)
		drop_timer(each);
	while (invitations.count)
		eeg_sys_optional(SYS_timer_delete,
				 invitations.timers[--invitations.count]);
	if (reason)
		tell(reason);
}

static void leave_because(const char *reason)
{
	eeg_sampler_leave_thread();
	tell(reason);
}

static __attribute__((noinline)) void take_sample(void *context)
{
	eeg_sample_taker *take = eeg_load(&sampling.take);
	int saved_errno = errno;

	if (eeg_arch_undo_restart(context))
		return;
	/* Or a SIGBUS would land on top of this signal's frame. The return from
	 * the handler puts it back. */
	eeg_sys(SYS_sigaltstack, &(stack_t){ .ss_flags = SS_DISABLE }, NULL);
	if (take && eeg_arch_resume_ring_wait(context))
		leave_because(
			"a thread uses io_uring by system calls of its own");
	else if (take)
		take(context);
	errno = saved_errno;
}

static __attribute__((noinline)) void pass_on(int number, siginfo_t *info,
					      void *context)
{
	void (*handler)(int, siginfo_t *, void *) = sampling.glibcs.handler;

	if (sampling.glibcs.handler == SIG_DFL) {
		eeg_set_action(number, &sampling.glibcs, NULL);
		eeg_sys(SYS_tgkill, eeg_sys(SYS_getpid), eeg_sys(SYS_gettid),
			number);
	} else if (sampling.glibcs.handler != SIG_IGN) {
		handler(number, info, context);
	}
}

/* The return from the handler sets the alternate stack that is in its context.
 */
static __attribute__((noinline)) void accept_invitation(ucontext_t *context)
{
	int saved_errno = errno;

	eeg_arch_undo_restart(context);
	if (eeg_load(&sampling.take))
		invitations.join();
	if (context->uc_stack.ss_flags & SS_DISABLE)
		eeg_sys(SYS_sigaltstack, NULL, &context->uc_stack);
	errno = saved_errno;
}

/* It may be on a small stack of the program's. */
static void handle(int number, siginfo_t *info, void *context)
{
	struct eeg_sampler *sampler = eeg_thread.sampler;

	if (info->si_code != SI_TIMER)
		pass_on(number, info, context);
	else if (info->si_value.sival_ptr == &invitations)
		accept_invitation(context);
	else if (sampler && sampler == info->si_value.sival_ptr &&
		 sampler->owner == &eeg_thread)
		eeg_arch_call_on_stack(context, take_sample,
				       sampler->work_stack +
					       sizeof(sampler->work_stack));
}

void eeg_sampler_retake_signal(void)
{
	const struct eeg_action ours = {
		handle, SA_SIGINFO | SA_RESTART | SA_ONSTACK | EEG_SA_RESTORER,
		eeg_arch_sigreturn, ~EEG_SIGNAL_BIT(SIGBUS)
	};
	struct eeg_action now = { 0 };

	/* glibc installs its own only once. */
	if ((sampling.glibcs.handler != SIG_DFL &&
	     sampling.glibcs.handler != SIG_IGN) ||
	    !eeg_load(&sampling.take) ||
	    eeg_set_action(EEG_SAMPLE_SIGNAL, NULL, &now) ||
	    now.handler == handle)
		return;
	sampling.glibcs = now;
	eeg_set_action(EEG_SAMPLE_SIGNAL, &ours, NULL);
}

static void arm(uint64_t first_ns)
{
	const struct eeg_sampler *sampler = eeg_thread.sampler;
	struct itimerspec times = { { 0, EEG_SAMPLE_PERIOD_NS },
				    { 0, (long)first_ns } };

	if (sampler && eeg_load(&sampler->timer))
		eeg_sys_optional(SYS_timer_settime, sampler->timer - 1, 0,
				 &times, NULL);
}

uint64_t eeg_sampler_hold(void)
{
	const struct eeg_sampler *sampler = eeg_thread.sampler;
	struct itimerspec none = { 0 }, old = { 0 };

	if (!sampler || !eeg_load(&sampler->timer) ||
	    eeg_thread.generation != eeg_gate.generation)
		return 0;
	eeg_sys_optional(SYS_timer_settime, sampler->timer - 1, 0, &none, &old);
	return old.it_interval.tv_nsec ?
		       eeg_larger((uint64_t)old.it_value.tv_nsec, 1) :
		       0;
}

void eeg_sampler_resume(uint64_t left_ns)
{
	if (left_ns)
		arm(left_ns);
}

/* A thread's stack ends at its descriptor, and the first thread's at its random
 * bytes. */
static bool is_on_own_stack(uintptr_t address)
{
	uintptr_t here = eeg_arch_stack_pointer(),
		  top = eeg_sys(SYS_gettid) == eeg_gate.pid ?
				getauxval(AT_RANDOM) :
				(uintptr_t)pthread_self();

	return here < top && top - here < THREAD_STACK_BYTES &&
	       address > here && address < top;
}

/* One on the thread's own stack goes out of scope, which is harmless only while
 * no signal comes. */
static bool can_bear_samples(const stack_t *stack)
{
	size_t frame_bytes = sampling.frame_bytes;

	return stack->ss_size >= frame_bytes + HANDLER_BYTES &&
	       !is_on_own_stack((uintptr_t)stack->ss_sp);
}

static void settle_stack(const stack_t *programs)
{
	stack_t own = { eeg_thread.sampler->alternate_stack, 0,
			sizeof(eeg_thread.sampler->alternate_stack) };

	if (programs->ss_flags & SS_DISABLE)
		eeg_thread.hidden_stack = own.ss_sp;
	if (programs->ss_flags & SS_DISABLE ?
		    eeg_sys(SYS_sigaltstack, &own, NULL) :
		    !can_bear_samples(programs))
		leave_because("a thread's alternate signal stack is too small, "
			      "or on its own stack");
}

static bool is_hidden(const stack_t *stack)
{
	return stack->ss_sp && stack->ss_sp == eeg_thread.hidden_stack;
}

void eeg_sampler_after_altstack(const stack_t *new, stack_t *old)
{
	if (old && is_hidden(old))
		*old = (stack_t){ .ss_flags = SS_DISABLE };
	if (new &&eeg_thread.sampler &&
	    eeg_thread.generation ==
		    eeg_gate.generation &&eeg_load(&eeg_thread.sampler->timer))
		settle_stack(new);
}

static struct eeg_sampler *sampler_of(struct eeg_writer *writer)
{
	struct eeg_sampler *sampler = writer->sampler;

	if (sampler || !(sampler = eeg_take_memory(sizeof(*sampler))))
		return sampler;
	do
		sampler->next = eeg_load(&sampling.all);
	while (!eeg_replace(&sampling.all, sampler->next, sampler));
	return writer->sampler = sampler;
}

static bool create_timer(void *mark, uint32_t tid, int *timer)
{
	struct sigevent event = { .sigev_value.sival_ptr = mark,
				  .sigev_signo = EEG_SAMPLE_SIGNAL,
				  .sigev_notify = SIGEV_THREAD_ID,
				  ._sigev_un._tid = (pid_t)tid };
	/* As pthread_getcpuclockid() makes it. */
	clockid_t clock = (clockid_t)(~tid << 3 | 6);

	return eeg_load(&sampling.timers) + invitations.count <
		       sampling.timers_max &&
	       !eeg_sys_optional(SYS_timer_create, clock, &event, timer);
}

void eeg_sampler_invite(const uint32_t *tids, uint32_t count,
			void (*join)(void))
{
	const struct itimerspec once = { .it_value.tv_nsec =
						 EEG_SAMPLE_PERIOD_NS };

	invitations.join = join;
	for (uint32_t i = 0; eeg_load(&sampling.take) && i < count; i++)
		if (create_timer(&invitations, tids[i],
				 &invitations.timers[invitations.count]))
			eeg_sys_optional(
				SYS_timer_settime,
				invitations.timers[invitations.count++], 0,
				&once, NULL);
}

static bool make_timer(struct eeg_sampler *sampler, uint32_t tid)
{
	int timer = 0;

	if (!create_timer(sampler, tid, &timer))
		return false;
	eeg_add(&sampling.timers, 1);
	eeg_announce(&sampler->timer, timer + 1);
	return true;
}

void eeg_sampler_join_thread(struct eeg_writer *writer, bool is_long)
{
	struct eeg_sampler *sampler =
		eeg_load(&sampling.take) ? sampler_of(writer) : NULL;
	stack_t stack = { 0 };

	eeg_thread.sampler = sampler;
	if (!sampler)
		return;
	/* A thread that was cancelled has left its own. */
	drop_timer(sampler);
	sampler->owner = &eeg_thread;
	if (eeg_sys(SYS_sigaltstack, NULL, &stack) ||
	    !make_timer(sampler, writer->tid)) {
		tell("some threads got no timer, since too many signals may be "
		     "pending");
		return;
	}
	/* A forked child has a copy of its parent's. */
	if (!is_hidden(&stack))
		settle_stack(&stack);
	eeg_sampler_retake_signal();
	if (!eeg_load(&sampling.take))
		drop_timer(sampler);
	arm(is_long ? EEG_SAMPLE_PERIOD_NS : 1);
	eeg_process_remark(EEG_REMARK_SAMPLES);
}

void eeg_sampler_leave_thread(void)
{
	if (eeg_thread.sampler && eeg_thread.generation == eeg_gate.generation)
		drop_timer(eeg_thread.sampler);
}

/* Before that, the timer's signal is raised in the middle of system calls. */
static bool kernel_defers_timers(void)
{
	struct utsname names = { 0 };
	const char *text = names.release;
	uint64_t major;

	eeg_sys(SYS_uname, &names);
	major = eeg_take_digits(&text, 10);
	text++;
	return major > 5 || (major == 5 && eeg_take_digits(&text, 10) >= 10);
}

/* Without cgo, its runtime has a use of its own for the signal. */
static bool program_is_go(void)
{
	struct eeg_elf_image program;

	eeg_elf_describe_program(&program);
	return program.is_go;
}

static const char *refusal(uint64_t limit)
{
	if (program_is_go())
		return "Go's runtime handles all signals itself";
	if (!EEG_ARCH_PATCHES)
		return EEG_NEEDS_X86_64;
	if (!kernel_defers_timers())
		return "they need Linux 5.10";
	if (eeg_options_forbidden)
		return "a seccomp filter forbids timers";
	return limit < LIMIT_LEAST ? "the limit on pending signals is low" :
				     NULL;
}

void eeg_sampler_start(eeg_sample_taker *take)
{
	uint64_t limit = eeg_resource_limit(RLIMIT_SIGPENDING);

	const char *reason = refusal(limit);

	if (eeg_settings.disabled & EEG_FAMILY_SAMPLES)
		return;
	if (reason) {
		tell(reason);
		return;
	}
	sampling.timers_max = limit / LIMIT_DIVISOR;
	sampling.frame_bytes = eeg_larger(getauxval(AT_MINSIGSTKSZ), EEG_PAGE);
	eeg_store(&sampling.take, take);
	eeg_sampler_retake_signal();
	if (eeg_thread.lanes[0] && eeg_thread.generation == eeg_gate.generation)
		eeg_sampler_join_thread(eeg_thread.lanes[0], true);
}

void eeg_sampler_before_limit(uint64_t limit)
{
	sampling.timers_max = limit / LIMIT_DIVISOR;
	if (limit < LIMIT_LEAST ||
	    eeg_load(&sampling.timers) > sampling.timers_max)
		eeg_sampler_stop("the limit on pending signals is low");
}

/*
 * A stack that was sized for one signal's frame has no room for a second. A
 * handler with SA_NODEFER may be meant to jump away, which would leave glibc's
 * signal blocked.
 */
uint64_t eeg_sampler_mask_for(int flags)
{
	if (!eeg_load(&sampling.take) || !(flags & SA_ONSTACK) ||
	    (flags & SA_NODEFER))
		return 0;
	eeg_store(&sampling.masks_are_widened, true);
	return SAMPLE_BIT;
}

uint64_t eeg_sampler_added_mask(void)
{
	return eeg_load(&sampling.masks_are_widened) ? SAMPLE_BIT : 0;
}

void eeg_sampler_repair_mask(void)
{
	uint64_t bit = eeg_sampler_added_mask();

	if (bit)
		eeg_sys_for_signals(SYS_rt_sigprocmask, SIG_UNBLOCK, &bit, NULL,
				    sizeof(bit));
}

static void give_signal_back(void)
{
	struct eeg_action now = { 0 };

	if (!eeg_set_action(EEG_SAMPLE_SIGNAL, NULL, &now) &&
	    now.handler == handle)
		eeg_set_action(EEG_SAMPLE_SIGNAL, &sampling.glibcs, NULL);
}

void eeg_sampler_before_exec(void)
{
	eeg_sampler_repair_mask();
	if (sampling.glibcs.handler == SIG_IGN)
		give_signal_back();
}

void eeg_sampler_give_up_signal(void)
{
	eeg_sampler_stop("the program handles their signal itself");
	give_signal_back();
}

void eeg_sampler_after_raw_mask(void)
{
	uint64_t mask = SAMPLE_BIT;

	eeg_sys_for_signals(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask,
			    sizeof(mask));
	if (!(mask & SAMPLE_BIT) &&
	    eeg_thread.generation == eeg_gate.generation)
		arm(1);
}

/* A child has no timers. */
void eeg_sampler_disinherit(void)
{
	sampling.all = NULL;
	sampling.timers = invitations.count = 0;
	eeg_thread.sampler = NULL;
}
