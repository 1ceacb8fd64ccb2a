/* SPDX-License-Identifier: Apache-2.0 */
/*
 * CUPTI hands back a buffer by itself only when that is full. So buffers are
 * small, and we ask for them as the program makes calls. A job that hangs or is
 * killed then loses at most one buffer, and nothing that it had waited for.
 *
 * CUPTI serves one client, and a second one takes over without asking: Kineto
 * replaces the buffers' callbacks and the clock, and turns records off when it
 * stops. Before any such call goes through, we leave CUPTI as we found it.
 */
#include "hooks/device/cupti.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "format/attributes.h"
#include "format/calls.h"
#include "hooks/device/cupti_abi.h"
#include "hooks/device/libraries.h"
#include "hooks/libraries.h"
#include "preload/admission.h"
#include "preload/clock.h"
#include "preload/device.h"
#include "preload/memory.h"
#include "preload/modules.h"
#include "preload/text.h"

/* About 300 kernels. */
#define BUFFER_BYTES (64 << 10)
#define FLUSH_PERIOD_MS 1000
/* About 100 ms, and 0.5 ms. */
#define TENDING_TICKS (1 << 28)
#define LONG_WAIT_TICKS (1 << 20)
#define CLOCK_READINGS 4
#define OLDEST_MAJOR 12
#define NEWEST_MAJOR 13

typedef void request_function(uint8_t **buffer, size_t *size,
			      size_t *most_records);
typedef void complete_function(void *context, uint32_t stream, uint8_t *buffer,
			       size_t size, size_t used);
typedef void api_function(void *data, int domain, uint32_t id,
			  const struct eeg_cupti_callback *call);

static struct {
	int (*cuptiSubscribe)(void **subscriber, api_function *callback,
			      void *data);
	int (*cuptiUnsubscribe)(void *subscriber);
	int (*cuptiEnableDomain)(uint32_t enable, void *subscriber, int domain);
	int (*cuptiGetResultString)(int result, const char **text);
	int (*cuptiGetTimestamp)(uint64_t *ns);
	int (*cuptiActivityRegisterCallbacks)(request_function *request,
					      complete_function *complete);
	int (*cuptiActivityEnable)(int kind);
	int (*cuptiActivityDisable)(int kind);
	int (*cuptiActivityFlushPeriod)(uint32_t ms);
	int (*cuptiActivityFlushAll)(uint32_t flags);
	int (*cuptiActivityGetNextRecord)(uint8_t *buffer, size_t used,
					  void **record);
	int (*cuptiActivityGetNumDroppedRecords)(void *context, uint32_t stream,
						 size_t *dropped);
} cupti;

/* Of the process that CUPTI runs in; a forked child has none of its threads. */
static uint32_t running_generation;
static void *subscriber;
static bool is_programs;
static uint64_t flushed_ticks;

static const int kinds[] = { EEG_CUPTI_KERNEL, EEG_CUPTI_COPY, EEG_CUPTI_FILL,
			     EEG_CUPTI_PEER_COPY };

static __thread struct {
	uint32_t latest; /* of the driver's calls */
	uint32_t launch; /* of one that enqueued, for the runtime's call around
			    it */
} correlation;

static uint64_t launch_number(uint32_t id)
{
	/* OpenCL's are odd. */
	return (uint64_t)id << 1;
}

void eeg_cupti_expect_launch(void)
{
	correlation.latest = correlation.launch = 0;
}

uint64_t eeg_cupti_take_launch(void)
{
	if (!correlation.launch)
		correlation.launch = correlation.latest;
	return launch_number(correlation.launch);
}

static void on_driver_call(void *data, int domain, uint32_t id,
			   const struct eeg_cupti_callback *call)
{
	(void)data, (void)id;
	if (domain == EEG_CUPTI_DRIVER_DOMAIN)
		correlation.latest = call->correlation;
}

