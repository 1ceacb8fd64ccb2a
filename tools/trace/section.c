/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/section.h"

#include <errno.h>
#include <string.h>

#include "format/checksum.h"
#include "tools/base/files.h"

static uint32_t check_of(const struct eeg_section *section)
{
	return (uint32_t)eeg_checksum(&section->type,
				      EEG_SECTION_CHECKED_BYTES);
}

static bool compress(struct eeg_packer *packer, ZSTD_outBuffer *out,
		     const uint8_t *raw, size_t split, size_t size)
{
	ZSTD_inBuffer in = { raw, split, 0 };

	if (!packer->context) {
		packer->context = ZSTD_createCCtx();
		if (!packer->context)
			return false;
		ZSTD_CCtx_setParameter(packer->context, ZSTD_c_compressionLevel,
				       1);
	}
	ZSTD_CCtx_setPledgedSrcSize(packer->context, size);
	if (split &&
	    ZSTD_compressStream2(packer->context, out, &in, ZSTD_e_flush))
		return false;
	in.size = size;
	return !ZSTD_compressStream2(packer->context, out, &in, ZSTD_e_end);
}

bool eeg_section_pack(struct eeg_packer *packer, struct eeg_section *section,
		      const void *raw, size_t split)
{
	ZSTD_outBuffer out = { NULL, EEG_SECTION_MAX, 0 };

	if (!packer->buffer)
		packer->buffer = eeg_alloc(sizeof(*section) + out.size, 1);
	out.dst = packer->buffer + sizeof(*section);
	if (!compress(packer, &out, raw, split, section->raw_size)) {
		errno = ENOMEM;
		return false;
	}
	section->magic = EEG_SECTION_MAGIC;
	section->stored_size = (uint32_t)out.pos;
	section->checksum = eeg_checksum(out.dst, out.pos);
	section->check = check_of(section);
	memcpy(packer->buffer, section, sizeof(*section));
	return true;
}

bool eeg_section_write(struct eeg_packer *packer, int fd,
		       struct eeg_section *section, const void *raw)
{
	return eeg_section_pack(packer, section, raw, 0) &&
	       eeg_write_all(fd, packer->buffer,
			     sizeof(*section) + section->stored_size);
}

void eeg_packer_free(struct eeg_packer *packer)
{
	ZSTD_freeCCtx(packer->context);
	free(packer->buffer);
}

bool eeg_section_is_sound(const struct eeg_section *section)
{
	return section->magic == EEG_SECTION_MAGIC &&
	       section->check == check_of(section) &&
	       section->stored_size <= EEG_SECTION_MAX &&
	       section->raw_size <= EEG_SECTION_MAX &&
	       section->count <= section->raw_size;
}

bool eeg_section_read(struct eeg_unpacker *unpacker, int fd,
		      const struct eeg_block *block, void *raw)
{
	const struct eeg_section *section = &block->section;
	size_t size = section->stored_size;

	if (!unpacker->buffer)
		unpacker->buffer = eeg_resize(NULL, EEG_SECTION_MAX, 1);
	if (!unpacker->context)
		unpacker->context = ZSTD_createDCtx();
	return unpacker->context &&
	       eeg_read_at(fd, unpacker->buffer, size,
			   block->offset + sizeof(*section)) == size &&
	       eeg_checksum(unpacker->buffer, size) == section->checksum &&
	       ZSTD_decompressDCtx(unpacker->context, raw, section->raw_size,
				   unpacker->buffer, size) == section->raw_size;
}

void eeg_unpacker_free(struct eeg_unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->context);
	free(unpacker->buffer);
}
