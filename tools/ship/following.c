/* SPDX-License-Identifier: Apache-2.0 */
/* Shipping process files as they grow. The server alone remembers how far that
 * has come. */
#include <string.h>
#include <unistd.h>

#include "format/checksum.h"
#include "tools/base/proc.h"
#include "tools/import/live/followed.h"
#include "tools/render/words.h"
#include "tools/ship/requests.h"
#include "tools/trace/services.h"

/* ClickHouse wants few inserts, and large ones. */
#define LOOK_INTERVAL_NS 1000000000

enum version {
	OPEN,
	NEVER_RETURNED,
	RETURNED,
};

struct cargo {
	int64_t id;
	struct eeg_map positions; /* by stream: the last record in order that
				     has been batched */
	struct eeg_map folds;	  /* by name and stack */
	struct eeg_shipment told;
	int64_t told_ns;
	uint64_t lost_before; /* overwritten before any shipper saw it */
};

struct carrier {
	struct eeg_shipper *shipper;
	struct eeg_follower follower;
	struct eeg_tabulator table;
	struct eeg_rounds rounds;
	struct eeg_record_place place;
	struct eeg_map cargoes; /* by id */
	struct cargo *current;
	uint32_t stream; /* of ->current */
	uint64_t position;
	bool has_advanced;
	uint64_t renewals;
	size_t notes_shown;
};

static struct cargo *cargo_of(struct carrier *carrier, eeg_ref process)
{
	return (struct cargo *)eeg_map_get(
		&carrier->cargoes,
		(uint64_t)eeg_process_cells(&carrier->table, process)->id);
}

static void note_progress(struct carrier *carrier)
{
	if (!carrier->has_advanced)
		return;
	eeg_map_put(&carrier->current->positions, carrier->stream,
		    carrier->position);
	eeg_give_row(
		&carrier->table, progress, EEG_NUMBER(carrier->current->id),
		EEG_NUMBER(carrier->stream), EEG_NUMBER(carrier->position));
	carrier->has_advanced = false;
}

static void send_all(struct carrier *carrier)
{
	note_progress(carrier);
	if (carrier->table.new_stacks.count)
		eeg_follower_name_places(&carrier->follower);
	eeg_tabulate_stacks(&carrier->table);
	eeg_send_batches(carrier->shipper, EEG_SHEETS);
}

/* Whether it is past what the server has. */
static bool advances(struct carrier *carrier, struct cargo *cargo)
{
	if (cargo != carrier->current ||
	    carrier->place.stream != carrier->stream) {
		note_progress(carrier);
		carrier->current = cargo;
		carrier->stream = carrier->place.stream;
		carrier->position =
			eeg_map_get(&cargo->positions, carrier->stream);
	}
	if (carrier->place.position <= carrier->position)
		return false;
	carrier->position = carrier->place.position;
	return carrier->has_advanced = true;
}

static void take_event(void *context, const struct eeg_event *event)
{
	struct carrier *carrier = context;
	struct cargo *cargo = cargo_of(
		carrier,
		carrier->follower.trace.threads.rows[event->thread].process);

	if (!cargo || !eeg_kind_is_shown(event->kind) ||
	    carrier->shipper->has_failed || eeg_is_stopping)
		return;
	eeg_total_event(&carrier->table, event);
	if (carrier->place.is_in_order && !advances(carrier, cargo))
		return;
	eeg_tabulate_event(&carrier->table, event, carrier->place,
			   !event->unfinished	     ? RETURNED :
			   carrier->place.may_return ? OPEN :
						       NEVER_RETURNED);
	if (eeg_batch_is_full(carrier->shipper))
		send_all(carrier);
}

static void take_fold(void *context, const struct eeg_fold *more)
{
	struct carrier *carrier = context;
	struct cargo *cargo = cargo_of(carrier, more->process);
	const char *name = eeg_site_name(&carrier->follower.trace, more->site);
	uint64_t key = eeg_checksum_more(
		(uint64_t)eeg_stack_id(
			&carrier->table,
			carrier->follower.trace.sites.rows[more->site].stack),
		name, strlen(name));

	if (!cargo)
		return;
	eeg_map_put(&cargo->folds, key,
		    eeg_map_get(&cargo->folds, key) + more->count);
	eeg_tabulate_fold(
		&carrier->table,
		&(struct eeg_fold){ more->process, more->site,
				    eeg_map_get(&cargo->folds, key) });
}

