/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/import/address.h"

#include <arpa/inet.h>
#include <string.h>

struct eeg_address_text eeg_address_text(struct eeg_cursor bytes)
{
	static const uint8_t mapped[12] = { [10] = 0xff, 0xff };
	struct eeg_address_text text = { 0 };

	if (bytes.left == 18 && !memcmp(bytes.next, mapped, sizeof(mapped)))
		bytes = eeg_cursor_over(bytes.next + sizeof(mapped), 6);
	if (bytes.left != 6 && bytes.left != 18)
		return text;
	inet_ntop(bytes.left == 6 ? AF_INET : AF_INET6, bytes.next, text.host,
		  sizeof(text.host));
	text.port = (uint16_t)(bytes.next[bytes.left - 2] << 8 |
			       bytes.next[bytes.left - 1]);
	return text;
}

bool eeg_is_loopback(const char *host)
{
	return !strncmp(host, "127.", strlen("127.")) || !strcmp(host, "::1");
}

bool eeg_is_wildcard(const char *host)
{
	return !strcmp(host, "0.0.0.0") || !strcmp(host, "::");
}
