/* SPDX-License-Identifier: Apache-2.0 */
/*
 * PyTorch's accessors for these are inline, or allocate, and the layouts change
 * with its releases. So fields are found by what they must hold: the inputs are
 * a pointer into the stack beside their number, and a tensor's sizes multiply
 * to its number of elements.
 */
#include "hooks/work/torch_shapes.h"

#include "preload/sys.h"
#include "preload/text.h"

#define OP_WORDS 64
#define BOXED_WITHIN 8192 /* bytes of the op, on the stack */
#define TENSORS_MAX 3
#define TENSOR_TAG 1
#define INLINE_RANK_MAX 5
#define HEAD_WORDS_MIN 4
#define HEAD_WORDS_MAX 14

/* c10::IValue. */
struct value {
	const uint64_t *tensor;
	uint32_t tag;
};

/* The middle of a c10::TensorImpl. */
struct extent {
	uint64_t rank;
	uint64_t sizes[INLINE_RANK_MAX], strides[INLINE_RANK_MAX];
	uint64_t storage_offset;
	uint64_t elements;
};

/* Where that is, in words; 0 until a tensor has shown it beyond doubt. */
static unsigned head_words;

static const struct value *find_inputs(const uintptr_t *op, size_t count)
{
	for (size_t i = 1; i + 1 < OP_WORDS; i++)
		if (op[i + 1] == count && op[i] % sizeof(*op) == 0 &&
		    op[i] - (uintptr_t)op >= i * sizeof(*op) &&
		    op[i] - (uintptr_t)op + BOXED_WITHIN <
			    2 * (uintptr_t)BOXED_WITHIN &&
		    eeg_is_readable(op[i]) &&
		    eeg_is_readable(op[i] + count * sizeof(struct value) -
				    sizeof(*op)))
			return (const struct value *)op[i];
	return NULL;
}

static bool adds_up(const struct extent *extent)
{
	uint64_t product = 1;

	for (size_t i = 0; i < extent->rank && i < INLINE_RANK_MAX; i++)
		product *= extent->sizes[i];
	return extent->rank && extent->rank <= INLINE_RANK_MAX &&
	       product == extent->elements;
}

static const struct extent *find_extent(const uint64_t *tensor)
{
	const struct extent *extent;

	if ((uintptr_t)tensor % sizeof(*tensor) ||
	    !eeg_is_readable((uintptr_t)tensor) ||
	    ((uintptr_t)tensor % EEG_PAGE + HEAD_WORDS_MAX * sizeof(*tensor) +
			     sizeof(*extent) >
		     EEG_PAGE &&
	     !eeg_is_readable((uintptr_t)(tensor + HEAD_WORDS_MAX) +
			      sizeof(*extent))))
		return NULL;
	for (unsigned words = HEAD_WORDS_MIN;
	     !eeg_load(&head_words) && words <= HEAD_WORDS_MAX; words++) {
		extent = (const void *)(tensor + words);
		if (adds_up(extent) && extent->rank > 1 &&
		    extent->sizes[0] > 1 && extent->sizes[0] < extent->elements)
			eeg_store(&head_words, words);
	}
	extent = (const void *)(tensor + eeg_load(&head_words));
	return (const void *)extent != tensor && adds_up(extent) ? extent :
								   NULL;
}

void eeg_torch_read_shapes(char shapes[EEG_SHAPES_MAX], const void *op,
			   size_t inputs)
{
	const struct value *values =
		inputs && inputs < OP_WORDS ? find_inputs(op, inputs) : NULL;
	struct eeg_text text = eeg_text_in(shapes, EEG_SHAPES_MAX);

	for (size_t i = 0, count = 0;
	     values && i < inputs && count < TENSORS_MAX && !text.cut; i++) {
		const struct extent *extent =
			values[i].tag == TENSOR_TAG ?
				find_extent(values[i].tensor) :
				NULL;
		size_t length = text.length;

		if (!extent)
			continue;
		eeg_text_add(&text, count++ ? " [" : "[");
		for (size_t axis = 0; axis < extent->rank; axis++) {
			eeg_text_add_number(&text, extent->sizes[axis], 10);
			eeg_text_add(&text,
				     axis + 1 < extent->rank ? ", " : "]");
		}
		if (text.cut)
			shapes[length] = '\0';
	}
}