static void record_work(unsigned id, struct eeg_name name,
			uint32_t device_number, uint64_t end_ns,
			uint64_t offset_ns, struct eeg_device_record *record)
{
	struct eeg_name device;
	char text[32];

	/* Such is work that had not finished at a forced flush. */
	if (!record->start_ns || end_ns < record->start_ns)
		return;
	record->duration_ns = end_ns - record->start_ns;
	record->start_ns += offset_ns;
	eeg_text_numbered(text, sizeof(text), "GPU ", device_number, "");
	device = eeg_name_of(text, false);
	eeg_record_device_work(EEG_FAMILY_CUDA, id, &name, &device, record);
}

static uint8_t *put_shape(uint8_t *out, enum eeg_attribute_type type,
			  const uint32_t *sizes)
{
	return eeg_put_numbers(out, type,
			       (uint64_t[]){ sizes[0], sizes[1], sizes[2] }, 3);
}

static void record_kernel(const struct eeg_cupti_kernel *kernel,
			  uint64_t offset_ns)
{
	uint8_t details[2 * EEG_ATTRIBUTE_MAX], *end = details;

	end = put_shape(end, EEG_ATTRIBUTE_grid, kernel->grid);
	end = put_shape(end, EEG_ATTRIBUTE_block, kernel->block);
	record_work(EEG_CALL_device_kernel,
		    eeg_name_of(kernel->name ? kernel->name : "kernel", true),
		    kernel->device, kernel->end, offset_ns,
		    &(struct eeg_device_record){
			    .queue = kernel->stream,
			    .launch = launch_number(kernel->correlation),
			    .start_ns = kernel->start,
			    .details = eeg_cursor_over(details,
						       (size_t)(end - details)),
		    });
}

static enum eeg_direction
direction_of(const struct eeg_cupti_transfer *transfer)
{
	/* By CUpti_ActivityMemcpyKind, in which arrays are on the device too.
	 */
	static const uint8_t directions[] = {
		EEG_DIRECTION_UNKNOWN,	       EEG_DIRECTION_TO_DEVICE,
		EEG_DIRECTION_TO_HOST,	       EEG_DIRECTION_TO_DEVICE,
		EEG_DIRECTION_TO_HOST,	       EEG_DIRECTION_ON_DEVICE,
		EEG_DIRECTION_ON_DEVICE,       EEG_DIRECTION_ON_DEVICE,
		EEG_DIRECTION_ON_DEVICE,       EEG_DIRECTION_ON_HOST,
		EEG_DIRECTION_BETWEEN_DEVICES,
	};

	if (transfer->kind == EEG_CUPTI_FILL)
		return EEG_DIRECTION_FILL;
	return directions[transfer->copy_kind < sizeof(directions) ?
				  transfer->copy_kind :
				  0];
}

static void record_transfer(const struct eeg_cupti_transfer *transfer,
			    uint64_t offset_ns)
{
	enum eeg_direction direction = direction_of(transfer);
	uint8_t details[2 * EEG_ATTRIBUTE_MAX], *end = details;

	end = eeg_put_attribute(end, EEG_ATTRIBUTE_bytes, transfer->bytes);
	end = eeg_put_attribute(end, EEG_ATTRIBUTE_direction, direction);
	record_work(EEG_CALL_device_transfer,
		    eeg_name_of(eeg_direction_name(direction), false),
		    transfer->device, transfer->end, offset_ns,
		    &(struct eeg_device_record){
			    .queue = transfer->stream,
			    .launch = launch_number(
				    transfer->kind == EEG_CUPTI_PEER_COPY ?
					    transfer->peer_correlation :
					    transfer->correlation),
			    .start_ns = transfer->start,
			    .details = eeg_cursor_over(details,
						       (size_t)(end - details)),
		    });
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
	*buffer = eeg_map_memory(BUFFER_BYTES);
	*size = *buffer ? BUFFER_BYTES : 0;
	*most_records = 0;
}

