/* SPDX-License-Identifier: Apache-2.0 */
/* What the commands take from their environment, and what they pass on. */
#ifndef EEG_TOOLS_COMMON_ENVIRONMENT_H
#define EEG_TOOLS_COMMON_ENVIRONMENT_H

#define EEG_WHITE_SPACE " \t\n\v\f\r"

/* Cuts white space off both ends, in place. Returns the new start. */
char *eeg_trim(char *text);

/* With $HOME for a leading "~/" or a lone "~". Lasts as long as `path`. */
char *eeg_expand_home(char *path);

/* $EEG_DIR as the library reads it, or else eeg-trace. It is never freed. */
char *eeg_default_folder(void);

/* Takes libeegpre out of LD_PRELOAD, for the programs that this one starts. */
void eeg_spare_helpers(void);

#endif
