/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/match/survey.h"

/*
 * After a gap, a local receiver's offsets start afresh this far on, so that
 * nothing from before the gap can be matched with anything after it.
 */
#define ERA_SHIFT 44
/* Two processes' readings of one clock can differ by about this much. */
#define CLOCK_NOISE_NS 200

struct range {
	uint64_t from;
	uint64_t to;
};

struct surveyor {
	struct eeg_survey *survey;
	enum eeg_survey_role role;
	const eeg_queue_readings *readings;
	size_t next_reading;
	EEG_LIST(struct range) ambiguous;

	uint64_t era;
	uint64_t placed_to; /* positions before this are dealt with */
	uint64_t shift;
	bool anchored;

	int64_t busy_until_ns; /* the latest end of any call so far */
	struct range last_call;
	/* Checkpoints count only once the next call is seen to start later. */
	EEG_LIST(struct eeg_entry) waiting;
};

static void place(struct surveyor *s, uint64_t to, bool inferred)
{
	struct eeg_stretch stretch = { s->placed_to, to, s->shift, inferred };
	struct eeg_stretch *last =
		s->survey->stretches.count ?
			eeg_list_last(&s->survey->stretches) :
			NULL;

	if (last && last->to == stretch.from && last->shift == stretch.shift &&
	    last->inferred == inferred)
		last->to = to;
	else if (stretch.from < to)
		eeg_list_add(&s->survey->stretches, stretch);
	s->placed_to = to;
}

static void take_checkpoint(struct surveyor *s, uint64_t position,
			    uint64_t offset)
{
	uint64_t shift = offset - position;
	bool same_era = (offset ^ (position + s->shift)) >> ERA_SHIFT == 0;

	if (s->anchored && shift != s->shift) {
		s->survey->mismatches |= same_era ? EEG_MISMATCH_BYPASSED : 0;
		s->placed_to = position;
	}
	s->shift = shift;
	place(s, position, !s->anchored);
	s->anchored = s->survey->had_checkpoint = true;
}

static void take_gap(struct surveyor *s, uint64_t position)
{
	if (s->anchored)
		place(s, position, s->role != EEG_SURVEY_LOCAL_RECEIVER);
	s->placed_to = position;
	s->survey->had_gap = true;
	s->anchored = s->role == EEG_SURVEY_LOCAL_RECEIVER;
	s->shift = ++s->era << ERA_SHIFT;
}

/* Settles the checkpoints that lie wholly before a call that starts now. */
static void settle(struct surveyor *s, uint64_t position, int64_t now_ns)
{
	eeg_for_each(mark, &s->waiting) {
		unsigned flags = mark->type - EEG_ENTRY_CHECKPOINT;

		if (mark->end_ns > now_ns)
			continue;
		if (flags & EEG_CHECKPOINT_TOTAL)
			take_checkpoint(s, mark->position, mark->amount);
		else if (flags & EEG_CHECKPOINT_QUEUED)
			eeg_list_add(&s->survey->readings,
				     (struct eeg_queue_reading){
					     mark->start_ns, mark->end_ns,
					     mark->position + s->shift +
						     mark->amount });
	}
	s->waiting.count = 0;
	for (; s->readings && s->next_reading < s->readings->count;
	     s->next_reading++) {
		const struct eeg_queue_reading *reading =
			&s->readings->items[s->next_reading];

		if (reading->start_ns >= now_ns)
			break;
		if (reading->start_ns - CLOCK_NOISE_NS >= s->busy_until_ns &&
		    reading->end_ns + CLOCK_NOISE_NS <= now_ns)
			take_checkpoint(s, position, reading->offset);
	}
}

static void take_call(struct surveyor *s, const struct eeg_entry *call)
{
	struct range range = { call->position, call->position + call->amount };

	if (call->start_ns < s->busy_until_ns) {
		if (s->ambiguous.count &&
		    eeg_list_last(&s->ambiguous)->to >= s->last_call.from)
			eeg_list_last(&s->ambiguous)->to = range.to;
		else
			eeg_list_add(
				&s->ambiguous,
				(struct range){ s->last_call.from, range.to });
		s->survey->mismatches |= EEG_MISMATCH_AMBIGUOUS;
	}
	s->last_call = range;
	s->busy_until_ns = EEG_MAX(s->busy_until_ns, call->end_ns);
}

