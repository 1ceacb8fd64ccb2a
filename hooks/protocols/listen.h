/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the bytes of a transfer say about its requests. By default that is only
 * where HTTP/2's streams begin and end. EEG_ENABLE=protocols adds the other
 * protocols, and names.
 */
#ifndef EEG_HOOKS_PROTOCOLS_LISTEN_H
#define EEG_HOOKS_PROTOCOLS_LISTEN_H

#include <sys/uio.h>

#include "preload/call.h"

struct eeg_heard {
	int fd;
	uint32_t channel;
	bool receiving;
	bool is_plaintext; /* from a TLS library, and not from the socket */
	const struct iovec
		*parts; /* NULL if they never were in the program's memory */
	size_t count;
};

/*
 * After a call that moved outcome->result bytes; sets its details. The writer
 * is busy. False if there is no more to be learnt from such bytes.
 */
bool eeg_listen(struct eeg_writer *writer, struct eeg_outcome *outcome,
		const struct eeg_heard *heard);

/* The descriptor on which this thread last received a record of TLS, plus one.
 */
extern __thread int eeg_tls_descriptor;

#endif
