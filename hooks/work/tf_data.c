/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A stage instantiates its function once for each pass over the data. We leave
 * a mark there, whose name is the function's and whose stack shows the stage.
 */
#include "hooks/work/tf_data.h"

#include <string.h>

#include "hooks/libraries.h"
#include "hooks/work/tf_kernel.h"
#include "hooks/work/work.h"

#define PREFIX "__inference_"
#define FIELDS_MAX 32
#define TAG_BITS 7

static bool can_read(uintptr_t address, size_t size)
{
	return address % sizeof(address) == 0 && eeg_is_readable(address) &&
	       eeg_is_readable((address + size - 1) & -sizeof(address));
}

/* A CapturedFunction starts with a pointer to its metadata, and that with a
 * protobuf message that has the name. The message's layout is protobuf's own
 * affair, so its field is known by what it points to. */
static const struct eeg_std_string *name_of(uintptr_t function)
{
	const uintptr_t *fields = can_read(function, sizeof(function)) ?
					  *(const uintptr_t *const *)function :
					  NULL;

	if (!fields ||
	    !can_read((uintptr_t)fields, FIELDS_MAX * sizeof(*fields)))
		return NULL;
	for (size_t i = 0; i < FIELDS_MAX; i++) {
		const struct eeg_std_string *name =
			(const void *)(fields[i] & ~(uintptr_t)TAG_BITS);

		if (can_read((uintptr_t)name, sizeof(*name)) &&
		    name->length > strlen(PREFIX) &&
		    name->length < EEG_NAME_MAX &&
		    can_read((uintptr_t)name->text, name->length) &&
		    !strncmp(name->text, PREFIX, strlen(PREFIX)))
			return name;
	}
	return NULL;
}

static uint64_t instantiate(const struct eeg_binding *binding,
			    struct eeg_arguments *arguments,
			    const uintptr_t *frame)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_TENSORFLOW);
	const struct eeg_std_string *text = NULL;
	struct eeg_work work = { 0 };
	struct eeg_name name;

	/* A place for the result comes first, unless that fits a register. */
	for (int word = 1; writer && !text && word >= 0; word--)
		text = name_of(arguments->words[word]);
	if (text) {
		name = eeg_name_within(text->text, text->length, false);
		if (eeg_call_begin_renamed(&work.call, writer, EEG_CALL_mark,
					   &name, 0, frame))
			eeg_work_end(&work);
	}
	return eeg_call_real(binding, arguments);
}

void eeg_tf_data_wrap(const struct eeg_elf_image *library)
{
	static const struct eeg_wrap row = {
		"_ZN10tensorflow4data16CapturedFunction11InstantiateEPNS0_"
		"15IteratorContextE*",
		instantiate, 4, 0, NULL
	};

	eeg_wrap_library(library, "the functions of tf.data's stages", &row, 1);
}
