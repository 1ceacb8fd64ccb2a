/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/libc.h"

#include "preload/text.h"

bool eeg_describe_libc(struct eeg_elf_image *image)
{
	const ElfW(Phdr) * headers;
	unsigned count;

	for (const struct link_map *map = _r_debug.r_map; map;
	     map = map->l_next) {
		if (!eeg_starts_with(eeg_leaf_of(map->l_name), "libc.so.") ||
		    !eeg_elf_headers_at(map->l_addr, &headers, &count))
			continue;
		eeg_elf_describe(image, map->l_addr, headers, count);
		return true;
	}
	return false;
}
