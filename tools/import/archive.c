/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/import/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/process_file.h"
#include "tools/base/files.h"
#include "tools/base/spool.h"

/* An archive may unpack to this much, and so much for each of its bytes. */
#define BUDGET_GIB 1
#define BUDGET_PER_BYTE 200
#define MEMBER_COST 4096
/* A short process's file is mostly a hole, which packs far better than that. */
#define FREE_ZEROS (1 << 20)

#define READ_SIZE (64 << 10)
#define MAGIC_SIZE 8

struct unpacking {
	struct eeg_trace *trace;
	const char *path;
	struct archive *archive;
	struct stat info;
	uint64_t budget;
	bool is_refused; /* and the trace has the error */
	bool is_broken;	 /* so that nothing further can be read */
};

struct member {
	int fd;
	uint64_t size;	/* so far */
	uint64_t spent; /* of the budget */
	char magic[MAGIC_SIZE];
};

/*
 * Not all that libarchive knows: some filters run other programs, and an mtree
 * would name files of this machine. Whatever has no format is one raw member.
 */
static struct archive *new_reader(void)
{
	struct archive *archive = archive_read_new();

	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_filter_lz4(archive);
	archive_read_support_format_tar(archive);
	archive_read_support_format_zip(archive);
	archive_read_support_format_7zip(archive);
	archive_read_support_format_cpio(archive);
	archive_read_support_format_raw(archive);
	return archive;
}

static bool is_raw(struct archive *archive)
{
	return archive_format(archive) == ARCHIVE_FORMAT_RAW;
}

static bool is_zero(const char *bytes, size_t size)
{
	return !*bytes && !memcmp(bytes, bytes + 1, size - 1);
}

static bool has_magic(const char *first, const char *magic)
{
	return !memcmp(first, magic, MAGIC_SIZE);
}

static bool is_recording(const char *first)
{
	return has_magic(first, EEG_PROCESS_MAGIC) ||
	       has_magic(first, EEG_KERNEL_MAGIC);
}

static bool is_trace(const char *first)
{
	return is_recording(first) || has_magic(first, EEG_MERGED_MAGIC);
}

bool eeg_is_archive(const char *path)
{
	int fd = eeg_open_regular(path);
	char first[MAGIC_SIZE] = "";
	struct archive_entry *entry;
	struct archive *archive;
	bool is_archive = false;

	if (fd < 0)
		return false;
	eeg_read_at(fd, first, sizeof(first), 0);
	/* Zeros would pass for an empty tar. */
	if (!is_zero(first, sizeof(first)) && !is_trace(first)) {
		archive = new_reader();
		/* A plain file cannot fail to be read raw. */
		is_archive = archive_read_open_fd(archive, fd, READ_SIZE) ||
			     archive_filter_count(archive) > 1 ||
			     archive_read_next_header(archive, &entry) ||
			     !is_raw(archive);
		archive_read_free(archive);
	}
	close(fd);
	return is_archive;
}

bool eeg_refuses_archive(struct eeg_trace *trace, const char *path,
			 const char *command)
{
	return eeg_is_archive(path) &&
	       !eeg_fail(trace,
			 "%s: an archive, but %s needs the live folder that "
			 "programs write to",
			 path, command);
}

static void refuse_size(struct unpacking *job)
{
	eeg_fail(
		job->trace,
		"%s: too large once unpacked: the limit is %d GiB and %d times "
		"its own size; if you trust it, unpack it yourself",
		job->path, BUDGET_GIB, BUDGET_PER_BYTE);
	job->is_refused = true;
}

static void refuse_scratch(struct unpacking *job)
{
	eeg_fail(job->trace,
		 "%s: cannot write a temporary file: %s (set TMPDIR)",
		 eeg_scratch_folder(), strerror(errno));
	job->is_refused = true;
}

static void spend(struct unpacking *job, uint64_t size)
{
	if (size > job->budget)
		refuse_size(job);
	else
		job->budget -= size;
}

static void note_damage(struct unpacking *job, const char *name, int status)
{
	const char *why = archive_error_string(job->archive);

	job->is_broken = status == ARCHIVE_FATAL;
	why = why && *why ? why : "no reason given";
	if (job->is_broken)
		eeg_add_note(job->trace,
			     "%s: the archive is cut short or damaged (%.*s), "
			     "so its later part is missing",
			     job->path, (int)strcspn(why, ":\n"), why);
	else
		eeg_add_note(job->trace, "%s: cannot be unpacked whole (%.*s)",
			     name, (int)strcspn(why, ":\n"), why);
}

/* What its header says that it holds, without the holes. */
static uint64_t stored_size(struct archive_entry *entry)
{
	la_int64_t offset, length;
	uint64_t size = 0;

	if (!archive_entry_sparse_reset(entry))
		return (uint64_t)archive_entry_size(entry);
	while (archive_entry_sparse_next(entry, &offset, &length) == ARCHIVE_OK)
		size += (uint64_t)length;
	return size;
}

/* Pages of zeros become holes again: zip and plain tar fill them in. */
static void put_bytes(struct unpacking *job, struct member *member,
		      const char *bytes, size_t size, uint64_t offset)
{
	if (offset < MAGIC_SIZE)
		memcpy(member->magic + offset, bytes,
		       EEG_MIN(size, MAGIC_SIZE - offset));
	for (size_t at = 0, part; at < size && !job->is_refused; at += part) {
		bool is_hole;

		part = EEG_MIN(size - at, EEG_PAGE - (offset + at) % EEG_PAGE);
		is_hole = is_zero(bytes + at, part);
		if (is_hole && offset + at < FREE_ZEROS &&
		    is_recording(member->magic))
			continue;
		/* A scrap takes a page of the disk, unless it shares one. */
		spend(job, offset + at > member->size ? EEG_PAGE : part);
		member->spent += part;
		if (!is_hole &&
		    !eeg_write_at(member->fd, bytes + at, part, offset + at))
			refuse_scratch(job);
	}
	member->size = EEG_MAX(member->size, offset + size);
}

