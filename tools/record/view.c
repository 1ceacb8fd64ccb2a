/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/view.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "format/checksum.h"
#include "tools/record/machine.h"

#define PAGE_ROOM (EEG_PAGE - sizeof(struct eeg_block_header))
#define EVENT_MAX (EEG_OPENING_MAX + EEG_OUTCOME_MAX + 64)
#define TEXT_MAX 2048

static struct eeg_anchor anchor_at(uint64_t ns)
{
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);
	return (struct eeg_anchor){ ns, ns,
				    (uint64_t)wall.tv_sec * 1000000000 +
					    (uint64_t)wall.tv_nsec -
					    eeg_now_ns() + ns };
}

static void write_header(struct eeg_view *view)
{
	view->header.identity_checksum = eeg_checksum(
		&view->header.identity, sizeof(view->header.identity));
	eeg_view_file_write(&view->file, &view->header, sizeof(view->header),
			    0);
}

struct eeg_view *eeg_view_open(struct eeg_views *views,
			       const struct eeg_identity *identity,
			       uint64_t start_ns, uint32_t remarks)
{
	struct eeg_view *view = eeg_alloc(1, sizeof(*view));

	view->file = (struct eeg_view_file){ .views = views,
					     .header = &view->header };
	view->header = (struct eeg_process_header){
		.version = EEG_PROCESS_VERSION,
		.header_size = EEG_PAGE,
		.identity = *identity,
		.end = EEG_PAGE,
		.remarks = remarks | EEG_REMARK_NO_TSC,
		.last_anchor = anchor_at(start_ns + 1),
	};
	memcpy(view->header.magic, EEG_KERNEL_MAGIC,
	       sizeof(view->header.magic));
	view->header.identity.anchors[0] = anchor_at(start_ns);
	view->header.identity.anchors[1] = view->header.last_anchor;
	if (start_ns < views->from_ns) {
		view->header.remarks |= EEG_REMARK_DELAYED;
		view->header.overwritten_until_ticks = views->from_ns;
	}
	if (eeg_views_take(views, start_ns) &&
	    eeg_view_file_create(&view->file))
		write_header(view);
	return view;
}

static uint8_t *next_in(const struct eeg_page *page)
{
	return (uint8_t *)(page->block + 1) + page->block->used;
}

static void commit(struct eeg_page *page, const uint8_t *end)
{
	page->block->used = (uint32_t)(end - (uint8_t *)(page->block + 1));
}

static bool has_room(const struct eeg_page *page, size_t size)
{
	return page->block && page->block->used + size <= PAGE_ROOM;
}

static void flush_page(struct eeg_view *view, struct eeg_page *page)
{
	if (!page->offset || page->flushed == page->block->used)
		return;
	/* A reader must not find the length before the bytes. */
	eeg_view_file_write(&view->file, page->block + 1, page->block->used,
			    page->offset + sizeof(*page->block));
	eeg_view_file_write(&view->file, page->block, sizeof(*page->block),
			    page->offset);
	page->flushed = page->block->used;
}

static void close_page(struct eeg_view *view, struct eeg_page *page)
{
	if (page->block) {
		page->block->control_end = page->block->used;
		page->block->checksum = eeg_seal_of(
			page->block,
			eeg_checksum(page->block + 1, page->block->used));
		page->flushed = UINT32_MAX;
		flush_page(view, page);
	}
	if (page->block && page->offset &&
	    page->block->type == EEG_BLOCK_EVENTS)
		eeg_view_file_give_page(
			&view->file,
			(struct eeg_sealed_page){ page->offset,
						  page->block->last_ticks,
						  page->block->calls });
	free(page->block);
	*page = (struct eeg_page){ 0 };
}

static struct eeg_page new_page(const struct eeg_view *view,
				struct eeg_block_header block)
{
	struct eeg_page page = { .block = eeg_alloc(1, EEG_PAGE) };

