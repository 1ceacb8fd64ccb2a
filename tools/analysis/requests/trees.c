/* SPDX-License-Identifier: Apache-2.0 */
/* What is said of one request or tree. */
#include "format/attributes.h"
#include "tools/analysis/requests.h"

uint32_t eeg_next_in_tree(const struct eeg_requests *requests, uint32_t root,
			  uint32_t index, int *depth)
{
	const struct eeg_served *all = requests->all.items;
	int change = 1;
	uint32_t next = all[index].first_child;

	for (; !next && index != root; index = all[index].parent, change--)
		next = all[index].next_sibling;
	if (depth)
		*depth += change;
	return next;
}

bool eeg_has_failed(const struct eeg_served *request)
{
	return request->status >=
	       (eeg_protocol_is_http(request->protocol) ? 500 : 1);
}

int64_t eeg_queued_ns(const struct eeg_served *request)
{
	return request->server.thread ?
		       EEG_MAX(request->begun - eeg_start_of(request), 0) :
		       0;
}

const char *eeg_request_name(const struct eeg_requests *requests,
			     const struct eeg_served *request)
{
	return eeg_string(requests->trace, request->operation ?
						   request->operation :
						   request->service);
}

const char *eeg_parentage_name(enum eeg_parentage parentage)
{
	static const char *const names[EEG_PARENTAGES] = { "root", "certain",
							   "inferred",
							   "ambiguous" };

	return names[parentage];
}
