/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A session need not know its socket: an event loop reads that itself, and
 * passes the bytes on in memory. So a session is tied to the descriptor on
 * which its thread has just received a record of TLS, inside its call or before
 * it. Its calls are recorded for as long as they show where requests are.
 */
#include "hooks/protocols/tls.h"

#include "hooks/channels.h"
#include "hooks/libraries.h"
#include "hooks/protocols/listen.h"
#include "preload/memory.h"

#if EEG_ARCH_PATCHES
#define SESSIONS 65536
#define PROBES 8
/* One that moves bytes so often with no socket runs over something else. */
#define TRIES_MAX 4

struct session {
	uint64_t address;
	int descriptor; /* plus one */
	uint8_t tries;
	bool is_done;
	bool is_busy; /* some forks make one of these calls by another */
};

static struct session *sessions;

static struct session *find(uint64_t address, bool may_add)
{
	struct session *all = eeg_load(&sessions);
	uint64_t start = address * 0x9e3779b97f4a7c15ULL >> 40;

	if (!all && may_add) {
		eeg_replace(&sessions, NULL,
			    eeg_take_memory(SESSIONS * sizeof(*all)));
		all = eeg_load(&sessions);
	}
	for (unsigned i = 0; all && address && i < PROBES; i++)
		if (eeg_load(&all[(start + i) % SESSIONS].address) == address)
			return &all[(start + i) % SESSIONS];
	for (unsigned i = 0; all && address && may_add && i < PROBES; i++)
		if (eeg_replace(&all[(start + i) % SESSIONS].address, 0,
				address))
			return &all[(start + i) % SESSIONS];
	return NULL;
}

static void tie(struct session *session)
{
	if (session && !session->descriptor)
		session->descriptor = eeg_tls_descriptor;
	eeg_tls_descriptor = 0;
}

static uint64_t shake_hands(const struct eeg_binding *binding,
			    struct eeg_arguments *arguments,
			    const uintptr_t *frame)
{
	uint64_t address = arguments->words[0],
		 ret = eeg_call_real(binding, arguments);

	(void)frame;
	if (eeg_tls_descriptor)
		tie(find(address, true));
	return ret;
}

static uint64_t forget(const struct eeg_binding *binding,
		       struct eeg_arguments *arguments, const uintptr_t *frame)
{
	struct session *session = find(arguments->words[0], false);

	(void)frame;
	if (session) {
		*session = (struct session){ .address = session->address };
		eeg_store(&session->address, 0);
	}
	return eeg_call_real(binding, arguments);
}

static void end_transfer(const struct eeg_call *call, struct session *session,
			 bool receiving, const struct iovec *moved)
{
	struct eeg_outcome outcome = eeg_call_outcome(call);
	struct eeg_heard heard = { session->descriptor - 1,
				   eeg_channel_known(session->descriptor - 1),
				   receiving,
				   true,
				   moved->iov_base ? moved : NULL,
				   1 };
	struct eeg_writer *writer = eeg_call_resume(call);

	outcome.result = (int64_t)moved->iov_len;
	outcome.extra = heard.channel;
	if (!writer)
		return;
	if (moved->iov_len)
		session->is_done =
			heard.channel ? !eeg_listen(writer, &outcome, &heard) :
					++session->tries >= TRIES_MAX;
	eeg_call_end_taken(call, writer, &outcome);
}

/* With four words it tells its count through the last; with five it sends a
 * file. */
static uint64_t transfer(const struct eeg_binding *binding,
			 struct eeg_arguments *arguments,
			 const uintptr_t *frame)
{
	const struct eeg_wrap *wrap = eeg_wrap_of(binding);
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_SOCKET);
	struct session *session =
		writer ? find(arguments->words[0], true) : NULL;
	struct iovec moved = { wrap->words == 5 ? NULL :
						  (void *)arguments->words[1],
			       0 };
	const size_t *count = (const size_t *)arguments->words[3];
	struct eeg_call call;
	uint64_t ret;

	if (!session || session->is_done || session->is_busy ||
	    !eeg_call_begin(&call, writer, wrap->call, 0, frame)) {
		ret = eeg_call_real(binding, arguments);
		tie(session);
		return ret;
	}
	session->is_busy = true;
	ret = eeg_call_real(binding, arguments);
	session->is_busy = false;
	if ((int)ret > 0)
		moved.iov_len = wrap->words == 4 ? *count : (size_t)(int)ret;
	tie(session);
	end_transfer(&call, session, wrap->call == EEG_CALL_SSL_read, &moved);
	return ret;
}

void eeg_tls_examine(const struct eeg_elf_image *image, const char *path)
{
	static const struct eeg_wrap rows[] = {
		{ "SSL_read", transfer, 3, .call = EEG_CALL_SSL_read },
		{ "SSL_read_ex", transfer, 4, .call = EEG_CALL_SSL_read },
		{ "SSL_write", transfer, 3, .call = EEG_CALL_SSL_write },
		{ "SSL_write_ex", transfer, 4, .call = EEG_CALL_SSL_write },
		{ "SSL_sendfile", transfer, 5, .call = EEG_CALL_SSL_write },
		{ "SSL_do_handshake", shake_hands, .words = 1 },
		{ "SSL_accept", shake_hands, .words = 1 },
		{ "SSL_connect", shake_hands, .words = 1 },
		{ "SSL_clear", forget, .words = 1 },
		{ "SSL_free", forget, .words = 1 },
	};

	(void)path;
	if (eeg_is_unwrapped(image, "SSL_read"))
		eeg_wrap_library(image, "requests under TLS", rows,
				 EEG_COUNT_OF(rows));
}
#endif