	block.magic = EEG_BLOCK_MAGIC;
	block.size = EEG_PAGE;
	block.anchor = view->header.identity.anchors[0];
	block.check = eeg_check_of(&block);
	*page.block = block;
	return page;
}

static bool place_page(struct eeg_view *view, struct eeg_page *page)
{
	if (!page->offset &&
	    (page->offset = eeg_view_file_take_page(&view->file)))
		eeg_view_file_write(&view->file, page->block, EEG_PAGE,
				    page->offset);
	return page->offset;
}

static void flush_definitions(struct eeg_view *view)
{
	size_t kept = 0;

	if (!view->file.is_open)
		return;
	eeg_for_each(page, &view->definitions) {
		if (place_page(view, page) &&
		    page != eeg_list_last(&view->definitions)) {
			close_page(view, page);
			continue;
		}
		flush_page(view, page);
		view->definitions.items[kept++] = *page;
	}
	view->definitions.count = kept;
}

static uint8_t *begin_control(struct eeg_page *page, enum eeg_record_type type)
{
	return eeg_put_control_type(next_in(page), type);
}

static void end_control(struct eeg_page *page, const uint8_t *end)
{
	eeg_put_control_length(next_in(page), end);
	commit(page, end);
}

/* With room for eight numbers and this much more. */
static uint8_t *begin_definition(struct eeg_view *view,
				 enum eeg_record_type type, size_t size)
{
	if (!view->definitions.count ||
	    !has_room(eeg_list_last(&view->definitions),
		      EEG_CONTROL_OVERHEAD + 8 * EEG_VARINT_MAX + size))
		eeg_list_add(&view->definitions,
			     new_page(view,
				      (struct eeg_block_header){
					      .type = EEG_BLOCK_DEFINITIONS }));
	return begin_control(eeg_list_last(&view->definitions), type);
}

static void end_definition(struct eeg_view *view, const uint8_t *end)
{
	end_control(eeg_list_last(&view->definitions), end);
}

void eeg_view_program(struct eeg_view *view, const char *path)
{
	size_t length = strnlen(path, TEXT_MAX);

	end_definition(
		view,
		eeg_put_varint(
			eeg_put_bytes(begin_definition(view, EEG_RECORD_PROCESS,
						       length),
				      path, length),
			0));
}

void eeg_view_notice(struct eeg_view *view, enum eeg_notice_topic topic,
		     const char *subject, const char *reason)
{
	size_t length = strnlen(reason, TEXT_MAX);
	uint8_t *out = begin_definition(view, EEG_RECORD_NOTICE,
					strlen(subject) + length);

	out = eeg_put_bytes(eeg_put_varint(out, topic), subject,
			    strlen(subject));
	end_definition(view, eeg_put_bytes(out, reason, length));
}

uint32_t eeg_view_module(struct eeg_view *view, const char *path,
			 struct eeg_cursor build_id, uint64_t base,
			 uint64_t start, uint64_t end)
{
	uint64_t numbers[] = { ++view->modules, view->header.last_anchor.ticks,
			       base, start, end };
	size_t length = strnlen(path, TEXT_MAX),
	       id_size = EEG_MIN(build_id.left, 64);
	uint8_t *out =
		begin_definition(view, EEG_RECORD_MODULE, length + id_size);

	for (size_t i = 0; i < EEG_COUNT_OF(numbers); i++)
		out = eeg_put_varint(out, numbers[i]);
	end_definition(view,
		       eeg_put_bytes(eeg_put_bytes(out, build_id.next, id_size),
				     path, length));
	return view->modules;
}

/* Numbers are even, as those of defined sites must be. */
static bool is_new(struct eeg_view *view, uint64_t key, uint32_t *number)
{
	*number = (uint32_t)eeg_map_get(&view->numbers, key);
	if (*number)
		return false;
	*number = 2 * ((uint32_t)view->numbers.count + 1);
	eeg_map_put(&view->numbers, key, *number);
	return true;
}

