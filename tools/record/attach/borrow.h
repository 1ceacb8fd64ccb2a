/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Borrowing one thread of a process, through ptrace, to run the stub. The other
 * threads are never stopped.
 *
 *   thread   -- its wait --|  stub ... |  dlopen, eeg_attach  |-- its wait --
 *   we                     |stop, look |fill                  |put back
 */
#ifndef EEG_TOOLS_RECORD_ATTACH_BORROW_H
#define EEG_TOOLS_RECORD_ATTACH_BORROW_H

#include "tools/record/attach/filters.h"
#include "tools/record/attach/target.h"

enum eeg_loan_result {
	EEG_LOAN_UNFIT, /* at that moment; another may do */
	EEG_LOAN_REFUSED,
	EEG_LOAN_FILTERED,
	EEG_LOAN_FAILED, /* with the error */
	EEG_LOAN_MADE,	 /* with the library's result */
};

struct eeg_loan {
	const struct eeg_target *target;
	uint64_t request_offset;
	/* Writes the memory file, and keeps the descriptor. */
	bool (*fill)(struct eeg_loan *loan, int fd);
	void *context;

	enum eeg_filter_verdict verdict;
	long result;
	char error[256];
	uint64_t sp; /* where the thread was */
};

enum eeg_loan_result eeg_borrow(struct eeg_loan *loan, uint32_t tid);

#endif
