/* SPDX-License-Identifier: Apache-2.0 */
/* A snapshot as one line of JSON, which eeg-top(1) describes. */
#ifndef EEG_TOOLS_TOP_SNAPSHOT_JSON_H
#define EEG_TOOLS_TOP_SNAPSHOT_JSON_H

#include "tools/render/json_writer.h"
#include "tools/top/snapshot.h"
#include "tools/top/usage.h"

/* `meter` is NULL for a trace that is not being followed. */
void eeg_put_snapshot(FILE *out, struct eeg_snapshot *snapshot,
		      struct eeg_meter *meter);

/* Further fields of it. */
void eeg_put_tasks(struct eeg_json *json, struct eeg_snapshot *snapshot,
		   struct eeg_meter *meter);

/* Further fields of any row: an amount for each second of the snapshot; a
 * process's name; and a channel's ends, in a form that its far end can match.
 */
void eeg_put_rate(struct eeg_json *json, const struct eeg_snapshot *snapshot,
		  const char *name, double amount);
void eeg_put_program(struct eeg_json *json, const struct eeg_trace *trace,
		     eeg_ref process);
void eeg_put_ends(struct eeg_json *json, const struct eeg_trace *trace,
		  eeg_ref channel, bool reversed);

#endif
