/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Tokens come in too many forms to list, so a segment is kept only if it is
 * cheap to spell as English: about 3.5 bits a letter for words, and over 6 for
 * random letters. Digits, and changes of case or kind, cost extra. Each run of
 * letters and digits has an allowance, and so has the whole segment:
 *
 *     jquery-3.7.1.min.js    short runs, cheap enough together     kept
 *     orderHistory           one run, cheap for its length         kept
 *     qzkfhwpxmvtr           one run, too dear                     {id}
 *     qzkf-hwpx-mvtr         short runs, too dear together         {id}
 */
#include "hooks/protocols/route.h"

#include <string.h>

/* As the tools write numbers, so that both fall into one group. */
#define PLACEHOLDER "{id}"

#define SEGMENT_MAX 64
/* One-time codes have six digits, and a date has eight. */
#define NUMBER_MAX 5
#define DIGITS_MAX 8
#define HEXADECIMAL_MAX 7
/* Abbreviations read no better than tokens do, but are too short to be one. */
#define ABBREVIATION_MAX 6
#define WARY_ABBREVIATION_MAX 3

/* Licence keys and app passwords come in groups of one length. In capitals, two
 * make a device code. */
#define GROUP_MIN 4
#define GROUPS_MAX 2

#define DIGIT_BITS 5
#define AFTER_DIGIT_BITS 6
#define CAPITAL_BITS 2
#define AFTER_CAPITALS_BITS 4
#define RUN_BITS(length) (17 + (length)*3)
#define SEGMENT_BITS(length) (22 + (length)*15 / 4)

#define WORD_START 26

/*
 * In hexadecimal, the bits that each of a to z costs after a letter: -log2 of
 * its share there, from 1 to 12, among the distinct words that two or more
 * files of Python 3.11's standard library have.
 */
static const char pair_bits[WORD_START + 1][27] = {
	"9445975a5a6343c5b342667769", /* a */
	"3656378935925745a44648a957", /* b */
	"395738945a4468289563589a7a", /* c */
	"4675278828957748a54647887b", /* d */
	"474355687a8453757334867589", /* e */
	"4866338929a48736845549886a", /* f */
	"486728544aa56457a446487a87", /* g */
	"299728983a866738a4745aaa6a", /* h */
	"5545555b9b9442469544a5c7c5", /* i */
	"37573777575777357657277767", /* j */
	"48662859397485678636675979", /* k */
	"387527993a838736b85557ab39", /* l */
	"259629993b765833b9565abb8b", /* m */
	"48433528496686579833669b8a", /* n */
	"764486696b644254b345455899", /* o */
	"397738864b7388349354597a5b", /* p */
	"67767777777566767557177777", /* q */
	"385527693a765636c544678a6c", /* r */
	"59472784397567548742487a6a", /* s */
	"386727942c966746b345598958", /* t */
	"5456466a5b934364b33389b9ba", /* u */
	"38691789399978489889898889", /* v */
	"27753684399594489447886799", /* w */
	"45453596398556639763788567", /* x */
	"66564667488543528633765876", /* y */
	"38871588388667478775788866", /* z */
	"45344455487545547434565798", /* at the start */
};

static bool is_small(char byte)
{
	return byte >= 'a' && byte <= 'z';
}

static bool is_capital(char byte)
{
	return byte >= 'A' && byte <= 'Z';
}

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static bool is_separator(char byte)
{
	return byte == '-' || byte == '_' || byte == '.';
}

static unsigned bits_of_pair(char before, char letter)
{
	unsigned row = before ? (unsigned)(before | ' ') - 'a' : WORD_START;
	char bits = pair_bits[row][(letter | ' ') - 'a'];

	return (unsigned)(is_digit(bits) ? bits - '0' : bits - 'a' + 10);
}

struct run {
	size_t length;
	size_t bits;
	size_t digits;
	size_t capitals;
	size_t turns; /* from a digit to a letter, or from small to capital */
	bool is_hexadecimal;
};

static struct run measure_run(const char *text, size_t size)
{
	struct run run = { .is_hexadecimal = true };
	char before = 0;

