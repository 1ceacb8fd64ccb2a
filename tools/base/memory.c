/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/base/memory.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void *checked(void *memory)
{
	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

void *eeg_alloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *eeg_resize(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size));
}

char *eeg_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return checked(text);
}

FILE *eeg_open_text(char **text, size_t *size)
{
	return checked(open_memstream(text, size));
}