static void introduce(struct carrier *carrier, struct cargo *cargo, eeg_ref row)
{
	eeg_tabulate_tags(&carrier->table, row);
	eeg_tabulate_process(&carrier->table, row, cargo->told);
	cargo->told_ns = (int64_t)eeg_now_ns();
}

static void take_on(struct carrier *carrier, struct eeg_followed *process,
		    int64_t id, enum eeg_holding holding)
{
	eeg_ref row = process->input->process;
	struct cargo *cargo;

	if (holding == EEG_HOLDS_MERGED)
		eeg_add_note(
			&carrier->follower.trace,
			"%s: left out, since the fleet has it from a merged "
			"file",
			process->path);
	if (holding == EEG_HOLDS_MERGED ||
	    (holding == EEG_HOLDS_ALL && !carrier->shipper->sends_again)) {
		eeg_followed_drop(process);
		return;
	}
	cargo = eeg_alloc(1, sizeof(*cargo));
	cargo->id = id;
	if (holding && !carrier->shipper->sends_again)
		eeg_ask_progress(carrier->shipper, id, &cargo->positions);
	cargo->lost_before =
		cargo->positions.count ? 0 : process->header.overwritten_calls;
	eeg_map_put(&carrier->cargoes, (uint64_t)id, (uintptr_t)cargo);
	eeg_rounds_add(&carrier->rounds, id, process->path,
		       (int64_t)eeg_map_get(&cargo->positions, EEG_CUT_STREAM));
	introduce(carrier, cargo, row);
}

static void take_on_new(struct carrier *carrier)
{
	EEG_LIST(int64_t) ids = { 0 };
	struct eeg_map holdings = { 0 };
	size_t next = 0;

	eeg_for_each(process, &carrier->follower.processes)
		if ((*process)->is_new)
			eeg_list_add(&ids, eeg_process_cells(
						   &carrier->table,
						   (*process)->input->process)
						   ->id);
	eeg_ask_holdings(carrier->shipper, ids.items, ids.count, &holdings);
	eeg_for_each(process, &carrier->follower.processes) {
		if (!(*process)->is_new || next == ids.count)
			continue;
		take_on(carrier, *process, ids.items[next],
			eeg_map_get(&holdings, (uint64_t)ids.items[next]));
		next++;
	}
	/* So that a shipper that follows us looks for our progress. */
	eeg_send_batches(carrier->shipper, EEG_SHEETS);
	eeg_map_free(&holdings);
	eeg_list_free(&ids);
}

static void free_cargo(struct carrier *carrier, struct cargo *cargo)
{
	eeg_map_remove(&carrier->cargoes, (uint64_t)cargo->id);
	eeg_map_free(&cargo->positions);
	eeg_map_free(&cargo->folds);
	free(cargo);
}

/* No shipper would look at it again, so that waits for its requests. */
static void tell_of_completion(struct carrier *carrier, eeg_ref row,
			       struct eeg_shipment shipment)
{
	eeg_bytes *batch = &carrier->shipper->batches[EEG_SHEET_processes];
	size_t before = batch->count;

	eeg_tabulate_process(&carrier->table, row, shipment);
	eeg_append_bytes(&carrier->rounds.completions, batch->items + before,
			 batch->count - before);
	batch->count = before;
}

