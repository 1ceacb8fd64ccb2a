/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/export/otel_environment.h"

#include <ctype.h>
#include <string.h>

#include "tools/common/command.h"
#include "tools/common/http.h"

struct eeg_otel_setting eeg_otel_setting(const char *name)
{
	for (int is_for_traces = 1; is_for_traces >= 0; is_for_traces--) {
		struct eeg_otel_setting setting = { .is_for_traces =
							    is_for_traces };
		char *value;

		snprintf(setting.variable, sizeof(setting.variable),
			 "OTEL_EXPORTER_OTLP_%s%s",
			 is_for_traces ? "TRACES_" : "", name);
		value = getenv(setting.variable);
		if (value && *(setting.value = eeg_trim(value)))
			return setting;
	}
	return (struct eeg_otel_setting){ 0 };
}

static void decode_percents(char *text)
{
	char *out = text;

	for (; *text; text++) {
		char digits[3] = { 0 };

		if (*text == '%' && isxdigit((unsigned char)text[1]) &&
		    isxdigit((unsigned char)text[2])) {
			*out = (char)strtol(memcpy(digits, text + 1, 2), NULL,
					    16);
			text += 2;
		} else {
			*out = *text;
		}
		out += *out && *out != '\r' && *out != '\n';
	}
	*out = '\0';
}

/* RFC 9110's token. */
static bool is_token(const char *name)
{
	return *name && !name[strspn(name, "!#$%&'*+-.^_`|~0123456789"
					   "abcdefghijklmnopqrstuvwxyz"
					   "ABCDEFGHIJKLMNOPQRSTUVWXYZ")];
}

/* By W3C's Baggage: key=value,... with optional white space round each part,
 * and values that are percent-encoded. */
eeg_otel_pairs eeg_parse_otel_pairs(const char *variable, const char *text)
{
	char *list = eeg_format("%s", text ? text : ""), *rest = list;
	size_t number = 0, malformed = 0, first = 0;
	eeg_otel_pairs pairs = { 0 };

	for (char *value, *key; (value = strsep(&rest, ","));) {
		number++;
		if (!*eeg_trim(value))
			continue;
		decode_percents(key = eeg_trim(strsep(&value, "=")));
		if (!value || !is_token(key)) {
			first = malformed++ ? first : number;
			continue;
		}
		decode_percents(value);
		eeg_list_add(&pairs,
			     (struct eeg_otel_pair){
				     eeg_format("%s", key),
				     eeg_format("%s", eeg_trim(value)) });
	}
	/* By number, since the text may be a secret. */
	if (malformed)
		eeg_warn("warning: %s: entry %zu is not NAME=VALUE; %zu left "
			 "out",
			 variable, first, malformed);
	free(list);
	return pairs;
}

void eeg_otel_pairs_free(eeg_otel_pairs *pairs)
{
	eeg_for_each(pair, pairs) {
		free(pair->key);
		free(pair->value);
	}
	eeg_list_free(pairs);
}

char *eeg_otlp_url(const char *given)
{
	struct eeg_otel_setting endpoint = eeg_otel_setting("ENDPOINT"),
				protocol = eeg_otel_setting("PROTOCOL");
	const char *url = given ? given : endpoint.value, *path;

	if (!url)
		return NULL;
	eeg_check_url(given ? "-o" : endpoint.variable, url);
	/* A receiver of JSON takes protobuf at the same address. */
	if (!given && protocol.value &&
	    strncasecmp(protocol.value, "http/", strlen("http/")) != 0)
		eeg_usage_error(
			"%s is %s, but only http/protobuf is spoken; give the "
			"collector's HTTP address, often port 4318, with -o",
			protocol.variable, protocol.value);
	path = strchr(strstr(url, "://") + strlen("://"), '/');
	if (given ? path && path[1] : endpoint.is_for_traces)
		return eeg_format("%s", url);
	return eeg_format("%s%sv1/traces", url,
			  url[strlen(url) - 1] == '/' ? "" : "/");
}
