/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/device/call.h"

/* CU_STREAM_PER_THREAD, and the runtime's name for the same. */
#define PER_THREAD_STREAM 2
#define EVENTS_MAX 64

uint64_t eeg_indirect_value(const struct eeg_device_call *call,
			    struct eeg_operand operand)
{
	const uint64_t *word = &call->arguments->words[operand.word];

	if (!*word ||
	    (!call->succeeded &&
	     (*word % operand.width ||
	      !eeg_is_readable((*word + operand.offset) & -sizeof(*word)))))
		return 0;
	return eeg_read_value(*word + operand.offset, operand.width);
}

EEG_INLINE uint64_t queue_of(const struct eeg_device_call *call)
{
	uint64_t queue = eeg_operand_value(call, call->signature->queue);

	return !queue && call->signature->per_thread ? PER_THREAD_STREAM :
						       queue;
}

void eeg_device_call_begin(struct eeg_device_call *call)
{
	const struct eeg_signature *signature = call->signature;
	unsigned id = signature->call;
	struct eeg_writer *writer =
		id ? eeg_writer_for(call->library->api->family) : NULL;

	if (!writer)
		return;
	if (eeg_operand_value(call, signature->blocking))
		id = EEG_CALL_device_blocking_copy;
	call->is_recorded = eeg_call_begin_named(
		&call->record, writer, id, &call->binding->name,
		eeg_call_is(id, EEG_IS_HAS_QUEUE) &&
				!signature->queue.is_indirect ?
			queue_of(call) :
			0,
		call->frame);
}

void eeg_device_call_run(struct eeg_device_call *call)
{
	const struct eeg_signature *signature = call->signature;
	uint64_t *place = &call->arguments->words[signature->status.word];
	int32_t status = 0;

	if (signature->status.width && !*place)
		*place = (uintptr_t)&status;
	call->returned = eeg_call_real(call->binding, call->arguments);
	if (call->is_recorded)
		call->outcome.ticks = eeg_call_outcome(&call->record).ticks;
	if (signature->status.width) {
		status = *(const int32_t *)*place;
		*place = *place == (uintptr_t)&status ? 0 : *place;
	} else if (!signature->returns_other) {
		status = (int32_t)call->returned;
	}
	call->outcome.result = status;
	call->succeeded = !status;
}

static uint64_t element_bytes(const struct eeg_device_call *call)
{
	/* By ncclDataType_t. */
	static const uint8_t sizes[] = { 1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1 };
	uint64_t type = eeg_operand_value(call, call->signature->data_type);

	if (call->signature->data_type.width)
		return type < sizeof(sizes) ? sizes[type] : 0;
	return call->signature->unit ? call->signature->unit : 1;
}

static const uint64_t *list_of(const struct eeg_device_call *call,
			       struct eeg_operand first, uint64_t *count)
{
	const uint64_t *items =
		(const uint64_t *)call->arguments->words[first.word];

	*count = call->succeeded && items ?
			 eeg_operand_value(call, call->signature->count) :
			 0;
	return items;
}

uint64_t eeg_device_call_bytes(const struct eeg_device_call *call)
{
	const struct eeg_signature *signature = call->signature;
	uint64_t bytes = 0, count;

	if (!signature->size[0].width ||
	    (signature->role == EEG_ROLE_EXTENT &&
	     (eeg_operand_value(call, signature->source) ||
	      eeg_operand_value(call, signature->target))))
		return 0;
	if (signature->role == EEG_ROLE_BATCH) {
		for (const uint64_t *sizes =
			     list_of(call, signature->size[0], &count);
		     count;)
			bytes += sizes[--count];
		return bytes;
	}
	bytes = element_bytes(call);
	for (size_t i = 0;
	     i < EEG_COUNT_OF(signature->size) && signature->size[i].width; i++)
		bytes *= eeg_operand_value(call, signature->size[i]);
	return bytes;
}

enum eeg_direction eeg_device_call_direction(const struct eeg_device_call *call)
{
	/* By cudaMemcpyKind: one bit for a source, one for a target, on a
	 * device. */
	static const uint8_t directions[] = { EEG_DIRECTION_ON_HOST,
					      EEG_DIRECTION_TO_DEVICE,
					      EEG_DIRECTION_TO_HOST,
					      EEG_DIRECTION_ON_DEVICE };
	enum {
		HOST = 1,
		DEVICE,
		ARRAY
	}; /* CUmemorytype */
	const struct eeg_signature *signature = call->signature;
	uint64_t kind = eeg_operand_value(call, signature->copy_kind);
	uint64_t source = eeg_operand_value(call, signature->source);
	uint64_t target = eeg_operand_value(call, signature->target);

	if (signature->copy_kind.width)
		return kind < sizeof(directions) ? directions[kind] :
						   EEG_DIRECTION_UNKNOWN;
	if (signature->direction || !source || source > ARRAY || !target ||
	    target > ARRAY)
		return signature->direction;
	return directions[(source != HOST) << 1 | (target != HOST)];
}

static uint8_t *put_if_any(uint8_t *out, enum eeg_attribute_type type,
			   uint64_t value)
{
	return value ? eeg_put_attribute(out, type, value) : out;
}

