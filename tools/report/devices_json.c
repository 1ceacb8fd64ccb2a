/* SPDX-License-Identifier: Apache-2.0 */
/* The devices section, as JSON. Scripts rely on these names: add, never rename.
 */
#include <inttypes.h>

#include "tools/common/show.h"
#include "tools/report/parts.h"

static void put_time_if(bool known, int64_t ns)
{
	printf(known ? ",\"total_ns\":%" PRId64 : ",\"total_ns\":null", ns);
}

static void put_kernels(const struct eeg_trace *trace,
			const struct eeg_devices *devices)
{
	fputs("\"kernels\":[", stdout);
	eeg_for_each(kernel, &devices->kernels) {
		eeg_put_field(kernel > devices->kernels.items ? ",{" : "{",
			      "name", eeg_string(trace, kernel->name));
		printf(",\"launches\":%" PRIu64 ",\"runs\":%" PRIu64,
		       kernel->launches, kernel->durations.count);
		put_time_if(kernel->durations.count, kernel->total_ns);
		eeg_put_percentiles("", &kernel->durations);
		eeg_put_percentiles("delay_", &kernel->delays);
		putchar('}');
	}
	putchar(']');
}

static void put_transfers(const struct eeg_devices *devices)
{
	size_t listed = 0;

	fputs(",\"transfers\":[", stdout);
	for (int direction = 0; direction < EEG_DIRECTIONS; direction++) {
		const struct eeg_transfer_total *total =
			&devices->transfers[direction];
		double rate = eeg_transfer_rate(total, direction);

		if (!total->calls && !total->runs)
			continue;
		eeg_put_field(listed++ ? ",{" : "{", "direction",
			      eeg_direction_name((uint64_t)direction));
		printf(",\"calls\":%" PRIu64 ",\"bytes\":%" PRIu64
		       ",\"runs\":%" PRIu64 ",\"timed_bytes\":%" PRIu64,
		       total->calls, total->bytes, total->runs,
		       total->timed_bytes);
		put_time_if(total->runs, total->total_ns);
		printf(rate > 0 ? ",\"bytes_per_s\":%.0f}" :
				  ",\"bytes_per_s\":null}",
		       rate);
	}
	putchar(']');
}

static void put_stacks(const struct eeg_trace *trace, const char *name,
		       const eeg_device_stacks *stacks)
{
	printf(",\"%s\":[", name);
	for (size_t i = 0; i < stacks->count; i++) {
		const struct eeg_device_stack *stack = &stacks->items[i];

		eeg_begin_with_process(i, trace, stack->process);
		if (stack->device)
			eeg_put_field(",", "device",
				      eeg_string(trace, stack->device));
		eeg_put_field(",", "name", eeg_site_name(trace, stack->site));
		printf(",\"count\":%" PRIu64 ",\"total_ns\":%" PRId64
		       ",\"max_ns\":%" PRId64 ",\"max_ts\":%" PRId64
		       ",\"stack\":",
		       stack->count, stack->total_ns, stack->max_ns,
		       stack->max_ts);
		eeg_put_stack_json(stdout, trace,
				   trace->sites.rows[stack->site].stack);
		putchar('}');
	}
	putchar(']');
}

void eeg_put_devices_json(const struct eeg_trace *trace,
			  const struct eeg_devices *devices)
{
	put_kernels(trace, devices);
	put_transfers(devices);
	fputs(",\"devices\":[", stdout);
	for (size_t i = 0; i < devices->devices.count; i++) {
		const struct eeg_device_total *device =
			&devices->devices.items[i];

		eeg_begin_with_process(i, trace, device->process);
		eeg_put_field(",", "name", eeg_string(trace, device->name));
		printf(",\"busy_ns\":%" PRId64 ",\"idle_ns\":%" PRId64 "}",
		       device->busy_ns, device->idle_ns);
	}
	putchar(']');
	eeg_put_percentiles("launch_delay_", &devices->delays);
	put_stacks(trace, "device_gaps", &devices->gaps);
	put_stacks(trace, "device_waits", &devices->waits);
}