/* Returns whether it was read whole. */
static bool copy_data(struct unpacking *job, struct archive_entry *entry,
		      struct member *member, const char *name)
{
	int status = ARCHIVE_OK;

	while (status == ARCHIVE_OK && !job->is_refused) {
		la_int64_t offset = 0;
		const void *bytes;
		size_t size = 0;

		status = archive_read_data_block(job->archive, &bytes, &size,
						 &offset);
		if (status == ARCHIVE_OK && size)
			put_bytes(job, member, bytes, size, (uint64_t)offset);
		/* Its start shows what is wrong, and no other member follows.
		 */
		if (status == ARCHIVE_OK && is_raw(job->archive) &&
		    member->size >= MAGIC_SIZE && !is_trace(member->magic))
			status = ARCHIVE_EOF;
	}
	if (status < ARCHIVE_OK)
		note_damage(job, name, status);
	else if (archive_entry_sparse_count(entry))
		member->size = (uint64_t)archive_entry_size(entry);
	/* The reader of a merged file would search its holes. */
	if (has_magic(member->magic, EEG_MERGED_MAGIC))
		spend(job, member->size - EEG_MIN(member->spent, member->size));
	if (!job->is_refused && ftruncate(member->fd, (off_t)member->size))
		refuse_scratch(job);
	return status == ARCHIVE_EOF;
}

static void copy_member(struct unpacking *job, struct archive_entry *entry,
			const char *name, eeg_inputs *inputs)
{
	struct eeg_input input = { .file = { .reopenable = true, .fd = -1 },
				   .named = is_raw(job->archive),
				   .archive_device = job->info.st_dev,
				   .archive_inode = job->info.st_ino };
	struct member member = { .fd = eeg_spool_create(&input.file.spooled) };

	if (member.fd < 0) {
		refuse_scratch(job);
		return;
	}
	input.file.name = eeg_format("%s", name);
	if (copy_data(job, entry, &member, name) || member.size)
		eeg_list_add(inputs, input);
	else
		eeg_input_close(&input.file);
	close(member.fd);
}

static void take_member(struct unpacking *job, struct archive_entry *entry,
			eeg_inputs *inputs)
{
	const char *own = archive_entry_pathname(entry);
	char *name = is_raw(job->archive) ?
			     eeg_format("%s", job->path) :
			     eeg_format("%s/%s", job->path,
					own ? own : "?" EEG_FILE_SUFFIX);
	bool is_wanted = is_raw(job->archive) ||
			 (eeg_is_trace_name(basename(name)) &&
			  archive_entry_filetype(entry) != AE_IFDIR);

	spend(job, MEMBER_COST);
	/* Before any work; even to be skipped, it may have to be inflated. */
	if (stored_size(entry) > job->budget + FREE_ZEROS)
		refuse_size(job);
	else if (!is_wanted)
		spend(job, stored_size(entry));
	else if (archive_entry_filetype(entry) != AE_IFREG ||
		 (archive_entry_hardlink(entry) && !archive_entry_size(entry)))
		eeg_add_note(job->trace, "%s: not a regular file; skipped",
			     name);
	else if (!job->is_refused)
		copy_member(job, entry, name, inputs);
	free(name);
}

static void take_members(struct unpacking *job, int fd, eeg_inputs *inputs)
{
	if (archive_read_open_fd(job->archive, fd, READ_SIZE))
		note_damage(job, job->path, ARCHIVE_FATAL);
	while (!job->is_broken && !job->is_refused) {
		struct archive_entry *entry;
		int status = archive_read_next_header(job->archive, &entry);

		if (status == ARCHIVE_EOF)
			return;
		/* A warning is about such things as a name's encoding. */
		if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
			take_member(job, entry, inputs);
		else
			note_damage(job, job->path, ARCHIVE_FATAL);
	}
}

static int compare_inputs(const void *left, const void *right)
{
	const struct eeg_input *a = left, *b = right;

	return strverscmp(a->file.name, b->file.name);
}

static bool unpack(struct eeg_trace *trace, const char *path,
		   eeg_inputs *members)
{
	struct unpacking job = { .trace = trace, .path = path };
	int fd = eeg_open_regular(path);

	if (fd < 0)
		return eeg_fail(trace, "%s: %s", path, strerror(errno));
	fstat(fd, &job.info);
	job.budget = ((uint64_t)BUDGET_GIB << 30) +
		     (uint64_t)job.info.st_size * BUDGET_PER_BYTE;
	job.archive = new_reader();
	take_members(&job, fd, members);
	archive_read_free(job.archive);
	close(fd);
	if (!job.is_refused && !members->count)
		return eeg_fail(trace,
				"%s: no trace files (*" EEG_FILE_SUFFIX
				") can be read from this archive",
				path);
	return !job.is_refused;
}

bool eeg_unpack_inputs(struct eeg_trace *trace, const char *path,
		       eeg_inputs *inputs)
{
	eeg_inputs members = { 0 };

	if (!eeg_is_archive(path))
		return eeg_find_inputs(trace, path, inputs);
	if (!unpack(trace, path, &members)) {
		eeg_inputs_free(&members);
		return false;
	}
	/* As a folder's are, so that both give the same trace. */
	eeg_list_sort(&members, compare_inputs);
	eeg_for_each(member, &members)
		eeg_list_add(inputs, *member);
	eeg_list_free(&members);
	return true;
}
