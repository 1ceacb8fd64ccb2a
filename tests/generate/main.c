/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Writes the process files of a cluster too large or slow to run.
 *
 * Hosts form a tree with some further links across it. Each link is a TCP
 * connection between two processes that take turns, and try a lock between
 * turns. Host 0 has the true time, and with `truth` the lock's address is the
 * true time too.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "format/calls.h"
#include "format/checksum.h"
#include "format/process_file.h"
#include "format/records.h"
#include "tests/generate/clock.h"

#define START_NS 10000000

static struct setting {
	const char *name;
	double value;
} settings[] = { { "hosts", 2 },      { "links", 1 },	{ "rounds", 100 },
		 { "locks", 1 },      { "seconds", 1 }, { "swing_ppm", 0 },
		 { "period_s", 600 }, { "truth", 0 },	{ "seed", 1 },
		 { NULL, 0 } };

enum {
	HOSTS,
	LINKS,
	ROUNDS,
	LOCKS,
	SECONDS,
	SWING,
	PERIOD,
	TRUTH,
	SEED
};

static long setting(int index)
{
	return (long)settings[index].value;
}

struct writer {
	FILE *file;
	uint32_t pid;
	struct simulated_clock clock;
	uint64_t ticks;
	uint64_t last_address;
	uint8_t *next;
	struct eeg_block_header header;
	uint8_t bytes[EEG_BLOCK_MAX - sizeof(struct eeg_block_header)];
};

static struct eeg_anchor anchor_at(uint64_t ticks)
{
	return (struct eeg_anchor){ ticks, ticks, ticks + 1700000000000000000 };
}

static void put_control(struct writer *writer, enum eeg_record_type type,
			const uint8_t *fields, const uint8_t *end)
{
	*writer->next++ = 0;
	*writer->next++ = (uint8_t)type;
	writer->next =
		eeg_put_bytes(writer->next, fields, (size_t)(end - fields));
	writer->header.control_end = (uint64_t)(writer->next - writer->bytes);
}

static void begin_block(struct writer *writer)
{
	uint8_t thread[4 * EEG_VARINT_MAX], *out = thread;

	for (int i = 0; i < 3; i++)
		out = eeg_put_varint(out, writer->pid);
	out = eeg_put_bytes(out, "main", 4);
	writer->header =
		(struct eeg_block_header){ .magic = EEG_BLOCK_MAGIC,
					   .type = EEG_BLOCK_EVENTS,
					   .stream = 1,
					   .sequence =
						   writer->header.sequence + 1,
					   .base_ticks = writer->ticks,
					   .anchor = anchor_at(writer->ticks) };
	writer->next = writer->bytes;
	writer->last_address = 0;
	put_control(writer, EEG_RECORD_THREAD, thread, out);
}

static void end_block(struct writer *writer, bool sealed)
{
	struct eeg_block_header *header = &writer->header;

	header->used = (uint32_t)(writer->next - writer->bytes);
	header->size =
		(uint32_t)(sizeof(*header) + header->used + EEG_PAGE - 1) /
		EEG_PAGE * EEG_PAGE;
	header->check = eeg_check_of(header);
	header->checksum =
		sealed ? eeg_seal_of(header, eeg_checksum(writer->bytes,
							  header->used)) :
			 0;
	fwrite(header, sizeof(*header), 1, writer->file);
	fwrite(writer->bytes, header->size - sizeof(*header), 1, writer->file);
}

static void put_call(struct writer *writer, unsigned call, uint64_t subject,
		     int64_t start_ns, int64_t end_ns,
		     struct eeg_outcome outcome)
{
	uint64_t start = (uint64_t)clock_reading(&writer->clock, start_ns);

	if (writer->next + 100 > writer->bytes + sizeof(writer->bytes)) {
		end_block(writer, true);
		begin_block(writer);
	}
	outcome.ticks = (uint64_t)clock_reading(&writer->clock, end_ns) - start;
	writer->next = eeg_put_varint(writer->next, eeg_bare_site(call));
	writer->next = eeg_put_varint(writer->next, start - writer->ticks);
	writer->next =
		eeg_put_subject(writer->next, subject, &writer->last_address);
	writer->next = eeg_put_outcome(writer->next, &outcome);
	writer->header.last_ticks = writer->ticks = start;
	writer->header.calls++;
}

static void put_connection(struct writer *writer, long link, bool server)
{
	uint8_t ends[2][6] = {
		{ 10, 1, (uint8_t)(link >> 8), (uint8_t)link, 200, 0 },
		{ 10, 2, (uint8_t)(link >> 8), (uint8_t)link, 0, 80 }
	};
	uint8_t fields[64] = { 1, EEG_CHANNEL_TCP,
			       server ? EEG_ORIGIN_ACCEPTED :
					EEG_ORIGIN_CONNECTED };
	uint8_t *out =
		eeg_put_varint(fields + 4, (uint64_t)(2 * link + server + 1)) +
		2;

	out = eeg_put_bytes(out, ends[server], sizeof(*ends));
	out = eeg_put_bytes(out, ends[!server], sizeof(*ends));
	put_control(writer, EEG_RECORD_CHANNEL, fields, out + 2);
	put_call(writer, EEG_CALL_checkpoint, 1, START_NS, START_NS,
		 (struct eeg_outcome){ .extra = EEG_CHECKPOINT_OPENED });
}

