/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/stages.h"

#include <string.h>
#include <strings.h>

#include "tools/trace/event.h"
#include "tools/trace/frames.h"

/* The ways in. The functions under them change with each release. */
static const struct entry {
	const char *file;     /* a part of its path */
	const char *function; /* how its name starts */
	enum eeg_stage stage;
} entries[] = {
	{ "/torch/nn/modules/module.py", "_call_impl", EEG_STAGE_FORWARD },
	{ "/torch/nn/modules/module.py", "_wrapped_call_impl",
	  EEG_STAGE_FORWARD },
	{ "/keras/src/layers/layer.py", "__call__", EEG_STAGE_FORWARD },
	{ "/torch/_tensor.py", "backward", EEG_STAGE_BACKWARD },
	{ "/torch/autograd/__init__.py", "backward", EEG_STAGE_BACKWARD },
	{ "/torch/autograd/__init__.py", "grad", EEG_STAGE_BACKWARD },
	{ "/python/eager/backprop.py", "gradient", EEG_STAGE_BACKWARD },
	{ "/torch/optim/optimizer.py", "wrapper", EEG_STAGE_OPTIMIZER },
	{ "/torch/optim/optimizer.py", "zero_grad", EEG_STAGE_OPTIMIZER },
	{ "/keras/src/optimizers/", "apply", EEG_STAGE_OPTIMIZER },
	{ "/torch/utils/data/dataloader.py", "", EEG_STAGE_INPUT },
	{ "/torch/utils/data/_utils/", "", EEG_STAGE_INPUT },
	{ "/python/data/ops/iterator_ops.py", "__next__", EEG_STAGE_INPUT },
	{ "/keras/src/trainers/data_adapters/", "", EEG_STAGE_INPUT },
	{ "/torch/fx/traceback.py", "format_stack", EEG_STAGE_ANOMALY_MODE },
	{ "/torch/serialization.py", "save", EEG_STAGE_CHECKPOINT },
	{ "/torch/distributed/checkpoint/", "save", EEG_STAGE_CHECKPOINT },
	{ "/safetensors/", "save", EEG_STAGE_CHECKPOINT },
	{ "/transformers/", "save_pretrained", EEG_STAGE_CHECKPOINT },
	{ "/transformers/trainer.py", "_save_checkpoint",
	  EEG_STAGE_CHECKPOINT },
	{ "/keras/src/saving/saving_api.py", "save", EEG_STAGE_CHECKPOINT },
	{ "/python/checkpoint/checkpoint.py", "save", EEG_STAGE_CHECKPOINT },
	{ "/python/saved_model/save.py", "save", EEG_STAGE_CHECKPOINT },
	{ "/orbax/checkpoint/", "save", EEG_STAGE_CHECKPOINT },
	{ "/torch/_dynamo/convert_frame.py", "", EEG_STAGE_COMPILE },
	{ "/torch/_inductor/compile_fx.py", "compile_fx", EEG_STAGE_COMPILE },
	{ "/torch/_dynamo/backends/common.py", "_wrapped_bw_compiler",
	  EEG_STAGE_COMPILE },
	{ "/jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr",
	  EEG_STAGE_COMPILE },
	{ "/jax/_src/interpreters/mlir.py", "lower_jaxpr_to_module",
	  EEG_STAGE_COMPILE },
	{ "/jax/_src/interpreters/pxla.py", "lower_sharding_computation",
	  EEG_STAGE_COMPILE },
	{ "/jax/_src/interpreters/pxla.py", "compile", EEG_STAGE_COMPILE },
	{ "/polymorphic_function/tracing_compilation.py",
	  "_create_concrete_function", EEG_STAGE_COMPILE },
	/* Native frames have no file to go by. */
	{ NULL, "tensorflow::data::DatasetBaseIterator::GetNext",
	  EEG_STAGE_INPUT },
	{ NULL, "tensorflow::KernelAndDeviceFunc::InstantiateFunc",
	  EEG_STAGE_COMPILE },
	{ NULL, "tensorflow::XlaCompiler::Compile", EEG_STAGE_COMPILE },
	{ NULL, "xla::LocalClient::Compile", EEG_STAGE_COMPILE },
};

