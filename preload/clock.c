/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/clock.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <time.h>

#include "preload/dynamic.h"
#include "preload/settings.h"

/* A reading that took longer than this was interrupted. */
#define UNDISTURBED_TICKS 400

bool eeg_clock_uses_tsc;
bool eeg_clock_forbidden;

typedef int clock_call(clockid_t clock, struct timespec *now);

/* A test's library defines it, to stand for another machine's clocks. */
extern clock_call eeg_simulated_clock
	__attribute__((weak, visibility("default")));

static int ask_kernel(clockid_t clock, struct timespec *now)
{
	return (int)eeg_arch_syscall(SYS_clock_gettime, clock, (long)now, 0, 0,
				     0, 0);
}

/* Not libc's symbol: libfaketime would bend the trace, or lock in our hooks. */
static clock_call *true_clock = ask_kernel;

static uint64_t read_from(clock_call *source, clockid_t clock)
{
	struct timespec now = { 0 };

	source(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t read_clock(clockid_t clock)
{
	return read_from(eeg_simulated_clock ? eeg_simulated_clock : true_clock,
			 clock);
}

uint64_t eeg_monotonic_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t eeg_coarse_ns(void)
{
	return read_clock(CLOCK_MONOTONIC_COARSE);
}

uint64_t eeg_wall_ns(void)
{
	return read_from(true_clock, CLOCK_REALTIME);
}

static void find_true_clock(void)
{
	uintptr_t start = getauxval(AT_SYSINFO_EHDR), base = start;
	const ElfW(Phdr) * headers;
	struct eeg_elf_image vdso;
	clock_call *found;
	unsigned count;

	if (!eeg_elf_headers_at(start, &headers, &count))
		return;
	for (unsigned i = 0; i < count; i++)
		if (headers[i].p_type == PT_LOAD && !headers[i].p_offset)
			base = start - headers[i].p_vaddr;
	eeg_elf_describe(&vdso, base, headers, count);
	found = eeg_find_export(&vdso, EEG_ARCH_VDSO_CLOCK);
	if (found)
		true_clock = found;
}

bool eeg_clock_choose(void)
{
	int permission = PR_TSC_ENABLE;
	char sources[256];
	const char *found;

	eeg_sys(SYS_prctl, PR_GET_TSC, &permission);
	if (permission != PR_TSC_ENABLE)
		return false;
	find_true_clock();
	/* The kernel strikes the TSC off this list if it proves unstable. */
	eeg_read_file("/sys/devices/system/clocksource/clocksource0/"
		      "available_clocksource",
		      sources, sizeof(sources));
	found = strstr(sources, EEG_ARCH_CLOCKSOURCE " ");
	eeg_clock_uses_tsc = !eeg_settings.avoid_tsc && found &&
			     (found == sources || found[-1] == ' ');
	return true;
}

void eeg_clock_anchor(struct eeg_anchor *anchor)
{
	uint64_t tightest = UINT64_MAX;

	for (int i = 0; i < 4 && tightest > UNDISTURBED_TICKS; i++) {
		uint64_t before = eeg_ticks(), monotonic, after, wall;

		eeg_arch_order_ticks();
		monotonic = eeg_monotonic_ns();
		eeg_arch_order_ticks();
		after = eeg_ticks();
		wall = read_clock(CLOCK_REALTIME);
		if (eeg_ticks() - before >= tightest)
			continue;
		tightest = eeg_ticks() - before;
		anchor->ticks = eeg_clock_uses_tsc ?
					before + (after - before) / 2 :
					monotonic;
		anchor->monotonic_ns = monotonic;
		anchor->wall_ns = wall;
	}
}