/* From CUPTI's clock to the monotonic one. A disturbed reading is too large. */
static uint64_t clock_offset(void)
{
	int64_t least = INT64_MAX;

	for (int i = 0; i < CLOCK_READINGS; i++) {
		uint64_t theirs = 0;
		int64_t offset;

		cupti.cuptiGetTimestamp(&theirs);
		offset = (int64_t)(eeg_monotonic_ns() - theirs);
		least = offset < least ? offset : least;
	}
	return (uint64_t)least;
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer,
			size_t size, size_t used)
{
	uint64_t offset_ns = clock_offset();
	size_t dropped = 0;
	void *record = NULL;

	(void)size;
	while (used &&
	       !cupti.cuptiActivityGetNextRecord(buffer, used, &record)) {
		uint32_t kind = *(const uint32_t *)record;

		if (kind == EEG_CUPTI_KERNEL)
			record_kernel(record, offset_ns);
		else if (kind == EEG_CUPTI_COPY || kind == EEG_CUPTI_FILL ||
			 kind == EEG_CUPTI_PEER_COPY)
			record_transfer(record, offset_ns);
	}
	if (buffer)
		eeg_sys(SYS_munmap, buffer, BUFFER_BYTES);
	if (!cupti.cuptiActivityGetNumDroppedRecords(context, stream,
						     &dropped) &&
	    dropped)
		eeg_notice(EEG_NOTICE_NO_DEVICE_TIMES, "CUPTI",
			   "it dropped records");
}

static bool is_running(void)
{
	return eeg_load(&running_generation) &&
	       eeg_load(&running_generation) == eeg_gate.generation;
}

static void flush(uint32_t flags)
{
	if (is_running())
		cupti.cuptiActivityFlushAll(flags);
}

void eeg_cupti_tend(uint64_t waited_ticks)
{
	uint64_t now = is_running() && !eeg_clock_forbidden ? eeg_ticks() : 0,
		 last = eeg_load(&flushed_ticks);

	if (!now ||
	    (waited_ticks < LONG_WAIT_TICKS && now - last < TENDING_TICKS) ||
	    !eeg_replace(&flushed_ticks, last, now))
		return;
	flush(0);
}

void eeg_cupti_flush(void)
{
	flush(0);
}

static void flush_at_exit(void)
{
	flush(EEG_CUPTI_FLUSH_FORCED);
}

static void *open_in(const char *folder, size_t length, const char *below,
		     int major, int flags)
{
	char path[1024];
	struct eeg_text text = eeg_text_in(path, sizeof(path));

	eeg_text_add(&text, folder);
	text.length = length < text.length ? length : text.length;
	eeg_text_add(&text, below);
	eeg_text_add(&text, "libcupti.so.");
	eeg_text_add_number(&text, (uint64_t)major, 10);
	return dlopen(path, RTLD_NOW | RTLD_LOCAL | flags);
}

/* Where the loader looks, beside the runtime, and in the usual toolkit. */
static void *open_major(int major)
{
	static const char *const places[] = { "/", "/../extras/CUPTI/lib64/",
					      "/../../cuda_cupti/lib/" };
	const char *runtime = eeg_module_path_named("libcudart");
	const char *const neighbours[] = { runtime ? runtime : "",
					   "/usr/local/cuda/lib64/" };
	void *library = open_in("", 0, "", major, 0);

	for (size_t i = 0; i < EEG_COUNT_OF(neighbours); i++) {
		const char *slash = strrchr(neighbours[i], '/');

		for (size_t j = 0;
		     slash && !library && j < EEG_COUNT_OF(places); j++)
			library = open_in(neighbours[i],
					  (size_t)(slash - neighbours[i]),
					  places[j], major, 0);
	}
	return library;
}

/* Not the stand-in that watches the program's own calls. */
static void *find(void *library, const char *name)
{
	void *function = dlsym(library, name);

	return eeg_binding_at(function) ? eeg_binding_at(function)->real :
					  function;
}

static bool load(int driver_major)
{
	int newest = driver_major && driver_major < NEWEST_MAJOR ?
			     driver_major :
			     NEWEST_MAJOR;
	void *library = NULL;

	/* Two copies would fight over the driver, so the program's own is
	 * first. */
	for (int major = NEWEST_MAJOR; !library && major >= OLDEST_MAJOR;
	     major--)
		library = open_in("", 0, "", major, RTLD_NOLOAD);
	for (int major = newest; !library && major >= OLDEST_MAJOR; major--)
		library = open_major(major);
#define FIND(name) (cupti.name = find(library, #name))
	return library && FIND(cuptiSubscribe) && FIND(cuptiUnsubscribe) &&
	       FIND(cuptiEnableDomain) && FIND(cuptiGetResultString) &&
	       FIND(cuptiGetTimestamp) && FIND(cuptiActivityDisable) &&
	       FIND(cuptiActivityRegisterCallbacks) &&
	       FIND(cuptiActivityEnable) && FIND(cuptiActivityFlushPeriod) &&
	       FIND(cuptiActivityFlushAll) &&
	       FIND(cuptiActivityGetNextRecord) &&
	       FIND(cuptiActivityGetNumDroppedRecords);
}

