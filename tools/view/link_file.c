/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/link_file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/files.h"

#define CHUNK_LINKS 2048
#define LINK_MAX ((size_t)7 * EEG_VARINT_MAX)

static uint8_t *put_link(uint8_t *out, const struct eeg_link *link,
			 const struct eeg_link *last)
{
	out = eeg_put_varint(out, (uint64_t)link->type << 1 | link->was_queued);
	out = eeg_put_varint(out, link->from.thread);
	out = eeg_put_varint(out, link->to_thread);
	out = eeg_put_varint(
		out, eeg_zigzag((int64_t)(link->from.id - last->from.id)));
	out = eeg_put_varint(out, eeg_zigzag((int64_t)(link->to - last->to)));
	out = eeg_put_varint(out, eeg_zigzag(link->from.ts - last->from.ts));
	return eeg_put_varint(out, eeg_zigzag(link->delay_ns));
}

static void get_link(struct eeg_cursor *cur, struct eeg_link *link)
{
	uint64_t type = eeg_cursor_varint(cur);

	link->type = (enum eeg_link_type)(type >> 1);
	link->was_queued = type & 1;
	link->from.thread = (uint32_t)eeg_cursor_varint(cur);
	link->to_thread = (uint32_t)eeg_cursor_varint(cur);
	link->from.id += (uint64_t)eeg_unzigzag(eeg_cursor_varint(cur));
	link->to += (uint64_t)eeg_unzigzag(eeg_cursor_varint(cur));
	link->from.ts += eeg_unzigzag(eeg_cursor_varint(cur));
	link->delay_ns = eeg_unzigzag(eeg_cursor_varint(cur));
}

void eeg_link_file_flush(struct eeg_link_file *file)
{
	struct eeg_link_chunk chunk = { file->size + sizeof(chunk),
					0,
					{ INT64_MAX, INT64_MAX },
					{ INT64_MIN, INT64_MIN } };
	uint8_t *bytes = eeg_resize(
			NULL, sizeof(chunk) + file->links.count * LINK_MAX, 1),
		*out = bytes + sizeof(chunk);
	struct eeg_link last = { 0 };

	eeg_for_each(link, &file->links) {
		out = put_link(out, link, &last);
		last = *link;
		for (int end = 0; end <= EEG_LINK_ARRIVAL; end++) {
			chunk.first_ts[end] = EEG_MIN(chunk.first_ts[end],
						      eeg_link_ts(link, end));
			chunk.last_ts[end] = EEG_MAX(chunk.last_ts[end],
						     eeg_link_ts(link, end));
		}
	}
	chunk.size = (uint64_t)(out - bytes) - sizeof(chunk);
	memcpy(bytes, &chunk, sizeof(chunk));
	if (!file->error &&
	    !eeg_write_at(file->fd, bytes, (size_t)(out - bytes), file->size))
		file->error = errno;
	if (!file->error)
		file->size = chunk.offset + chunk.size;
	file->links.count = 0;
	free(bytes);
}

void eeg_link_file_add(struct eeg_link_file *file, const struct eeg_link *link)
{
	eeg_list_add(&file->links, *link);
	if (file->links.count == CHUNK_LINKS)
		eeg_link_file_flush(file);
}

void eeg_link_file_catch_up(struct eeg_link_file *file, uint64_t size)
{
	struct eeg_link_chunk chunk;

	while (file->size < size && eeg_read_at(file->fd, &chunk, sizeof(chunk),
						file->size) == sizeof(chunk)) {
		eeg_list_add(&file->chunks, chunk);
		file->size = chunk.offset + chunk.size;
	}
}

const eeg_links *eeg_link_file_read(struct eeg_link_file *file,
				    const struct eeg_link_chunk *chunk)
{
	uint8_t *bytes = eeg_resize(NULL, chunk->size + 1, 1);
	struct eeg_cursor cur =
		eeg_cursor_over(bytes, eeg_read_at(file->fd, bytes, chunk->size,
						   chunk->offset));
	struct eeg_link link = { 0 };

	file->links.count = 0;
	while (cur.left) {
		get_link(&cur, &link);
		eeg_list_add(&file->links, link);
	}
	free(bytes);
	return &file->links;
}

void eeg_link_file_close(struct eeg_link_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	eeg_list_free(&file->links);
	eeg_list_free(&file->chunks);
}
