/* SPDX-License-Identifier: Apache-2.0 */
/* Matching the bytes of one connection. */
#include "tools/base/parallel.h"
#include "tools/merge/match/match.h"
#include "tools/merge/match/survey.h"

#define BATCH 512

/* One direction. */
struct flow {
	struct eeg_traffic *traffic;
	eeg_ref sender;
	eeg_ref receiver;
	struct eeg_journal *sends;
	struct eeg_journal *receives;
	unsigned mismatches;
	EEG_LIST(struct eeg_match) matches;
	struct eeg_hull hull;
	bool acausal;
};

static void intersect(struct flow *flow, const struct eeg_survey *sent,
		      const struct eeg_survey *received)
{
	for (size_t i = 0, j = 0;
	     i < sent->stretches.count && j < received->stretches.count;) {
		const struct eeg_stretch *s = &sent->stretches.items[i];
		const struct eeg_stretch *r = &received->stretches.items[j];
		uint64_t from = EEG_MAX(s->from + s->shift, r->from + r->shift);
		uint64_t to = EEG_MIN(s->to + s->shift, r->to + r->shift);
		struct eeg_match match = { flow->sender, from - s->shift,
					   flow->receiver, from - r->shift,
					   to - from };
		struct eeg_match *last = flow->matches.count ?
						 eeg_list_last(&flow->matches) :
						 NULL;

		if (from < to && last &&
		    last->send_position + last->length == match.send_position &&
		    last->receive_position + last->length ==
			    match.receive_position)
			last->length += match.length;
		else if (from < to)
			eeg_list_add(&flow->matches, match);
		if (to == s->to + s->shift)
			i++;
		else
			j++;
	}
}

static void survey_local(struct flow *flow, struct eeg_survey *sent,
			 struct eeg_survey *received)
{
	struct eeg_traffic *traffic = flow->traffic;
	bool comparable = flow->sends->host == flow->receives->host &&
			  !eeg_overview(traffic->trace)->is_cut;

	eeg_survey_side(received, traffic, flow->receives,
			EEG_SURVEY_LOCAL_RECEIVER, NULL);
	eeg_survey_side(sent, traffic, flow->sends, EEG_SURVEY_COUNTED,
			comparable ? &received->readings : NULL);
	/* With nothing else to go on, equal totals show a common start. */
	if (!sent->had_checkpoint && !sent->had_gap && !received->had_gap &&
	    sent->end == received->end) {
		eeg_survey_free(sent);
		eeg_survey_side(sent, traffic, flow->sends,
				EEG_SURVEY_FROM_ZERO, NULL);
	}
}

static void find_matches(struct flow *flow)
{
	struct eeg_traffic *traffic = flow->traffic;
	struct eeg_survey sent, received;

	if (traffic->trace->channels.rows[flow->sender].type ==
	    EEG_CHANNEL_TCP) {
		eeg_survey_side(&sent, traffic, flow->sends, EEG_SURVEY_COUNTED,
				NULL);
		eeg_survey_side(&received, traffic, flow->receives,
				EEG_SURVEY_COUNTED, NULL);
	} else {
		survey_local(flow, &sent, &received);
	}
	/* More arrived than we saw sent. */
	if (sent.end_is_inferred && received.end_offset > sent.end_offset &&
	    !received.had_gap && !flow->sends->cut_short &&
	    !eeg_overview(traffic->trace)->is_cut)
		eeg_survey_distrust(&sent);
	flow->mismatches = sent.mismatches | received.mismatches;
	intersect(flow, &sent, &received);
	eeg_survey_free(&sent);
	eeg_survey_free(&received);
}

/* Moves on to the call that holds the byte at `position`. */
static bool seek(struct eeg_journal_reader *reader, uint64_t position)
{
	while (reader->entry.type != EEG_ENTRY_DATA ||
	       reader->entry.position + reader->entry.amount <= position)
		if (!eeg_journal_next(reader))
			return false;
	return true;
}

static void gather_timing(struct flow *flow)
{
	struct eeg_journal_reader sends = { .traffic = flow->traffic,
					    .journal = flow->sends };
	struct eeg_journal_reader receives = { .traffic = flow->traffic,
					       .journal = flow->receives };
	const struct eeg_entry *send = &sends.entry, *receive = &receives.entry;
	bool same_clock = flow->sends->host == flow->receives->host;

	eeg_for_each(match, &flow->matches) {
		uint64_t done = 0;

		while (done < match->length &&
		       seek(&sends, match->send_position + done) &&
		       seek(&receives, match->receive_position + done)) {
			if (!same_clock)
				eeg_hull_add(&flow->hull, send->start_ns,
					     receive->end_ns);
			else if (receive->end_ns + EEG_SAME_CLOCK_TOLERANCE_NS <
				 send->start_ns)
				flow->acausal = true;
			done = EEG_MIN(send->position + send->amount -
					       match->send_position,
				       receive->position + receive->amount -
					       match->receive_position);
		}
	}
	eeg_journal_close(&sends);
	eeg_journal_close(&receives);
}

