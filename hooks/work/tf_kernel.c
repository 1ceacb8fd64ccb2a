/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/work/tf_kernel.h"

#include <string.h>

#include "format/calls.h"
#include "format/checksum.h"
#include "preload/admission.h"
#include "preload/redirect.h"
#include "preload/text.h"

/* How far into each object a field is sought, in words. */
#define KERNEL_WORDS 64
#define CONTEXT_WORDS 6
#define PARAMETERS_WORDS 10
#define KEY_WORDS 12

/* A std::string_view of libstdc++. */
struct view {
	size_t length;
	const char *text;
};

static struct {
	void (*describe)(struct eeg_std_string *result, const void *kernel,
			 const void *context, bool verbose);
	const struct eeg_std_string *(*device_name)(const void *device);
	const void *(*input)(const void *context, int index);
	const int32_t *(*data_of)(const void *tensor);
	/* In words: the name's view, which the type's follows; the parameters.
	 */
	unsigned name_word, parameters_word;
	enum {
		UNSEEN,
		CONFIRMED,
		REFUTED
	} state;
} tf;

bool eeg_tf_find_helpers(const struct eeg_elf_image *framework)
{
	tf.describe = eeg_find_export(framework,
				      "_ZNK10tensorflow8OpKernel11TraceStringB5"
				      "cxx11ERKNS_15OpKernelContextEb");
	tf.device_name = eeg_find_export(
		framework, "_ZNK10tensorflow6Device4nameB5cxx11Ev");
	tf.input = eeg_find_export(framework,
				   "_ZNK10tensorflow15OpKernelContext5inputEi");
	tf.data_of =
		eeg_find_export(framework, "_ZNK10tensorflow6Tensor4dataEv");
	return tf.describe && tf.device_name && tf.input && tf.data_of;
}

static bool can_read(const void *start, size_t size)
{
	uintptr_t word = -sizeof(uint64_t);

	return size && size <= EEG_PAGE &&
	       eeg_is_readable((uintptr_t)start & word) &&
	       eeg_is_readable(((uintptr_t)start + size - 1) & word);
}

static bool shows(const struct view *view, const char *text)
{
	return can_read(view->text, view->length) &&
	       !memcmp(view->text, text, view->length);
}

static unsigned find_name(const uintptr_t *kernel,
			  const struct eeg_std_string *whole)
{
	for (unsigned word = 1;
	     word < KERNEL_WORDS &&
	     can_read(kernel + word, 2 * sizeof(struct view));
	     word++) {
		const struct view *name = (const void *)(kernel + word),
				  *type = name + 1;

		if (name->length < whole->length &&
		    name->length + 1 + type->length == whole->length &&
		    shows(name, whole->text) &&
		    shows(type, whole->text + name->length + 1))
			return word;
	}
	return 0;
}

/* They start with the step, and name the kernel a little later. */
static unsigned find_parameters(const void *const *const *context,
				const void *kernel)
{
	for (unsigned word = 1; word < CONTEXT_WORDS; word++)
		for (unsigned i = 1;
		     i < PARAMETERS_WORDS &&
		     can_read(context[word], (i + 1) * sizeof(kernel));
		     i++)
			if (context[word][i] == kernel)
				return word;
	return 0;
}

static void confirm(const void *kernel, const void *context)
{
	/* "name:type". It is left allocated, since we have no delete. */
	struct eeg_std_string whole;
	unsigned name_word, parameters_word;

	tf.describe(&whole, kernel, context, false);
	name_word = find_name(kernel, &whole);
	parameters_word = find_parameters(context, kernel);
	if (name_word && parameters_word) {
		tf.name_word = name_word;
		tf.parameters_word = parameters_word;
		eeg_store(&tf.state, CONFIRMED);
	} else if (eeg_replace(&tf.state, UNSEEN, REFUTED)) {
		eeg_notice(EEG_NOTICE_UNHOOKED, EEG_SUBJECT_TENSORFLOW,
			   "this version lays its kernels out in another way");
	}
}