static void take_entry(struct surveyor *s, const struct eeg_entry *entry)
{
	if (entry->type == EEG_ENTRY_DATA) {
		if (s->waiting.count || s->readings)
			settle(s, entry->position, entry->start_ns);
		take_call(s, entry);
		return;
	}
	if (entry->type == EEG_ENTRY_SKIP) {
		eeg_list_add(&s->ambiguous,
			     (struct range){ entry->position,
					     entry->position + entry->amount });
		return;
	}
	if ((entry->type - EEG_ENTRY_CHECKPOINT) & EEG_CHECKPOINT_GAP) {
		/* Readings from during the gap must not vouch for what came
		 * before. */
		const eeg_queue_readings *readings = s->readings;

		s->readings = NULL;
		settle(s, entry->position, entry->start_ns);
		s->readings = readings;
		while (readings && s->next_reading < readings->count &&
		       readings->items[s->next_reading].start_ns <
			       entry->start_ns)
			s->next_reading++;
		take_gap(s, entry->position);
	}
	if (entry->start_ns >= s->busy_until_ns)
		eeg_list_add(&s->waiting, *entry);
}

/* Also drops anything that would overlap what precedes it in the stream. */
static void remove_ambiguous(struct surveyor *s)
{
	__typeof__(s->survey->stretches) all = s->survey->stretches;
	const struct range *range = s->ambiguous.items;
	size_t left = s->ambiguous.count;
	uint64_t reached = 0;

	s->survey->stretches = (__typeof__(all)){ 0 };
	eeg_for_each(stretch, &all) {
		struct eeg_stretch part = *stretch;

		for (; part.from < stretch->to;
		     part.from = left ? EEG_MAX(range->to, part.to) : part.to) {
			while (left && range->to <= part.from)
				range++, left--;
			part.to =
				left ? EEG_MIN(EEG_MAX(range->from, part.from),
					       stretch->to) :
				       stretch->to;
			if (part.from < part.to &&
			    part.from + part.shift >= reached &&
			    part.to + part.shift > part.from + part.shift) {
				eeg_list_add(&s->survey->stretches, part);
				reached = part.to + part.shift;
			}
		}
	}
	eeg_list_free(&all);
}

void eeg_survey_side(struct eeg_survey *survey, struct eeg_traffic *traffic,
		     const struct eeg_journal *journal,
		     enum eeg_survey_role role,
		     const eeg_queue_readings *readings)
{
	struct eeg_journal_reader reader = { .traffic = traffic,
					     .journal = journal };
	struct surveyor s = { .survey = survey,
			      .role = role,
			      .readings = readings,
			      .busy_until_ns = INT64_MIN };

	*survey = (struct eeg_survey){ 0 };
	if (journal->opened || role != EEG_SURVEY_COUNTED)
		take_checkpoint(&s, 0, 0);
	while (eeg_journal_next(&reader))
		take_entry(&s, &reader.entry);
	survey->end = reader.entry.position +
		      (reader.entry.type < EEG_ENTRY_CHECKPOINT ?
			       reader.entry.amount :
			       0);
	eeg_journal_close(&reader);
	/* Readings after a sender's recording ended see bytes that we did not.
	 */
	if (journal->cut_short && survey->had_checkpoint && s.anchored)
		s.readings = NULL;
	settle(&s, survey->end, INT64_MAX);
	survey->end_is_inferred = s.anchored && s.placed_to < survey->end &&
				  role != EEG_SURVEY_LOCAL_RECEIVER;
	survey->end_offset = s.anchored ? survey->end + s.shift : 0;
	if (s.anchored)
		place(&s, survey->end, survey->end_is_inferred);
	remove_ambiguous(&s);
	if (survey->mismatches & EEG_MISMATCH_BYPASSED)
		eeg_survey_distrust(survey);
	eeg_list_free(&s.ambiguous);
	eeg_list_free(&s.waiting);
}

void eeg_survey_distrust(struct eeg_survey *survey)
{
	size_t kept = 0;

	survey->mismatches |= EEG_MISMATCH_BYPASSED;
	eeg_for_each(stretch, &survey->stretches)
		if (!stretch->inferred)
			survey->stretches.items[kept++] = *stretch;
	survey->stretches.count = kept;
}

void eeg_survey_free(struct eeg_survey *survey)
{
	eeg_list_free(&survey->stretches);
	eeg_list_free(&survey->readings);
}
