/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/export/protobuf.h"

#include <endian.h>
#include <string.h>

#include "tools/render/text.h"

enum wire_type {
	VARINT,
	FIXED64,
	SIZED,
};

static void put_varint(struct eeg_proto *proto, uint64_t value)
{
	eeg_list_reserve(&proto->bytes, EEG_VARINT_MAX);
	proto->bytes.count =
		(size_t)(eeg_put_varint(proto->bytes.items + proto->bytes.count,
					value) -
			 proto->bytes.items);
}

void eeg_proto_number(struct eeg_proto *proto, unsigned field, uint64_t value)
{
	put_varint(proto, field << 3 | VARINT);
	put_varint(proto, value);
}

void eeg_proto_fixed(struct eeg_proto *proto, unsigned field, uint64_t value)
{
	value = htole64(value);
	put_varint(proto, field << 3 | FIXED64);
	eeg_append_bytes(&proto->bytes, (const uint8_t *)&value, sizeof(value));
}

void eeg_proto_bytes(struct eeg_proto *proto, unsigned field, const void *bytes,
		     size_t size)
{
	put_varint(proto, field << 3 | SIZED);
	put_varint(proto, size);
	eeg_append_bytes(&proto->bytes, bytes, size);
}

void eeg_proto_text(struct eeg_proto *proto, unsigned field, const char *text)
{
	char *valid = eeg_mend(text);

	eeg_proto_bytes(proto, field, valid, strlen(valid));
	free(valid);
}

void eeg_proto_begin(struct eeg_proto *proto, unsigned field)
{
	put_varint(proto, field << 3 | SIZED);
	proto->open[proto->depth++] = proto->bytes.count;
	put_varint(proto, 0);
}

void eeg_proto_end(struct eeg_proto *proto)
{
	size_t start = proto->open[--proto->depth],
	       size = proto->bytes.count - start - 1;
	uint8_t length[EEG_VARINT_MAX];
	size_t digits = (size_t)(eeg_put_varint(length, size) - length);

	eeg_list_reserve(&proto->bytes, digits);
	if (digits > 1)
		memmove(proto->bytes.items + start + digits,
			proto->bytes.items + start + 1, size);
	memcpy(proto->bytes.items + start, length, digits);
	proto->bytes.count += digits - 1;
}

void eeg_proto_flush(struct eeg_proto *proto, FILE *out)
{
	if (proto->bytes.count)
		fwrite(proto->bytes.items, 1, proto->bytes.count, out);
	proto->bytes.count = 0;
}
