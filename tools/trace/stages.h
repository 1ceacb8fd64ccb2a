/* SPDX-License-Identifier: Apache-2.0 */
/* The stages of a training job, as its framework's own frames show them. */
#ifndef EEG_TOOLS_TRACE_STAGES_H
#define EEG_TOOLS_TRACE_STAGES_H

#include "tools/trace/trace.h"

enum eeg_stage {
	EEG_STAGE_NONE,
	/* Of these, the innermost counts: an optimizer may call the model. */
	EEG_STAGE_FORWARD,
	EEG_STAGE_BACKWARD,
	EEG_STAGE_OPTIMIZER,
	EEG_STAGE_IMPORT,
	/* These take in whatever they call, and the later the earlier. */
	EEG_STAGE_INPUT,
	EEG_STAGE_ANOMALY_MODE,
	EEG_STAGE_CHECKPOINT,
	EEG_STAGE_COMPILE,
};

struct eeg_staged {
	enum eeg_stage stage;
	/* Stacks: what called the stage's outermost frame, and the frame that
	 * this then ran. */
	eeg_ref caller, callee;
};

struct eeg_staged eeg_stage_of(const struct eeg_trace *trace, eeg_ref stack);

/* By an op's name where that says, and else by its stack. */
enum eeg_stage eeg_stage_at(const struct eeg_trace *trace, eeg_ref site);

static inline bool eeg_is_models(enum eeg_stage stage)
{
	return stage >= EEG_STAGE_FORWARD && stage <= EEG_STAGE_OPTIMIZER;
}

/* Of its innermost frame that is a stage of tf.data's, such as "ParallelMap":
 * the frame's stack, or 0. The name is set to a part of the function's. */
eeg_ref eeg_find_dataset(const struct eeg_trace *trace, eeg_ref stack,
			 const char **name, int *length);

/* Whether the stack passes through a script whose path has this in it. */
bool eeg_passes_through(const struct eeg_trace *trace, eeg_ref stack,
			const char *file);

#endif
