/* SPDX-License-Identifier: Apache-2.0 */
#include <stdio.h>

#include "hooks/protocols/dialogue.h"
#include "tests/generate/random.h"
#include "tests/unit/suites.h"
#include "tools/base/memory.h"

#define SMALL "abcdefghijklmnopqrstuvwxyz"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define TOKEN_MAX 300
#define TRIALS 2000

struct name {
	char text[EEG_OPERATION_MAX + 1];
};

static void hear(struct eeg_dialogue *dialogue, const char *bytes, size_t size,
		 struct name *name)
{
	uint8_t notes[1024];
	struct eeg_parse parse = { dialogue, true, notes,
				   .end = notes + sizeof(notes),
				   .wants_names = true };
	struct eeg_attribute note;
	struct eeg_cursor heard;

	if (eeg_parse_begin(&parse, (const uint8_t *)bytes,
			    EEG_MIN(size, EEG_SNIFFED_BYTES)))
		eeg_parse_bytes(&parse, (const uint8_t *)bytes, size);
	heard = eeg_cursor_over(notes, (size_t)(parse.out - notes));
	while (eeg_next_attribute(&heard, &note))
		if (note.type == EEG_ATTRIBUTE_operation)
			snprintf(name->text, sizeof(name->text), "%.*s",
				 (int)note.bytes.left, note.bytes.next);
}

/* On a connection whose protocol is known, in two calls. */
static struct name name_of(const char *opening, const char *request, size_t cut)
{
	struct eeg_dialogue dialogue = { 0 };
	struct name first, name = { "" };

	hear(&dialogue, opening, strlen(opening), &first);
	cut %= strlen(request);
	hear(&dialogue, request, cut, &name);
	hear(&dialogue, request + cut, strlen(request) - cut, &name);
	return name;
}

static struct name route_of(const char *target, size_t cut)
{
	char request[4 * TOKEN_MAX];

	snprintf(request, sizeof(request), "GET %s HTTP/1.1\r\n\r\n", target);
	return name_of("GET / HTTP/1.1\r\n\r\n", request, cut);
}

static void assert_route(const char *target, size_t cut, const char *wanted)
{
	struct name name = route_of(target, cut);

	ck_assert_msg(!strcmp(name.text + strlen("GET "), wanted), "%s gave %s",
		      target, name.text);
}

static const char *const ordinary[] = {
	"/",
	"/api/v2/users/42/orderHistory",
	"/static/jquery-3.7.1.min.js",
	"/.well-known/openid-configuration",
	"/apis/apps/v1beta1/namespaces/kube-system/horizontalpodautoscalers",
	"/blog/2024-01-15/how-to-write-a-good-commit-message/",
	"/en-US/docs//README.md",
	"/helloworld.Greeter/SayHello",
	"/oauth2/s3/i18n/x86_64/numpy-1.26.4.tar.gz",
	"/notifications/recommendations/payment_intents/_bulk/healthz",
};

START_TEST(ordinary_routes_stay_readable)
{
	assert_route(ordinary[_i], 0, ordinary[_i]);
}
END_TEST

static const char *const secrets[][2] = {
	{ "/bot123456:AAHmadeUp0x9Qz7Lk2Vb8Nm4/sendMessage",
	  "/{id}/sendMessage" },
	{ "/services/T024BE7LD/B01ABCDEF/madeUpToken0x9Qz7Lk2Vb8N",
	  "/services/{id}/{id}/{id}" },
	{ "/v1/eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0./me", "/v1/{id}/me" },
	{ "/pair/WDJB-MJHT", "/pair/{id}" },
	{ "/reset/123e4567-e89b-12d3-a456-426614174000", "/reset/{id}" },
	{ "/key/Qz7Lk2Vb8Nm4/Xy/kqzv/KQZV/Rt6Yw1Pc0x9Q",
	  "/key/{id}/{id}/{id}/{id}/{id}" },
	{ "/key/some%2Fword", "/key/{id}" },
	{ "/deadbeefcafe", "/{id}" },
	{ "/sk_live_testing/ghp_example/AKIAEXAMPLE", "/{id}/{id}/{id}" },
	{ "/verify/483920/4111-1111-1111-1111/123-45-6789",
	  "/verify/{id}/{id}/{id}" },
	{ "/login/rest-tame-mine-lone", "/login/{id}" },
	{ "/u/a@b.c/a%40b.c/a%2540b.c/inbox", "/u/{id}/{id}/{id}/inbox" },
	{ "/token=word/me:word/caf\xc3\xa9", "/{id}/{id}/{id}" },
	{ "http://me:word@host:80/path", "/path" },
	{ "http://[::1]/path", "/path" },
	{ "http://me:pass/word/more@host/path", "" },
	{ "//me:word@host/path", "//{id}/path" },
	{ "me:word@host:443", "" },
};

