/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The recorder's own string functions. libc's would be reached through whoever
 * interposes on them: a sanitizer would then check our memory by rules that it
 * does not follow, and report races in the program's name.
 */
#include <stdint.h>
#include <string.h>

/* The compiler knows these names, and would export them. */
__asm__(".hidden memset, memcmp, bcmp, memchr, strlen, strnlen, strcmp\n"
	".hidden strncmp, strchr, strrchr, strstr, strspn, strcspn, strpbrk\n");

void *memset(void *to, int byte, size_t size)
{
	uint64_t word = (uint8_t)byte * 0x0101010101010101ULL;
	uint8_t *at = to;

	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word))
		__builtin_memcpy(at, &word, sizeof(word));
	while (size--)
		*at++ = (uint8_t)byte;
	return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
	const uint8_t *a = left, *b = right;

	for (; size; size--, a++, b++)
		if (*a != *b)
			return *a - *b;
	return 0;
}

int bcmp(const void *left, const void *right, size_t size)
{
	return memcmp(left, right, size);
}

void *memchr(const void *bytes, int wanted, size_t size)
{
	for (const uint8_t *at = bytes; size; size--, at++)
		if (*at == (uint8_t)wanted)
			return (void *)at;
	return NULL;
}

size_t strnlen(const char *text, size_t limit)
{
	size_t length = 0;

	while (length < limit && text[length])
		length++;
	return length;
}

size_t strlen(const char *text)
{
	return strnlen(text, PTRDIFF_MAX);
}

int strncmp(const char *a, const char *b, size_t limit)
{
	for (; limit && *a && *a == *b; limit--)
		a++, b++;
	return limit ? (uint8_t)*a - (uint8_t)*b : 0;
}

int strcmp(const char *a, const char *b)
{
	return strncmp(a, b, PTRDIFF_MAX);
}

char *strchr(const char *text, int wanted)
{
	while (*text && *text != (char)wanted)
		text++;
	return *text == (char)wanted ? (char *)text : NULL;
}

char *strrchr(const char *text, int wanted)
{
	const char *last = NULL;

	do
		last = *text == (char)wanted ? text : last;
	while (*text++);
	return (char *)last;
}

char *strstr(const char *text, const char *part)
{
	size_t length = strlen(part);

	do
		if (!strncmp(text, part, length))
			return (char *)text;
	while (*text++);
	return NULL;
}

size_t strspn(const char *text, const char *set)
{
	size_t length = 0;

	while (text[length] && strchr(set, text[length]))
		length++;
	return length;
}

size_t strcspn(const char *text, const char *set)
{
	size_t length = 0;

	while (!strchr(set, text[length]))
		length++;
	return length;
}

char *strpbrk(const char *text, const char *set)
{
	text += strcspn(text, set);
	return *text ? (char *)text : NULL;
}
