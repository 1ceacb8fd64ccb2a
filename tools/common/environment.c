/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/common/environment.h"

#include <string.h>

#include "format/process_file.h"
#include "tools/base/list.h"

#define LIBRARY "libeegpre"

/* These stand in for arguments, which nobody frees. */
static char *keep(char *text)
{
	static EEG_LIST(char *) kept;

	eeg_list_add(&kept, text);
	return text;
}

char *eeg_trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(EEG_WHITE_SPACE, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, EEG_WHITE_SPACE);
}

char *eeg_expand_home(char *path)
{
	const char *home = getenv("HOME");

	if (*path != '~' || (path[1] && path[1] != '/') || !home || !*home)
		return path;
	return keep(eeg_format("%s%s", home, path + 1));
}

char *eeg_default_folder(void)
{
	const char *given = getenv("EEG_DIR");
	char *folder = eeg_trim(keep(eeg_format("%s", given ? given : "")));
	size_t length = strlen(folder);

	/* A file of variables may leave its quotes on; the library drops them
	 * too. */
	if (length > 1 && strchr("\"'", *folder) &&
	    folder[length - 1] == *folder) {
		folder[length - 1] = '\0';
		folder = eeg_trim(folder + 1);
	}
	folder = eeg_expand_home(folder);
	/* The library knows no MACHINE:PATH. */
	if (folder[strcspn(folder, ":/")] == ':')
		return keep(eeg_format("./%s", folder));
	return *folder ? folder : EEG_DEFAULT_FOLDER;
}

void eeg_spare_helpers(void)
{
	const char *given = getenv("LD_PRELOAD");
	char *list, *rest, *others;
	size_t size;
	FILE *out;

	if (!given || !strstr(given, LIBRARY))
		return;
	rest = list = eeg_format("%s", given);
	out = eeg_open_text(&others, &size);
	for (char *entry; (entry = strsep(&rest, " :"));)
		if (*entry &&
		    strncmp(basename(entry), LIBRARY, strlen(LIBRARY)) != 0)
			fprintf(out, ":%s", entry);
	fclose(out);
	if (size)
		setenv("LD_PRELOAD", others + 1, 1);
	else
		unsetenv("LD_PRELOAD");
	free(others);
	free(list);
}
