/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/common/http.h"

#include <ctype.h>
#include <curl/curl.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "tools/base/proc.h"
#include "tools/common/command.h"

#define CONNECT_LIMIT_S 10L
#define REPLY_MAX (1UL << 30)

bool eeg_is_url(const char *text)
{
	return !strncasecmp(text, "http://", strlen("http://")) ||
	       !strncasecmp(text, "https://", strlen("https://"));
}

void eeg_check_url(const char *option, const char *url)
{
	const char *host =
		strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;

	/* The message must not repeat it. */
	if (memchr(host, '@', strcspn(host, "/?")) || strstr(url, "password="))
		eeg_usage_error("%s: every user here could read a password in "
				"a URL; the manual says where to put it",
				option);
	if (!eeg_is_url(url) || !strcspn(host, "/?:"))
		eeg_usage_error(
			"%s %s: not a URL such as http://localhost:8123",
			option, url);
}

void eeg_http_add_header(struct eeg_http_client *client, const char *header)
{
	client->headers = curl_slist_append(client->headers, header);
}

static size_t take_reply(char *bytes, size_t size, size_t count, void *context)
{
	struct eeg_http_client *client = context;

	if (client->reply.count > REPLY_MAX)
		return 0;
	eeg_append_bytes(&client->reply, (const uint8_t *)bytes, size * count);
	return size * count;
}

static void start(struct eeg_http_client *client)
{
	CURL *curl = client->curl = curl_easy_init();

	eeg_http_add_header(client, "Expect:");
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "eeg/" EEG_VERSION);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_reply);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, client);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->error);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_LIMIT_S);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	if (!getenv("no_proxy") && !getenv("NO_PROXY"))
		curl_easy_setopt(curl, CURLOPT_NOPROXY,
				 "localhost,127.0.0.1,::1");
	if (client->authorities)
		curl_easy_setopt(curl, CURLOPT_CAINFO, client->authorities);
	curl_easy_setopt(curl, CURLOPT_SSLCERT, client->certificate);
	curl_easy_setopt(curl, CURLOPT_SSLKEY, client->key);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, client->limit_ms);
	if (client->user) {
		curl_easy_setopt(curl, CURLOPT_USERNAME, client->user);
		curl_easy_setopt(curl, CURLOPT_PASSWORD,
				 client->password ? client->password : "");
	}
}

bool eeg_http_post(struct eeg_http_client *client, const char *url,
		   const void *body, size_t size, long patience_s)
{
	curl_off_t retry_after_s = 0;
	CURLcode code;

	_Static_assert(sizeof(client->error) >= CURL_ERROR_SIZE,
		       "libcurl fills this much");
	if (!client->curl)
		start(client);
	client->reply.count = 0;
	client->status = 0;
	*client->error = '\0';
	curl_easy_setopt(client->curl, CURLOPT_URL, url);
	curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, size ? body : "");
	curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE_LARGE,
			 (curl_off_t)size);
	curl_easy_setopt(client->curl, CURLOPT_LOW_SPEED_TIME, patience_s);
	code = curl_easy_perform(client->curl);
	eeg_list_reserve(&client->reply, 1);
	client->reply.items[client->reply.count] = '\0';
	client->is_hopeless = code == CURLE_PEER_FAILED_VERIFICATION ||
			      code == CURLE_SSL_CACERT_BADFILE ||
			      code == CURLE_SSL_CERTPROBLEM ||
			      code == CURLE_BAD_FUNCTION_ARGUMENT ||
			      code == CURLE_URL_MALFORMAT ||
			      code == CURLE_UNSUPPORTED_PROTOCOL ||
			      code == CURLE_WRITE_ERROR;
	curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &retry_after_s);
	client->retry_after_s = EEG_MIN(EEG_MAX(retry_after_s, 0), INT32_MAX);
	if (!code)
		curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE,
				  &client->status);
	else if (code == CURLE_WRITE_ERROR || !*client->error)
		snprintf(client->error, sizeof(client->error), "%s",
			 code == CURLE_WRITE_ERROR ? "the reply is over 1 GiB" :
						     curl_easy_strerror(code));
	return client->status / 100 == 2;
}

void eeg_http_back_off(const struct eeg_http_client *client, int64_t ns,
		       int64_t deadline_ns)
{
	uint8_t jitter = 0;

	/* So that clients which failed together do not come back together. */
	if (getentropy(&jitter, sizeof(jitter)))
		jitter = 128;
	ns = EEG_MAX(ns / 2 + ns / 256 * jitter,
		     client->retry_after_s * 1000000000);
	ns = EEG_MAX(EEG_MIN(ns, deadline_ns - (int64_t)eeg_now_ns()), 0);
	nanosleep(&(struct timespec){ ns / 1000000000, ns % 1000000000 }, NULL);
}

void eeg_put_url_text(FILE *out, const char *text)
{
	for (const unsigned char *next = (const unsigned char *)text; *next;
	     next++)
		fprintf(out, *next < 0x80 && isalnum(*next) ? "%c" : "%%%02X",
			*next);
}

void eeg_http_free(struct eeg_http_client *client)
{
	if (client->curl)
		curl_easy_cleanup(client->curl);
	curl_slist_free_all(client->headers);
	eeg_list_free(&client->reply);
}
