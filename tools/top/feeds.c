/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/feeds.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/proc.h"
#include "tools/render/words.h"
#include "tools/top/joining.h"

#define READ_SIZE 65536
#define LINE_MAX_BYTES (256 << 20)
#define PATIENCE_NS 5000000000

static void start_local(struct eeg_feed *feed, int reading_end, char **paths,
			int count, const struct eeg_sampling *sampling)
{
	struct eeg_remote *process = &feed->process;
	FILE *out;

	process->errors = eeg_open_scratch();
	process->child = fork();
	if (process->child < 0) {
		process->child = 0;
		feed->failure = eeg_format("cannot start a process: %s",
					   strerror(errno));
	}
	if (process->child || feed->failure)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close(reading_end);
	dup2(process->errors, STDERR_FILENO);
	out = fdopen(process->output, "w");
	exit(out && eeg_sample(out, paths, count, sampling) && !fclose(out) ?
		     EXIT_SUCCESS :
		     EXIT_FAILURE);
}

static void start_remote(struct eeg_feed *feed, const char *ssh,
			 const struct eeg_sampling *sampling)
{
	char *options = eeg_format(" --interval %" PRId64 "ns%s%s",
				   sampling->interval_ns,
				   sampling->once ? " --once" : "",
				   sampling->wants_history ? " --json" : "");

	feed->failure = eeg_start_remote(&feed->process, ssh, options);
	free(options);
}

static struct eeg_feed *add_feed(eeg_feeds *feeds, const char *name,
				 int *reading_end)
{
	int ends[2] = { -1, -1 };

	eeg_list_add(feeds,
		     (struct eeg_feed){ .name = name,
					.heard_ts = (int64_t)eeg_now_ns() });
	if (pipe2(ends, O_CLOEXEC))
		eeg_list_last(feeds)->failure =
			eeg_format("%s: %s", name, strerror(errno));
	eeg_list_last(feeds)->process = (struct eeg_remote){ .tool = "eeg-top",
							     .argument = name,
							     .output = ends[1],
							     .errors = -1 };
	*reading_end = ends[0];
	return eeg_list_last(feeds);
}

static void turn_round(struct eeg_feed *feed, int reading_end)
{
	close(feed->process.output);
	feed->process.output = feed->failure ? -1 : reading_end;
}

void eeg_feeds_start(eeg_feeds *feeds, char **arguments, int count,
		     const char *ssh, const struct eeg_sampling *sampling)
{
	int reading_end, local = 0;
	struct eeg_feed *feed;

	for (int i = 0; i < count; i++) {
		char *argument = arguments[i];

		if (eeg_is_remote(argument))
			continue;
		arguments[i] = arguments[local];
		arguments[local++] = argument;
	}
	for (int i = 0; i < count; i = EEG_MAX(i + 1, local)) {
		feed = add_feed(feeds, arguments[i], &reading_end);
		feed->is_local = i < local;
		feed->is_once = sampling->once;
		if (!feed->failure && feed->is_local)
			start_local(feed, reading_end, arguments, local,
				    sampling);
		else if (!feed->failure)
			start_remote(feed, ssh, sampling);
		turn_round(feed, reading_end);
	}
}

static void end_feed(struct eeg_feed *feed, const char *fault)
{
	bool is_early = !feed->snapshot ||
			(!feed->is_once &&
			 json_is_true(json_object_get(feed->snapshot, "live")));

	if (fault)
		kill(feed->process.child, SIGTERM);
	close(feed->process.output);
	feed->process.output = -1;
	feed->failure = eeg_finish_remote(&feed->process, feed->is_local);
	if (fault || (!feed->failure && is_early)) {
		free(feed->failure);
		feed->failure =
			eeg_format("%s: %s", feed->name,
				   fault ? fault : "its eeg-top has stopped");
	}
}

