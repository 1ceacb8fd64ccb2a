/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/view_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "preload/budget.h"
#include "preload/clock.h"
#include "preload/folder.h"
#include "preload/memory.h"
#include "preload/settings.h"
#include "tools/base/files.h"
#include "tools/base/proc.h"

#define STEP_PARTS 8
#define RETRY_NS 100000000

/* Someone has truncated the usage page, which works unshared too. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	if ((uintptr_t)info->si_addr - (uintptr_t)&eeg_usage >= EEG_PAGE ||
	    !eeg_blank_pages(&eeg_usage, EEG_PAGE)) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

bool eeg_views_open(struct eeg_views *views, const char *folder,
		    const struct eeg_identity *machine)
{
	struct sigaction action = { .sa_sigaction = on_bus_error,
				    .sa_flags = SA_SIGINFO },
			 before;

	views->self = *machine;
	views->self.anchors[0].wall_ns = eeg_wall_ns();
	views->from_ns = eeg_settings.delay_ns ?
				 eeg_now_ns() + eeg_settings.delay_ns :
				 0;
	views->to_ns = eeg_settings.duration_ns ?
			       eeg_now_ns() + eeg_settings.delay_ns +
				       eeg_settings.duration_ns :
			       UINT64_MAX;
	errno = -eeg_make_folder(folder, true);
	if (errno || !(views->folder = realpath(folder, NULL)))
		return false;
	/* The command must inherit it if it is ignored. */
	if (!sigaction(SIGBUS, NULL, &before) && before.sa_handler == SIG_DFL)
		sigaction(SIGBUS, &action, NULL);
	errno = -eeg_budget_open(
		views->folder,
		(struct eeg_budget_terms){ &views->self,
					   eeg_choose_reserve(views->folder), 0,
					   true });
	return !errno;
}

bool eeg_views_take(const struct eeg_views *views, uint64_t ns)
{
	return ns >= views->from_ns && ns < views->to_ns &&
	       eeg_usage.paused_wall_ns <
		       EEG_MAX(eeg_usage.resumed_wall_ns,
			       views->self.anchors[0].wall_ns);
}

static void fail(struct eeg_view_file *file, enum eeg_stop_reason refusal,
		 int error)
{
	struct eeg_views *views = file->views;

	file->header->remarks |= EEG_REMARK_KERNEL_LOST;
	if (views->refusal || views->error)
		return;
	views->refusal = refusal;
	views->error = error;
}

static enum eeg_stop_reason lengthen(struct eeg_view_file *file, uint64_t more)
{
	uint64_t oldest_ns = file->reused < file->sealed.count ?
				     file->sealed.items[file->reused].last_ns :
				     0;
	enum eeg_stop_reason refusal =
		file->size + more > eeg_settings.max_size ?
			EEG_STOP_MAX_SIZE :
			eeg_budget_take(&(struct eeg_demand){
				file->views->folder, file->size, more,
				oldest_ns ? eeg_wall_ns() - eeg_now_ns() +
						    oldest_ns :
					    UINT64_MAX });

	eeg_budget_report(file->header);
	if (!refusal)
		file->size += more;
	/* So that a count of the folder finds what was granted. */
	if (!refusal && file->is_open && ftruncate(file->fd, (off_t)file->size))
		fail(file, 0, errno);
	return refusal;
}

bool eeg_view_file_create(struct eeg_view_file *file)
{
	const struct eeg_identity *identity = &file->header->identity;
	enum eeg_stop_reason refusal;
	char *path;

	if (file->was_tried)
		return file->is_open;
	file->was_tried = true;
	file->header->max_total =
		eeg_settings.keep_last ? eeg_settings.max_total : 0;
	refusal = lengthen(file, EEG_PAGE);
	if (refusal) {
		fail(file, refusal, 0);
		return false;
	}
	path = eeg_format("%s/%" PRIu32 "-%" PRIx64 "-kernel" EEG_FILE_SUFFIX,
			  file->views->folder, identity->pid,
			  identity->anchors[0].monotonic_ns);
	file->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	file->is_open = file->fd >= 0;
	if (file->is_open)
		flock(file->fd, LOCK_SH | LOCK_NB);
	else
		fail(file, 0, errno);
	free(path);
	return file->is_open;
}

static uint64_t reuse_oldest(struct eeg_view_file *file)
{
	struct eeg_process_header *header = file->header;
	struct eeg_sealed_page page = file->sealed.items[file->reused++];

	header->remarks |= EEG_REMARK_KERNEL_LOST;
	header->overwritten_calls += EEG_MAX(page.calls, 1);
	header->overwritten_until_ticks =
		EEG_MAX(header->overwritten_until_ticks, page.last_ns);
	if (file->reused > file->sealed.count / 2) {
		file->sealed.count -= file->reused;
		memmove(file->sealed.items, file->sealed.items + file->reused,
			file->sealed.count * sizeof(page));
		file->reused = 0;
	}
	return page.offset;
}

uint64_t eeg_view_file_take_page(struct eeg_view_file *file)
{
	struct eeg_process_header *header = file->header;

	if (!eeg_view_file_create(file))
		return 0;
	if (header->end == file->size && eeg_now_ns() >= file->retry_ns &&
	    lengthen(file, eeg_whole_pages(file->size / STEP_PARTS)) &&
	    (header->full_reason = lengthen(file, EEG_PAGE)))
		file->retry_ns = eeg_now_ns() + RETRY_NS;
	if (header->end < file->size)
		return (header->end += EEG_PAGE) - EEG_PAGE;
	if (file->reused < file->sealed.count)
		return reuse_oldest(file);
	header->remarks |= EEG_REMARK_KERNEL_LOST;
	return 0;
}

void eeg_view_file_give_page(struct eeg_view_file *file,
			     struct eeg_sealed_page page)
{
	if (eeg_settings.keep_last)
		eeg_list_add(&file->sealed, page);
}

void eeg_view_file_write(struct eeg_view_file *file, const void *bytes,
			 size_t size, uint64_t offset)
{
	if (file->is_open && !eeg_write_at(file->fd, bytes, size, offset))
		fail(file, 0, errno);
}

void eeg_view_file_close(struct eeg_view_file *file)
{
	if (file->is_open && !ftruncate(file->fd, (off_t)file->header->end))
		eeg_budget_give_back(file->size - file->header->end);
	if (file->is_open)
		close(file->fd);
	eeg_list_free(&file->sealed);
}
