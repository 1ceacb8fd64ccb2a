/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/attach/filters.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "preload/seccomp.h"
#include "tools/record/inspect.h"

/* A container's filter fails sockets of some families, which harms nothing. */
static bool allows_errors(const struct sock_filter *code, unsigned length,
			  enum eeg_filter_verdict *verdict)
{
	static struct sock_filter lenient[BPF_MAXINSNS];

	for (unsigned i = 0; i < length; i++) {
		lenient[i] = code[i];
		if (code[i].code == (BPF_RET | BPF_K) &&
		    (code[i].k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO)
			lenient[i].k = SECCOMP_RET_ALLOW;
	}
	if (!eeg_filter_spares_options(lenient, length))
		*verdict = EEG_FILTERS_FORBID_OPTIONS;
	return eeg_filter_spares_us(lenient, length);
}

enum eeg_filter_verdict eeg_judge_filters(uint32_t tid)
{
	static struct sock_filter code[BPF_MAXINSNS];
	enum eeg_filter_verdict verdict = EEG_FILTERS_ALLOW;
	struct eeg_task_facts facts, own;
	long length;

	eeg_read_task_facts(tid, &facts);
	if (facts.seccomp != SECCOMP_MODE_FILTER)
		return facts.seccomp ? EEG_FILTERS_FORBID : verdict;
	for (long i = 0;
	     (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, i, code)) > 0;
	     i++)
		if (!eeg_filter_spares_loading(code, (unsigned)length) ||
		    !allows_errors(code, (unsigned)length, &verdict))
			return EEG_FILTERS_FORBID;
	if (errno == ENOENT)
		return verdict;
	/* Under a filter none can be read. As many as we have are taken to be
	 * those of the container that we share. */
	eeg_read_task_facts((uint32_t)getpid(), &own);
	return own.filters && own.filters == facts.filters &&
			       eeg_namespace_of(tid, "pid") ==
				       eeg_namespace_of((uint32_t)getpid(),
							"pid") ?
		       EEG_FILTERS_ALLOW :
		       EEG_FILTERS_UNREAD;
}
