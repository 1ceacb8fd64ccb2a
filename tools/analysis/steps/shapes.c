/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a late rank had more to do. The recorder keeps the shapes of some
 * ops, at random, so ranks are compared by the average for each op and line. */
#include <ctype.h>
#include <stdio.h>

#include "tools/analysis/stacks.h"
#include "tools/analysis/steps/passes.h"
#include "tools/trace/attributes.h"

/* Less than a fifth more is within what padding and sampling give. */
#define MORE 1.2

/* Of "[32, 64] [64]". */
static double elements_in(const char *shapes)
{
	double sum = 0, product = 1;

	while (*shapes) {
		char *end;

		if (isdigit((unsigned char)*shapes)) {
			product *= (double)strtoull(shapes, &end, 10);
			shapes = end;
		} else if (*shapes++ == ']') {
			sum += product;
			product = 1;
		}
	}
	return sum;
}

static uint64_t index_key(const struct eeg_rank *rank, uint64_t key)
{
	return key + rank->process * 0x9e3779b97f4a7c15ULL;
}

void eeg_note_shapes(struct eeg_step_survey *survey,
		     const struct eeg_rank *rank, const struct eeg_event *op)
{
	const struct eeg_site *site = &survey->trace->sites.rows[op->site];
	struct eeg_cursor attributes = eeg_attributes_of(op);
	struct eeg_attribute attribute;

	while (attributes.left && eeg_next_attribute(&attributes, &attribute)) {
		struct eeg_shaped_op *shaped;
		uint64_t key;

		if (attribute.type != EEG_ATTRIBUTE_shapes ||
		    !attribute.bytes.left)
			continue;
		key = eeg_own_frame_key(survey->trace, site->stack, true) +
		      site->name;
		shaped = eeg_list_entry(
			&survey->shaped, &survey->shaped_indexes,
			index_key(rank, key),
			(struct eeg_shaped_op){ rank, key, .site = op->site });
		snprintf(shaped->shapes, sizeof(shaped->shapes), "%.*s",
			 (int)attribute.bytes.left, attribute.bytes.next);
		shaped->elements += elements_in(shaped->shapes);
		shaped->ns += op->dur;
		shaped->count++;
	}
}

/* Its tensors are larger if that is so of the ops with most of its time. */
static struct eeg_larger_op contrast(const struct eeg_step_survey *survey,
				     const struct eeg_rank *late,
				     const struct eeg_rank *other)
{
	struct eeg_larger_op found = { .other = other };
	int64_t all_ns = 0, larger_ns = 0, most_ns = 0;

	eeg_for_each(own, &survey->shaped) {
		uint64_t number = eeg_map_get(&survey->shaped_indexes,
					      index_key(other, own->key));
		const struct eeg_shaped_op *twin =
			&survey->shaped.items[number - !!number];

		if (own->rank != late || !number)
			continue;
		all_ns += own->ns;
		if (own->elements / (double)own->count <
		    MORE * twin->elements / (double)twin->count)
			continue;
		larger_ns += own->ns;
		if (own->ns <= most_ns ||
		    elements_in(own->shapes) <= elements_in(twin->shapes))
			continue;
		most_ns = own->ns;
		found.site = own->site;
		snprintf(found.shapes[0], EEG_SHAPES_MAX, "%s", own->shapes);
		snprintf(found.shapes[1], EEG_SHAPES_MAX, "%s", twin->shapes);
	}
	found.site = larger_ns > all_ns / 2 ? found.site : 0;
	return found;
}

void eeg_compare_work(const struct eeg_step_survey *survey,
		      struct eeg_straggler *straggler)
{
	const struct eeg_rank *late = straggler->rank, *promptest = NULL;

	eeg_for_each(rank, &survey->steps->ranks)
		if (rank != late &&
		    (!promptest || rank->late_ns < promptest->late_ns))
			promptest = rank;
	if (!promptest)
		return;
	straggler->contrast = contrast(survey, late, promptest);
	if ((double)late->ops / (double)(late->marks.count - 1) >
	    MORE * (double)promptest->ops /
		    (double)(promptest->marks.count - 1))
		straggler->lighter = promptest;
}