static bool is_named(const struct eeg_name *name, const char *text)
{
	return name->length == strlen(text) &&
	       !memcmp(name->text, text, name->length);
}

/* A Send and its Recv each keep "device;incarnation;device;tensor" after their
 * base. */
static uint64_t rendezvous_key(const uintptr_t *kernel, uint64_t step)
{
	const uintptr_t *word =
		kernel + tf.name_word + 2 * sizeof(struct view) / sizeof(*word);

	for (const uintptr_t *end = word + KEY_WORDS; word < end; word++) {
		const struct eeg_std_string *key = (const void *)word;

		if (key->length > strlen("/job:") &&
		    key->capacity >= key->length &&
		    can_read(key->text, key->length) &&
		    eeg_starts_with(key->text, "/job:") &&
		    memchr(key->text, ';', key->length))
			return eeg_checksum_more(step, key->text,
						 key->length) >>
			       4;
	}
	eeg_notice(EEG_NOTICE_UNHOOKED, "links from Send to Recv",
		   "this TensorFlow keeps their keys in another way");
	return 0;
}

/* The order of an op's inputs is part of the graph format, and so stays. */
static uint64_t collective_key(const struct eeg_name *type, const void *context)
{
	static const struct {
		char type[28];
		int group_input; /* the instance's follows */
	} keyed[] = {
		{ "CollectiveReduceV2", 2 },
		{ "CollectiveGatherV2", 2 },
		{ "CollectiveAllToAllV2", 2 },
		{ "CollectiveBcastSendV2", 2 },
		{ "CollectiveReduceScatterV2", 2 },
		{ "CollectiveBcastRecvV2", 1 },
	};

	for (size_t i = 0; i < EEG_COUNT_OF(keyed); i++) {
		const int32_t *group, *instance;

		if (!is_named(type, keyed[i].type))
			continue;
		group = tf.data_of(tf.input(context, keyed[i].group_input));
		instance =
			tf.data_of(tf.input(context, keyed[i].group_input + 1));
		if (group && instance)
			return eeg_collective_key((uint32_t)*group,
						  (uint32_t)*instance);
	}
	return 0;
}

static void classify(struct eeg_tf_op *op, const void *kernel,
		     const void *context, bool is_async)
{
	const struct eeg_name *type = &op->type;

	op->call = is_async ? EEG_CALL_async_op : EEG_CALL_op;
	op->key = 0;
	if (*type->text == '_' &&
	    (is_async ?
		     is_named(type, "_Recv") || is_named(type, "_HostRecv") :
		     is_named(type, "_Send") || is_named(type, "_HostSend"))) {
		op->call = is_async ? EEG_CALL_receive_op : EEG_CALL_send_op;
		op->key = rendezvous_key(kernel, op->step);
	} else if (is_async && eeg_starts_with(type->text, "Collective")) {
		op->call = EEG_CALL_collective_op;
		op->key = collective_key(type, context);
	}
}

bool eeg_tf_read_op(struct eeg_tf_op *op, const void *device,
		    const void *kernel, const void *context, bool is_async)
{
	const struct eeg_std_string *device_name;
	const struct view *name;

	if (unlikely(eeg_load(&tf.state) == UNSEEN))
		confirm(kernel, context);
	if (unlikely(eeg_load(&tf.state) != CONFIRMED))
		return false;
	name = (const void *)((const uintptr_t *)kernel + tf.name_word);
	device_name = tf.device_name(device);
	op->name = eeg_name_within(name[0].text, name[0].length, false);
	op->type = eeg_name_within(name[1].text, name[1].length, false);
	op->device =
		eeg_name_within(device_name->text, device_name->length, false);
	op->step = *((const uint64_t *const *)context)[tf.parameters_word];
	classify(op, kernel, context, is_async);
	return true;
}
