/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/runtimes/java/layout.h"

#include <string.h>

#include "preload/dynamic.h"
#include "preload/text.h"

#define OLDEST 11
#define NEWEST 25

struct eeg_hotspot eeg_hotspot;
static bool is_read;

static const struct row {
	uintptr_t *value;
	bool is_needed;
	const char *names;
} rows[] = {
#define ROW(name, is_needed, names) { &eeg_hotspot.name, is_needed, names },
#include "hooks/runtimes/java/layout.def"
#undef ROW
};

static const char *past(const char *text, const char *prefix)
{
	return text && eeg_starts_with(text, prefix) ? text + strlen(prefix) :
						       NULL;
}

/* `field` is NULL for a type or a constant. */
static void offer(const char *name, const char *field, uintptr_t value)
{
	for (const struct row *row = rows; row < rows + EEG_COUNT_OF(rows);
	     row++) {
		for (const char *each = row->names; each;
		     each = past(strchr(each, '|'), "|")) {
			const char *rest = past(each, name);

			rest = field ? past(past(rest, "::"), field) : rest;
			if (rest && (!*rest || *rest == '|'))
				*row->value = value;
		}
	}
}

/* "gHotSpotVM" + "Struct" + "EntryArrayStride" and the like. */
static uintptr_t exported(const struct eeg_elf_image *image, const char *table,
			  const char *ending)
{
	char name[64];
	struct eeg_text text = eeg_text_in(name, sizeof(name));
	const uintptr_t *value;

	eeg_text_add(&text, "gHotSpotVM");
	eeg_text_add(&text, table);
	eeg_text_add(&text, ending);
	value = eeg_find_export(image, name);
	return value ? *value : 0;
}

#define AT(type, address) (*(type const *)(address))

static void read_fields(const struct eeg_elf_image *image)
{
	uintptr_t stride = exported(image, "Struct", "EntryArrayStride"),
		  type = exported(image, "Struct", "EntryTypeNameOffset"),
		  field = exported(image, "Struct", "EntryFieldNameOffset"),
		  is_static = exported(image, "Struct", "EntryIsStaticOffset"),
		  offset = exported(image, "Struct", "EntryOffsetOffset"),
		  address = exported(image, "Struct", "EntryAddressOffset");

	for (uintptr_t at = exported(image, "Struct", "s");
	     at && stride && AT(char *, at + type); at += stride)
		offer(AT(char *, at + type), AT(char *, at + field),
		      AT(uintptr_t,
			 at + (AT(int32_t, at + is_static) ? address :
							     offset)));
}

static void read_numbers(const struct eeg_elf_image *image, const char *table,
			 const char *name_column, const char *value_column)
{
	uintptr_t stride = exported(image, table, "EntryArrayStride"),
		  name = exported(image, table, name_column),
		  value = exported(image, table, value_column);

	for (uintptr_t at = exported(image, table, "s");
	     at && stride && AT(char *, at + name); at += stride)
		offer(AT(char *, at + name), NULL,
		      (uintptr_t)(intptr_t)AT(int32_t, at + value));
}

static bool has_tables_of_scopes(void)
{
	const struct eeg_hotspot *vm = &eeg_hotspot;

	if (eeg_hotspot_has(vm->code_start))
		return eeg_hotspot_has(vm->scopes_start) &&
		       eeg_hotspot_has(vm->pcs_end) &&
		       eeg_hotspot_has(vm->metadata);
	return eeg_hotspot_has(vm->code_offset) &&
	       eeg_hotspot_has(vm->immutable_data) &&
	       eeg_hotspot_has(vm->scopes_offset) &&
	       (eeg_hotspot_has(vm->metadata) ||
		(eeg_hotspot_has(vm->mutable_data) &&
		 eeg_hotspot_has(vm->relocation_size)));
}

const char *eeg_hotspot_read_layout(const struct eeg_elf_image *image)
{
	bool is_whole = true;

	for (size_t i = 0; i < EEG_COUNT_OF(rows); i++)
		*rows[i].value = EEG_HOTSPOT_NONE;
	read_fields(image);
	read_numbers(image, "Type", "EntryTypeNameOffset", "EntrySizeOffset");
	read_numbers(image, "IntConstant", "EntryNameOffset",
		     "EntryValueOffset");
	/* The tables have no word of encodings, nor of most of a frame's slots.
	 */
	if (!eeg_hotspot_has(eeg_hotspot.version) ||
	    eeg_java_version() < OLDEST || eeg_java_version() > NEWEST)
		return "only those of HotSpot for Java " EEG_QUOTE(
			OLDEST) " to " EEG_QUOTE(NEWEST) " can be read";
	for (size_t i = 0; i < EEG_COUNT_OF(rows); i++)
		is_whole &=
			!rows[i].is_needed || eeg_hotspot_has(*rows[i].value);
	if (!is_whole || !has_tables_of_scopes())
		return "this build of HotSpot lays its objects out in another "
		       "way";
	eeg_store(&is_read, true);
	return NULL;
}

bool eeg_hotspot_is_read(void)
{
	return eeg_load(&is_read);
}

/* Pack200's UNSIGNED5. From Java 20 it leaves out the byte 0. */
uint32_t eeg_hotspot_take_number(struct eeg_pages *pages, uintptr_t *address)
{
	uint32_t sum = 0, excluded = eeg_java_version() >= 20;

	for (unsigned i = 0; i < 5; i++) {
		uint32_t byte =
			(uint32_t)eeg_peek_number(pages, (*address)++, 1);

		sum += (byte - excluded) << 6 * i;
		if (byte < 192)
			break;
	}
	return sum;
}

struct eeg_java_text eeg_hotspot_text(struct eeg_pages *pages, uintptr_t symbol)
{
	size_t length =
		eeg_peek_number(pages, symbol + eeg_hotspot.symbol_length, 2);
	uintptr_t bytes = symbol + eeg_hotspot.symbol_text;

	return length && eeg_is_there(pages, bytes, length) ?
		       (struct eeg_java_text){ (const char *)bytes, length } :
		       (struct eeg_java_text){ "", 0 };
}

uintptr_t eeg_hotspot_symbol(struct eeg_pages *pages, uintptr_t pool,
			     uint32_t index)
{
	if (!index || index >= (uint32_t)eeg_peek_int(
				       pages, pool + eeg_hotspot.pool_length))
		return 0;
	return eeg_peek_word(pages, pool + eeg_hotspot.pool_size +
					    index * sizeof(pool));
}
