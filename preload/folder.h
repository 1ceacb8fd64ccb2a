/* SPDX-License-Identifier: Apache-2.0 */
/* The run's folder: making it, naming files in it, and other users' parts. */
#ifndef EEG_PRELOAD_FOLDER_H
#define EEG_PRELOAD_FOLDER_H

#include <linux/limits.h>
#include <sys/types.h>

#include "preload/sys.h"
#include "preload/text.h"

/*
 * Makes it if it is missing, hidden from git. Only with `parents` are those
 * made too: a program that removed its folder must not find it back.
 */
int eeg_make_folder(const char *path, bool parents);

/* "PID-HASH-", which with an image's number is unique among all machines. */
void eeg_add_file_stem(struct eeg_text *text, const struct eeg_identity *self);

/* Before root becomes `user`: a private folder for that user's processes. */
void eeg_make_user_folder(const char *folder, uid_t user);

/* Names the present user's. Returns its share of the limit; 0 if it is missing.
 */
unsigned eeg_find_user_folder(char path[PATH_MAX], const char *folder);

/* Whether that user, with our groups, can enter this folder, or this file's. */
bool eeg_user_can_enter(const char *path, uid_t user);

#endif
