/* SPDX-License-Identifier: Apache-2.0 */
/* A URL's path without its secrets. Nothing here allocates. */
#ifndef EEG_HOOKS_PROTOCOLS_ROUTE_H
#define EEG_HOOKS_PROTOCOLS_ROUTE_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Copies as many whole segments of `path` as fit, with "{id}" for each that
 * does not read like words, a version, a file's name or a short number.
 * `is_cut` says that the last one goes on unseen. Returns the bytes written.
 */
size_t eeg_put_route(char *out, size_t room, const char *path, size_t length,
		     bool is_cut);

#endif