uint32_t eeg_view_site(struct eeg_view *view, unsigned call,
		       enum eeg_stack_end end,
		       const struct eeg_view_frame *frames, size_t depth)
{
	uint32_t site;
	uint8_t *out;

	if (!is_new(view,
		    eeg_checksum_more(call << 8 | end, frames,
				      depth * sizeof(*frames)),
		    &site))
		return site;
	out = begin_definition(view, EEG_RECORD_SITE,
			       depth * (EEG_VARINT_MAX + 5));
	out = eeg_put_varint(
		eeg_put_varint(eeg_put_varint(eeg_put_varint(out, site), call),
			       end),
		depth);
	for (size_t i = 0; i < depth; i++)
		out = eeg_put_varint(eeg_put_varint(out, frames[i].module),
				     frames[i].offset);
	end_definition(view, out);
	return site;
}

uint32_t eeg_view_string(struct eeg_view *view, const char *text)
{
	size_t length = strnlen(text, TEXT_MAX);
	uint32_t string;

	if (is_new(view, eeg_checksum(text, length), &string))
		end_definition(
			view,
			eeg_put_bytes(
				eeg_put_varint(
					eeg_put_varint(
						begin_definition(
							view, EEG_RECORD_STRING,
							length),
						string),
					false),
				text, length));
	return string;
}

uint32_t eeg_view_named_site(struct eeg_view *view, unsigned call,
			     const char *name)
{
	uint32_t string = eeg_view_string(view, name), site;

	if (is_new(view, (uint64_t)call << 32 | string, &site))
		end_definition(
			view,
			eeg_put_varint(
				eeg_put_varint(
					eeg_put_varint(
						begin_definition(
							view,
							EEG_RECORD_NAMED_SITE,
							0),
						site),
					eeg_bare_site(call)),
				string));
	return site;
}

uint32_t eeg_view_known(const struct eeg_view *view, uint64_t key)
{
	return (uint32_t)eeg_map_get(&view->numbers, key);
}

uint32_t eeg_view_script_frame(struct eeg_view *view, uint64_t key,
			       const char *function, const char *file,
			       uint32_t line)
{
	uint64_t fields[] = { eeg_view_string(view, function),
			      eeg_view_string(view, file), line,
			      EEG_LANGUAGE_PYTHON };
	uint32_t number;
	uint8_t *out;

	is_new(view, key, &number);
	out = eeg_put_varint(begin_definition(view, EEG_RECORD_SCRIPT_FRAME, 0),
			     number);
	for (size_t i = 0; i < EEG_COUNT_OF(fields); i++)
		out = eeg_put_varint(out, fields[i]);
	end_definition(view, out);
	return number;
}

static bool make_room(struct eeg_view *view, struct eeg_view_stream *stream,
		      size_t more)
{
	uint8_t *out;

	if (has_room(&stream->page, EVENT_MAX + more))
		return true;
	close_page(view, &stream->page);
	if (!eeg_view_file_create(&view->file))
		return false;
	stream->number = stream->number ? stream->number : ++view->streams;
	stream->last_ns = EEG_MAX(stream->last_ns,
				  view->header.identity.anchors[0].ticks);
	stream->last_address = 0;
	flush_definitions(view);
	stream->page = new_page(view, (struct eeg_block_header){
					      .type = EEG_BLOCK_EVENTS,
					      .stream = stream->number,
					      .sequence = stream->sequence + 1,
					      .base_ticks = stream->last_ns });
	if (!place_page(view, &stream->page)) {
		close_page(view, &stream->page);
		return false;
	}
	stream->sequence++;
	out = eeg_put_varint(begin_control(&stream->page, EEG_RECORD_THREAD),
			     EEG_KERNEL_SERIALS + stream->tid);
	out = eeg_put_varint(eeg_put_varint(out, stream->tid), stream->handle);
	end_control(&stream->page,
		    eeg_put_bytes(out, stream->name, strlen(stream->name)));
	return true;
}

