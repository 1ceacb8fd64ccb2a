/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/assets.h"

#include <string.h>

#define ASSETS(ASSET)         \
	ASSET(index, html)    \
	ASSET(style, css)     \
	ASSET(arrows, js)     \
	ASSET(boxes, js)      \
	ASSET(chart, js)      \
	ASSET(colours, js)    \
	ASSET(details, js)    \
	ASSET(dom, js)        \
	ASSET(embedded, js)   \
	ASSET(findings, js)   \
	ASSET(flames, js)     \
	ASSET(geometry, js)   \
	ASSET(input, js)      \
	ASSET(lanes, js)      \
	ASSET(latency, js)    \
	ASSET(main, js)       \
	ASSET(navigation, js) \
	ASSET(panels, js)     \
	ASSET(pending, js)    \
	ASSET(picking, js)    \
	ASSET(requests, js)   \
	ASSET(rows, js)       \
	ASSET(samples, js)    \
	ASSET(served, js)     \
	ASSET(steps, js)      \
	ASSET(tiles, js)      \
	ASSET(timeline, js)   \
	ASSET(view, js)       \
	ASSET(words, js)

#define EMBED(name, suffix)                                          \
	extern const char eeg_asset_##name[];                        \
	__asm__(".pushsection .rodata\n"                             \
		"eeg_asset_" #name ":\n"                             \
		".incbin \"tools/view/web/" #name "." #suffix "\"\n" \
		".byte 0\n"                                          \
		".popsection");
ASSETS(EMBED)

#define LIST(name, suffix) { #name "." #suffix, eeg_asset_##name },
const struct eeg_asset eeg_assets[] = { ASSETS(LIST){ 0 } };

const struct eeg_asset *eeg_find_asset(const char *name)
{
	for (const struct eeg_asset *asset = eeg_assets; asset->name; asset++)
		if (!strcmp(asset->name, name))
			return asset;
	return NULL;
}

const char *eeg_asset_type(const struct eeg_asset *asset)
{
	return strstr(asset->name, ".html") ? "text/html; charset=utf-8" :
	       strstr(asset->name, ".css")  ? "text/css" :
					      "text/javascript";
}
