/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/admission.h"

#include "preload/detach.h"
#include "preload/file.h"
#include "preload/lease.h"
#include "preload/modules.h"
#include "preload/notices.h"
#include "preload/overhead.h"
#include "preload/signal_mask.h"
#include "preload/window.h"

/* A child that is still here by now was not forked just to exec. */
#define SETTLED_NS 20000000
#define ANCHOR_RECORD_MAX (EEG_CONTROL_OVERHEAD + 3 * EEG_VARINT_MAX)

struct eeg_writer *eeg_writer_take_regardless(void)
{
	struct eeg_writer *writer;

	if (eeg_thread.inside || !eeg_process_is_traced() ||
	    eeg_clock_forbidden)
		return NULL;
	writer = eeg_writer_attach();
	return writer ? eeg_writer_take(writer) : NULL;
}

struct eeg_writer *eeg_writer_take_for_definitions(void)
{
	/* What a program starts with is worth its few bytes in any case. */
	return eeg_process_is_running() && !eeg_clock_forbidden &&
			       (eeg_window_is_open() ||
				!eeg_process_is_constructed) ?
		       eeg_writer_take_regardless() :
		       NULL;
}

void eeg_record_definitions(void)
{
	struct eeg_writer *writer =
		eeg_modules_are_pending() || eeg_notices_are_pending() ?
			eeg_writer_take_for_definitions() :
			NULL;

	if (!writer)
		return;
	eeg_modules_record_with(writer);
	eeg_notices_record_with(writer);
	eeg_writer_put(writer);
}

void eeg_notice(enum eeg_notice_topic topic, const char *subject,
		const char *reason)
{
	if (eeg_notices_add(topic, subject, reason))
		eeg_record_definitions();
}

static void record_overheads(struct eeg_writer *writer)
{
	static const size_t size = EEG_CONTROL_OVERHEAD + 4 * EEG_VARINT_MAX;

	if (!eeg_thread.overhead_count ||
	    eeg_thread.overheads->ticks < EEG_STALL_TICKS ||
	    !eeg_writer_reserve(writer,
				EEG_COUNT_OF(eeg_thread.overheads) * size))
		return;
	eeg_touch_pages(&writer->events);
	for (uint32_t i = 0; i < eeg_thread.overhead_count; i++) {
		const struct eeg_overhead_span *span = &eeg_thread.overheads[i];
		uint8_t *out;

		if (span->ticks < EEG_STALL_TICKS)
			continue;
		out = eeg_control_begin(&writer->events, EEG_RECORD_OVERHEAD);
		out = eeg_put_varint(out, span->from_ticks);
		out = eeg_put_varint(out, span->ticks);
		out = eeg_put_varint(out, writer->tid);
		eeg_control_end(&writer->events,
				eeg_put_varint(out, span->cause));
	}
	eeg_thread.overhead_count = 0;
}

static void check_file(void *unused)
{
	(void)unused;
	eeg_file_is_intact();
}

/* Releases and renames went unseen during a pause. */
static void catch_up(struct eeg_writer *writer)
{
	writer->held.count = 0;
	eeg_writer_introduce_thread(writer);
}

struct eeg_writer *eeg_writer_admit(uint32_t family)
{
	struct eeg_writer *writer = NULL;
	uint64_t epoch, switches;
	uint32_t stop_reason;

	if (unlikely(!eeg_thread.mask_is_known) && eeg_own_signals)
		eeg_protect_thread();
	if (unlikely(eeg_is_attached)) {
		eeg_process_is_running();
		eeg_detach_if_over();
	}
	if (eeg_thread.inside || !eeg_process_is_running())
		return NULL;
	epoch = eeg_load(&eeg_gate.epoch);
	switches = eeg_load(&eeg_header.switches);
	stop_reason = eeg_load(&eeg_header.stop_reason);
	if (unlikely(eeg_header.version != EEG_PROCESS_VERSION))
		eeg_run_inside(check_file, NULL, NULL);
	if ((switches & 1) || (eeg_settings.disabled & family) ||
	    stop_reason == EEG_STOP_DURATION ||
	    stop_reason == EEG_STOP_DETACHED ||
	    (!stop_reason && eeg_window_is_ahead()))
		return NULL;
	if (!stop_reason)
		writer = eeg_writer_take_regardless();
	if (!writer) {
		if (family)
			eeg_process_lose_call();
		return NULL;
	}
	eeg_writer_refresh(writer);
	if (writer->switches != switches)
		catch_up(writer);
	writer->epoch = epoch;
	writer->switches = switches;
	eeg_modules_record_with(writer);
	eeg_notices_record_with(writer);
	record_overheads(writer);
	eeg_writer_put(writer);
	return writer;
}

bool eeg_writer_anchor(struct eeg_writer *writer)
{
	struct eeg_anchor now;
	uint8_t *out;

	eeg_clock_anchor(&now);
	eeg_window_schedule(&now);
	if (now.monotonic_ns - eeg_self.anchors[0].monotonic_ns > SETTLED_NS)
		eeg_modules_record_backlog(writer);
	if (eeg_writer_reserve(writer, ANCHOR_RECORD_MAX)) {
		eeg_touch_pages(&writer->events);
		out = eeg_control_begin(&writer->events, EEG_RECORD_ANCHOR);
		out = eeg_put_varint(out, now.ticks);
		out = eeg_put_varint(out, now.monotonic_ns);
		out = eeg_put_varint(out, now.wall_ns);
		eeg_control_end(&writer->events, out);
	}
	return !eeg_load(&eeg_header.stop_reason);
}
