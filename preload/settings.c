/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/settings.h"

#include <limits.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "format/checksum.h"
#include "format/process_file.h"
#include "format/quantity.h"
#include "preload/spelling.h"
#include "preload/text.h"

#define SMALLEST_FILE (32ULL << 10)
#define LARGEST_FILE (256ULL << 30)
#define SMALLEST_TOTAL (128ULL << 10)
/* The default for the folder, in files of the largest size. */
#define FILES_IN_TOTAL 4
#define DEFAULT_SIZE (1ULL << 30)
#define BLANKS " \t\r\n"

extern void *__libc_stack_end;

struct eeg_settings eeg_settings;

char **eeg_first_arguments(void)
{
	return (char **)__libc_stack_end + 1;
}

char **eeg_environment(void)
{
	uintptr_t *argc = __libc_stack_end;

	/* In .preinit_array libc has not set environ yet. */
	return environ ? environ : eeg_first_arguments() + *argc + 1;
}

const char *eeg_variable(const char *name)
{
	size_t length = strlen(name);

	for (char **entry = eeg_environment(); *entry; entry++)
		if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
			return (*entry)[length + 1] ? *entry + length + 1 :
						      NULL;
	return NULL;
}

static bool choose(const char *value, const char *yes, const char *no,
		   bool *setting)
{
	bool is_yes = eeg_is_word(value, strlen(value), yes);

	if (!is_yes && !eeg_is_word(value, strlen(value), no))
		return false;
	*setting = is_yes;
	return true;
}

static bool set_folder(const char *value)
{
	struct eeg_text text = eeg_text_in(eeg_settings.folder, PATH_MAX);
	const char *home = eeg_variable("HOME");

	eeg_settings.has_folder = true;
	if (home && *value == '~' && (!value[1] || value[1] == '/')) {
		eeg_text_add(&text, home);
		value++;
	}
	eeg_text_add(&text, value);
	/* ~user needs the password database, which is out of a hook's reach. */
	if (text.cut || *eeg_settings.folder == '~')
		*eeg_settings.folder = '\0';
	return *eeg_settings.folder;
}

static bool set_detail(const char *value)
{
	bool is_auto = true,
	     is_known = choose(value, "auto", "ops", &is_auto) ||
			choose(value, "auto", "all", &eeg_settings.fold);

	eeg_settings.every_op = !is_auto || !eeg_settings.fold;
	return is_known;
}

static bool set_keep(const char *value)
{
	return choose(value, "last", "first", &eeg_settings.keep_last);
}

static bool set_clock(const char *value)
{
	return choose(value, "monotonic", "auto", &eeg_settings.avoid_tsc);
}

static bool set_max_size(const char *value)
{
	uint64_t size;

	if (!eeg_parse_size(value, &size) || size < SMALLEST_FILE ||
	    size > LARGEST_FILE)
		return false;
	eeg_settings.max_size = size - size % EEG_PAGE;
	eeg_settings.has_max_size = true;
	return true;
}

static bool set_max_total(const char *value)
{
	uint64_t size;

	if (!eeg_parse_size(value, &size) || size < SMALLEST_TOTAL)
		return false;
	eeg_settings.max_total = size;
	return true;
}

static bool set_delay(const char *value)
{
	return eeg_parse_duration(value, &eeg_settings.delay_ns);
}

static bool set_duration(const char *value)
{
	return eeg_parse_duration(value, &eeg_settings.duration_ns) &&
	       eeg_settings.duration_ns;
}

static bool set_host(const char *value)
{
	if (strlen(value) >= sizeof(eeg_settings.host))
		return false;
	eeg_text_copy(eeg_settings.host, sizeof(eeg_settings.host), value);
	return true;
}

/* Steps to the next item of a comma-separated list. Returns its length. */
static size_t next_item(const char **list, size_t previous)
{
	*list += previous;
	*list += strspn(*list, "," BLANKS);
	return strcspn(*list, ",");
}

/* Sets a bit for each name in the list. False if one is not among `names`. */
static bool choose_many(const char *list, const char *const *names,
			size_t count, uint32_t *setting)
{
	uint32_t chosen = 0;

	for (size_t word = 0; next_item(&list, word);) {
		size_t i = 0;

		word = strcspn(list, "," BLANKS);
		while (i < count && !eeg_is_word(list, word, names[i]))
			i++;
		if (i == count)
			return false;
		chosen |= 1U << i;
	}
	*setting = chosen;
	return true;
}

static bool set_disabled(const char *list)
{
	static const char *const names[] = { EEG_FAMILY_NAMES };

	return choose_many(list, names, EEG_COUNT_OF(names),
			   &eeg_settings.disabled);
}

