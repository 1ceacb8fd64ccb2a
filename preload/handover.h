/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Passing the run on to a new program, which never sees it.
 *
 * It goes as the last entry of an environment that preloads this library, and
 * the library there takes it out of `environ` before main(). The entry moves to
 * the front and `environ` steps past it, because the auxiliary vector must stay
 * just behind the array, and the strings in one piece for setproctitle().
 * system() and popen() can be given no environment, so there it goes as a
 * comment before the command, and is taken out of the shell's arguments.
 */
#ifndef EEG_PRELOAD_HANDOVER_H
#define EEG_PRELOAD_HANDOVER_H

#include "preload/run.h"

/* It lives in the hook's frame, since a vfork child can free nothing. */
struct eeg_parcel {
	void *pages;
	char room[2048] __attribute__((aligned(8)));
};

/* Each returns what to pass on instead, which may be what it was given. */
char *const *eeg_pack_environment(struct eeg_parcel *parcel,
				  char *const environment[], bool is_exec);
const char *eeg_pack_command(struct eeg_parcel *parcel, const char *command);
void eeg_parcel_free(struct eeg_parcel *parcel);

/* Fills in eeg_run. False if this program was handed nothing. */
bool eeg_receive_run(void);

/* Again from the constructor, once libc has set `environ`. */
void eeg_hide_handover(void);

/* Set once eeg_run is worth passing on. */
extern bool eeg_is_handing_over EEG_HIDDEN;

/* After a change of user or root, the library may be out of the loader's reach.
 */
extern bool eeg_paths_have_changed EEG_HIDDEN;

#endif
