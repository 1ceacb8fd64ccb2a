/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Starting the recorder in a process that is running already. eeg-record has a
 * thread of the process call this, with the loader's lock held and the
 * program's signals blocked. The other threads run on meanwhile.
 */
#include "hooks/hook.h"

#include <string.h>
#include <sys/mman.h>

#include "hooks/identify.h"
#include "hooks/libraries.h"
#include "hooks/pipes.h"
#include "hooks/polls.h"
#include "hooks/signals.h"
#include "hooks/streams.h"
#include "preload/attach_request.h"
#include "preload/detach.h"
#include "preload/file.h"
#include "preload/imports.h"
#include "preload/lease.h"
#include "preload/memory.h"
#include "preload/modules.h"
#include "preload/overhead.h"
#include "preload/private_library.h"
#include "preload/rules.h"
#include "preload/runtime.h"
#include "preload/samples.h"

struct attachment {
	const struct eeg_attach_request *request;
	long fd;
	long result;
};

static void prepare_once(const struct attachment *attachment)
{
	static bool is_prepared;

	if (eeg_swap(&is_prepared, true))
		return;
	eeg_private_library_is_at(attachment->fd,
				  attachment->request->unwinder_offset);
	if (!eeg_rules_load_unwinder())
		eeg_process_remark(EEG_REMARK_NO_UNWINDER);
	eeg_modules_name_self(attachment->request->library);
	eeg_imports_prepare();
}

static void start(void *argument)
{
	struct attachment *attachment = argument;
	const struct eeg_attach_request *request = attachment->request;

	prepare_once(attachment);
	attachment->result = eeg_process_attach(request);
	if (attachment->result != EEG_ATTACH_DONE)
		return;
	eeg_modules_start();
	memcpy(eeg_listened_ports, request->listened,
	       sizeof(eeg_listened_ports));
	for (uint32_t i = 0; i < request->member_count; i++)
		eeg_epoll_changed(
			request->members[i].set, EPOLL_CTL_ADD,
			request->members[i].fd,
			&(struct epoll_event){
				.data.u64 = request->members[i].data },
			0);
}

static void join_sampling(void)
{
	if (!eeg_thread.inside &&
	    eeg_load(&eeg_gate.phase) == EEG_PHASE_RUNNING)
		eeg_writer_attach();
}

/* perf's samples need no signal, but cannot show a script's frames. */
static void finish(void *argument)
{
	const struct eeg_attach_request *request = argument;

	eeg_imports_hook_all();
	eeg_detach_prepare(request->loader_lock);
	if (request->has_perf && !eeg_interpreter && !eeg_compiler)
		return;
	eeg_sampler_start(eeg_record_sample);
	eeg_sampler_invite(request->threads, request->thread_count,
			   join_sampling);
}

static long attach(struct attachment *attachment, uint64_t offset)
{
	uint64_t began_ticks;

	/* In a forked child, this takes leave of the parent's recording. */
	eeg_process_is_running();
	eeg_detach_if_over();
	if (eeg_load(&eeg_gate.phase) != EEG_PHASE_OFF)
		return eeg_self.run_id == attachment->request->run_id ?
			       EEG_ATTACH_ALREADY :
			       EEG_ATTACH_TAKEN;
	if (!eeg_detach_is_complete() ||
	    !eeg_replace(&eeg_gate.phase, EEG_PHASE_OFF, EEG_PHASE_STARTING))
		return EEG_ATTACH_BUSY;
	eeg_lease_take(attachment->fd, offset - EEG_PAGE);
	eeg_run_inside(start, attachment, NULL);
	if (attachment->result != EEG_ATTACH_DONE)
		return attachment->result;
	began_ticks = eeg_overhead_begin();
	eeg_survey_libraries(true);
	eeg_hook_streams();
	eeg_find_inherited_pipes();
	eeg_record_definitions();
	eeg_run_inside(finish, (void *)attachment->request, NULL);
	eeg_adopt_handlers();
	eeg_overhead_end(began_ticks, EEG_OVERHEAD_STARTING);
	return EEG_ATTACH_DONE;
}

long eeg_attach(long fd, uint64_t offset);
EEG_EXPORT long eeg_attach(long fd, uint64_t offset)
{
	struct attachment attachment = { .fd = fd };
	uint64_t mask_note = eeg_thread.mask_note;
	long address, result;

	if (!eeg_is_attached)
		return EEG_ATTACH_UNFIT;
	address = eeg_map_unlocked(NULL, sizeof(*attachment.request),
				   MAP_SHARED, fd, offset);
	if (address < 0)
		return EEG_ATTACH_NO_FILE * (1 - address) + EEG_STOP_NO_MEMORY;
	attachment.request = (const void *)address;
	result = attach(&attachment, offset);
	eeg_sys(SYS_munmap, address, sizeof(*attachment.request));
	/* eeg-record gives the thread its own mask back. */
	eeg_thread.mask_note = mask_note;
	eeg_thread.mask_is_known = false;
	if (eeg_thread.writer)
		eeg_thread.writer->epoch = UINT64_MAX;
	return result;
}