static bool set_enabled(const char *list)
{
	static const char *const names[] = { "cupti", "protocols" };
	uint32_t enabled = 0;
	bool understood =
		choose_many(list, names, EEG_COUNT_OF(names), &enabled);

	eeg_settings.cupti = enabled & 1;
	eeg_settings.protocols = enabled & 2;
	return understood;
}

static bool set_probes(const char *list)
{
	if (strlen(list) >= sizeof(eeg_settings.probes))
		return false;
	eeg_text_copy(eeg_settings.probes, sizeof(eeg_settings.probes), list);
	return true;
}

/* Returns the length that is left, and moves *text past leading blanks. */
static size_t trim(const char **text, size_t length)
{
	for (; length && strchr(BLANKS, **text); length--)
		++*text;
	while (length && strchr(BLANKS, (*text)[length - 1]))
		length--;
	return length;
}

static void add_trimmed(struct eeg_text *text, const char *part, size_t length)
{
	length = trim(&part, length);
	eeg_text_add_part(text, part, length);
}

static bool set_tags(const char *list)
{
	struct eeg_text text = eeg_text_in(eeg_settings.tags,
					   sizeof(eeg_settings.tags) / 2 + 1);

	for (size_t length = 0; (length = next_item(&list, length));) {
		size_t key = strcspn(list, "=");

		text.cut |= !key || key >= length;
		if (text.cut)
			break;
		eeg_text_add(&text, text.length ? "," : "");
		add_trimmed(&text, list, key);
		eeg_text_add(&text, "=");
		add_trimmed(&text, list + key + 1, length - key - 1);
	}
	if (text.cut)
		*eeg_settings.tags = '\0';
	return !text.cut;
}

static struct {
	const char *name;
	bool (*set)(const char *value);
	const char *problem;
	const char *refused;
} settings[] = {
	{ "EEG_DIR", set_folder,
	  "is too long, or names a home that is not $HOME; not recording",
	  NULL },
	{ "EEG_DETAIL", set_detail, "is not auto, ops or all; using auto",
	  NULL },
	{ "EEG_KEEP", set_keep, "is not first or last; using last", NULL },
	{ "EEG_CLOCK", set_clock, "is not auto or monotonic; using auto",
	  NULL },
	{ "EEG_MAX_SIZE", set_max_size,
	  "is not a size from 32K to 256G; using 1G", NULL },
	{ "EEG_MAX_TOTAL", set_max_total,
	  "is not a size of 128K or more; using the default", NULL },
	{ "EEG_DELAY", set_delay,
	  "is not a duration such as 30s; recording at once", NULL },
	{ "EEG_DURATION", set_duration,
	  "is not a duration such as 30s; recording to the end", NULL },
	{ "EEG_HOST", set_host, "is over 255 bytes; using the host name",
	  NULL },
	{ "EEG_DISABLE", set_disabled,
	  "is not a list of pthread, socket, file, memcpy, cuda, nvtx, nccl, "
	  "opencl, python, torch, tensorflow, openmp, mpi, samples, jvm, node "
	  "and jax; recording them all",
	  NULL },
	{ "EEG_TAGS", set_tags,
	  "is not a list of key=value within 1024 bytes; ignored", NULL },
	{ "EEG_ENABLE", set_enabled,
	  "is not a list of cupti and protocols; ignored", NULL },
	{ "EEG_PROBE", set_probes, "is over 4095 bytes; ignored", NULL },
};

static bool has_tag(const char *key)
{
	const char *list = eeg_settings.tags;

	for (size_t length = 0; (length = next_item(&list, length));)
		if (!strncmp(list, key, strlen(key)))
			return true;
	return false;
}

static void add_tag(const char *key, const char *value)
{
	size_t used = strlen(eeg_settings.tags);
	struct eeg_text text;

	if (!value || has_tag(key) || strlen(value) > 255 || strchr(value, ','))
		return;
	text = eeg_text_in(eeg_settings.tags + used,
			   sizeof(eeg_settings.tags) - used);
	eeg_text_add(&text, used ? "," : "");
	eeg_text_add(&text, key);
	eeg_text_add(&text, value);
}

static void add_usual_tags(void)
{
	static const char *const sources[][2] = {
		{ "rank=", "RANK" },
		{ "rank=", "OMPI_COMM_WORLD_RANK" },
		{ "rank=", "PMIX_RANK" },
		{ "rank=", "PMI_RANK" },
		{ "rank=", "SLURM_PROCID" },
		{ "job=", "SLURM_JOB_ID" },
		{ "job=", "PBS_JOBID" },
		{ "job=", "LSB_JOBID" },
		{ "job=", "TORCHELASTIC_RUN_ID" },
		{ "pod=", "POD_NAME" },
	};

	for (size_t i = 0; i < EEG_COUNT_OF(sources); i++)
		add_tag(sources[i][0], eeg_variable(sources[i][1]));
	if (eeg_variable("KUBERNETES_SERVICE_HOST"))
		add_tag("pod=", eeg_variable("HOSTNAME"));
}

