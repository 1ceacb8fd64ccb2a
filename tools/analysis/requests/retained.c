/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The trees that are kept for a closer look. Each stratum keeps those whose
 * hash ranks lowest, which is a random sample however they come. A rare latency
 * has few trees, and so keeps them all.
 */
#include "format/checksum.h"
#include "tools/analysis/requests/tally.h"

#define SLOWEST_MAX 500
#define SAMPLE_MAX 1024
/* Of the requests in those trees: for one list, and for all the strata. */
#define LIST_SIZE_MAX 32768
#define STRATA_SIZE_MAX 400000
/* However large they are. */
#define TREES_MIN 10

static uint64_t rank_of(const struct eeg_served *root)
{
	return eeg_checksum(&root->hash, sizeof(root->hash));
}

/* Returns the copy's index. */
static uint32_t copy_tree(struct eeg_requests *to,
			  const struct eeg_requests *from, uint32_t root,
			  uint64_t wanted_id)
{
	uint32_t first = (uint32_t)to->all.count, latest = 0;
	int depth = 0, latest_depth = -1;

	for (uint32_t index = root; index;
	     index = eeg_next_in_tree(from, root, index, &depth)) {
		struct eeg_served copy = from->all.items[index];
		uint32_t own = (uint32_t)to->all.count, elder = 0,
			 first_note = copy.first_note;

		for (copy.parent = latest; latest_depth >= depth;
		     latest_depth--) {
			elder = copy.parent;
			copy.parent = to->all.items[elder].parent;
		}
		if (copy.parent)
			*(elder ? &to->all.items[elder].next_sibling :
				  &to->all.items[copy.parent].first_child) =
				own;
		copy.first_child = copy.next_sibling = 0;
		copy.first_note = first_note ? (uint32_t)to->notes.count : 0;
		for (uint32_t at = first_note; at;
		     at = from->notes.items[at].next) {
			eeg_list_add(&to->notes, from->notes.items[at]);
			eeg_list_last(&to->notes)->next =
				from->notes.items[at].next ?
					(uint32_t)to->notes.count :
					0;
		}
		eeg_list_add(&to->all, copy);
		to->wanted = copy.id == wanted_id ? own : to->wanted;
		latest = own;
		latest_depth = depth;
	}
	return first;
}

static bool holds(const struct eeg_requests *requests, uint32_t root,
		  uint64_t id)
{
	for (uint32_t index = root; id && index;
	     index = eeg_next_in_tree(requests, root, index, NULL))
		if (requests->all.items[index].id == id)
			return true;
	return false;
}

void eeg_offer_tree(struct eeg_tally *tally, const struct eeg_requests *batch,
		    uint32_t root, struct eeg_stratum *stratum)
{
	const struct eeg_served *request = &batch->all.items[root];
	bool is_slow = request->is_kept &&
		       eeg_latency_of(request) >= tally->slowest_ns,
	     is_sampled = stratum && rank_of(request) <= stratum->rank_max;
	uint32_t copy;

	if (!is_slow && !is_sampled && !holds(batch, root, tally->wanted_id))
		return;
	copy = copy_tree(tally->requests, batch, root, tally->wanted_id);
	if (is_slow)
		eeg_list_add(&tally->requests->roots, copy);
	if (is_sampled)
		eeg_list_add(&stratum->roots, copy);
	if (tally->requests->all.count > 2 * tally->pruned_size + LIST_SIZE_MAX)
		eeg_prune_retained(tally);
}

static int compare_ranks(const void *left, const void *right, void *all)
{
	return EEG_ORDER(rank_of((const struct eeg_served *)all +
				 *(const uint32_t *)left),
			 rank_of((const struct eeg_served *)all +
				 *(const uint32_t *)right));
}

int eeg_compare_latencies(const void *left, const void *right, void *all)
{
	const struct eeg_served *a = (const struct eeg_served *)all +
				     *(const uint32_t *)left,
				*b = (const struct eeg_served *)all +
				     *(const uint32_t *)right;

	return eeg_latency_of(a) != eeg_latency_of(b) ?
		       EEG_ORDER(eeg_latency_of(b), eeg_latency_of(a)) :
		       EEG_ORDER(a->id, b->id);
}

struct pruning {
	struct eeg_tally *tally;
	struct eeg_requests old;
	uint32_t *copies; /* by an old root's index */
};

static uint32_t keep(struct pruning *pruning, uint32_t root)
{
	if (!pruning->copies[root])
		pruning->copies[root] =
			copy_tree(pruning->tally->requests, &pruning->old, root,
				  pruning->tally->wanted_id);
	return pruning->copies[root];
}

/* Returns whether any was left out. */
static bool keep_first(struct pruning *pruning, eeg_indexes *roots,
		       size_t count_max, size_t size_max)
{
	size_t count = roots->count, kept = 0;

	for (size_t size = 0; kept < EEG_MIN(count, count_max) &&
			      (kept < TREES_MIN || size < size_max);
	     kept++) {
		uint32_t root = roots->items[kept];

		for (uint32_t index = root; index;
		     index = eeg_next_in_tree(&pruning->old, root, index, NULL))
			size++;
		roots->items[kept] = keep(pruning, root);
	}
	roots->count = kept;
	return kept < count;
}

void eeg_prune_retained(struct eeg_tally *tally)
{
	struct eeg_requests *requests = tally->requests;
	struct pruning pruning = { tally, *requests,
				   eeg_alloc(requests->all.count,
					     sizeof(uint32_t)) };
	const struct eeg_served *old = requests->all.items;
	uint32_t wanted = requests->wanted;
	size_t strata = 1;

	requests->all = (__typeof__(requests->all)){ 0 };
	requests->notes = (__typeof__(requests->notes)){ 0 };
	eeg_list_add(&requests->all, *old);
	eeg_list_add(&requests->notes, *pruning.old.notes.items);
	eeg_list_sort_with(&requests->roots, eeg_compare_latencies, old);
	if (keep_first(&pruning, &requests->roots, SLOWEST_MAX, LIST_SIZE_MAX))
		tally->slowest_ns = eeg_latency_of(
			&requests->all.items[*eeg_list_last(&requests->roots)]);
	eeg_for_each(service, &requests->services)
		for (size_t i = 0; i < EEG_STRATA; i++)
			strata += !!service->strata[i].count;
	eeg_for_each(service, &requests->services) {
		for (struct eeg_stratum *stratum = service->strata;
		     stratum < service->strata + EEG_STRATA; stratum++) {
			eeg_list_sort_with(&stratum->roots, compare_ranks, old);
			if (keep_first(&pruning, &stratum->roots, SAMPLE_MAX,
				       EEG_MIN(STRATA_SIZE_MAX / strata,
					       LIST_SIZE_MAX)))
				stratum->rank_max = rank_of(
					&requests->all.items[*eeg_list_last(
						&stratum->roots)]);
		}
	}
	while (old[wanted].parent)
		wanted = old[wanted].parent;
	if (wanted)
		keep(&pruning, wanted);
	tally->pruned_size = requests->all.count;
	eeg_list_free(&pruning.old.all);
	eeg_list_free(&pruning.old.notes);
	free(pruning.copies);
}
