/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Node keeps its timers in JavaScript, but reads the clock for each that it
 * sets, through uv_update_time(). So libuv's clock_gettime() comes here. The
 * new timer is then on the stack, and is known by being a list of itself alone:
 *
 *   { _idleTimeout: 200, _idlePrev: itself, _idleNext: itself, ... }
 */
#include "hooks/runtimes/node/timers.h"

#include <dlfcn.h>
#include <string.h>
#include <time.h>

#include "hooks/runtimes/cache.h"
#include "hooks/runtimes/node/objects.h"
#include "preload/call.h"
#include "preload/redirect.h"
#include "preload/sites.h"

#define WORD sizeof(uintptr_t)
/* After an object's map, and its tables of properties and of elements. */
#define FIRST_FIELD (3 * WORD)
#define CALLER_WORDS 16
#define TIMER_WORDS 256
#define DELAY_MAX_MS 2147483647.0
#define IS_NO_TIMERS UINT64_MAX

static struct {
	uintptr_t start;
	size_t size;
} update_time;

static int (*real_clock_gettime)(clockid_t, struct timespec *);

/* In ms; 0 if it is no new timer. */
static double delay_of(struct eeg_pages *pages, uintptr_t timer)
{
	uintptr_t delay;
	double ms;

	if (!(timer & 1) ||
	    eeg_v8_field(pages, timer, FIRST_FIELD + WORD) != timer ||
	    eeg_v8_field(pages, timer, FIRST_FIELD + 2 * WORD) != timer)
		return 0;
	delay = eeg_v8_field(pages, timer, FIRST_FIELD);
	if (!(delay & 1))
		return eeg_v8_integer(delay);
	if (eeg_v8_type(pages, delay) != eeg_v8.number_type)
		return 0;
	delay = eeg_v8_field(pages, delay, WORD);
	memcpy(&ms, &delay, sizeof(ms));
	return ms;
}

/* One site's stack has it in the same place, until that is compiled anew. */
static double find_delay(uint32_t site, const uintptr_t *frame)
{
	uint64_t key = eeg_mix(eeg_scramble((uintptr_t)frame), site),
		 known = eeg_cache_get(key);
	struct eeg_pages pages = { { 0 } };
	double ms = known && known <= TIMER_WORDS ?
			    delay_of(&pages, frame[known]) :
			    0;

	if (ms >= 1 || known == IS_NO_TIMERS)
		return ms;
	for (known = 1; known <= TIMER_WORDS; known++)
		if ((ms = delay_of(
			     &pages,
			     eeg_peek_word(&pages,
					   (uintptr_t)(frame + known)))) >= 1)
			break;
	eeg_cache_put(key, known <= TIMER_WORDS ? known : IS_NO_TIMERS);
	return ms;
}

static __attribute__((noinline)) void note_timer(const uintptr_t *frame)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_NODE);
	struct eeg_call call;
	uint32_t site;
	double ms;

	if (!writer || !(writer = eeg_writer_take(writer)))
		return;
	site = eeg_site_of(writer, EEG_CALL_timer_set, NULL, frame);
	ms = find_delay(site, frame);
	if (!(ms >= 1 && ms <= DELAY_MAX_MS))
		eeg_writer_put(writer);
	else if (eeg_call_begin_at(&call, writer, site, 0))
		eeg_call_end(&call,
			     &(struct eeg_outcome){
				     .result = (int64_t)ms * 1000000 + 1 });
}

/* Every caller has at least a thread's start above it on the stack. */
static int read_clock(clockid_t clock, struct timespec *time)
{
	const uintptr_t *frame = EEG_FRAME();

	for (size_t i = 1; i < CALLER_WORDS && !eeg_process_is_off(); i++) {
		if (frame[i] - update_time.start < update_time.size) {
			note_timer(frame);
			break;
		}
	}
	return real_clock_gettime(clock, time);
}

static void *choose(const char *symbol, void *function, void *context)
{
	(void)context;
	return strcmp(symbol, "clock_gettime") != 0 ? function :
						      (void *)read_clock;
}

static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
	static const struct eeg_elf_image anywhere = { .end = UINTPTR_MAX };
	const ElfW(Sym) * symbol;
	struct eeg_elf_image image;

	(void)size, (void)context;
	eeg_elf_describe(&image, info->dlpi_addr, info->dlpi_phdr,
			 info->dlpi_phnum);
	symbol = eeg_find_symbol(&image, "uv_update_time");
	if (!symbol)
		return 0;
	update_time.start = image.base + symbol->st_value;
	update_time.size = symbol->st_size;
	eeg_redirect_imports(&image, &anywhere, choose, NULL);
	return 1;
}

/* The program's own, which may be an interposer's. */
void eeg_node_watch_timers(void)
{
	real_clock_gettime = dlsym(RTLD_DEFAULT, "clock_gettime");
	if (real_clock_gettime)
		dl_iterate_phdr(visit, NULL);
}