static bool carries_bytes(const struct flow *flow)
{
	return flow->sends && flow->receives && flow->sends->bytes &&
	       flow->receives->bytes;
}

static void examine(struct flow *flow, struct eeg_traffic *traffic,
		    eeg_ref sender, eeg_ref receiver)
{
	*flow = (struct flow){
		.traffic = traffic,
		.sender = sender,
		.receiver = receiver,
		.sends = traffic->channels[sender].sides[0],
		.receives = traffic->channels[receiver].sides[1],
	};
	if (!carries_bytes(flow))
		return;
	/* Calls on different clocks cannot be put in order. */
	if (flow->sends->several_hosts || flow->receives->several_hosts) {
		flow->mismatches = EEG_MISMATCH_AMBIGUOUS;
		return;
	}
	find_matches(flow);
	gather_timing(flow);
}

static void commit(struct flow *flow, struct eeg_hulls *hulls)
{
	struct eeg_trace *trace = flow->traffic->trace;

	/* A traced peer that recorded none of the bytes moved them unseen. */
	if (!carries_bytes(flow)) {
		if (flow->sends && flow->sender != flow->receiver)
			flow->sends->peer_process =
				trace->channels.rows[flow->receiver].process;
		if (flow->receives && flow->sender != flow->receiver)
			flow->receives->peer_process =
				trace->channels.rows[flow->sender].process;
		return;
	}
	flow->sends->peer_process = flow->receives->process;
	flow->receives->peer_process = flow->sends->process;
	flow->sends->mismatches = flow->receives->mismatches = flow->mismatches;
	eeg_for_each(match, &flow->matches) {
		eeg_table_append(&trace->matches.any, match);
		flow->sends->matched_bytes += match->length;
		flow->receives->matched_bytes += match->length;
	}
	eeg_hulls_absorb(hulls, flow->sends->host, flow->receives->host,
			 &flow->hull);
}

static void reject(const struct flow *flow)
{
	if (flow->sends)
		flow->sends->mismatches = EEG_MISMATCH_ACAUSAL;
	if (flow->receives)
		flow->receives->mismatches = EEG_MISMATCH_ACAUSAL;
}

static bool is_possible(struct flow *there, struct flow *back)
{
	if (there->acausal || back->acausal)
		return false;
	return !there->hull.points.count || !back->hull.points.count ||
	       there->sends->host != back->receives->host ||
	       there->receives->host != back->sends->host ||
	       eeg_hulls_may_coexist(&there->hull, &back->hull);
}

struct connection {
	struct eeg_traffic *traffic;
	struct eeg_ends ends;
	bool certain;
	bool possible;
	struct flow flows[2];
};

/* Changes nothing but the connection, so that many can run at once. */
static void examine_connection(void *context, size_t worker, size_t piece)
{
	struct connection *connection = (struct connection *)context + piece;
	struct eeg_ends ends = connection->ends;
	struct flow *flows = connection->flows;

	(void)worker;
	examine(&flows[0], connection->traffic, ends.one, ends.other);
	if (ends.one != ends.other)
		examine(&flows[1], connection->traffic, ends.other, ends.one);
	connection->possible =
		is_possible(&flows[0], &flows[1]) &&
		(connection->certain || !flows[0].hull.points.count ||
		 !flows[1].hull.points.count ||
		 eeg_hulls_fit_one_line(&flows[0].hull, &flows[1].hull));
}

static void conclude(struct connection *connection, struct eeg_hulls *hulls)
{
	for (struct flow *flow = connection->flows;
	     flow < connection->flows + 2 && flow->traffic; flow++) {
		if (connection->possible)
			commit(flow, hulls);
		else if (connection->certain)
			reject(flow);
		eeg_list_free(&flow->matches);
		eeg_hull_free(&flow->hull);
	}
}

bool eeg_match_streams(struct eeg_traffic *traffic, struct eeg_hulls *hulls,
		       eeg_ref one, eeg_ref other, bool certain)
{
	struct connection connection = { .traffic = traffic,
					 .ends = { one, other },
					 .certain = certain };

	examine_connection(&connection, 0, 0);
	conclude(&connection, hulls);
	return connection.possible;
}

void eeg_match_certain_streams(struct eeg_traffic *traffic,
			       struct eeg_hulls *hulls,
			       const struct eeg_ends *pairs, size_t count)
{
	struct connection *batch = eeg_alloc(BATCH, sizeof(*batch));

	for (size_t first = 0; first < count; first += BATCH) {
		size_t size = EEG_MIN(count - first, BATCH);

		for (size_t i = 0; i < size; i++)
			batch[i] =
				(struct connection){ .traffic = traffic,
						     .ends = pairs[first + i],
						     .certain = true };
		eeg_in_parallel(size, examine_connection, batch);
		for (size_t i = 0; i < size; i++)
			conclude(&batch[i], hulls);
	}
	free(batch);
}
