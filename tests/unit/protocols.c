/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/protocols/dialogue.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/generate/random.h"
#include "tests/unit/suites.h"

#define SAY(text)                      \
	{                              \
		text, sizeof(text) - 1 \
	}
#define ID "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
#define OK "HTTP/1.1 200 OK\r\n"
#define STARTUP "\0\0\0\x11\0\3\0\0user\0me\0\0"
#define READY "Z\0\0\0\5I"

/* Turns alternate, and the client has the first. */
static const struct scene {
	const char *notes;
	struct turn {
		const char *bytes;
		size_t size;
	} turns[7];
} scenes[] = {
	{ "[GET /a/b] 200",
	  { SAY("GET /a/b?secret=1 HTTP/1.1\r\nCookie: secret\r\n\r\n"),
	    SAY(OK "content-LENGTH: 6\r\n\r\nsecret") } },
	{ "[GET /p] [GET /q]",
	  { SAY("GET http://me:secret@host/p;id=secret HTTP/1.1\r\n\r\nGET "
		"/q#secret HTTP/1.0\n\n") } },
	{ "[POST /] 201 [GET /next]",
	  { SAY("POST / HTTP/1.1\r\nContent-Length: 24\r\n\r\n"),
	    SAY("HTTP/1.1 100 Continue\r\n\r\n"),
	    SAY("GET /secret HTTP/1.1\r\n\r\n"),
	    SAY("HTTP/1.1 201 Made\r\nContent-Length: 0\r\n\r\n"),
	    SAY("GET /next HTTP/1.1\r\n\r\n") } },
	{ "[HEAD /] [GET /] [GET /] 200 304 200",
	  { SAY("HEAD / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\nGET / "
		"HTTP/1.1\r\n\r\n"),
	    SAY(OK "Content-Length: 99\r\n\r\nHTTP/1.1 304 Same\r\n\r\n" OK
		   "Transfer-Encoding: "
		   "chunked\r\n\r\nA;x\r\n0\r\n\r\n12345\r\n0\r\nT: "
		   "1\r\n\r\n") } },
	{ "[GET /] 200 lost",
	  { SAY("GET / HTTP/1.0\r\nHost: a\r\n\r\n"),
	    SAY(OK "\r\nuntil it closes"),
	    SAY("GET /secret HTTP/1.1\r\n\r\n") } },
	{ "[GET /] 101 lost",
	  { SAY("GET / HTTP/1.1\r\nHost: a\r\n\r\n"),
	    SAY("HTTP/1.1 101 Up\r\n\r\n"),
	    SAY("GET /secret HTTP/1.1\r\n\r\n") } },
	{ "[CONNECT] lost",
	  { SAY("CONNECT host:443 HTTP/1.1\r\n\r\nGET /secret "
		"HTTP/1.1\r\n\r\n") } },
	{ "lost", { SAY("GET secret-of-another-protocol\r\n") } },
	{ "[GET /] 4bf92f3577b34da6",
	  { SAY("GET / HTTP/1.1\r\nTraceParent: " ID "\r\ntraceparent: ff-" ID
		"\r\ntraceparent: 00-0\r\n\r\n") } },
	{ "[SET] [GET] [PING] 0 1 0",
	  { SAY("*3\r\n$3\r\nset\r\n$1\r\nk\r\n$16\r\n*1\r\n$"
		"6\r\nsecret\r\n\r\n*2\r\n$3\r\nGET\r\n$0\r\n\r\nPING\r\n"),
	    SAY("$-1\r\n-ERR secret\r\n+PONG\r\n") } },
	{ "[HELLO] 0 [EXEC] 0",
	  { SAY("*2\r\n$5\r\nHELLO\r\n$1\r\n3\r\n"),
	    SAY("%1\r\n$1\r\na\r\n*2\r\n:1\r\n*0\r\n"),
	    SAY("*1\r\n$4\r\nEXEC\r\n"),
	    SAY(">1\r\n+push\r\n|1\r\n+a\r\n+b\r\n*2\r\n-ERR\r\n_\r\n") } },
	{ "[SUBSCRIBE] lost", { SAY("*2\r\n$9\r\nSUBSCRIBE\r\n$1\r\na\r\n") } },
	{ "lost", { SAY("*1\r\n$8\r\nsecret42\r\n") } },
	{ "[STARTUP] 0 [SELECT] 1",
	  { SAY("\0\0\0\x08\x04\xd2\x16\x2f"), SAY("N"), SAY(STARTUP),
	    SAY("R\0\0\0\x08\0\0\0\0" READY),
	    SAY("Q\0\0\0\x13 select secret\0"), SAY("E\0\0\0\5\0" READY) } },
	{ "[STARTUP] lost",
	  { SAY("\0\0\0\x08\x04\xd2\x16\x2f"), SAY("S"), SAY(STARTUP) } },
	{ "[UPDATE] [EXECUTE] [QUERY] 0 0",
	  { SAY("P\0\0\0\x11s1\0UPDATE "
		"t\0\0B\0\0\0\4S\0\0\0\4B\0\0\0\4E\0\0\0\4S\0\0\0\4Q\0\0\0\x0bs"
		"ecret\0"),
	    SAY("1\0\0\0\4" READY READY) } },
	{ "", { SAY("set secret 0 0 5\r\nhello\r\n"), SAY("STORED\r\n") } },
};