static enum eeg_stage stage_of_frame(const struct eeg_frame_walk *frame)
{
	bool is_python = !strcmp(frame->module, EEG_PYTHON_MODULE);

	/* A module's own code only defines its functions. */
	if (is_python && *frame->function == '<')
		return EEG_STAGE_NONE;
	for (const struct entry *entry = entries;
	     entry < entries + EEG_COUNT_OF(entries); entry++)
		if (is_python == !!entry->file &&
		    eeg_has_prefix(frame->function, entry->function) &&
		    (!entry->file || strstr(frame->file, entry->file)))
			return entry->stage;
	return EEG_STAGE_NONE;
}

struct eeg_staged eeg_stage_of(const struct eeg_trace *trace, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };
	struct eeg_staged found = { 0 };
	eeg_ref inner = 0;
	bool is_in_module = false;

	for (; eeg_frame_next(&walk); stack = walk.stack) {
		enum eeg_stage stage = stage_of_frame(&walk);

		/* A program's own code runs under no frame, or under runpy. */
		if (!strcmp(walk.module, EEG_PYTHON_MODULE)) {
			if (is_in_module && !stage &&
			    !strstr(walk.file, "runpy"))
				stage = EEG_STAGE_IMPORT;
			is_in_module = !strcmp(walk.function, "<module>");
		}
		if (!stage)
			inner = stack;
		else if (!found.stage || stage == found.stage ||
			 (stage >= EEG_STAGE_INPUT && stage > found.stage))
			found = (struct eeg_staged){ stage, walk.stack, inner };
	}
	return found;
}

/* TensorFlow names a node by the scopes that it was made in. */
static enum eeg_stage stage_of_node(const char *name)
{
	static const char *const optimizers[] = { "ada",  "ftrl",    "lamb/",
						  "lion", "nadam",   "sgd",
						  "muon", "rmsprop", NULL };

	if (strstr(name, "gradient_tape/") || strstr(name, "gradients/"))
		return EEG_STAGE_BACKWARD;
	for (const char *const *each = optimizers; *each; each++)
		if (!strncasecmp(name, *each, strlen(*each)))
			return EEG_STAGE_OPTIMIZER;
	return EEG_STAGE_FORWARD;
}

enum eeg_stage eeg_stage_at(const struct eeg_trace *trace, eeg_ref site)
{
	const char *name = eeg_site_name(trace, site);
	enum eeg_stage stage =
		eeg_stage_of(trace, trace->sites.rows[site].stack).stage;

	if (stage >= EEG_STAGE_IMPORT ||
	    !eeg_site_is(trace, site, EEG_IS_OP | EEG_IS_RANGE))
		return stage;
	if (eeg_has_prefix(name, "enumerate(DataLoader)") ||
	    strstr(name, "IteratorGetNext"))
		return EEG_STAGE_INPUT;
	if (eeg_has_prefix(name, "Optimizer."))
		return EEG_STAGE_OPTIMIZER;
	if (eeg_has_prefix(name, "autograd::") ||
	    eeg_has_prefix(name, "torch::autograd::") ||
	    strstr(name, "Backward"))
		return EEG_STAGE_BACKWARD;
	return !stage && eeg_site_is(trace, site, EEG_IS_OP) &&
			       strchr(name, '/') ?
		       stage_of_node(name) :
		       stage;
}

bool eeg_passes_through(const struct eeg_trace *trace, eeg_ref stack,
			const char *file)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };

	while (eeg_frame_next(&walk))
		if (strstr(walk.file, file))
			return true;
	return false;
}

/* "tensorflow::data::ParallelMapDatasetOp::Dataset::Iterator::..." */
eeg_ref eeg_find_dataset(const struct eeg_trace *trace, eeg_ref stack,
			 const char **name, int *length)
{
	struct eeg_frame_walk walk = { .trace = trace, .stack = stack };

	for (; eeg_frame_next(&walk); stack = walk.stack) {
		const char *end = strstr(walk.function, "DatasetOp::"),
			   *start = end;

		while (start && start > walk.function && start[-1] != ':')
			start--;
		if (start == end)
			continue;
		*name = start;
		*length = (int)(end - start);
		return stack;
	}
	return 0;
}
