/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/protocols/hpack.h"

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
#define COPY "P\0\0\0\x0c\0COPY t\0B\0\0\0\4E\0\0\0\4"
#define SYNC "S\0\0\0\4"
#define SELECT "Q\0\0\0\x0bselect\0"
#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
/* Its length, type, flags and stream. */
#define FRAME(length, type, flags, stream) \
	"\0\0" length type flags "\0\0\0" stream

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
	{ "[GET /] 101 lost multiplexed",
	  { SAY("GET / HTTP/1.1\r\nHost: a\r\n\r\n"),
	    SAY("HTTP/1.1 101 Up\r\n\r\n"),
	    SAY("GET /secret HTTP/1.1\r\n\r\n") } },
	{ "[CONNECT] lost multiplexed",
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
	{ "[SUBSCRIBE] lost multiplexed",
	  { SAY("*2\r\n$9\r\nSUBSCRIBE\r\n$1\r\na\r\n") } },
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
	{ "[CLIENT] 0 [CLIENT] lost multiplexed",
	  { SAY("*3\r\n$6\r\nCLIENT\r\n$5\r\nPAUSE\r\n$5\r\nREPLY\r\n"),
	    SAY("+OK\r\n"),
	    SAY("*3\r\n$6\r\nclient\r\n$5\r\nreply\r\n$"
		"4\r\nSKIP\r\nPING\r\n") } },
	{ "[UNSUBSCRIBE] lost multiplexed",
	  { SAY("*3\r\n$11\r\nUNSUBSCRIBE\r\n$1\r\na\r\n$1\r\nb\r\n") } },
	{ "[REPLCONF] lost multiplexed",
	  { SAY("*3\r\n$8\r\nREPLCONF\r\n$3\r\nACK\r\n$1\r\n0\r\n") } },
	{ "[COPY] 0 [SELECT] 1",
	  { SAY(COPY SYNC), SAY("G\0\0\0\7\0\0\0"),
	    SAY("d\0\0\0\5xc\0\0\0\4" SYNC), SAY("C\0\0\0\5\0" READY),
	    SAY(SELECT), SAY("E\0\0\0\5\0" READY) } },
	{ "[COPY] 0 [SELECT]",
	  { SAY("Q\0\0\0\x09"
		"copy\0"),
	    SAY("G\0\0\0\7\0\0\0"), SAY("d\0\0\0\5xc\0\0\0\4"), SAY(READY),
	    SAY(SELECT) } },
	/* Whether these Syncs count depends on how the copy goes. */
	{ "[COPY] lost", { SAY(COPY SYNC "d\0\0\0\5xc\0\0\0\4" SYNC) } },
	{ "[COPY] lost",
	  { SAY(COPY SYNC), SAY("G\0\0\0\7\0\0\0"), SAY("d\0\0\0\5x" SYNC) } },
	{ "[COPY] lost", { SAY(COPY SELECT) } },
	{ "[SELECT] 0 lost", { SAY(SELECT), SAY(READY READY) } },
	/* The requests of RFC 7541's C.4, and a status of its C.6. */
	{ "multiplexed #1 [GET /] #3 [GET /] #5 [GET /index.html] #3 302 #1 "
	  "200 end 1 end 3 reset 5",
	  { SAY(PREFACE FRAME("\0", "\4", "\0", "\0") FRAME(
		    "\x11", "\1", "\5",
		    "\1") "\x82\x86\x84\x41\x8c\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0"
			  "\xab\x90\xf4\xff" FRAME(
				  "\x0c", "\1", "\5",
				  "\3") "\x82\x86\x84\xbe\x58"
					"\x86\xa8\xeb\x10\x64"
					"\x9c"
					"\xbf" FRAME("\x18", "\1", "\5",
						     "\5") "\x82"
							   "\x87"
							   "\x85"
							   "\xbf"
							   "\x40"
							   "\x88"
							   "\x25"
							   "\xa8"
							   "\x49"
							   "\xe9"
							   "\x5b"
							   "\xa9"
							   "\x7d"
							   "\x7f"
							   "\x89"
							   "\x25"
							   "\xa8"
							   "\x49"
							   "\xe9"
							   "\x5b"
							   "\xb8"
							   "\xe8"
							   "\xb4"
							   "\xbf"),
	    SAY(FRAME("\4", "\1", "\4", "\3") "\x48\x82\x64\x02" FRAME(
		    "\1", "\1", "\5", "\1") "\x88" FRAME("\6", "\0", "\1",
							 "\3") "secret"),
	    SAY(FRAME("\4", "\3", "\0", "\5") "\0\0\0\x08") } },
	/* Padding, a priority and a continuation; then the path from the table,
	   and trailers. */
	{ "multiplexed #1 [POST /users/{id}/inbox] #3 [GET /users/{id}/inbox]",
	  { SAY(PREFACE FRAME(
		  "\x0f", "\1", "\x28",
		  "\1") "\2\0\0\0\0\x10\x83\x44\x1c/"
			"use\0\0" FRAME(
				"\x18", "\x09", "\4",
				"\1") "rs/a@secret/"
				      "inbox?"
				      "secret" FRAME(
					      "\2", "\1", "\5",
					      "\3") "\x82\xbe" FRAME("\1", "\1",
								     "\5",
								     "\1") "\x82") } },
	{ "multiplexed #1 [/pay.Pay/Charge] #1 14 end 1",
	  { SAY(PREFACE FRAME("\x2a", "\1", "\4",
			      "\1") "\x83\x40\5:path\x0f/pay.Pay/Charge\x5f\x10"
				    "application/grpc"),
	    SAY(FRAME("\x13", "\1", "\4",
		      "\1") "\x88\x5f\x10"
			    "application/grpc" FRAME("\x10", "\1", "\5",
						     "\1") "\0\x0bgrpc-status\2"
							   "14") } },
	{ "multiplexed lost multiplexed",
	  { SAY(PREFACE FRAME("\1", "\1", "\1", "\1") "\x82" FRAME(
		  "\1", "\0", "\0", "\1") "x") } },
	{ "multiplexed lost multiplexed",
	  { SAY(PREFACE FRAME("\2", "\1", "\5", "\1") "\x44\5") } },
	{ "lost multiplexed",
	  { SAY(FRAME("\7", "\1", "\5",
		      "\7") "\x82\x86\x84\xbe\xbf\xc0\xc1") } },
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
		else if (note.type == EEG_ATTRIBUTE_multiplexed)
			fputs(" multiplexed", out);
		else if (note.type >= EEG_ATTRIBUTE_stream)
			fprintf(out, " %s%" PRIu64,
				note.type == EEG_ATTRIBUTE_stream ? "#" :
				note.type == EEG_ATTRIBUTE_stream_end ?
								    "end " :
								    "reset ",
				note.numbers[0]);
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
		struct eeg_hpack headers[2] = { 0 };
		struct eeg_dialogue dialogue = { .headers = headers };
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

/* An entry that has left the ring must not be taken for a newer one. */
START_TEST(a_header_that_is_forgotten_is_unknown)
{
	static struct eeg_hpack hpack;
	static const uint8_t first[] = "\x44\x06/first",
			     other[] = "\x44\x06/other",
			     oldest[] = { 0xff, 0xbf, 0x01 };

	for (size_t i = 0; i + 1 < sizeof(first); i++)
		ck_assert(eeg_hpack_take(&hpack, first[i]));
	for (size_t i = 0; i < EEG_HPACK_ENTRIES * (sizeof(other) - 1); i++)
		ck_assert(
			eeg_hpack_take(&hpack, other[i % (sizeof(other) - 1)]));
	ck_assert_str_eq(hpack.values[EEG_HEADER_PATH], "/other");
	eeg_hpack_begin(&hpack);
	for (size_t i = 0; i < sizeof(oldest); i++)
		ck_assert(eeg_hpack_take(&hpack, oldest[i]));
	ck_assert(eeg_hpack_end(&hpack));
	ck_assert_str_eq(hpack.values[EEG_HEADER_PATH], "");
}
END_TEST

void add_protocol_tests(TCase *tests)
{
	tcase_add_loop_test(
		tests, requests_are_framed_alike_however_their_bytes_are_cut, 0,
		sizeof(scenes) / sizeof(*scenes));
	tcase_add_test(tests, a_header_that_is_forgotten_is_unknown);
	tcase_add_test(tests, too_many_requests_in_one_call_end_the_framing);
}
