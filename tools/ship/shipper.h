/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Loading rows into the fleet. Every row has a key that depends only on the
 * trace, and the tables keep one row for each, so sending twice is harmless.
 */
#ifndef EEG_TOOLS_SHIP_SHIPPER_H
#define EEG_TOOLS_SHIP_SHIPPER_H

#include <signal.h>

#include "tools/common/clickhouse.h"
#include "tools/common/tables/rows.h"

/* Of silence, in one exchange. */
#define EEG_PATIENCE_S 120
/* A running process's rows are sent again this often, lest they expire. */
#define EEG_RENEWAL_S 86400

/* Set ->server and the next six, and zero the rest. */
struct eeg_shipper {
	struct eeg_clickhouse server;
	const char *cluster; /* NULL: the one named eeg, if any */
	int64_t patience_ns; /* with a server that is away; negative for ever */
	int64_t keep_s;	     /* 0 for ever */
	bool changes_expiry; /* of tables that are there, too */
	bool sends_again;
	bool leaves_requests_out;

	bool is_current; /* the server */
	eeg_bytes batches[EEG_SHEETS];
	uint64_t events;
	bool has_kernel_views;
	bool has_failed; /* the error has been printed */
};

/* At once; or after one more look, which sends what is there. */
extern volatile sig_atomic_t eeg_is_stopping, eeg_is_finishing;

/* Tries until the server answers. NULL if it has failed. */
char *eeg_insist(struct eeg_shipper *shipper, struct eeg_clickhouse_call call);

/* Takes over the SQL. The URL is NULL for the shipper's own server. */
char *eeg_run_sql(struct eeg_shipper *shipper, const char *url, char *sql);

/* Here, and on those of the cluster's servers that say where they are. */
bool eeg_create_tables(struct eeg_shipper *shipper, bool only_here);

/* As a tabulator's take_row(). */
void eeg_batch_row(void *shipper, enum eeg_sheet_id sheet,
		   const struct eeg_cell *cells);
bool eeg_batch_is_full(const struct eeg_shipper *shipper);
/* Sends the batches of the sheets before `end`, in order. */
void eeg_send_batches(struct eeg_shipper *shipper, enum eeg_sheet_id end);

/* What the fleet has of a process. */
enum eeg_holding {
	EEG_HOLDS_NOTHING,
	EEG_HOLDS_PART,
	EEG_HOLDS_ALL,
	EEG_HOLDS_MERGED,
};

/* Adds those of these processes that it has. */
void eeg_ask_holdings(struct eeg_shipper *shipper, const int64_t *ids,
		      size_t count, struct eeg_map *holdings);
/* Adds the last position that has arrived, by stream. */
void eeg_ask_progress(struct eeg_shipper *shipper, int64_t id,
		      struct eeg_map *positions);

enum eeg_persistence {
	EEG_SHIP_WHAT_IS_THERE,
	EEG_SHIP_UNTIL_ALL_END,
	EEG_SHIP_FOR_EVER,
};

void eeg_ship_process_files(struct eeg_shipper *shipper, char **paths,
			    int count, enum eeg_persistence persistence);
void eeg_ship_merged(struct eeg_shipper *shipper, struct eeg_trace *trace);

#endif
