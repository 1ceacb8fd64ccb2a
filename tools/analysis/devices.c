/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/devices.h"

#include "tools/graph/graph.h"
#include "tools/trace/attributes.h"

double eeg_transfer_rate(const struct eeg_transfer_total *total,
			 enum eeg_direction direction)
{
	if (total->total_ns <= 0 || direction == EEG_DIRECTION_MAP)
		return 0;
	return EEG_MIN((double)total->timed_bytes * 1e9 /
			       (double)total->total_ns,
		       1e18);
}

void eeg_devices_init(struct eeg_devices *devices,
		      const struct eeg_trace *trace)
{
	*devices = (struct eeg_devices){ .uses = eeg_alloc(
						 trace->processes.count,
						 sizeof(*devices->uses)) };
}

static struct eeg_kernel_total *kernel_named(struct eeg_devices *devices,
					     eeg_ref name)
{
	return eeg_list_entry(&devices->kernels, &devices->kernel_indexes, name,
			      (struct eeg_kernel_total){ .name = name });
}

static struct eeg_transfer_total *transfers_of(struct eeg_devices *devices,
					       const struct eeg_event *event)
{
	uint64_t direction = eeg_attribute_of(event, EEG_ATTRIBUTE_direction);

	return &devices->transfers[direction < EEG_DIRECTIONS ? direction : 0];
}

static void add_to_stack(struct eeg_device_stack *stack, int64_t ts, int64_t ns)
{
	stack->count++;
	stack->total_ns += ns;
	stack->max_ts = ns > stack->max_ns ? ts : stack->max_ts;
	stack->max_ns = EEG_MAX(stack->max_ns, ns);
}

static void add_wait(struct eeg_devices *devices, eeg_ref process, eeg_ref site,
		     int64_t ts, int64_t ns)
{
	add_to_stack(eeg_list_entry(&devices->waits, &devices->wait_indexes,
				    process << 32 | site,
				    (struct eeg_device_stack){
					    .process = process, .site = site }),
		     ts, ns);
}

void eeg_devices_add_inferred(struct eeg_devices *devices,
			      struct eeg_trace *trace,
			      const struct eeg_selection *selection)
{
	for (eeg_ref row = 1; devices->any && row < trace->threads.count;
	     row++) {
		eeg_ref process = trace->threads.rows[row].process;
		struct eeg_track calls =
			eeg_track_of(eeg_graph_of(trace), EEG_LAYER_CALLS, row);
		const struct eeg_segment *wait;

		if (!devices->uses[process].launches ||
		    trace->threads.rows[row].device)
			continue;
		while ((wait = eeg_track_next_in(&calls, selection->from_ns,
						 selection->to_ns ?
							 selection->to_ns :
							 INT64_MAX)))
			if (wait->state == EEG_STATE_DEVICE &&
			    !eeg_site_is(trace, wait->site, EEG_IS_DEVICE_WAIT))
				add_wait(devices, process, wait->site,
					 wait->from, wait->to - wait->from);
	}
}

static void add_call(struct eeg_devices *devices, const struct eeg_trace *trace,
		     const struct eeg_event *event)
{
	eeg_ref process = trace->threads.rows[event->thread].process;
	eeg_ref kernel = eeg_checked_string(
		trace, eeg_attribute_of(event, EEG_ATTRIBUTE_kernel));
	uint64_t call = trace->sites.rows[event->site].call;

	if (event->nested)
		return;
	if (eeg_call_is(call, EEG_IS_DEVICE_WAIT))
		add_wait(devices, process, event->site, event->ts, event->dur);
	if (event->kind != EEG_KIND_ENQUEUE || event->result)
		return;
	devices->uses[process].launches++;
	devices->uses[process].numbered_launches += event->extra != 0;
	if (!eeg_call_is(call, EEG_IS_KERNEL)) {
		transfers_of(devices, event)->calls++;
		transfers_of(devices, event)->bytes +=
			eeg_attribute_of(event, EEG_ATTRIBUTE_bytes);
	} else if (kernel) {
		kernel_named(devices, kernel)->launches++;
	}
}

