/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A double of libcupti, fed by the driver's double. The build names the newest
 * records of the real headers. With DOUBLE_TAKEN set, another tool has it.
 *
 * As cupti_activity.h says: a buffer comes back by itself only when it is full;
 * a flush leaves those with unfinished work, unless it is forced; and whoever
 * registered callbacks last gets the buffers, subscribed or not.
 */
#include <cupti.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

#include "tests/cuda/double.h"

#define BUFFERS_MAX 64

union record {
	CUpti_Activity any;
	KERNEL_RECORD kernel;
	COPY_RECORD copy;
	FILL_RECORD fill;
};

static CUpti_CallbackFunc callback;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_TimestampCallbackFunc timestamp;
static uint64_t enabled_kinds;
static uint32_t reports_calls;
static struct buffer {
	union record *records;
	size_t size, count;
	int64_t end_ns; /* of its last work */
} buffers[BUFFERS_MAX];
static size_t buffer_count;

static void on_work(const struct double_work *work);

static void on_call(uint32_t correlation)
{
	CUpti_CallbackData data = { .callbackSite = CUPTI_API_ENTER,
				    .correlationId = correlation };

	if (reports_calls)
		callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, 1, &data);
}

static const struct double_listener listener = { on_call, on_work };

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber,
			   CUpti_CallbackFunc function, void *data)
{
	if (getenv("DOUBLE_TAKEN") || callback)
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	*subscriber = data;
	callback = function;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
	(void)subscriber;
	callback = NULL;
	reports_calls = false;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable,
			      CUpti_SubscriberHandle subscriber,
			      CUpti_CallbackDomain domain)
{
	(void)subscriber;
	reports_calls = enable && domain == CUPTI_CB_DOMAIN_DRIVER_API;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
	*text = result ? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED" :
			 "CUPTI_SUCCESS";
	return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function)
{
	timestamp = function;
	return enabled_kinds ? CUPTI_ERROR_INVALID_OPERATION : CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc give,
			       CUpti_BuffersCallbackCompleteFunc take)
{
	request = give;
	complete = take;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
	enabled_kinds |= 1ULL << kind;
	double_listen(&listener);
	return kind == CUPTI_ACTIVITY_KIND_KERNEL ? CUPTI_ERROR_NOT_COMPATIBLE :
						    CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
	enabled_kinds &= ~(1ULL << kind);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushPeriod(uint32_t ms)
{
	(void)ms;
	return CUPTI_SUCCESS;
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

CUptiResult cuptiGetTimestamp(uint64_t *ns)
{
	*ns = timestamp ? timestamp() : (uint64_t)read_clock(CLOCK_REALTIME);
	return CUPTI_SUCCESS;
}

/* From monotonic time to the tool's; a disturbed reading is too large. */
static int64_t clock_offset(void)
{
	int64_t least = INT64_MAX;

	for (int i = 0; i < 100; i++) {
		int64_t before = read_clock(CLOCK_MONOTONIC);
		int64_t offset = (timestamp ? (int64_t)timestamp() :
					      read_clock(CLOCK_REALTIME)) -
				 before;

		least = offset < least ? offset : least;
	}
	return least;
}

#define COMMON(work, offset)                             \
	.start = (work)->start_ns + (offset),            \
	.end = (work)->end_ns + (offset), .deviceId = 3, \
	.streamId = (work)->stream, .correlationId = (work)->correlation

static union record record_of(const struct double_work *work, int64_t offset)
{
	if (work->kernel)
		return (union record){
			.kernel = { .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
				    COMMON(work, offset),
				    .gridX = work->grid[0],
				    .gridY = work->grid[1],
				    .gridZ = work->grid[2],
				    .name = work->kernel }
		};
	if (work->copy_kind)
		return (union record){
			.copy = { .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
				  COMMON(work, offset),
				  .copyKind = work->copy_kind,
				  .bytes = work->bytes }
		};
	return (union record){ .fill = { .kind = CUPTI_ACTIVITY_KIND_MEMSET,
					 COMMON(work, offset),
					 .bytes = work->bytes } };
}

static bool is_full(const struct buffer *buffer)
{
	return (buffer->count + 1) * sizeof(union record) > buffer->size;
}

/* Last first, since the real one promises no order. */
static void deliver(struct buffer buffer)
{
	for (size_t i = 0; i < buffer.count / 2; i++) {
		union record record = buffer.records[i];

		buffer.records[i] = buffer.records[buffer.count - 1 - i];
		buffer.records[buffer.count - 1 - i] = record;
	}
	complete(NULL, 0, (uint8_t *)buffer.records, buffer.size,
		 buffer.count * sizeof(union record));
}

static void deliver_those(bool unfilled, bool unfinished)
{
	size_t kept = 0, count = buffer_count;

	for (size_t i = 0; i < count; i++) {
		if ((unfilled || is_full(&buffers[i])) &&
		    (unfinished ||
		     buffers[i].end_ns <= read_clock(CLOCK_MONOTONIC)))
			deliver(buffers[i]);
		else
			buffers[kept++] = buffers[i];
	}
	buffer_count = kept;
}

static void on_work(const struct double_work *work)
{
	union record record = record_of(work, clock_offset());
	struct buffer *buffer;
	size_t most;

	deliver_those(false, false);
	if (!(enabled_kinds >> record.any.kind & 1) ||
	    buffer_count == BUFFERS_MAX)
		return;
	if (!buffer_count || is_full(&buffers[buffer_count - 1])) {
		buffer = &buffers[buffer_count++];
		*buffer = (struct buffer){ 0 };
		request((uint8_t **)&buffer->records, &buffer->size, &most);
	}
	buffer = &buffers[buffer_count - 1];
	buffer->records[buffer->count++] = record;
	buffer->end_ns =
		work->end_ns > buffer->end_ns ? work->end_ns : buffer->end_ns;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
	deliver_those(true, flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used,
				       CUpti_Activity **record)
{
	uint8_t *next =
		*record ? (uint8_t *)*record + sizeof(union record) : buffer;

	*record = (CUpti_Activity *)next;
	return next < buffer + used ? CUPTI_SUCCESS :
				      CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context,
					      uint32_t stream, size_t *dropped)
{
	(void)context, (void)stream;
	*dropped = 0;
	return CUPTI_SUCCESS;
}