START_TEST(a_secret_is_replaced_wherever_the_request_is_split)
{
	for (size_t cut = 0; cut < 100; cut++)
		assert_route(secrets[_i][0], cut, secrets[_i][1]);
}
END_TEST

/* The start of an address reads like words, and the rest may be out of sight.
 */
START_TEST(no_limit_cuts_a_secret_into_something_plain)
{
	static const char *const fillers[] = { "/", "/=========" };

	for (size_t length = 0; length < TOKEN_MAX; length++) {
		char target[2 * TOKEN_MAX];

		for (size_t i = 0; i < length; i++)
			target[i] = fillers[_i][i % strlen(fillers[_i])];
		snprintf(target + length, TOKEN_MAX, "/robert.martin@mail.com");
		ck_assert_msg(!strchr(route_of(target, length).text, 'r'), "%s",
			      target);
	}
}
END_TEST

static const struct alphabet {
	const char *letters;
	size_t shortest; /* of which none may pass */
} alphabets[] = {
	{ DIGITS, 6 },
	{ DIGITS "abcdef", 8 },
	{ DIGITS "ABCDEF", 8 },
	{ SMALL, 20 },
	{ CAPITALS, 20 },
	{ SMALL DIGITS, 16 },
	{ CAPITALS "234567", 16 },
	{ SMALL CAPITALS, 16 },
	{ SMALL CAPITALS DIGITS, 16 },
	{ SMALL CAPITALS DIGITS "-_", 20 },
};

static void make_token(char *token, size_t length, const char *letters,
		       uint64_t *dice)
{
	for (size_t i = 0; i < length; i++)
		token[i] = letters[next_random(dice) % strlen(letters)];
	token[length] = '\0';
}

START_TEST(random_tokens_are_replaced)
{
	uint64_t dice = (uint64_t)_i;

	for (size_t trial = 0; trial < TRIALS; trial++) {
		char token[TOKEN_MAX], target[2 * TOKEN_MAX];

		make_token(token,
			   alphabets[_i].shortest + trial % 50 * (trial % 5),
			   alphabets[_i].letters, &dice);
		snprintf(target, sizeof(target), "/reset/%s", token);
		assert_route(target, next_random(&dice), "/reset/{id}");
	}
}
END_TEST

START_TEST(the_slashes_of_base64_let_only_scraps_through)
{
	uint64_t dice = 0;

	for (size_t trial = 0; trial < TRIALS; trial++) {
		char target[TOKEN_MAX] = "/", *rest;
		struct name name;

		make_token(target + 1, 24 + trial % 64,
			   SMALL CAPITALS DIGITS "+//", &dice);
		name = route_of(target, next_random(&dice));
		rest = name.text;
		while (rest)
			ck_assert_msg(strlen(strsep(&rest, "/")) <= 8, "%s",
				      target);
	}
}
END_TEST

static const char *const commands[][2] = {
	{ "get", "GET" },	   { "ZUNIONSTORE", "ZUNIONSTORE" },
	{ "acl", "ACL" },	   { "json.set", "JSON.SET" },
	{ "opensesame", "OTHER" }, { "sk_live_word", "OTHER" },
	{ "GETS", "OTHER" },	   { "ET", "OTHER" },
	{ "auth word", "AUTH" },   { "word@mail.com", "" },
};

START_TEST(redis_keeps_only_commands_that_it_knows)
{
	char request[64];
	struct name name;

	snprintf(request, sizeof(request), "*1\r\n$%zu\r\n%s\r\n",
		 strlen(commands[_i][0]), commands[_i][0]);
	name = name_of("PING\r\n", request, 0);
	ck_assert_str_eq(name.text, commands[_i][1]);
}
END_TEST

void add_secret_tests(TCase *tests)
{
	tcase_add_loop_test(tests, ordinary_routes_stay_readable, 0,
			    EEG_COUNT_OF(ordinary));
	tcase_add_loop_test(tests,
			    a_secret_is_replaced_wherever_the_request_is_split,
			    0, EEG_COUNT_OF(secrets));
	tcase_add_loop_test(tests, no_limit_cuts_a_secret_into_something_plain,
			    0, 2);
	tcase_add_loop_test(tests, random_tokens_are_replaced, 0,
			    EEG_COUNT_OF(alphabets));
	tcase_add_test(tests, the_slashes_of_base64_let_only_scraps_through);
	tcase_add_loop_test(tests, redis_keeps_only_commands_that_it_knows, 0,
			    EEG_COUNT_OF(commands));
}