static void add_busy_time(struct eeg_devices *devices,
			  const struct eeg_thread *queue,
			  const struct eeg_event *event, eeg_ref launch_site)
{
	struct eeg_device_total *device = eeg_list_entry(
		&devices->devices, &devices->device_indexes,
		queue->process << 32 | queue->device,
		(struct eeg_device_total){ .process = queue->process,
					   .name = queue->device,
					   .last_ts = event->ts });
	uint64_t index = (uint64_t)(device - devices->devices.items);
	int64_t gap = event->ts - device->last_ts, end = event->ts + event->dur;

	if (gap > 0) {
		add_to_stack(eeg_list_entry(&devices->gaps,
					    &devices->gap_indexes,
					    index << 32 | launch_site,
					    (struct eeg_device_stack){
						    .process = queue->process,
						    .site = launch_site,
						    .device = queue->device }),
			     device->last_ts, gap);
		device->idle_ns += gap;
		device->last_ts = event->ts;
	}
	device->busy_ns += EEG_MAX(end - device->last_ts, 0);
	device->last_ts = EEG_MAX(device->last_ts, end);
}

static void add_work(struct eeg_devices *devices, const struct eeg_trace *trace,
		     const struct eeg_event *event,
		     const struct eeg_link *launch)
{
	const struct eeg_thread *queue = &trace->threads.rows[event->thread];
	const struct eeg_site *site = &trace->sites.rows[event->site];

	add_busy_time(devices, queue, event, launch ? launch->from.site : 0);
	if (launch) {
		devices->uses[queue->process].timed_launches +=
			launch->is_first;
		eeg_histogram_add(&devices->delays, launch->delay_ns);
	}
	if (eeg_call_is(site->call, EEG_IS_KERNEL)) {
		struct eeg_kernel_total *kernel =
			kernel_named(devices, site->name);

		kernel->total_ns += event->dur;
		eeg_histogram_add(&kernel->durations, event->dur);
		if (launch)
			eeg_histogram_add(&kernel->delays, launch->delay_ns);
	} else {
		struct eeg_transfer_total *transfers =
			transfers_of(devices, event);

		transfers->runs++;
		transfers->timed_bytes +=
			eeg_attribute_of(event, EEG_ATTRIBUTE_bytes);
		transfers->total_ns += event->dur;
	}
}

void eeg_devices_add(struct eeg_devices *devices, const struct eeg_trace *trace,
		     const struct eeg_event *event, const eeg_links *links)
{
	const struct eeg_link *launch = NULL;

	devices->any = true;
	if (event->kind != EEG_KIND_DEVICE_WORK) {
		add_call(devices, trace, event);
		return;
	}
	eeg_for_each(link, links)
		launch = link->type == EEG_LINK_LAUNCH ? link : launch;
	add_work(devices, trace, event, launch);
}

static int compare_kernels(const void *left, const void *right)
{
	const struct eeg_kernel_total *a = left, *b = right;

	return a->total_ns != b->total_ns ?
		       EEG_ORDER(b->total_ns, a->total_ns) :
		       EEG_ORDER(b->launches, a->launches);
}

static int compare_devices(const void *left, const void *right)
{
	const struct eeg_device_total *a = left, *b = right;

	return EEG_ORDER(b->idle_ns, a->idle_ns);
}

static int compare_stacks(const void *left, const void *right)
{
	const struct eeg_device_stack *a = left, *b = right;

	return EEG_ORDER(b->total_ns, a->total_ns);
}

void eeg_devices_finish(struct eeg_devices *devices)
{
	eeg_list_sort(&devices->kernels, compare_kernels);
	eeg_list_sort(&devices->devices, compare_devices);
	eeg_list_sort(&devices->gaps, compare_stacks);
	eeg_list_sort(&devices->waits, compare_stacks);
	eeg_map_free(&devices->kernel_indexes);
	eeg_map_free(&devices->device_indexes);
	eeg_map_free(&devices->gap_indexes);
	eeg_map_free(&devices->wait_indexes);
}

void eeg_devices_free(struct eeg_devices *devices)
{
	eeg_for_each(kernel, &devices->kernels) {
		eeg_histogram_free(&kernel->durations);
		eeg_histogram_free(&kernel->delays);
	}
	eeg_histogram_free(&devices->delays);
	eeg_list_free(&devices->kernels);
	eeg_list_free(&devices->devices);
	eeg_list_free(&devices->gaps);
	eeg_list_free(&devices->waits);
	free(devices->uses);
}
