/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Spans and tags of a program's own, for EEG. Copy this file, or include it
 *from where it is installed. Without libeegpre.so the calls do nothing. With
 *glibc older than 2.34, link with -ldl.
 *
 *	eeg_span_begin("render");
 *	eeg_tag("customer", name);
 *	eeg_span_end();
 *
 * Spans nest, and end in the thread that began them. Text is copied at once.
 * Each distinct name or key is kept for good, so put what varies in a value,
 * which is cut at 120 bytes. No call changes errno. The first in each source
 * file uses dlsym(), and so must not be in a signal handler.
 */
#ifndef EEG_HOOKS_EEG_H
#define EEG_HOOKS_EEG_H

#include <dlfcn.h>
#include <errno.h>

struct eeg_annotations {
	void (*begin)(const char *name);
	void (*end)(void);
	void (*tag)(const char *key, const char *value);
};

static __inline__ void eeg_skip_begin(const char *name)
{
	(void)name;
}

static __inline__ void eeg_skip_end(void)
{
}

static __inline__ void eeg_skip_tag(const char *key, const char *value)
{
	(void)key;
	(void)value;
}

static __inline__ const struct eeg_annotations *eeg_find_annotations(void)
{
	static const struct eeg_annotations none = { eeg_skip_begin,
						     eeg_skip_end,
						     eeg_skip_tag };
	static const struct eeg_annotations *known;
	const struct eeg_annotations *found =
		__atomic_load_n(&known, __ATOMIC_RELAXED);

	if (!found) {
		int saved = errno;

		/* A null handle is RTLD_DEFAULT, which strict C does not
		 * declare. */
		found = (const struct eeg_annotations *)dlsym(
			0, "eeg_annotations_1");
		if (!found) {
			dlerror();
			found = &none;
		}
		__atomic_store_n(&known, found, __ATOMIC_RELAXED);
		errno = saved;
	}
	return found;
}

/* Macros, and never tail calls, so that the stack starts at the caller. */
#define EEG_ANNOTATE(call)                    \
	do {                                  \
		eeg_find_annotations()->call; \
		__asm__ __volatile__("");     \
	} while (0)

#define eeg_span_begin(name) EEG_ANNOTATE(begin(name))
#define eeg_span_end() EEG_ANNOTATE(end())
/* It belongs to the request that the thread is serving. */
#define eeg_tag(key, value) EEG_ANNOTATE(tag(key, value))

#endif
