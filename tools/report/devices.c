/* SPDX-License-Identifier: Apache-2.0 */
/* The devices section, as text. The summary includes it. */
#include <stdio.h>

#include "tools/render/grid.h"
#include "tools/render/words.h"
#include "tools/report/parts.h"

/* How much is shown without --all. */
enum {
	KERNELS = 8,
	DEVICES = 8,
	STACKS = 3,
	FRAMES = 5,
};

static struct eeg_words time_if(bool known, int64_t ns)
{
	return known ? eeg_duration_words(ns) : (struct eeg_words){ "-" };
}

static void put_kernels(const struct eeg_report *report,
			const struct eeg_devices *devices)
{
	struct eeg_grid grid = { .alignment = "lrrrrrr" };
	size_t shown = eeg_shown(report, devices->kernels.count, KERNELS);

	if (!shown)
		return;
	puts("\nKernels, with their times on the device\n");
	eeg_grid_row(&grid, "kernel", "launches", "runs", "total", "p50", "max",
		     "delay p50");
	for (const struct eeg_kernel_total *kernel = devices->kernels.items;
	     kernel < devices->kernels.items + shown; kernel++) {
		bool timed = kernel->durations.count;

		eeg_grid_row(
			&grid, eeg_string(report->trace, kernel->name),
			eeg_count_words(kernel->launches).text,
			timed ? eeg_count_words(kernel->durations.count).text :
				"-",
			time_if(timed, kernel->total_ns).text,
			time_if(timed, eeg_percentile(&kernel->durations, 50))
				.text,
			time_if(timed, kernel->durations.max).text,
			time_if(kernel->delays.count,
				eeg_percentile(&kernel->delays, 50))
				.text);
	}
	eeg_grid_print(&grid, stdout, 2);
	eeg_put_rest(2, devices->kernels.count - shown, "more kernel",
		     "more kernels");
}

static void put_transfers(const struct eeg_devices *devices)
{
	struct eeg_grid grid = { .alignment = "lrrrr" };

	for (int direction = 0; direction < EEG_DIRECTIONS; direction++) {
		const struct eeg_transfer_total *total =
			&devices->transfers[direction];
		double rate = eeg_transfer_rate(total, direction);
		char *bandwidth;

		if (!total->calls && !total->runs)
			continue;
		if (!grid.cells.count) {
			puts("\nTransfers\n");
			eeg_grid_row(&grid, "direction", "count", "bytes",
				     "on device", "bandwidth");
		}
		bandwidth = eeg_format(rate > 0 ? "%s/s" : "-",
				       eeg_size_words((uint64_t)rate).text);
		eeg_grid_row(
			&grid,
			direction ? eeg_direction_name((uint64_t)direction) :
				    "not stated",
			eeg_count_words(EEG_MAX(total->calls, total->runs))
				.text,
			eeg_size_words(
				EEG_MAX(total->bytes, total->timed_bytes))
				.text,
			time_if(total->runs, total->total_ns).text, bandwidth);
		free(bandwidth);
	}
	if (grid.cells.count)
		eeg_grid_print(&grid, stdout, 2);
}

static void put_use(const struct eeg_report *report,
		    const struct eeg_devices *devices)
{
	size_t shown = eeg_shown(report, devices->devices.count, DEVICES);

	if (!shown)
		return;
	puts("\nDevices, from their first work to their last\n");
	for (const struct eeg_device_total *device = devices->devices.items;
	     device < devices->devices.items + shown; device++) {
		char *process = eeg_process_words(
			report->trace,
			&report->trace->processes.rows[device->process]);

		eeg_put_line(
			"  ",
			eeg_format("%s was busy for %s (%s) and idle for %s, "
				   "as used by %s.",
				   eeg_string(report->trace, device->name),
				   eeg_duration_words(device->busy_ns).text,
				   eeg_share_words((uint64_t)device->busy_ns,
						   (uint64_t)(device->busy_ns +
							      device->idle_ns))
					   .text,
				   eeg_duration_words(device->idle_ns).text,
				   process));
		free(process);
	}
	eeg_put_rest(2, devices->devices.count - shown, "more device",
		     "more devices");
	if (devices->delays.count)
		eeg_put_line(
			"  ",
			eeg_format(
				"From launch to start took %s at the median, "
				"%s at p99, and at most %s.",
				eeg_duration_words(
					eeg_percentile(&devices->delays, 50))
					.text,
				eeg_duration_words(
					eeg_percentile(&devices->delays, 99))
					.text,
				eeg_duration_words(devices->delays.max).text));
}

static void put_stacks(const struct eeg_report *report,
		       const eeg_device_stacks *stacks, const char *title)
{
	const struct eeg_trace *trace = report->trace;
	size_t shown = eeg_shown(report, stacks->count, STACKS);

	if (shown)
		printf("\n%s\n", title);
	for (size_t i = 0; i < shown; i++) {
		const struct eeg_device_stack *stack = &stacks->items[i];
		char *process = eeg_process_words(
			trace, &trace->processes.rows[stack->process]);

		putchar('\n');
		eeg_put_line(
			"  ",
			eeg_format("%s %s %s, %s of up to %s, by %s",
				   eeg_duration_words(stack->total_ns).text,
				   stack->device ? "until" : "in",
				   stack->site ?
					   eeg_site_name(trace, stack->site) :
					   "an unknown launch",
				   eeg_plural_words(
					   stack->count,
					   stack->device ? "gap" : "call",
					   stack->device ? "gaps" : "calls")
					   .text,
				   eeg_duration_words(stack->max_ns).text,
				   process));
		eeg_put_frames(report, trace->sites.rows[stack->site].stack,
			       FRAMES);
		free(process);
	}
	eeg_put_rest(2, stacks->count - shown, "more stack", "more stacks");
}

void eeg_put_devices(const struct eeg_report *report,
		     const struct eeg_devices *devices)
{
	put_kernels(report, devices);
	put_transfers(devices);
	put_use(report, devices);
	put_stacks(report, &devices->gaps,
		   "Idle gaps, by the launch that ended them");
	put_stacks(report, &devices->waits, "Stacks that waited for a device");
}

bool eeg_report_devices(const struct eeg_report *report)
{
	struct eeg_summary summary;
	eeg_diagnostics diagnostics;

	eeg_summarise(&summary, report->trace, report->selection, NULL);
	diagnostics = eeg_find_diagnostics(report->trace, report->selection,
					   &summary);
	if (report->json) {
		eeg_begin_json(report);
		eeg_put_devices_json(report->json, report->trace,
				     &summary.devices);
		eeg_end_json(report, &diagnostics);
	} else {
		puts(summary.devices.any ?
			     "What accelerators did, and who waited for them." :
			     "The trace holds no call to an accelerator.");
		eeg_put_devices(report, &summary.devices);
		eeg_put_diagnostics(&diagnostics);
	}
	eeg_diagnostics_free(&diagnostics);
	eeg_summary_free(&summary);
	return true;
}
