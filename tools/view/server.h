/* SPDX-License-Identifier: Apache-2.0 */
/* HTTP on loopback, for whoever has the token. */
#ifndef EEG_TOOLS_VIEW_SERVER_H
#define EEG_TOOLS_VIEW_SERVER_H

#include "tools/view/routes.h"

/* Prints the URL, and serves until a signal to stop. Prints its errors. */
bool eeg_serve(struct eeg_viewer *viewer, unsigned port, bool opens_browser);

#endif
