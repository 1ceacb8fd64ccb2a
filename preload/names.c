/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/names.h"

#include <string.h>

#include "format/checksum.h"
#include "preload/arena.h"
#include "preload/table.h"

/* Definitions are never overwritten, so a flight recorder needs a limit. */
#define BUNDLES_MAX 4096

static struct eeg_table kept = { .value_words = 1 };
static struct eeg_table numbers = { .value_words = 1 };
static struct eeg_table named_sites = { .value_words = 1 };
static struct eeg_table bundles = { .value_words = 1 };
static uint32_t name_count, bundle_count, site_count;

void eeg_names_disinherit(void)
{
	eeg_table_forget(&numbers);
	eeg_table_forget(&named_sites);
	eeg_table_forget(&bundles);
	name_count = bundle_count = site_count = 0;
}

uint32_t eeg_new_site_number(void)
{
	return (eeg_add(&site_count, 1) + 1) << 1;
}

struct eeg_name eeg_name_within(const char *text, size_t limit, bool is_symbol)
{
	size_t length =
		strnlen(text, limit < EEG_NAME_MAX ? limit : EEG_NAME_MAX);

	return (struct eeg_name){ eeg_checksum_more(is_symbol, text, length) |
					  2,
				  text, (uint32_t)length, is_symbol };
}

const struct eeg_name *eeg_name_keep(struct eeg_name name)
{
	const struct eeg_name *const *known = eeg_table_find(&kept, name.hash);
	struct eeg_name *copy;

	if (known)
		return *known;
	copy = eeg_arena_take(sizeof(name) + name.length + 1);
	if (!copy)
		return NULL;
	*copy = name;
	copy->text = memcpy(copy + 1, name.text, name.length);
	eeg_table_add(&kept, name.hash, &copy);
	return copy;
}

uint32_t eeg_name_number(struct eeg_writer *writer, const struct eeg_name *name)
{
	const uint64_t *known = eeg_table_find(&numbers, name->hash);
	uint64_t number;
	uint8_t *out;

	if (likely(known))
		return (uint32_t)*known;
	out = eeg_definition_begin(writer, EEG_RECORD_STRING, name->length);
	if (!out)
		return 0;
	number = eeg_add(&name_count, 1) + 1;
	out = eeg_put_varint(out, number);
	out = eeg_put_varint(out, name->is_symbol);
	eeg_control_end(&writer->definitions,
			eeg_put_bytes(out, name->text, name->length));
	eeg_table_add(&numbers, name->hash, &number);
	return (uint32_t)number;
}

uint32_t eeg_named_site(struct eeg_writer *writer, uint32_t site,
			const struct eeg_name *name)
{
	uint64_t key = name->hash ^ (uint64_t)site << 8, named;
	const uint64_t *known = eeg_table_find(&named_sites, key);
	uint32_t string;
	uint8_t *out;

	if (likely(known))
		return (uint32_t)*known;
	string = eeg_name_number(writer, name);
	out = string ? eeg_definition_begin(writer, EEG_RECORD_NAMED_SITE, 0) :
		       NULL;
	if (!out)
		return site;
	named = eeg_new_site_number();
	out = eeg_put_varint(out, named);
	out = eeg_put_varint(out, site);
	eeg_control_end(&writer->definitions, eeg_put_varint(out, string));
	eeg_table_add(&named_sites, key, &named);
	return (uint32_t)named;
}

uint32_t eeg_find_bundle(uint64_t key)
{
	return (uint32_t)eeg_table_get(&bundles, key);
}

uint32_t eeg_define_bundle(struct eeg_writer *writer, uint64_t key,
			   const uint8_t *attributes, size_t size)
{
	uint8_t *out =
		eeg_load(&bundle_count) < BUNDLES_MAX ?
			eeg_definition_begin(writer, EEG_RECORD_BUNDLE, size) :
			NULL;
	uint64_t number;

	if (!out)
		return 0;
	number = eeg_add(&bundle_count, 1) + 1;
	out = eeg_put_varint(out, number);
	eeg_control_end(&writer->definitions,
			eeg_put_bytes(out, attributes, size));
	eeg_table_add(&bundles, key, &number);
	return (uint32_t)number;
}