static int subscribe(void)
{
	int error = cupti.cuptiSubscribe(&subscriber, on_driver_call, NULL);

	if (error)
		return error;
	error = cupti.cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
	error = error ? error :
			cupti.cuptiEnableDomain(1, subscriber,
						EEG_CUPTI_DRIVER_DOMAIN);
	for (size_t i = 0; !error && i < EEG_COUNT_OF(kinds); i++)
		error = cupti.cuptiActivityEnable(kinds[i]);
	if (error)
		cupti.cuptiUnsubscribe(subscriber);
	else
		cupti.cuptiActivityFlushPeriod(FLUSH_PERIOD_MS);
	return error;
}

static void start(void *driver_version)
{
	const char *reason = "libcupti.so.13 or .12 was not found";
	bool loaded = load(*(const int *)driver_version / 1000);
	int error;

	dlerror();
	error = loaded ? subscribe() : 0;
	if (loaded && !error) {
		eeg_store(&running_generation, eeg_gate.generation);
		/* Later than the driver's own handlers, and so run before them.
		 */
		atexit(flush_at_exit);
		return;
	}
	if (loaded && (cupti.cuptiGetResultString(error, &reason) || !reason))
		reason = "an unknown error";
	eeg_notice(EEG_NOTICE_NO_DEVICE_TIMES, "CUPTI", reason);
}

void eeg_cupti_start(int driver_version)
{
	static bool tried;

	if (eeg_swap(&tried, true))
		return;
	if (eeg_load(&is_programs)) {
		eeg_notice(EEG_NOTICE_NO_DEVICE_TIMES, "CUPTI",
			   "the program's own profiler was using it");
		return;
	}
	eeg_run_inside(start, &driver_version, NULL);
	eeg_survey_libraries(false);
	eeg_record_definitions();
}

static uint64_t give_way(const struct eeg_binding *binding,
			 struct eeg_arguments *arguments,
			 const uintptr_t *frame)
{
	(void)frame;
	if (!eeg_thread.inside && !eeg_swap(&is_programs, true) &&
	    is_running()) {
		for (size_t i = 0; i < EEG_COUNT_OF(kinds); i++)
			cupti.cuptiActivityDisable(kinds[i]);
		flush(EEG_CUPTI_FLUSH_FORCED);
		eeg_store(&running_generation, 0);
		cupti.cuptiActivityFlushPeriod(0);
		cupti.cuptiUnsubscribe(subscriber);
		eeg_notice(EEG_NOTICE_NO_DEVICE_TIMES, "CUPTI",
			   "the program's own profiler took it over, and so "
			   "only earlier work is timed");
	}
	return eeg_call_real(binding, arguments);
}

void eeg_cupti_examine(const struct eeg_elf_image *image, bool all_relocated)
{
	static const struct eeg_wrap rows[] = {
		{ "cuptiSubscribe", give_way, 3, 0, NULL },
		{ "cuptiSubscribe_v2", give_way, 4, 0, NULL },
		{ "cuptiActivityRegisterCallbacks", give_way, 2, 0, NULL },
		{ "cuptiActivityRegisterTimestampCallback", give_way, 1, 0,
		  NULL },
		{ "cuptiActivityDisable", give_way, 1, 0, NULL },
		{ "cuptiFinalize", give_way, 0, 0, NULL },
	};

	if (eeg_settings.cupti && eeg_is_unwrapped(image, "cuptiSubscribe"))
		(all_relocated ? eeg_wrap_library : eeg_wrap_exports)(
			image, "a profiler's use of CUPTI", rows,
			EEG_COUNT_OF(rows));
}