EEG_INLINE void read_shape(uint64_t *sizes, const struct eeg_device_call *call,
			   const struct eeg_operand *operands)
{
	uint64_t dimensions =
		call->signature->count.width ?
			eeg_operand_value(call, call->signature->count) :
			3;

	sizes[0] = dimensions > 0 ? eeg_operand_value(call, operands[0]) : 1;
	sizes[1] = dimensions > 1 ? eeg_operand_value(call, operands[1]) : 1;
	sizes[2] = dimensions > 2 ? eeg_operand_value(call, operands[2]) : 1;
}

/* The factors are arbitrary odd numbers. */
EEG_INLINE uint64_t hash_shapes(const uint64_t *grid, const uint64_t *block)
{
	return grid[0] * 0x6b1f93c47d20e5a9 + grid[1] * 0xd43a07be91c86f35 +
	       grid[2] * 0x2e97c1508fb3da67 + block[0] * 0xa5c86d1e3479b20b +
	       block[1] * 0x79e2b4f60ad5138d + block[2] * 0xc10d5a89e6f74c53;
}

/* A program launches few kernels in few shapes, over and over. */
static uint8_t *put_launch(struct eeg_writer *writer,
			   const struct eeg_device_call *call)
{
	uint8_t *out = writer->details;
	uint64_t grid[3], block[3], key;
	uint32_t bundle;

	read_shape(grid, call, call->signature->grid);
	read_shape(block, call, call->signature->block);
	key = ((call->kernel ? call->kernel->hash : 0) +
	       hash_shapes(grid, block)) |
	      2;
	bundle = eeg_find_bundle(key);
	if (unlikely(!bundle)) {
		if (call->kernel)
			out = put_if_any(out, EEG_ATTRIBUTE_kernel,
					 eeg_name_number(writer, call->kernel));
		if (grid[0])
			out = eeg_put_numbers(out, EEG_ATTRIBUTE_grid, grid, 3);
		if (block[0])
			out = eeg_put_numbers(out, EEG_ATTRIBUTE_block, block,
					      3);
		bundle = eeg_define_bundle(writer, key, writer->details,
					   (size_t)(out - writer->details));
	}
	return bundle ? eeg_put_attribute(writer->details, EEG_ATTRIBUTE_bundle,
					  bundle) :
			out;
}

static uint8_t *put_events(uint8_t *out, const struct eeg_device_call *call)
{
	struct eeg_operand first = call->signature->event;
	const uint64_t *events;
	uint64_t count;

	if (!first.is_indirect)
		return put_if_any(out, EEG_ATTRIBUTE_event,
				  first.width ? eeg_operand_value(call, first) :
						call->event);
	events = list_of(call, first, &count);
	for (uint64_t i = count > EVENTS_MAX ? count - EVENTS_MAX : 0;
	     i < count; i++)
		out = eeg_put_attribute(out, EEG_ATTRIBUTE_event, events[i]);
	return out;
}

static uint8_t *put_membership(uint8_t *out,
			       const struct eeg_membership *membership)
{
	out = eeg_put_attribute(out, EEG_ATTRIBUTE_communicator,
				membership->identity);
	out = put_if_any(out, EEG_ATTRIBUTE_sequence, membership->sequence);
	if (membership->size)
		out = eeg_put_attribute(out, EEG_ATTRIBUTE_comm_rank,
					membership->rank);
	return put_if_any(out, EEG_ATTRIBUTE_comm_size, membership->size);
}

static uint8_t *put_attributes(struct eeg_writer *writer,
			       const struct eeg_device_call *call)
{
	const struct eeg_signature *signature = call->signature;
	uint8_t *out = call->kernel || signature->grid[0].width ?
			       put_launch(writer, call) :
			       writer->details;

	if (signature->queue.is_indirect)
		out = put_if_any(out, EEG_ATTRIBUTE_queue, queue_of(call));
	if (signature->size[0].width)
		out = put_if_any(out, EEG_ATTRIBUTE_bytes,
				 eeg_device_call_bytes(call));
	if (signature->call == EEG_CALL_device_copy ||
	    signature->call == EEG_CALL_device_blocking_copy)
		out = put_if_any(out, EEG_ATTRIBUTE_direction,
				 eeg_device_call_direction(call));
	if (signature->object.width &&
	    (call->succeeded || !signature->object.is_indirect))
		out = put_if_any(out, EEG_ATTRIBUTE_object,
				 eeg_operand_value(call, signature->object));
	if (signature->peer.width)
		out = eeg_put_attribute(
			out, EEG_ATTRIBUTE_peer,
			eeg_operand_value(call, signature->peer));
	if (signature->root.width)
		out = eeg_put_attribute(
			out, EEG_ATTRIBUTE_root,
			eeg_operand_value(call, signature->root));
	if (call->membership)
		out = put_membership(out, call->membership);
	return put_events(out, call);
}

uint64_t eeg_device_call_end(struct eeg_device_call *call)
{
	struct eeg_writer *writer =
		call->is_recorded ? eeg_call_resume(&call->record) : NULL;

	if (writer) {
		call->outcome.details = writer->details;
		call->outcome.details_size =
			(uint32_t)(put_attributes(writer, call) -
				   writer->details);
		eeg_call_end_taken(&call->record, writer, &call->outcome);
	}
	return call->returned;
}
