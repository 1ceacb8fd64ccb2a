/* SPDX-License-Identifier: Apache-2.0 */
/* poll, select and epoll, with the descriptor that ended each wait. */
#include "hooks/hook.h"

#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/select.h>

#include "format/attributes.h"
#include "hooks/channels.h"
#include "hooks/polls.h"
#include "hooks/signals.h"
#include "hooks/tcp.h"
#include "preload/held.h"
#include "preload/text.h"

#define REGISTRY_BITS 14
/* In place of an event's data: whether the set's data are its descriptors. */
#define VERDICT (UINT64_MAX - 1)

struct ready {
	int fd; /* -1 if it is not known */
	bool for_writing;
};

/*
 * A cache from an epoll set and an event's data to the descriptor. Each entry
 * is one word, so that it cannot tear: a check above the descriptor.
 */
static uint64_t registry[1 << REGISTRY_BITS];

static uint64_t hash_of(int set, uint64_t data)
{
	return eeg_scramble(eeg_scramble(data + 1) >> 7 ^ data << 32 ^
			    (unsigned)set);
}

static void remember(int set, uint64_t data, int fd)
{
	uint64_t hash = hash_of(set, data);

	eeg_store(&registry[hash >> (64 - REGISTRY_BITS)],
		  hash >> 16 << 32 | (unsigned)fd);
}

static int recall(int set, uint64_t data)
{
	uint64_t hash = hash_of(set, data);
	uint64_t entry = eeg_load(&registry[hash >> (64 - REGISTRY_BITS)]);

	return entry >> 32 == (uint32_t)(hash >> 16) ? (int)entry : -1;
}

unsigned eeg_epoll_changed(int set, int change, int fd,
			   const struct epoll_event *event, int result)
{
	if (!result && change != EPOLL_CTL_DEL)
		remember(set, event->data.u64, fd);
	return 0;
}

/* By the first few members: "tfd:        5 events:       19 data:        5". */
static __attribute__((noinline)) bool has_descriptors_for_data(int set)
{
	char path[48], lines[512];
	const char *at = lines, *data;
	bool has_any = false;

	eeg_text_numbered(path, sizeof(path), "/proc/self/fdinfo/",
			  (uint64_t)set, "");
	eeg_read_file(path, lines, sizeof(lines));
	while ((at = strstr(at, "tfd:")) && strchr(at, '\n') &&
	       (data = strstr(at, "data:"))) {
		at += strlen("tfd:");
		data += strlen("data:");
		while (*at == ' ')
			at++;
		while (*data == ' ')
			data++;
		if (eeg_take_digits(&at, 10) != eeg_take_digits(&data, 16))
			return false;
		has_any = true;
	}
	return has_any;
}

/* libuv fills its sets through io_uring, where no hook sees it. */
static struct ready ready_in_epoll(int set, const struct epoll_event *first)
{
	int fd = recall(set, first->data.u64);

	if (fd < 0 && first->data.u64 <= INT_MAX) {
		if (recall(set, VERDICT) < 0)
			remember(set, VERDICT, has_descriptors_for_data(set));
		fd = recall(set, VERDICT) > 0 ? (int)first->data.u64 : -1;
	}
	return (struct ready){ fd, first->events == EPOLLOUT };
}

static struct ready ready_in_array(const struct pollfd *fds, nfds_t count)
{
	for (nfds_t i = 0; i < count; i++)
		if (fds[i].revents)
			return (struct ready){ fds[i].fd,
					       !(fds[i].revents &
						 ~(POLLOUT | POLLWRNORM)) };
	return (struct ready){ .fd = -1 };
}

/* A set may be longer than FD_SETSIZE, or as short as the kernel's table. */
static int first_in(const fd_set *set, int count)
{
	const unsigned long *words = (const unsigned long *)set;

	for (int fd = 0; set && fd < count && fd < FD_SETSIZE;
	     fd += 64, words++) {
		if ((uintptr_t)words % EEG_PAGE < sizeof(*words) &&
		    !eeg_is_readable((uintptr_t)words & -sizeof(*words)))
			break;
		if (*words)
			return fd + __builtin_ctzl(*words) < count ?
				       fd + __builtin_ctzl(*words) :
				       -1;
	}
	return -1;
}

static struct ready ready_in_sets(int count, const fd_set *in,
				  const fd_set *out)
{
	int fd = first_in(in, count);

	return fd >= 0 ? (struct ready){ fd, false } :
			 (struct ready){ first_in(out, count), true };
}

/* The call has not vouched for the array yet, but our own page needs no check.
 */
EEG_INLINE int only_in_array(const struct pollfd *fds, nfds_t count)
{
	uintptr_t address = (uintptr_t)fds;

	if (count != 1 || address % sizeof(int) ||
	    (address / EEG_PAGE != (uintptr_t)EEG_FRAME() / EEG_PAGE &&
	     !eeg_is_readable(address & -sizeof(address))))
		return -1;
	return fds->events & POLLIN ? fds->fd : -1;
}

static void end_poll(const struct eeg_call *call, struct eeg_outcome *outcome,
		     struct ready ready)
{
	uint8_t details[EEG_ATTRIBUTE_MAX + EEG_TCP_DETAILS], *out = details;

	outcome->extra = ready.fd < 0 ? 0 : eeg_channel_of(ready.fd);
	if (outcome->extra && ready.for_writing)
		out = eeg_put_attribute(out, EEG_ATTRIBUTE_writable, 1);
	if (outcome->extra && outcome->ticks >= EEG_TCP_STALL_TICKS)
		out = eeg_explain_stall(out, ready.fd, ready.for_writing);
	outcome->details = details;
	outcome->details_size = (uint32_t)(out - details);
	eeg_call_end(call, outcome);
	outcome->details = NULL;
}

#define ALIAS(name, hook, kind, params, args, only, ready_)                    \
	int hook params;                                                       \
	EEG_DECLARE_REAL(hook, #hook);                                         \
	EEG_EXPORT int hook params                                             \
	{                                                                      \
		struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_SOCKET); \
		struct eeg_outcome outcome;                                    \
		struct eeg_call call;                                          \
		int asked, ret;                                                \
                                                                               \
		if (!writer)                                                   \
			return EEG_REAL(hook) args;                            \
		eeg_before_blocking(writer);                                   \
		asked = only;                                                  \
		if (!eeg_call_begin(&call, writer, EEG_CALL_##name,            \
				    asked < 0 ? 0 : eeg_channel_of(asked),     \
				    EEG_FRAME()))                              \
			return EEG_REAL(hook) args;                            \
		ret = EEG_REAL(hook) args;                                     \
		outcome = eeg_call_outcome(&call);                             \
		outcome.result = eeg_or_errno(ret);                            \
		end_poll(&call, &outcome,                                      \
			 ret > 0 ? (ready_) : (struct ready){ .fd = -1 });     \
		return ret;                                                    \
	}
#define CALL(id, name, kind, roles, ...) ALIAS(name, name, kind, __VA_ARGS__)
#include "format/calls/poll.def"
