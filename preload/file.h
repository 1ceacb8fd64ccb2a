/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Space in the process file.
 *
 * The file stays a little longer than its data, and is mapped in windows, each
 * made from its predecessor by mremap(). A page gets its disk block before it
 * is touched. A store can still fault, if the file is truncated or a
 * copy-on-write disk fills; the file is then abandoned, and blank memory takes
 * its place under any thread that is writing. Since others can write to the
 * file, no address or length is ever taken from it unchecked. Callers are
 * inside (preload/inside.h).
 */
#ifndef EEG_PRELOAD_FILE_H
#define EEG_PRELOAD_FILE_H

#include <signal.h>

#include "preload/own_file.h"

/*
 * Writes this header, and maps eeg_header. The draft must stay. Returns a
 * reason of EEG_STOP_NONE, or an error of EEXIST if that name is taken.
 */
struct eeg_shortage eeg_file_create(const char *folder, const char *path,
				    struct eeg_process_header *draft);

/* In a forked child, the mappings are the parent's. */
void eeg_file_disinherit(void);

/* Lets go of the file, and keeps its windows' addresses for the next one. */
void eeg_file_release(void);

/*
 * Returns the offset of `size` zeroed, writable bytes, or 0. Other processes'
 * files from before `worth_wall_ns` may make way for them.
 */
uint64_t eeg_file_allocate(uint32_t size, uint64_t worth_wall_ns,
			   struct eeg_shortage *shortage);
void *eeg_file_at(uint64_t offset);
uint64_t eeg_file_used(void);

/* Makes old bytes writable again. */
bool eeg_file_reuse(void *block, uint32_t size, struct eeg_shortage *shortage);

/* False, and the file is abandoned, if someone has written over its header. */
bool eeg_file_is_intact(void);

/* The claim for SIGBUS; see preload/signals.h. */
bool eeg_file_claim_fault(const siginfo_t *info, void *context);

/* Before becoming that user for good. False if the file could then not grow. */
bool eeg_file_admit_user(uid_t user);

/*
 * Lengthens the file ahead, for a time when that cannot be done. With
 * `wholly`, the space can be handed out with no system call at all.
 */
void eeg_file_stock_up(bool wholly);

/* Cuts off the unused tail. The file grows again if more is recorded. */
void eeg_file_trim(void);

#endif
