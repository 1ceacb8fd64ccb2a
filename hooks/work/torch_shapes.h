/* SPDX-License-Identifier: Apache-2.0 */
/* The shapes of the tensors that a PyTorch op is given. */
#ifndef EEG_HOOKS_WORK_TORCH_SHAPES_H
#define EEG_HOOKS_WORK_TORCH_SHAPES_H

#include "format/attributes.h"

/* `op` is an at::RecordFunction that is starting, with that many inputs. It
 * gives "[32, 64] [64]", or "" for whatever it cannot confirm. */
void eeg_torch_read_shapes(char text[EEG_SHAPES_MAX], const void *op,
			   size_t inputs);

#endif
