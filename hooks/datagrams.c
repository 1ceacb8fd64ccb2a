/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/datagrams.h"

#include <string.h>

#include "format/checksum.h"
#include "hooks/identify.h"

#define DIGESTED_BYTES 2048
#define DETAIL_MAX (2 + 2 * EEG_VARINT_MAX + sizeof(struct eeg_address))

static uint64_t digest_of(struct eeg_writer *writer,
			  const struct msghdr *message, size_t size)
{
	size_t wanted = size < DIGESTED_BYTES ? size : DIGESTED_BYTES, got = 0;
	/* Gathered, so that the way the buffers were split does not matter. */
	uint8_t *gathered = (uint8_t *)writer->frames;

	for (size_t i = 0; i < message->msg_iovlen && got < wanted; i++) {
		size_t part = message->msg_iov[i].iov_len;

		if (part > wanted - got)
			part = wanted - got;
		memcpy(gathered + got, message->msg_iov[i].iov_base, part);
		got += part;
	}
	return got < wanted ? 0 : eeg_checksum_more(size, gathered, got) >> 16;
}

void eeg_add_datagram(struct eeg_writer *writer, struct eeg_outcome *outcome,
		      const struct msghdr *message, size_t size, bool sent)
{
	uint8_t *start = writer->details + outcome->details_size, *out;
	struct eeg_address to = { 0 };

	if (outcome->details_size + DETAIL_MAX > sizeof(writer->details))
		return;
	if (sent && message->msg_name)
		eeg_address_from(&to, message->msg_name, message->msg_namelen);
	start[0] = EEG_DETAIL_DATAGRAM;
	out = eeg_put_varint(start + 2, size);
	out = eeg_put_varint(out, digest_of(writer, message, size));
	out = eeg_put_bytes(out, to.bytes, to.size);
	start[1] = (uint8_t)(out - start - 2);
	outcome->details = writer->details;
	outcome->details_size = (uint32_t)(out - writer->details);
}
