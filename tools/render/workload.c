/* SPDX-License-Identifier: Apache-2.0 */
/* The finding about all the threads of a program that only the kernel saw. */
#include <inttypes.h>

#include "tools/analysis/places.h"
#include "tools/render/phrases.h"

/* Of each list. */
#define USES_MAX 2

typedef const char *use_words(struct eeg_phrases *, const struct eeg_workload *,
			      const struct eeg_use *);

/* "A", or "A, and B" */
static const char *list_words(struct eeg_phrases *phrases,
			      const struct eeg_workload *workload,
			      const eeg_uses *uses, int64_t least_ns,
			      use_words *words_of)
{
	const char *words = words_of(phrases, workload, uses->items);

	for (size_t i = 1; i < EEG_MIN(uses->count, USES_MAX) &&
			   uses->items[i].ns >= least_ns;
	     i++)
		words = eeg_keep(phrases,
				 eeg_format("%s, and %s", words,
					    words_of(phrases, workload,
						     &uses->items[i])));
	return words;
}

static const char *computing_words(struct eeg_phrases *phrases,
				   const struct eeg_workload *workload,
				   const struct eeg_use *use)
{
	static const char *const formats[] = {
		[EEG_USE_FUNCTION] = "%.0f%%%s in %s",
		[EEG_USE_COLLECTOR] = "%.0f%%%s collecting garbage%.0s",
		[EEG_USE_GO_LIBRARY] =
			("%.0f%%%s in Go's runtime and libraries with none of "
			 "the program's own code on the stack, as in %s"),
		[EEG_USE_UNSAMPLED] =
			"%.0f%%%s where no sample fell, as in the kernel%.0s",
	};

	return eeg_keep(
		phrases,
		eeg_format(formats[use->kind],
			   100 * (double)use->ns / (double)workload->cpu_ns,
			   use == workload->computing.items ? " of it" : "",
			   eeg_place_words(phrases, use->site)));
}

static const char *hindrance_words(struct eeg_phrases *phrases,
				   const struct eeg_workload *workload,
				   const struct eeg_use *use)
{
	static const char *const objects[] = {
		[EEG_USE_CPU_WAIT] = "a CPU",
		[EEG_USE_LOCK] = "a lock",
		[EEG_USE_SEMAPHORE] = "a semaphore",
		[EEG_USE_FILE_LOCK] = "a file lock",
		[EEG_USE_DISK] = "the disk",
	};

	(void)workload;
	return eeg_keep(
		phrases,
		eeg_format(use->site ? "%s for %s in %s" : "%s for %s%.0s",
			   eeg_duration_words(use->ns).text, objects[use->kind],
			   eeg_place_words(phrases, use->site)));
}

static const char *wait_words(struct eeg_phrases *phrases,
			      const struct eeg_workload *workload,
			      const struct eeg_use *use)
{
	(void)workload;
	return eeg_keep(phrases,
			eeg_format("%s in %s, at %s",
				   eeg_duration_words(use->ns).text,
				   eeg_place_words(phrases, use->site),
				   eeg_call_words(phrases->trace, use->site)));
}

static const char *subject_words(struct eeg_phrases *phrases,
				 const struct eeg_workload *workload,
				 eeg_ref thread)
{
	const struct eeg_trace *trace = phrases->trace;

	return eeg_keep(
		phrases,
		eeg_format(
			"%s%s%s",
			workload->threads > 1 ? "the threads of " : "",
			eeg_keep(phrases,
				 eeg_process_words(
					 trace, eeg_process_of(trace, thread))),
			eeg_keep(phrases,
				 eeg_format_if(workload->processes > 1,
					       " and %" PRIu64 " more like it",
					       workload->processes - 1))));
}

static const char *hindrances_sentence(struct eeg_phrases *phrases,
				       const struct eeg_workload *workload)
{
	if (!workload->hindrances.count)
		return "";
	return eeg_keep(
		phrases,
		eeg_format(" %s%s waited %s.",
			   workload->threads > 1 ? "They" : "It",
			   eeg_workload_is_busy(workload) ? " also" : "",
			   list_words(phrases, workload, &workload->hindrances,
				      0, hindrance_words)));
}

