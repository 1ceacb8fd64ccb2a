/* SPDX-License-Identifier: Apache-2.0 */
/* The contents of the memory file; see preload/attach_request.h. */
#ifndef EEG_TOOLS_RECORD_ATTACH_REQUEST_H
#define EEG_TOOLS_RECORD_ATTACH_REQUEST_H

#include "preload/attach_request.h"
#include "tools/record/tasks.h"

struct eeg_payload {
	char *path; /* of the library */
	uint8_t *bytes;
	size_t size;
	uint64_t entry;
	uint64_t unwinder_offset;
	uint64_t lease_offset; /* the request has the next page */
	/* Where the library has its build id, and how long that is. */
	uint64_t id_offset;
	size_t id_size;
};

/* Prints the error, if any. */
bool eeg_read_payload(struct eeg_payload *payload);
void eeg_payload_free(struct eeg_payload *payload);

/* Whether the copy at that address in the process is of this very build. */
bool eeg_is_payload(const struct eeg_payload *payload, uint32_t pid,
		    uint64_t base);

/* All that does not depend on the thread which is borrowed. */
void eeg_make_request(struct eeg_attach_request *request,
		      const struct eeg_payload *payload,
		      const struct eeg_tasks *tasks,
		      const struct eeg_watched_process *process,
		      const char *folder);

bool eeg_write_request(int fd, const struct eeg_payload *payload,
		       const struct eeg_attach_request *request,
		       bool with_code);

#endif
