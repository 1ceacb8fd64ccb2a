/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/zoom/zoom.h"

#include <inttypes.h>

#include "tools/base/heap.h"

/* A summary, which may take several sections; or a block, at level 0. */
struct node {
	const struct eeg_block *sections;
	size_t section_count;
	uint64_t cost;
	int64_t first_ts; /* of any of its shapes */
	int64_t last_ts;
	int64_t from_ts; /* its events start between these */
	int64_t until_ts;
	size_t block; /* its first */
	struct node *children;
	size_t child_count;
	unsigned level;
};

typedef EEG_LIST(struct node) nodes;

struct tree {
	nodes levels[EEG_ZOOM_LEVELS + 1];
	struct node *root;
};

struct eeg_zoom {
	struct eeg_seeker *seeker;
	struct eeg_trace *trace;
	struct tree *trees; /* by host */
	struct eeg_placer *placer;
	eeg_shapes shapes;
	uint8_t *raw;
	const struct eeg_zoom_query *query;
	int64_t longest_crowd_ns;
};

static void add_section(struct eeg_zoom *zoom, const struct eeg_block *block,
			unsigned level)
{
	const struct eeg_section *section = &block->section;
	nodes *all = &zoom->trees[section->host].levels[level];
	struct node *node;

	if (!all->count ||
	    eeg_list_last(all)->sections->section.first != section->first ||
	    !level)
		eeg_list_add(all, (struct node){ .sections = block,
						 .first_ts = INT64_MAX,
						 .last_ts = INT64_MIN,
						 .level = level });
	node = eeg_list_last(all);
	node->section_count++;
	node->cost += section->count;
	node->first_ts = EEG_MIN(
		node->first_ts,
		eeg_seeker_ts(zoom->seeker, section->host, section->first_ns));
	node->last_ts = EEG_MAX(
		node->last_ts,
		eeg_seeker_ts(zoom->seeker, section->host, section->last_ns));
}

static bool adopt(nodes *parents, const nodes *children, size_t fan)
{
	if (parents->count != (children->count + fan - 1) / fan)
		return false;
	for (size_t i = 0; i < parents->count; i++) {
		struct node *node = &parents->items[i];

		node->children = children->items + i * fan;
		node->child_count = EEG_MIN(fan, children->count - i * fan);
		node->block = node->children->block;
		node->from_ts = node->children->from_ts;
		node->until_ts = node->children[node->child_count - 1].until_ts;
		if (node->sections->section.first !=
		    node->children->sections->section.first)
			return false;
	}
	return true;
}

static bool grow_tree(struct eeg_zoom *zoom, eeg_ref host)
{
	struct tree *tree = &zoom->trees[host];
	nodes *level = tree->levels;

	eeg_for_each(block, &zoom->seeker->blocks[host])
		add_section(zoom, block, 0);
	for (size_t i = 0; i < level->count; i++) {
		level->items[i].block = i;
		level->items[i].from_ts =
			eeg_seeker_edge(zoom->seeker, host, i);
		level->items[i].until_ts =
			eeg_seeker_edge(zoom->seeker, host, i + 1);
	}
	do {
		if (level == tree->levels + EEG_ZOOM_LEVELS ||
		    !adopt(level + 1, level,
			   level == tree->levels ? 1 : EEG_ZOOM_FAN))
			return false;
	} while ((++level)->count > 1);
	tree->root = level->items;
	return true;
}

static int compare_sections(const void *left, const void *right)
{
	const struct eeg_section *a = left, *b = right;

	if (a->host != b->host)
		return EEG_ORDER(a->host, b->host);
	return a->type != b->type ? EEG_ORDER(a->type, b->type) :
				    EEG_ORDER(a->first, b->first);
}

struct eeg_zoom *eeg_zoom_new(struct eeg_seeker *seeker)
{
	struct eeg_zoom *zoom = eeg_alloc(1, sizeof(*zoom));
	struct eeg_trace *trace = seeker->trace;

	zoom->seeker = seeker;
	zoom->trace = trace;
	zoom->trees = eeg_alloc(trace->hosts.count, sizeof(*zoom->trees));
	zoom->placer = eeg_placer_new(trace);
	zoom->raw = eeg_resize(NULL, EEG_SECTION_MAX, 1);
	eeg_list_sort(&trace->summaries, compare_sections);
	eeg_for_each(block, &trace->summaries)
		add_section(zoom, block,
			    block->section.type - EEG_SECTION_FIRST_ZOOM + 1);
	for (eeg_ref host = 1; host < trace->hosts.count; host++) {
		if (!grow_tree(zoom, host)) {
			eeg_zoom_free(zoom);
			return NULL;
		}
	}
	return zoom;
}

static void give(struct eeg_zoom *zoom, eeg_ref host, struct eeg_shape shape)
{
	const struct eeg_zoom_query *query = zoom->query;

	shape.start_ns = eeg_seeker_ts(zoom->seeker, host, shape.start_ns);
	shape.end_ns = eeg_seeker_ts(zoom->seeker, host, shape.end_ns);
	if (shape.end_ns < query->from_ts || shape.start_ns >= query->to_ts)
		return;
	if (shape.is_crowd)
		zoom->longest_crowd_ns =
			EEG_MAX(zoom->longest_crowd_ns,
				shape.end_ns - shape.start_ns + 1);
	else
		shape.index += zoom->trace->hosts.rows[host].first_event_id;
	query->take(query->context, &shape);
}

