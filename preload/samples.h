/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Recording a sample. Its stack is nearly always new, but mostly in its last
 * frames, so stacks are written as a tree: each frame once, with its caller.
 */
#ifndef EEG_PRELOAD_SAMPLES_H
#define EEG_PRELOAD_SAMPLES_H

#include "preload/sampler.h"

eeg_sample_taker eeg_record_sample;

#endif