static void account_for(struct carrier *carrier,
			const struct eeg_followed *process, bool is_last)
{
	eeg_ref row = process->input->process;
	struct cargo *cargo = cargo_of(carrier, row);
	struct eeg_shipment shipment = {
		.missed_blocks = process->missed_blocks,
		.is_complete = process->has_ended &&
			       !process->is_presumed_ended && !eeg_is_stopping
	};

	if (!cargo)
		return;
	shipment.lost_events =
		carrier->follower.trace.processes.rows[row].lost_calls +
		cargo->lost_before;
	if (shipment.missed_blocks && !cargo->told.missed_blocks)
		eeg_add_note(&carrier->follower.trace,
			     "%s: some events were overwritten, damaged "
			     "or deleted before they could be read",
			     process->path);
	if (shipment.is_complete)
		tell_of_completion(carrier, row, shipment);
	else if (shipment.lost_events != cargo->told.lost_events ||
		 shipment.missed_blocks != cargo->told.missed_blocks)
		eeg_tabulate_process(&carrier->table, row,
				     cargo->told = shipment);
	if ((int64_t)eeg_now_ns() - cargo->told_ns >
	    EEG_RENEWAL_S * 1000000000LL)
		introduce(carrier, cargo, row);
	if (process->has_ended)
		eeg_rounds_end(&carrier->rounds, cargo->id,
			       shipment.is_complete);
	if (process->has_ended || is_last)
		free_cargo(carrier, cargo);
}

/* Returns whether any process is known to be running. */
static bool look(struct carrier *carrier)
{
	struct eeg_live_sink sink = { take_event, take_fold, carrier,
				      &carrier->place };
	struct eeg_follower *follower = &carrier->follower;
	bool is_running = false;

	eeg_follower_begin(follower);
	if (follower->renewals != carrier->renewals) {
		eeg_tabulator_renew(&carrier->table, &carrier->cargoes);
		carrier->renewals = follower->renewals;
		carrier->notes_shown = 1;
	}
	take_on_new(carrier);
	eeg_follower_read(follower, &sink);
	note_progress(carrier);
	carrier->current = NULL;
	eeg_tabulate_connections(&carrier->table);
	eeg_for_each(process, &follower->processes) {
		account_for(carrier, *process, follower->is_last_look);
		is_running |= (*process)->is_running;
	}
	send_all(carrier);
	carrier->rounds.has_connections |=
		eeg_has_role(&follower->trace, EEG_ROLE_SERVER) ||
		eeg_has_role(&follower->trace, EEG_ROLE_CLIENT);
	eeg_rounds_attend(&carrier->rounds, follower->is_last_look);
	eeg_warn_of_notes(&follower->trace, carrier->notes_shown, "warning: ");
	carrier->notes_shown = follower->trace.notes.count;
	return is_running;
}

void eeg_ship_process_files(struct eeg_shipper *shipper, char **paths,
			    int count, enum eeg_persistence persistence)
{
	struct carrier carrier = { shipper,
				   .follower = { .paths = paths,
						 .path_count = count,
						 .wants_history = true,
						 .is_exact = true },
				   .table = { .trace = &carrier.follower.trace,
					      .take_row = eeg_batch_row,
					      .context = shipper },
				   .rounds = { .shipper = shipper } };
	bool is_last = persistence == EEG_SHIP_WHAT_IS_THERE;

	do {
		int64_t next_ns = (int64_t)eeg_now_ns() + LOOK_INTERVAL_NS;

		carrier.follower.is_last_look = is_last || eeg_is_finishing;
		is_last = !look(&carrier) && persistence != EEG_SHIP_FOR_EVER;
		if (!is_last && !carrier.follower.is_last_look &&
		    !eeg_is_stopping && !eeg_is_finishing &&
		    !shipper->has_failed)
			usleep((unsigned)(EEG_MAX(next_ns -
							  (int64_t)eeg_now_ns(),
						  0) /
					  1000));
	} while (!carrier.follower.is_last_look && !eeg_is_stopping &&
		 !shipper->has_failed);
	eeg_for_each(process, &carrier.follower.processes)
		if (cargo_of(&carrier, (*process)->input->process))
			free_cargo(
				&carrier,
				cargo_of(&carrier, (*process)->input->process));
	eeg_rounds_free(&carrier.rounds);
	eeg_map_free(&carrier.cargoes);
	eeg_tabulator_free(&carrier.table);
	eeg_follower_free(&carrier.follower);
}