	for (; run.length < size; before = text[run.length++]) {
		char byte = text[run.length];
		bool turns = is_digit(before) ||
			     (is_small(before) && is_capital(byte));

		if (is_digit(byte)) {
			run.digits++;
			run.bits += DIGIT_BITS;
			continue;
		}
		if (!is_small(byte) && !is_capital(byte))
			break;
		run.bits += bits_of_pair(turns ? '\0' : before, byte);
		if (turns)
			run.bits += is_digit(before) ? AFTER_DIGIT_BITS :
						       CAPITAL_BITS;
		if (is_small(byte) && run.length > 1 && is_capital(before) &&
		    is_capital(text[run.length - 2]))
			run.bits += AFTER_CAPITALS_BITS;
		run.turns += turns;
		run.capitals += is_capital(byte);
		run.is_hexadecimal &= (byte | ' ') <= 'f';
	}
	return run;
}

/* Kubernetes's v1beta1 and v2alpha1. */
static bool is_api_version(const char *text, size_t length)
{
	return length > 2 && *text == 'v' && is_digit(text[1]) &&
	       is_digit(text[length - 1]) &&
	       ((length == 7 && !memcmp(text + 2, "beta", 4)) ||
		(length == 8 && !memcmp(text + 2, "alpha", 5)));
}

static bool is_plain_run(const struct run *run, bool is_wary)
{
	if (run->digits > NUMBER_MAX ||
	    (run->is_hexadecimal && run->length > HEXADECIMAL_MAX))
		return false;
	if (is_wary && run->length <= ABBREVIATION_MAX)
		return run->length <= WARY_ABBREVIATION_MAX ?
			       !run->capitals :
			       !run->turns && run->capitals <= 1 &&
				       run->bits <= RUN_BITS(run->length);
	return (run->length <= ABBREVIATION_MAX &&
		run->turns <= (run->capitals ? 0 : 1)) ||
	       run->bits <= RUN_BITS(run->length);
}

/* What follows these is a key, however it reads. */
static bool has_key_prefix(const char *text, size_t length)
{
	static const char prefixes[][12] = {
		"sk_live_", "sk_test_", "rk_live_",    "rk_test_", "whsec_",
		"ghp_",	    "gho_",	"ghs_",	       "ghu_",	   "ghr_",
		"glpat-",   "xoxb-",	"github_pat_", "xoxp-",	   "AKIA",
		"AIza",	    "eyJ"
	};

	for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++)
		if (length > strlen(prefixes[i]) &&
		    !memcmp(text, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static bool is_plain(const char *text, size_t length, bool is_wary)
{
	size_t bits = 0, digits = 0, spelt = 0, group = 0, groups = 0;

	if (is_api_version(text, length))
		return true;
	if (length > SEGMENT_MAX || has_key_prefix(text, length))
		return false;
	for (size_t at = 0; at < length; at++) {
		struct run run = measure_run(text + at, length - at);

		at += run.length;
		groups = run.length == group ? groups + 1 : 1;
		group = run.length;
		if (!is_plain_run(&run, is_wary) ||
		    (group >= GROUP_MIN &&
		     groups > (run.capitals > 1 ? 1 : GROUPS_MAX)) ||
		    (at < length && !is_separator(text[at])))
			return false;
		bits += run.bits;
		digits += run.digits;
		spelt += run.length;
	}
	return digits <= DIGITS_MAX && bits <= SEGMENT_BITS(spelt);
}

static size_t segment_length(const char *text, size_t size)
{
	const char *slash = memchr(text, '/', size);

	return slash ? (size_t)(slash - text) : size;
}

/* Base64 has slashes of its own, so its short pieces look like segments. */
static bool may_hold_base64(const char *path, size_t length)
{
	for (size_t at = 0, size; at < length; at += size + 1) {
		bool has_capital = false;

		size = segment_length(path + at, length - at);
		for (size_t i = 0; i < size; i++)
			has_capital |= is_capital(path[at + i]);
		if (has_capital && !is_plain(path + at, size, false))
			return true;
	}
	return false;
}

size_t eeg_put_route(char *out, size_t room, const char *path, size_t length,
		     bool is_cut)
{
	bool is_wary = may_hold_base64(path, length);
	size_t written = 0;

	for (size_t at = 0, size; at < length; at += size) {
		const char *text = path + at;
		size_t shown;

		size = *text == '/' ? 1 : segment_length(text, length - at);
		size += !size; /* another thread may be changing the path */
		shown = size;
		if (*text != '/' && ((is_cut && at + size == length) ||
				     !is_plain(text, size, is_wary))) {
			text = PLACEHOLDER;
			shown = strlen(PLACEHOLDER);
		}
		if (shown > room - written)
			break;
		for (size_t i = 0; i < shown; i++)
			out[written++] = text[i];
	}
	return written;
}