static const char *waits_sentence(struct eeg_phrases *phrases,
				  const struct eeg_workload *workload)
{
	if (!workload->waits.count)
		return "";
	return eeg_keep(
		phrases,
		eeg_format(" %s that may be idleness took %s.",
			   workload->hindrances.count ? "Other waits" : "Waits",
			   list_words(phrases, workload, &workload->waits, 0,
				      wait_words)));
}

/* The least time in which no thread ran or was ready to. */
static int64_t blocked_ns(const struct eeg_workload *workload)
{
	int64_t ns = workload->life_ns - workload->cpu_ns;

	eeg_for_each(use, &workload->hindrances)
		ns -= use->kind == EEG_USE_CPU_WAIT ? use->ns : 0;
	return ns;
}

static const char *blocked_sentence(struct eeg_phrases *phrases,
				    const struct eeg_workload *workload)
{
	return eeg_keep(
		phrases,
		eeg_format(workload->threads > 1 ?
				   " They were all blocked for at "
				   "least %s." :
				   " It was blocked for %s.",
			   eeg_duration_words(blocked_ns(workload)).text));
}

static const char *calls_seen_words(const struct eeg_workload *workload)
{
	eeg_for_each(use, &workload->hindrances)
		if (eeg_is_lock_use(use))
			return "only its long waits";
	return workload->waits.count ? "only its long waits" : NULL;
}

static char *busy_words(struct eeg_phrases *phrases,
			const struct eeg_workload *workload,
			const char *subject)
{
	bool is_scattered = workload->computing.items
				    ->ns<workload->cpu_ns / EEG_SCATTER_DIVISOR,
					 was_blocked = blocked_ns(workload)>
					    workload->cpu_ns;
	const char *seen = calls_seen_words(workload);

	return eeg_format(
		"In %s, %s computed for %s%s %s.%s%s%s EEG saw %s, so it "
		"cannot tell who waited for %s.",
		eeg_duration_words(workload->life_ns).text, subject,
		eeg_duration_words(workload->cpu_ns).text,
		is_scattered ? " in many places:" : ",",
		list_words(phrases, workload, &workload->computing,
			   workload->cpu_ns / EEG_SHARE_DIVISOR,
			   computing_words),
		was_blocked ? blocked_sentence(phrases, workload) : "",
		hindrances_sentence(phrases, workload),
		was_blocked ? waits_sentence(phrases, workload) : "",
		seen ? seen : "none of its calls",
		was_blocked || workload->hindrances.count ? "what" : "that");
}

static const char *blind_spot_words(const struct eeg_workload *workload)
{
	const struct eeg_use *chief = eeg_chief_use(workload);

	if (chief && eeg_is_lock_use(chief))
		return " EEG saw only its long waits, so it cannot tell who "
		       "held that.";
	if (chief && chief->site)
		return "";
	return workload->is_go ?
		       " EEG saw none of its calls, so it cannot tell whether "
		       "its goroutines were idle, or what they waited for. Try "
		       "Go's execution tracer or block profile." :
		       " EEG saw none of its calls, so it cannot tell whether "
		       "that was idleness, or a wait for something.";
}

static char *blocked_words(struct eeg_phrases *phrases,
			   const struct eeg_workload *workload,
			   const char *subject)
{
	return eeg_format(
		"In %s, %s %s mostly %s, and %s.%s%s%s",
		eeg_duration_words(workload->life_ns).text, subject,
		workload->threads > 1 ? "were" : "was",
		blocked_ns(workload) > workload->life_ns / 2 ? "blocked" :
							       "waiting",
		workload->cpu_ns ?
			eeg_short_format(
				"computed for only %s",
				eeg_duration_words(workload->cpu_ns).text)
				.text :
			"did not compute",
		hindrances_sentence(phrases, workload),
		waits_sentence(phrases, workload), blind_spot_words(workload));
}

char *eeg_workload_words(struct eeg_trace *trace,
			 const struct eeg_finding *finding)
{
	struct eeg_phrases phrases = { .trace = trace };
	const struct eeg_workload *workload = finding->workload;
	const char *subject =
		subject_words(&phrases, workload, finding->example.thread);

	return eeg_end_phrases(
		&phrases, eeg_workload_is_busy(workload) ?
				  busy_words(&phrases, workload, subject) :
				  blocked_words(&phrases, workload, subject));
}
