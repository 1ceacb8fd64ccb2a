/* SPDX-License-Identifier: Apache-2.0 */
/* Posting to one HTTP or HTTPS server. It follows no redirect. */
#ifndef EEG_TOOLS_COMMON_HTTP_H
#define EEG_TOOLS_COMMON_HTTP_H

#include <stdbool.h>

#include "tools/trace/attributes.h"

/* Set the first six as needed, and zero the rest. */
struct eeg_http_client {
	const char *authorities; /* a file of certificates to trust */
	const char *user;
	const char *password;
	const char *certificate; /* these two are files of our own, for TLS */
	const char *key;
	long limit_ms; /* of a post; 0 for none */

	void *curl;
	void *headers;
	eeg_bytes reply; /* ended by a NUL that is not counted */
	long status;	 /* 0 if there was no whole reply */
	char error[256]; /* why not */
	int64_t retry_after_s;
	bool is_hopeless; /* trying again would not help, as with a bad
			     certificate */
};

bool eeg_is_url(const char *text);

/* A usage error unless it is a URL with no password in it. */
void eeg_check_url(const char *option, const char *url);

void eeg_http_add_header(struct eeg_http_client *client, const char *header);

/* Gives up after so many seconds of silence, unless that is 0. Returns whether
 * the status is 2xx. */
bool eeg_http_post(struct eeg_http_client *client, const char *url,
		   const void *body, size_t size, long patience_s);

/* Sleeps for about so long, or as the last reply's Retry-After says; but not
 * past the deadline, or a signal. */
void eeg_http_back_off(const struct eeg_http_client *client, int64_t ns,
		       int64_t deadline_ns);

/* Adds text to a URL's query. */
void eeg_put_url_text(FILE *out, const char *text);

void eeg_http_free(struct eeg_http_client *client);

#endif