static void describe(FILE *out, struct eeg_cursor notes)
{
	struct eeg_attribute note;

	while (eeg_next_attribute(&notes, &note)) {
		if (note.type == EEG_ATTRIBUTE_operation)
			fprintf(out, " [%.*s]", (int)note.bytes.left,
				note.bytes.next);
		else if (note.type == EEG_ATTRIBUTE_unframed)
			fputs(" lost", out);
		else if (note.type != EEG_ATTRIBUTE_protocol)
			fprintf(out,
				note.type == EEG_ATTRIBUTE_status ?
					" %" PRIu64 :
					" %" PRIx64,
				note.numbers[0]);
	}
}

static void call(FILE *out, struct eeg_dialogue *dialogue, bool receiving,
		 const void *bytes, size_t size)
{
	uint8_t notes[3072];
	struct eeg_parse parse = { dialogue, receiving, notes,
				   .end = notes + sizeof(notes),
				   .wants_names = true };

	if (eeg_parse_begin(&parse, bytes,
			    size < EEG_SNIFFED_BYTES ? size :
						       EEG_SNIFFED_BYTES))
		eeg_parse_bytes(&parse, bytes, size);
	describe(out, eeg_cursor_over(notes, (size_t)(parse.out - notes)));
}

/* A protocol is told from a connection's first call, which therefore is not cut
 * short. */
START_TEST(requests_are_framed_alike_however_their_bytes_are_cut)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		struct eeg_dialogue dialogue = { 0 };
		uint64_t dice = seed;
		size_t size;
		char *text;
		FILE *out = open_memstream(&text, &size);

		for (const struct turn *turn = scenes[_i].turns; turn->bytes;
		     turn++) {
			for (size_t at = 0, part; at < turn->size; at += part) {
				part = !seed ? turn->size :
					       (dialogue.tries ||
								dialogue.protocol ?
							1 :
							EEG_SNIFFED_BYTES) +
						       next_random(&dice) %
							       (1 + seed % 9);
				part = part < turn->size - at ? part :
								turn->size - at;
				call(out, &dialogue,
				     (turn - scenes[_i].turns + seed) % 2,
				     turn->bytes + at, part);
			}
		}
		fclose(out);
		ck_assert_str_eq(text + !!*text, scenes[_i].notes);
		free(text);
	}
}
END_TEST

START_TEST(too_many_requests_in_one_call_end_the_framing)
{
	static char pings[EEG_INSPECTED_MAX];
	struct eeg_dialogue dialogue = { 0 };
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < sizeof(pings); i++)
		pings[i] = "PING\r\n"[i % 6];
	call(out, &dialogue, true, pings, sizeof(pings));
	fclose(out);
	ck_assert_uint_gt(size, 500 * strlen(" [PING]"));
	ck_assert_str_eq(text + size - strlen("] lost"), "] lost");
	free(text);
}
END_TEST

void add_protocol_tests(TCase *tests)
{
	tcase_add_loop_test(
		tests, requests_are_framed_alike_however_their_bytes_are_cut, 0,
		sizeof(scenes) / sizeof(*scenes));
	tcase_add_test(tests, too_many_requests_in_one_call_end_the_framing);
}
