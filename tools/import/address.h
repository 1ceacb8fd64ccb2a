/* SPDX-License-Identifier: Apache-2.0 */
/* IP addresses as text, with an IPv4-mapped one written as plain IPv4. */
#ifndef EEG_TOOLS_IMPORT_ADDRESS_H
#define EEG_TOOLS_IMPORT_ADDRESS_H

#include <netinet/in.h>

#include "format/cursor.h"

struct eeg_address_text {
	char host[INET6_ADDRSTRLEN]; /* "" if the bytes are no address */
	uint16_t port;
};

struct eeg_address_text eeg_address_text(struct eeg_cursor bytes);

bool eeg_is_loopback(const char *host);
bool eeg_is_wildcard(const char *host);

#endif