static void read_section(struct eeg_zoom *zoom, const struct eeg_block *block,
			 bool only_earlier)
{
	struct eeg_cursor cur =
		eeg_cursor_over(zoom->raw, block->section.raw_size);
	struct eeg_trace *trace = zoom->trace;
	bool is_sound = eeg_section_read(&zoom->seeker->unpacker, trace->fd,
					 block, zoom->raw);
	struct eeg_shape shape;
	int64_t previous_ns = 0;

	while (is_sound && cur.left) {
		is_sound = eeg_get_shape(&cur, &shape, &previous_ns) &&
			   shape.thread < trace->threads.count &&
			   (shape.is_crowd || shape.site < trace->sites.count);
		if (!is_sound ||
		    (only_earlier && (shape.is_crowd || !shape.needs_earlier)))
			continue;
		eeg_placer_learn(zoom->placer, &shape);
		give(zoom, block->section.host, shape);
	}
	if (!is_sound)
		eeg_add_note(trace,
			     "%s: byte %" PRIu64
			     ": damaged zoom summary; the timeline has gaps "
			     "until the file is merged again",
			     zoom->seeker->file.path, block->offset);
}

static void read_summary(struct eeg_zoom *zoom, const struct node *node,
			 bool only_earlier)
{
	for (size_t i = 0; i < node->section_count; i++)
		read_section(zoom, &node->sections[i], only_earlier);
}

static void read_block(struct eeg_zoom *zoom, const struct node *node)
{
	const struct eeg_section *section = &node->sections->section;
	struct eeg_block_stream *stream = &zoom->seeker->stream;
	bool has_switches = false;
	struct eeg_event event;

	eeg_seeker_open(zoom->seeker, section->host, node->block);
	while (eeg_block_stream_next(stream, &event)) {
		has_switches |= event.kind == EEG_KIND_OFF_CPU;
		zoom->shapes.count = 0;
		eeg_place_event(zoom->placer, &event, stream->next_index - 1,
				section->first, &zoom->shapes);
		eeg_for_each(shape, &zoom->shapes)
			if (!shape->needs_earlier)
				give(zoom, section->host, *shape);
	}
	zoom->seeker->host = 0;
	if (has_switches)
		read_summary(zoom,
			     &zoom->trees[section->host]
				      .levels[1]
				      .items[node->block],
			     true);
}

typedef EEG_LIST(const struct node *) node_choice;

static bool overlaps(const struct eeg_zoom_query *query, int64_t from,
		     int64_t to)
{
	return to >= query->from_ts && from < query->to_ts;
}

/* A block stands for its summary, which may reach further. */
static bool is_needed(const struct eeg_zoom_query *query,
		      const struct node *node)
{
	return !node->level || overlaps(query, node->first_ts, node->last_ts);
}

static void offer(const struct eeg_zoom_query *query, struct node *node,
		  eeg_heap *coarse, node_choice *chosen)
{
	if (!is_needed(query, node))
		return;
	if (node->level && overlaps(query, node->from_ts, node->until_ts))
		eeg_heap_push(coarse, (struct eeg_heap_item){
					      (node->from_ts - node->until_ts) /
						      (int64_t)(node->cost + 1),
					      node->block, node });
	else
		eeg_list_add(chosen, node);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct node *a = *(const struct node *const *)left,
			  *b = *(const struct node *const *)right;

	return a->sections->section.host != b->sections->section.host ?
		       EEG_ORDER(a->sections->section.host,
				 b->sections->section.host) :
		       EEG_ORDER(a->block, b->block);
}

/* Opens up whichever summary is coarsest, while the budget lasts. */
static node_choice choose(const struct eeg_zoom *zoom,
			  const struct eeg_zoom_query *query)
{
	node_choice chosen = { 0 };
	eeg_heap coarse = { 0 };
	uint64_t spent = 0;

	for (eeg_ref host = 1; host < zoom->trace->hosts.count; host++) {
		struct node *root = zoom->trees[host].root;

		if (!root || (query->hosts && !query->hosts[host]))
			continue;
		offer(query, root, &coarse, &chosen);
		spent += root->cost;
	}
	while (coarse.count) {
		const struct node *node = coarse.items->owner;
		uint64_t then = spent - node->cost;

		eeg_heap_pop(&coarse);
		for (size_t i = 0; i < node->child_count; i++)
			then += is_needed(query, &node->children[i]) ?
					node->children[i].cost :
					0;
		if (then >= query->budget) {
			eeg_list_add(&chosen, node);
			continue;
		}
		spent = then;
		for (size_t i = 0; i < node->child_count; i++)
			offer(query, &node->children[i], &coarse, &chosen);
	}
	eeg_list_free(&coarse);
	eeg_list_sort(&chosen, compare_nodes);
	return chosen;
}

int64_t eeg_zoom_into(struct eeg_zoom *zoom, const struct eeg_zoom_query *query)
{
	node_choice chosen = choose(zoom, query);

	zoom->query = query;
	zoom->longest_crowd_ns = 0;
	eeg_placer_forget(zoom->placer);
	eeg_for_each(node, &chosen) {
		if ((*node)->level)
			read_summary(zoom, *node, false);
		else
			read_block(zoom, *node);
	}
	eeg_list_free(&chosen);
	return zoom->longest_crowd_ns;
}

void eeg_zoom_free(struct eeg_zoom *zoom)
{
	for (size_t host = 0; host < zoom->trace->hosts.count; host++)
		for (size_t level = 0; level <= EEG_ZOOM_LEVELS; level++)
			eeg_list_free(&zoom->trees[host].levels[level]);
	eeg_placer_free(zoom->placer);
	eeg_list_free(&zoom->shapes);
	free(zoom->trees);
	free(zoom->raw);
	free(zoom);
}