/* Without the blanks and quotes that a file of variables may leave on it. */
static const char *clean(const char *value)
{
	static char copy[PATH_MAX + 1];
	size_t length = trim(&value, strlen(value));

	if (length > 1 && strchr("\"'", *value) &&
	    value[length - 1] == *value) {
		value++;
		length = trim(&value, length - 2);
	}
	eeg_text_copy(copy, eeg_smaller(length + 1, sizeof(copy)), value);
	return copy;
}

/* The setting that an entry of the environment seems to be meant for, or NULL.
 */
static const char *intended_by(const char *entry)
{
	const char *best = NULL;
	unsigned least = EEG_UNLIKE;

	if (!eeg_is_word(entry, strlen("EEG"), "EEG"))
		return NULL;
	for (size_t i = 0; i < EEG_COUNT_OF(settings); i++) {
		size_t length = strlen(settings[i].name);
		unsigned distance;

		if (!strncmp(entry, settings[i].name, length) &&
		    entry[length] == '=')
			return NULL;
		distance = eeg_misspelling(entry + strlen("EEG"),
					   settings[i].name + strlen("EEG"));
		if (distance < least) {
			least = distance;
			best = settings[i].name;
		}
	}
	return best;
}

void eeg_settings_read(void)
{
	eeg_settings.fold = eeg_settings.keep_last = true;
	eeg_settings.max_size = DEFAULT_SIZE;
	eeg_text_copy(eeg_settings.folder, PATH_MAX, EEG_DEFAULT_FOLDER);
	for (size_t i = 0; i < EEG_COUNT_OF(settings); i++) {
		const char *given = eeg_variable(settings[i].name),
			   *value = clean(given ? given : "");

		if (*value && !settings[i].set(value))
			settings[i].refused = given;
	}
	if (!eeg_settings.max_total)
		eeg_settings.max_total =
			FILES_IN_TOTAL *
			eeg_larger(eeg_settings.max_size, DEFAULT_SIZE);
	add_usual_tags();
}

/* Shells reorder the environment, and children add to it and take from it. */
static bool is_news(uint64_t told[EEG_TOLD_MAX], const char *text,
		    size_t length)
{
	uint64_t hash = eeg_checksum(text, length) | 1;
	size_t i = 0;

	while (i < EEG_TOLD_MAX && told[i] && told[i] != hash)
		i++;
	if (i == EEG_TOLD_MAX || told[i])
		return false;
	told[i] = hash;
	return true;
}

void eeg_settings_complain(uint64_t told[EEG_TOLD_MAX])
{
	for (size_t i = 0; i < EEG_COUNT_OF(settings); i++) {
		const char *value = settings[i].refused;
		size_t name = strlen(settings[i].name) + 1;

		if (value && is_news(told, value - name, name + strlen(value)))
			eeg_complain(settings[i].name, value,
				     settings[i].problem);
	}
	for (char **entry = eeg_environment(); *entry; entry++) {
		const char *meant = intended_by(*entry);
		char name[64], problem[80];
		struct eeg_text text = eeg_text_in(name, sizeof(name));

		if (!meant || !is_news(told, *entry, strcspn(*entry, "=")))
			continue;
		eeg_text_add_part(&text, *entry, strcspn(*entry, "="));
		text = eeg_text_in(problem, sizeof(problem));
		eeg_text_add(&text, "is not a setting; did you mean ");
		eeg_text_add(&text, meant);
		eeg_text_add(&text, "?");
		/* Its value may be some other program's secret. */
		eeg_complain(name, NULL, problem);
	}
}

static void add_printable(struct eeg_text *text, const char *more)
{
	char *first = text->bytes + text->length;

	eeg_text_add_part(text, more, 200);
	for (; *first; first++)
		if (*first < ' ' || *first > '~')
			*first = '?';
}

void eeg_complain(const char *about, const char *value, const char *problem)
{
	static const struct timespec at_once;
	char line[512];
	struct eeg_text text = eeg_text_in(line, sizeof(line));
	uint64_t raised;
	long written;

	eeg_text_add(&text, "libeegpre: ");
	add_printable(&text, about);
	eeg_text_add(&text, value ? "=" : "");
	add_printable(&text, value ? value : "");
	eeg_text_add(&text, " ");
	eeg_text_add(&text, problem);
	eeg_text_add(&text, "\n");
	written = eeg_sys(SYS_write, STDERR_FILENO, line, text.length);
	if (written != -EPIPE && written != -EFBIG)
		return;
	/* Our write raised a signal that would kill the program: take it. */
	raised = 1ULL << ((written == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
	eeg_sys(SYS_rt_sigtimedwait, &raised, NULL, &at_once, sizeof(raised));
}
