/* SPDX-License-Identifier: Apache-2.0 */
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

#define BUFFER_BYTES (1 << 20)
#define FLUSH_PERIOD_MS 1000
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
	int (*cuptiActivityRegisterTimestampCallback)(uint64_t (*now)(void));
	int (*cuptiActivityRegisterCallbacks)(request_function *request,
					      complete_function *complete);
	int (*cuptiActivityEnable)(int kind);
	int (*cuptiActivityFlushPeriod)(uint32_t ms);
	int (*cuptiActivityFlushAll)(uint32_t flags);
	int (*cuptiActivityGetNextRecord)(uint8_t *buffer, size_t used,
					  void **record);
	int (*cuptiActivityGetNumDroppedRecords)(void *context, uint32_t stream,
						 size_t *dropped);
} cupti;

/* Of the process that CUPTI runs in; a forked child has none of its threads. */
static uint32_t running_generation;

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
			struct eeg_device_record *record)
{
	struct eeg_name device;
	char text[32];

	/* Such is work that had not finished at a forced flush. */
	if (!record->start_ns || end_ns < record->start_ns)
		return;
	record->duration_ns = end_ns - record->start_ns;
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

static void record_kernel(const struct eeg_cupti_kernel *kernel)
{
	uint8_t details[2 * EEG_ATTRIBUTE_MAX], *end = details;

	end = put_shape(end, EEG_ATTRIBUTE_grid, kernel->grid);
	end = put_shape(end, EEG_ATTRIBUTE_block, kernel->block);
	record_work(EEG_CALL_device_kernel,
		    eeg_name_of(kernel->name ? kernel->name : "kernel", true),
		    kernel->device, kernel->end,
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

static void record_transfer(const struct eeg_cupti_transfer *transfer)
{
	enum eeg_direction direction = direction_of(transfer);
	uint8_t details[2 * EEG_ATTRIBUTE_MAX], *end = details;

	end = eeg_put_attribute(end, EEG_ATTRIBUTE_bytes, transfer->bytes);
	end = eeg_put_attribute(end, EEG_ATTRIBUTE_direction, direction);
	record_work(EEG_CALL_device_transfer,
		    eeg_name_of(eeg_direction_name(direction), false),
		    transfer->device, transfer->end,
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

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer,
			size_t size, size_t used)
{
	size_t dropped = 0;
	void *record = NULL;

	(void)size;
	while (used &&
	       !cupti.cuptiActivityGetNextRecord(buffer, used, &record)) {
		uint32_t kind = *(const uint32_t *)record;

		if (kind == EEG_CUPTI_KERNEL)
			record_kernel(record);
		else if (kind == EEG_CUPTI_COPY || kind == EEG_CUPTI_FILL ||
			 kind == EEG_CUPTI_PEER_COPY)
			record_transfer(record);
	}
	if (buffer)
		eeg_sys(SYS_munmap, buffer, BUFFER_BYTES);
	if (!cupti.cuptiActivityGetNumDroppedRecords(context, stream,
						     &dropped) &&
	    dropped)
		eeg_notice(EEG_NOTICE_NO_DEVICE_TIMES, "CUPTI",
			   "it dropped records");
}

static void flush(uint32_t flags)
{
	if (running_generation &&
	    eeg_load(&running_generation) == eeg_gate.generation)
		cupti.cuptiActivityFlushAll(flags);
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
#define FIND(name) (cupti.name = dlsym(library, #name))
	return library && FIND(cuptiSubscribe) && FIND(cuptiUnsubscribe) &&
	       FIND(cuptiEnableDomain) && FIND(cuptiGetResultString) &&
	       FIND(cuptiActivityRegisterTimestampCallback) &&
	       FIND(cuptiActivityRegisterCallbacks) &&
	       FIND(cuptiActivityEnable) && FIND(cuptiActivityFlushPeriod) &&
	       FIND(cuptiActivityFlushAll) &&
	       FIND(cuptiActivityGetNextRecord) &&
	       FIND(cuptiActivityGetNumDroppedRecords);
}

static int subscribe(void)
{
	static const int kinds[] = { EEG_CUPTI_KERNEL, EEG_CUPTI_COPY,
				     EEG_CUPTI_FILL, EEG_CUPTI_PEER_COPY };
	void *subscriber = NULL;
	int error = cupti.cuptiSubscribe(&subscriber, on_driver_call, NULL);

	if (error)
		return error;
	error = cupti.cuptiActivityRegisterTimestampCallback(eeg_monotonic_ns);
	error = error ? error :
			cupti.cuptiActivityRegisterCallbacks(give_buffer,
							     take_buffer);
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
	eeg_run_inside(start, &driver_version, NULL);
	eeg_survey_libraries(false);
	eeg_record_definitions();
}