static void take_line(struct eeg_feed *feed, const char *line, size_t length)
{
	json_t *snapshot;

	/* A login script may print first. */
	if (!feed->has_greeted) {
		feed->has_greeted = length == strlen(EEG_GREETING) &&
				    !memcmp(line, EEG_GREETING, length);
		return;
	}
	snapshot = json_loadb(line, length, 0, NULL);
	if (!json_is_object(snapshot)) {
		json_decref(snapshot);
		end_feed(feed, "what it sent is not eeg-top's JSON");
		return;
	}
	json_decref(feed->snapshot);
	feed->snapshot = snapshot;
	feed->heard_ts = (int64_t)eeg_now_ns();
	feed->news_ts = feed->has_news ? feed->news_ts : feed->heard_ts;
	feed->has_news = true;
}

static void find_line(struct eeg_feed *feed, size_t searched)
{
	const char *end = memchr(feed->unread.items + searched, '\n',
				 feed->unread.count - searched);

	feed->line_size = end ? (size_t)(end + 1 - feed->unread.items) : 0;
}

static void read_feed(struct eeg_feed *feed)
{
	size_t searched = feed->unread.count;
	ssize_t got;

	eeg_list_reserve(&feed->unread, READ_SIZE);
	got = read(feed->process.output, feed->unread.items + searched,
		   READ_SIZE);
	if (got < 0 && errno == EINTR)
		return;
	if (got <= 0 || searched > LINE_MAX_BYTES) {
		end_feed(feed,
			 got > 0 ? "its answer is over 256 MiB long" : NULL);
		return;
	}
	feed->unread.count += (size_t)got;
	find_line(feed, searched);
}

/* One at a time, so that a slow reader of the JSON misses no interval. */
static void take_next_line(struct eeg_feed *feed)
{
	take_line(feed, feed->unread.items, feed->line_size - 1);
	feed->unread.count -= feed->line_size;
	memmove(feed->unread.items, feed->unread.items + feed->line_size,
		feed->unread.count);
	find_line(feed, feed->failure ? feed->unread.count : 0);
}

bool eeg_feeds_wait(eeg_feeds *feeds, int fd, int timeout_ms)
{
	struct pollfd *all = eeg_alloc(feeds->count + 1, sizeof(*all));
	bool is_there;

	for (size_t i = 0; i <= feeds->count; i++)
		all[i] = (struct pollfd){
			i < feeds->count ? feeds->items[i].process.output : fd,
			POLLIN, 0
		};
	eeg_for_each(feed, feeds)
		timeout_ms = feed->line_size ? 0 : timeout_ms;
	poll(all, feeds->count + 1, timeout_ms);
	for (size_t i = 0; i < feeds->count; i++) {
		if (all[i].revents && !feeds->items[i].line_size)
			read_feed(&feeds->items[i]);
		if (feeds->items[i].line_size)
			take_next_line(&feeds->items[i]);
	}
	is_there =
		!(all[feeds->count].revents & (POLLHUP | POLLERR | POLLNVAL));
	free(all);
	return is_there;
}

json_t *eeg_feeds_snapshot(eeg_feeds *feeds, int64_t interval_ns)
{
	json_t *whole = json_object();

	eeg_for_each(feed, feeds) {
		int64_t silence_ns = (int64_t)eeg_now_ns() - feed->heard_ts;

		if (feed->snapshot && !feed->failure)
			eeg_add_snapshot(whole, feed->snapshot);
		if (feed->failure)
			eeg_add_snapshot_diagnostic(
				whole, eeg_format("%s", feed->failure));
		else if (feed->process.output >= 0 &&
			 (!feed->snapshot ||
			  silence_ns > 2 * interval_ns + PATIENCE_NS))
			eeg_add_snapshot_diagnostic(
				whole,
				feed->snapshot ?
					eeg_format(
						"%s: no news for %s, so its "
						"rows are old.",
						feed->name,
						eeg_duration_words(silence_ns)
							.text) :
					eeg_format("%s: reading what has been "
						   "recorded so far...",
						   feed->name));
		feed->has_news = false;
	}
	eeg_join_ends(whole);
	return whole;
}

void eeg_feeds_stop(eeg_feeds *feeds)
{
	eeg_for_each(feed, feeds) {
		if (feed->process.output >= 0)
			end_feed(feed, "stopped");
		eeg_list_free(&feed->unread);
		json_decref(feed->snapshot);
		free(feed->failure);
	}
	eeg_list_free(feeds);
}
