/* SPDX-License-Identifier: Apache-2.0 */
/*
 * NCCL. A communicator's handle differs from rank to rank, so it is known by a
 * hash of the id that they were all given; and one that is split off, by its
 * parent's, the number of that split and its colour.
 */
#include "format/checksum.h"
#include "hooks/device/call.h"
#include "preload/arena.h"
#include "preload/table.h"

#define ID_BYTES 128
#define IN_PROGRESS 7 /* ncclInProgress, from one that does not block */

enum helper {
	COUNT,
	USER_RANK
};

/* NCCL lets only one thread at a time use it. */
struct communicator {
	struct eeg_membership
		membership; /* its identity is 0 once it is gone */
	uint64_t splits;
};

static struct eeg_table communicators = { .value_words = 1 };

static struct communicator *find(uint64_t handle)
{
	struct communicator *found =
		(void *)eeg_table_get(&communicators, handle | 2);

	return found && found->membership.identity ? found : NULL;
}

static void keep(uint64_t place, struct eeg_membership membership)
{
	uint64_t handle = place ? *(const uint64_t *)place : 0;
	struct communicator *kept =
		(void *)eeg_table_get(&communicators, handle | 2);

	if (handle && !kept)
		kept = eeg_arena_take(sizeof(*kept));
	if (!kept)
		return;
	membership.identity |= 1;
	*kept = (struct communicator){ .membership = membership };
	eeg_table_put(&communicators, handle | 2, (uintptr_t)kept);
}

static void learn_from(const struct eeg_device_call *call,
		       struct communicator *own)
{
	const uint64_t *words = call->arguments->words;
	struct eeg_membership joined = { .size = (uint32_t)words[1],
					 .rank = (uint32_t)words[2] };

	/* (place, size, id, rank), where the id is passed on the stack */
	if (call->signature->role == EEG_ROLE_JOIN) {
		joined.identity =
			eeg_checksum(words + EEG_ARCH_REGISTER_WORDS, ID_BYTES);
		keep(words[0], joined);
		/* (place, size, rank, count, ids) */
	} else if (call->signature->role == EEG_ROLE_JOIN_BY_IDS) {
		joined.identity =
			eeg_checksum((const void *)words[4], ID_BYTES);
		keep(words[0], joined);
		/* (parent, colour, key, place) */
	} else if (call->signature->role == EEG_ROLE_SPLIT && own) {
		uint64_t lineage[] = { own->membership.identity, ++own->splits,
				       (uint32_t)words[1] };

		keep(words[3], (struct eeg_membership){
				       .identity = eeg_checksum(
					       lineage, sizeof(lineage)) });
	}
}

/* To ask one that is still being made would fail it. It is ready once it has
 * taken a collective. */
static void complete(const struct eeg_device_call *call,
		     struct eeg_membership *membership, uint64_t handle)
{
	int (*count)(uint64_t handle, uint32_t * size) =
		call->library->helpers[COUNT];
	int (*user_rank)(uint64_t handle, uint32_t * rank) =
		call->library->helpers[USER_RANK];

	if (!membership->size && call->succeeded && count && user_rank &&
	    !user_rank(handle, &membership->rank))
		count(handle, &membership->size);
}

static uint64_t handle(struct eeg_device_call *call)
{
	const struct eeg_signature *signature = call->signature;
	uint64_t object = eeg_operand_value(call, signature->object);
	struct communicator *own = find(object);
	struct eeg_membership shown;
	bool is_taken;
	int error;

	if (own && signature->role == EEG_ROLE_LEAVE)
		own->membership.identity = 0;
	eeg_device_call_begin(call);
	eeg_device_call_run(call);
	error = errno;
	is_taken = call->succeeded || call->outcome.result == IN_PROGRESS;
	if (is_taken && own && signature->call == EEG_CALL_device_collective) {
		complete(call, &own->membership, object);
		own->membership.sequence += !signature->peer.width;
		shown = own->membership;
		/* A send or a receive involves two ranks only. */
		shown.sequence = signature->peer.width ? 0 : shown.sequence;
		call->membership = &shown;
	}
	eeg_device_call_end(call);
	call->membership = NULL;
	if (is_taken)
		learn_from(call, own);
	errno = error;
	return call->returned;
}

/* Python's wheels may add a hash to the name. */
const struct eeg_api eeg_nccl = {
	.file = "libnccl",
	.family = EEG_FAMILY_NCCL,
	.exports = &eeg_nccl_exports,
	.handle = handle,
	.helpers = { [COUNT] = "ncclCommCount",
		     [USER_RANK] = "ncclCommUserRank" },
};
