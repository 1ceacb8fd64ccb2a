/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/export/gzip.h"

#include <zlib.h>

#define GZIP_WINDOW (MAX_WBITS + 16)

bool eeg_gzip(eeg_bytes *bytes, struct eeg_trace *trace)
{
	z_stream stream = { .next_in = bytes->items,
			    .avail_in = (uInt)bytes->count };
	uint8_t buffer[16384];
	eeg_bytes packed = { 0 };
	int state = bytes->count > UINT32_MAX ?
			    Z_MEM_ERROR :
			    deflateInit2(&stream, Z_DEFAULT_COMPRESSION,
					 Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
					 Z_DEFAULT_STRATEGY);

	while (state == Z_OK) {
		stream.next_out = buffer;
		stream.avail_out = sizeof(buffer);
		state = deflate(&stream, Z_FINISH);
		eeg_append_bytes(&packed, buffer,
				 sizeof(buffer) - stream.avail_out);
	}
	deflateEnd(&stream);
	eeg_list_free(bytes);
	*bytes = packed;
	return state == Z_STREAM_END ||
	       eeg_fail(trace, "cannot compress: %s", zError(state));
}
