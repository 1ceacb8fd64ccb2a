/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/glibc_sync.h"

unsigned eeg_cond_waiters_word;

/* The word that counts waiters is the one whose bit 0 says "shared". */
__attribute__((constructor)) static void find_cond_waiters(void)
{
	union {
		pthread_cond_t cond;
		unsigned words[sizeof(pthread_cond_t) / sizeof(unsigned)];
	} sample;
	pthread_condattr_t shared;

	pthread_condattr_init(&shared);
	pthread_condattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_cond_init(&sample.cond, &shared);
	for (unsigned i = 0; i < EEG_COUNT_OF(sample.words); i++)
		if (sample.words[i] == 1)
			eeg_cond_waiters_word = i;
}
