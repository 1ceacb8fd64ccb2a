/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/study.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/files.h"

#define NICENESS 10

static void become_child(pid_t parent)
{
	struct stat info;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	setpriority(PRIO_PROCESS, 0, NICENESS);
	/* Or the server could not close its connections. */
	for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; fd++)
		if (!fstat(fd, &info) && S_ISSOCK(info.st_mode))
			close(fd);
}

static void fail_in_scratch(struct eeg_study *study, int error)
{
	study->failure =
		eeg_format("%s: cannot write a temporary file: %s (set TMPDIR)",
			   eeg_scratch_folder(), strerror(error));
}

void eeg_study_start(struct eeg_study *study, struct eeg_scene *scene,
		     int64_t from_ts, int64_t to_ts)
{
	void *shared =
		mmap(NULL, sizeof(*study->progress), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t parent = getpid();

	eeg_graph_of(scene->trace);
	*study = (struct eeg_study){
		.from_ts = to_ts ? from_ts : scene->from_ts,
		.to_ts = to_ts ? to_ts : scene->to_ts,
		.progress = shared == MAP_FAILED ? NULL : shared,
		.json_fd = eeg_open_scratch(),
		.chain_fd = eeg_open_scratch(),
	};
	if (study->json_fd < 0 || study->chain_fd < 0) {
		fail_in_scratch(study, errno);
		return;
	}
	study->child = study->progress ? fork() : -1;
	if (!study->child) {
		become_child(parent);
		if (!eeg_analyse(study, scene, !to_ts))
			study->progress->error = errno;
		_exit(EXIT_SUCCESS);
	}
	if (study->child < 0) {
		study->child = 0;
		study->failure = eeg_format("cannot start the analysis: %s",
					    strerror(errno));
	}
}

static void *read_whole(int fd, size_t *size)
{
	struct stat info = { 0 };
	char *bytes;

	fstat(fd, &info);
	bytes = eeg_alloc((size_t)info.st_size + 1, 1);
	*size = eeg_read_at(fd, bytes, (size_t)info.st_size, 0);
	return bytes;
}

static void take_results(struct eeg_study *study, int status)
{
	size_t size;

	study->child = 0;
	if (status) {
		study->failure = eeg_format(
			"the analysis ended early: %s",
			WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) :
					      "out of memory");
	} else if (study->progress->error) {
		fail_in_scratch(study, study->progress->error);
	} else {
		study->json = read_whole(study->json_fd, &size);
		study->chain.items = read_whole(study->chain_fd, &size);
		study->chain.count = size / sizeof(*study->chain.items);
		study->grain_ns = study->progress->grain_ns;
	}
}

void eeg_study_update(struct eeg_study *study, bool wait)
{
	int status;

	if (!study->child)
		return;
	if (waitpid(study->child, &status, wait ? 0 : WNOHANG) == study->child)
		take_results(study, status);
}

static void put_progress(struct eeg_json *json, const char *key,
			 const struct eeg_study *study)
{
	int64_t ts = __atomic_load_n(&study->progress->ts, __ATOMIC_RELAXED);
	double share = (double)(ts - study->from_ts) /
		       (double)EEG_MAX(study->to_ts - study->from_ts, 1);
	size_t size = __atomic_load_n(&study->progress->findings_size,
				      __ATOMIC_ACQUIRE);
	char *start = eeg_alloc(size + 1, 1);

	/* The child's object is still open after its findings. */
	eeg_read_at(study->json_fd, start, size, 0);
	if (size)
		fputs(start, eeg_json_member(json, key));
	else
		eeg_json_open_object(json, key);
	eeg_json_double(json, "progress", "%.3f",
			EEG_MAX(0, EEG_MIN(share, 1)));
	eeg_json_close_object(json);
	free(start);
}

void eeg_put_study(struct eeg_json *json, const char *key,
		   const struct eeg_study *study)
{
	if (study->json) {
		fputs(study->json, eeg_json_member(json, key));
	} else if (study->failure) {
		eeg_json_open_object(json, key);
		eeg_json_text(json, "failure", study->failure);
		eeg_json_close_object(json);
	} else {
		put_progress(json, key, study);
	}
}

void eeg_study_free(struct eeg_study *study)
{
	if (!study->progress && !study->failure)
		return;
	if (study->child) {
		kill(study->child, SIGKILL);
		waitpid(study->child, NULL, 0);
	}
	if (study->progress)
		munmap(study->progress, sizeof(*study->progress));
	if (study->json_fd >= 0)
		close(study->json_fd);
	if (study->chain_fd >= 0)
		close(study->chain_fd);
	eeg_list_free(&study->chain);
	free(study->json);
	free(study->failure);
	*study = (struct eeg_study){ 0 };
}
