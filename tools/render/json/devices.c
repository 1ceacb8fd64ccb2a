/* SPDX-License-Identifier: Apache-2.0 */
/* The devices section, as JSON. Scripts rely on these names: add, never rename.
 */
#include <inttypes.h>

#include "tools/render/json.h"
#include "tools/render/show.h"

static void put_time_if(FILE *out, bool known, int64_t ns)
{
	fprintf(out, known ? ",\"total_ns\":%" PRId64 : ",\"total_ns\":null",
		ns);
}

static void put_kernels(FILE *out, const struct eeg_trace *trace,
			const struct eeg_devices *devices)
{
	fputs("\"kernels\":[", out);
	eeg_for_each(kernel, &devices->kernels) {
		eeg_put_field(out, kernel > devices->kernels.items ? ",{" : "{",
			      "name", eeg_string(trace, kernel->name));
		fprintf(out, ",\"launches\":%" PRIu64 ",\"runs\":%" PRIu64,
			kernel->launches, kernel->durations.count);
		put_time_if(out, kernel->durations.count, kernel->total_ns);
		eeg_put_percentiles(out, "", &kernel->durations);
		eeg_put_percentiles(out, "delay_", &kernel->delays);
		fputc('}', out);
	}
	fputc(']', out);
}

static void put_transfers(FILE *out, const struct eeg_devices *devices)
{
	size_t listed = 0;

	fputs(",\"transfers\":[", out);
	for (int direction = 0; direction < EEG_DIRECTIONS; direction++) {
		const struct eeg_transfer_total *total =
			&devices->transfers[direction];
		double rate = eeg_transfer_rate(total, direction);

		if (!total->calls && !total->runs)
			continue;
		eeg_put_field(out, listed++ ? ",{" : "{", "direction",
			      eeg_direction_name((uint64_t)direction));
		fprintf(out,
			",\"calls\":%" PRIu64 ",\"bytes\":%" PRIu64
			",\"runs\":%" PRIu64 ",\"timed_bytes\":%" PRIu64,
			total->calls, total->bytes, total->runs,
			total->timed_bytes);
		put_time_if(out, total->runs, total->total_ns);
		fprintf(out,
			rate > 0 ? ",\"bytes_per_s\":%.0f}" :
				   ",\"bytes_per_s\":null}",
			rate);
	}
	fputc(']', out);
}

static void put_stacks(FILE *out, const struct eeg_trace *trace,
		       const char *name, const eeg_device_stacks *stacks)
{
	fprintf(out, ",\"%s\":[", name);
	for (size_t i = 0; i < stacks->count; i++) {
		const struct eeg_device_stack *stack = &stacks->items[i];

		eeg_begin_with_process(out, i, trace, stack->process);
		if (stack->device)
			eeg_put_field(out, ",", "device",
				      eeg_string(trace, stack->device));
		eeg_put_field(out, ",", "name",
			      eeg_site_name(trace, stack->site));
		fprintf(out,
			",\"count\":%" PRIu64 ",\"total_ns\":%" PRId64
			",\"max_ns\":%" PRId64 ",\"max_ts\":%" PRId64
			",\"stack\":",
			stack->count, stack->total_ns, stack->max_ns,
			stack->max_ts);
		eeg_put_stack_json(out, trace,
				   trace->sites.rows[stack->site].stack);
		fputc('}', out);
	}
	fputc(']', out);
}

void eeg_put_devices_json(FILE *out, const struct eeg_trace *trace,
			  const struct eeg_devices *devices)
{
	put_kernels(out, trace, devices);
	put_transfers(out, devices);
	fputs(",\"devices\":[", out);
	for (size_t i = 0; i < devices->devices.count; i++) {
		const struct eeg_device_total *device =
			&devices->devices.items[i];

		eeg_begin_with_process(out, i, trace, device->process);
		eeg_put_field(out, ",", "name",
			      eeg_string(trace, device->name));
		fprintf(out,
			",\"busy_ns\":%" PRId64 ",\"idle_ns\":%" PRId64 "}",
			device->busy_ns, device->idle_ns);
	}
	fputc(']', out);
	eeg_put_percentiles(out, "launch_delay_", &devices->delays);
	put_stacks(out, trace, "device_gaps", &devices->gaps);
	put_stacks(out, trace, "device_waits", &devices->waits);
}
