/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/settings.h"

#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "format/checksum.h"
#include "format/process_file.h"
#include "format/quantity.h"
#include "preload/text.h"

#define SMALLEST_FILE (32ULL << 10)
#define LARGEST_FILE (256ULL << 30)

extern void *__libc_stack_end;

struct eeg_settings eeg_settings;

static char **environment(void)
{
	uintptr_t *argc = __libc_stack_end;

	/* In .preinit_array libc has not set environ yet. */
	return environ ? environ : (char **)(argc + 1 + *argc + 1);
}

const char *eeg_variable(const char *name)
{
	size_t length = strlen(name);

	for (char **entry = environment(); *entry; entry++)
		if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
			return (*entry)[length + 1] ? *entry + length + 1 :
						      NULL;
	return NULL;
}

static bool choose(const char *value, const char *yes, const char *no,
		   bool *setting)
{
	if (strcmp(value, yes) != 0 && strcmp(value, no) != 0)
		return false;
	*setting = !strcmp(value, yes);
	return true;
}

static bool set_detail(const char *value)
{
	return choose(value, "auto", "all", &eeg_settings.fold);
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
	*list += strspn(*list, ", ");
	return strcspn(*list, ",");
}

/* Sets a bit for each name in the list. False if one is not among `names`. */
static bool choose_many(const char *list, const char *const *names,
			size_t count, uint32_t *setting)
{
	uint32_t chosen = 0;

	for (size_t word = 0; next_item(&list, word);) {
		size_t i = 0;

		word = strcspn(list, ", ");
		while (i < count && (strlen(names[i]) != word ||
				     strncmp(list, names[i], word) != 0))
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

static bool set_tags(const char *value)
{
	const char *list = value;

	for (size_t length = 0; (length = next_item(&list, length));)
		if (*list == '=' || !memchr(list, '=', length))
			return false;
	if (strlen(value) > sizeof(eeg_settings.tags) / 2)
		return false;
	eeg_text_copy(eeg_settings.tags, sizeof(eeg_settings.tags), value);
	return true;
}

static struct {
	const char *name;
	bool (*set)(const char *value);
	const char *problem;
	const char *refused;
} settings[] = {
	{ "EEG_DETAIL", set_detail, "is not auto or all; using auto", NULL },
	{ "EEG_KEEP", set_keep, "is not first or last; using first", NULL },
	{ "EEG_CLOCK", set_clock, "is not auto or monotonic; using auto",
	  NULL },
	{ "EEG_MAX_SIZE", set_max_size,
	  "is not a size from 32K to 256G; using 1G", NULL },
	{ "EEG_DELAY", set_delay,
	  "is not a duration such as 30s; recording at once", NULL },
	{ "EEG_DURATION", set_duration,
	  "is not a duration such as 30s; recording to the end", NULL },
	{ "EEG_HOST", set_host, "is over 255 bytes; using the host name",
	  NULL },
	{ "EEG_DISABLE", set_disabled,
	  "is not a list of pthread, socket, file, memcpy, cuda, nvtx, nccl "
	  "and opencl; recording them all",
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

void eeg_settings_read(void)
{
	const char *folder = eeg_variable("EEG_DIR");

	eeg_settings.fold = true;
	eeg_settings.max_size = 1ULL << 30;
	eeg_settings.folder = folder ? folder : EEG_DEFAULT_FOLDER;
	eeg_settings.folder_hash =
		eeg_checksum(eeg_settings.folder, strlen(eeg_settings.folder));
	for (size_t i = 0; i < EEG_COUNT_OF(settings); i++) {
		const char *value = eeg_variable(settings[i].name);

		if (!value)
			continue;
		eeg_settings.hash = eeg_checksum_more(eeg_settings.hash + i,
						      value, strlen(value));
		if (!settings[i].set(value))
			settings[i].refused = value;
	}
	add_usual_tags();
}

void eeg_settings_complain(void)
{
	for (size_t i = 0; i < EEG_COUNT_OF(settings); i++)
		if (settings[i].refused)
			eeg_complain(settings[i].name, settings[i].refused,
				     settings[i].problem);
}

void eeg_complain(const char *about, const char *value, const char *problem)
{
	static const struct timespec at_once;
	char line[512], shown[201];
	struct eeg_text text = eeg_text_in(line, sizeof(line));
	uint64_t raised;
	long written;

	eeg_text_copy(shown, sizeof(shown), value);
	for (char *c = shown; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	eeg_text_add(&text, "libeegpre: ");
	eeg_text_add(&text, about);
	eeg_text_add(&text, "=");
	eeg_text_add(&text, shown);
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
