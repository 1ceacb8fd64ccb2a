/* SPDX-License-Identifier: Apache-2.0 */
/* Whose code a frame of a Go program is, with or without -trimpath. */
#ifndef EEG_TOOLS_ANALYSIS_GO_FRAMES_H
#define EEG_TOOLS_ANALYSIS_GO_FRAMES_H

#include "tools/trace/frames.h"

/* The runtime, the standard library, and what the compiler and cgo generate. */
bool eeg_is_go_itself(const struct eeg_frame_walk *frame);

/* A module that the program depends on. */
bool eeg_is_go_dependency(const struct eeg_frame_walk *frame);

#endif