uint32_t eeg_view_channel(struct eeg_view *view, struct eeg_view_stream *stream,
			  const struct eeg_view_channel *channel)
{
	size_t length = strnlen(channel->path, sizeof(channel->path));
	uint64_t fields[] = { channel->type,	   EEG_ORIGIN_FOUND,
			      channel->device,	   channel->inode,
			      channel->peer_inode, 0 };
	uint32_t number;
	uint8_t *out;

	if (stream->is_open ||
	    !make_room(view, stream, EVENT_MAX + sizeof(*channel)))
		return 0;
	is_new(view,
	       eeg_checksum_more(eeg_checksum(fields, sizeof(fields)),
				 channel->path, length),
	       &number);
	out = eeg_put_varint(begin_control(&stream->page, EEG_RECORD_CHANNEL),
			     number);
	for (size_t i = 0; i < EEG_COUNT_OF(fields); i++)
		out = eeg_put_varint(out, fields[i]);
	out = eeg_put_bytes(out, channel->local.bytes, channel->local.size);
	out = eeg_put_bytes(out, channel->peer.bytes, channel->peer.size);
	end_control(
		&stream->page,
		eeg_put_varint(eeg_put_bytes(out, channel->path, length), 0));
	return number;
}

bool eeg_view_begin(struct eeg_view *view, struct eeg_view_stream *stream,
		    uint32_t site, uint64_t ns, uint64_t subject)
{
	uint8_t *out;

	if (stream->is_open || !eeg_views_take(view->file.views, ns) ||
	    !make_room(view, stream, 0))
		return false;
	ns = EEG_MAX(ns, stream->last_ns);
	out = eeg_put_varint(eeg_put_varint(next_in(&stream->page), site),
			     ns - stream->last_ns);
	commit(&stream->page,
	       eeg_put_subject(out, subject, &stream->last_address));
	stream->page.block->calls++;
	stream->page.block->last_ticks = stream->last_ns = ns;
	return stream->is_open = true;
}

void eeg_view_end(struct eeg_view_stream *stream, uint64_t ns,
		  struct eeg_outcome outcome)
{
	if (!stream->is_open)
		return;
	outcome.ticks = ns > stream->last_ns ? ns - stream->last_ns : 0;
	commit(&stream->page,
	       eeg_put_outcome(next_in(&stream->page), &outcome));
	stream->is_open = false;
}

void eeg_view_rename(struct eeg_view *view, struct eeg_view_stream *stream,
		     uint64_t ns, const char *name)
{
	snprintf(stream->name, sizeof(stream->name), "%s", name);
	if (!stream->is_open && eeg_views_take(view->file.views, ns) &&
	    make_room(view, stream, 0))
		end_control(
			&stream->page,
			eeg_put_bytes(
				eeg_put_varint(
					eeg_put_varint(
						begin_control(
							&stream->page,
							EEG_RECORD_THREAD_NAME),
						stream->tid),
					ns),
				stream->name, strlen(stream->name)));
}

void eeg_view_flush(struct eeg_view *view, uint64_t ns)
{
	flush_definitions(view);
	view->header.last_anchor =
		anchor_at(EEG_MAX(ns, view->header.identity.anchors[1].ticks));
	write_header(view);
}

void eeg_view_flush_stream(struct eeg_view *view,
			   struct eeg_view_stream *stream)
{
	flush_page(view, &stream->page);
}

void eeg_view_close_stream(struct eeg_view *view,
			   struct eeg_view_stream *stream)
{
	flush_definitions(view);
	close_page(view, &stream->page);
}

void eeg_view_close(struct eeg_view *view, uint64_t ns, enum eeg_ending ending)
{
	flush_definitions(view);
	eeg_for_each(page, &view->definitions)
		close_page(view, page);
	eeg_list_free(&view->definitions);
	view->header.ending = ending;
	eeg_view_flush(view, ns);
	eeg_view_file_close(&view->file);
	eeg_map_free(&view->numbers);
	free(view);
}
