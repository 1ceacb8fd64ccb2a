/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A double of libcupti, fed by the driver's double. The build names the newest
 * records of the real headers. With DOUBLE_TAKEN set, another tool has it.
 */
#include <cupti.h>
#include <stdlib.h>
#include <time.h>

#include "tests/cuda/double.h"

#define WORKS_MAX 256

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
static struct double_work works[WORKS_MAX];
static size_t work_count;

static void on_call(uint32_t correlation)
{
	CUpti_CallbackData data = { .callbackSite = CUPTI_API_ENTER,
				    .correlationId = correlation };

	if (reports_calls)
		callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, 1, &data);
}

static void on_work(const struct double_work *work)
{
	if (work_count < WORKS_MAX)
		works[work_count++] = *work;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber,
			   CUpti_CallbackFunc function, void *data)
{
	static const struct double_listener listener = { on_call, on_work };

	if (getenv("DOUBLE_TAKEN"))
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	*subscriber = data;
	callback = function;
	double_listen(&listener);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
	(void)subscriber;
	double_listen(NULL);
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
	return kind == CUPTI_ACTIVITY_KIND_KERNEL ? CUPTI_ERROR_NOT_COMPATIBLE :
						    CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushPeriod(uint32_t ms)
{
	return ms ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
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

#define COMMON(work, offset)                                                \
	.start = (work)->start_ns + (offset),                               \
	.end = (work)->start_ns + (offset) + DOUBLE_WORK_NS, .deviceId = 3, \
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

/* Last first, since the real one promises no order. */
CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
	int64_t offset = clock_offset();
	size_t size, most, used = 0;
	uint8_t *buffer;

	(void)flags;
	request(&buffer, &size, &most);
	while (work_count) {
		union record record = record_of(&works[--work_count], offset);

		if (enabled_kinds >> record.any.kind & 1)
			((union record *)buffer)[used++] = record;
	}
	complete(NULL, 0, buffer, size, used * sizeof(union record));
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