/* Both ends draw the same numbers, and so agree on every round. */
static void put_rounds(struct writer *writer, long link, bool server)
{
	double period = settings[SECONDS].value * 1e9 / settings[ROUNDS].value;
	uint64_t state = (uint64_t)setting(SEED) << 32 | (uint64_t)link;
	int64_t now = START_NS;

	for (long round = 0; round < setting(ROUNDS); round++) {
		int64_t due =
			START_NS +
			(int64_t)(period * ((double)round +
					    random_between(&state, 0, 0.5)));
		int64_t asked = (due > now ? due : now) + 1000, heard, answered;
		struct eeg_outcome bytes = {
			.result = 20 + (int64_t)(next_random(&state) % 8)
		};

		heard = asked + (int64_t)random_between(&state, 5000, 25000);
		answered = heard + 1000;
		now = answered + (int64_t)random_between(&state, 5000, 25000);
		put_call(writer, server ? EEG_CALL_recv : EEG_CALL_send, 1,
			 asked, server ? heard : asked + 3000, bytes);
		put_call(writer, server ? EEG_CALL_send : EEG_CALL_recv, 1,
			 server ? answered : asked + 4000,
			 server ? answered + 3000 : now, bytes);
		for (long i = 0; i < setting(LOCKS); i++) {
			now += (int64_t)random_between(&state, 50, 500);
			put_call(writer, EEG_CALL_pthread_mutex_trylock,
				 setting(TRUTH) ? (uint64_t)now : 1U << 30, now,
				 now, (struct eeg_outcome){ 0 });
		}
	}
}

static void write_process(const char *folder, long host, long link, bool server)
{
	static struct writer writer;
	uint64_t state = (uint64_t)setting(SEED) << 40 | (uint64_t)host;
	struct eeg_process_header header = { .magic = EEG_PROCESS_MAGIC,
					     .version = EEG_PROCESS_VERSION,
					     .header_size = EEG_PAGE,
					     .ending = EEG_ENDING_EXIT };
	struct eeg_identity *self = &header.identity;
	char path[4096];

	writer = (struct writer){ 0 };
	if (host)
		writer.clock = random_clock(&state, settings[SWING].value,
					    settings[PERIOD].value);
	writer.ticks = (uint64_t)clock_reading(&writer.clock, START_NS);
	*self = (struct eeg_identity){ .pid = (uint32_t)(2 * link + server + 1),
				       .name = "generated",
				       .anchors = {
					       anchor_at(writer.ticks - 1000),
					       anchor_at(writer.ticks) } };
	writer.pid = self->pid;
	snprintf(self->host, sizeof(self->host), "host%ld", host);
	snprintf(self->boot_id, sizeof(self->boot_id), "boot%ld", host);
	snprintf(path, sizeof(path), "%s/%u" EEG_FILE_SUFFIX, folder,
		 self->pid);
	writer.file = fopen(path, "w");
	if (!writer.file || fseek(writer.file, EEG_PAGE, SEEK_SET))
		err(1, "%s", path);
	begin_block(&writer);
	put_connection(&writer, link, server);
	put_rounds(&writer, link, server);
	end_block(&writer, false);
	header.end = (uint64_t)ftell(writer.file);
	header.identity_checksum = eeg_checksum(self, sizeof(*self));
	if (fseek(writer.file, 0, SEEK_SET) ||
	    fwrite(&header, sizeof(header), 1, writer.file) != 1 ||
	    fclose(writer.file))
		err(1, "%s", path);
}

static void take_setting(const char *text)
{
	size_t length = strcspn(text, "=");
	struct setting *known = settings;

	while (known->name && (strlen(known->name) != length ||
			       strncmp(known->name, text, length) != 0))
		known++;
	if (!known->name || !text[length])
		errx(2, "%s: no such setting", text);
	known->value = strtod(text + length + 1, NULL);
}

int main(int argc, char **argv)
{
	uint64_t state;

	for (int i = 2; i < argc; i++)
		take_setting(argv[i]);
	if (argc < 2 || setting(HOSTS) < 2)
		errx(2, "usage: generate FOLDER [SETTING=NUMBER...]");
	mkdir(argv[1], 0755);
	state = (uint64_t)setting(SEED);
	for (long link = 0; link < setting(LINKS); link++) {
		long client = 1 + link % (setting(HOSTS) - 1);

		write_process(argv[1], client, link, false);
		write_process(
			argv[1],
			link < setting(HOSTS) - 1 ?
				(client - 1) / 3 :
				(long)(next_random(&state) % (uint64_t)client),
			link, true);
	}
	return 0;
}
