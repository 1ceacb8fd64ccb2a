/* SPDX-License-Identifier: Apache-2.0 */
/* eeg-query's tables, as a database file. */
#include "tools/common/tables/sqlite.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/export/exporters.h"

static bool copy_out(const struct eeg_export *job, int fd)
{
	char buffer[65536];
	ssize_t got;

	while ((got = read(fd, buffer, sizeof(buffer))) > 0 &&
	       !ferror(job->out))
		fwrite(buffer, 1, (size_t)got, job->out);
	return got >= 0 || eeg_fail(job->trace, "%s: %s", eeg_scratch_folder(),
				    strerror(errno));
}

/* SQLite needs a name to open and a file that it can read back, which the
 * output may not have. */
bool eeg_export_sqlite(const struct eeg_export *job)
{
	char *path = eeg_format("%s/eeg-XXXXXX", eeg_scratch_folder());
	int fd = mkostemp(path, O_CLOEXEC);
	sqlite3 *database = NULL;
	bool done = fd >= 0 && !sqlite3_open(path, &database) &&
		    eeg_sqlite_create(database);

	if (!done)
		eeg_fail(job->trace,
			 "%s: cannot write a temporary file: %s (set TMPDIR)",
			 eeg_scratch_folder(),
			 fd < 0 ? strerror(errno) : sqlite3_errmsg(database));
	if (fd >= 0)
		unlink(path);
	done = done && eeg_sqlite_fill(database, ~0U, job->trace,
				       job->selection, job->sampling);
	sqlite3_close(database);
	done = done && copy_out(job, fd);
	if (fd >= 0)
		close(fd);
	free(path);
	return done;
}
