/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_HOOKS_PROGRAMS_H
#define EEG_HOOKS_PROGRAMS_H

/* For syscall(): execve or execveat, with the same arguments. */
long eeg_exec_by_number(long (*real)(long, long, long, long, long, long, long),
			long number, long a, long b, long c, long d, long e);

#endif
