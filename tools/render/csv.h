/* SPDX-License-Identifier: Apache-2.0 */
/* CSV in which a spreadsheet finds no formula. */
#ifndef EEG_TOOLS_RENDER_CSV_H
#define EEG_TOOLS_RENDER_CSV_H

#include <stdio.h>

/* Quoted. Controls are written as \xNN, and a ' goes before what could start a
 * formula. */
void eeg_put_csv_text(FILE *out, const char *text);

#endif
