/* SPDX-License-Identifier: Apache-2.0 */
/* The devices section, as JSON. Scripts rely on these names: add, never rename.
 */
#include "tools/render/json.h"
#include "tools/render/show.h"

static void put_kernels(struct eeg_json *json, const struct eeg_trace *trace,
			const struct eeg_devices *devices)
{
	eeg_json_open_array(json, "kernels");
	eeg_for_each(kernel, &devices->kernels) {
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "name", eeg_string(trace, kernel->name));
		eeg_json_uint(json, "launches", kernel->launches);
		eeg_json_uint(json, "runs", kernel->durations.count);
		eeg_json_int_if(json, "total_ns", kernel->durations.count,
				kernel->total_ns);
		eeg_put_percentiles(json, "", &kernel->durations);
		eeg_put_percentiles(json, "delay_", &kernel->delays);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_transfers(struct eeg_json *json,
			  const struct eeg_devices *devices)
{
	eeg_json_open_array(json, "transfers");
	for (int direction = 0; direction < EEG_DIRECTIONS; direction++) {
		const struct eeg_transfer_total *total =
			&devices->transfers[direction];
		double rate = eeg_transfer_rate(total, direction);

		if (!total->calls && !total->runs)
			continue;
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "direction",
			      eeg_direction_name((uint64_t)direction));
		eeg_json_uint(json, "calls", total->calls);
		eeg_json_uint(json, "bytes", total->bytes);
		eeg_json_uint(json, "runs", total->runs);
		eeg_json_uint(json, "timed_bytes", total->timed_bytes);
		eeg_json_int_if(json, "total_ns", total->runs, total->total_ns);
		eeg_json_double_if(json, "bytes_per_s", rate > 0, "%.0f", rate);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_stacks(struct eeg_json *json, const char *key,
		       const struct eeg_trace *trace,
		       const eeg_device_stacks *stacks)
{
	eeg_json_open_array(json, key);
	eeg_for_each(stack, stacks) {
		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, trace, stack->process);
		if (stack->device)
			eeg_json_text(json, "device",
				      eeg_string(trace, stack->device));
		eeg_json_text(json, "name", eeg_site_name(trace, stack->site));
		eeg_json_uint(json, "count", stack->count);
		eeg_json_int(json, "total_ns", stack->total_ns);
		eeg_json_int(json, "max_ns", stack->max_ns);
		eeg_json_int(json, "max_ts", stack->max_ts);
		eeg_put_site_stack(json, trace, stack->site);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

void eeg_put_devices_json(struct eeg_json *json, const struct eeg_trace *trace,
			  const struct eeg_devices *devices)
{
	put_kernels(json, trace, devices);
	put_transfers(json, devices);
	eeg_json_open_array(json, "devices");
	eeg_for_each(device, &devices->devices) {
		eeg_json_open_object(json, NULL);
		eeg_put_process_fields(json, trace, device->process);
		eeg_json_text(json, "name", eeg_string(trace, device->name));
		eeg_json_int(json, "busy_ns", device->busy_ns);
		eeg_json_int(json, "idle_ns", device->idle_ns);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_put_percentiles(json, "launch_delay_", &devices->delays);
	put_stacks(json, "device_gaps", trace, &devices->gaps);
	put_stacks(json, "device_waits", trace, &devices->waits);
}
