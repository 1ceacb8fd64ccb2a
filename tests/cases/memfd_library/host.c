/* SPDX-License-Identifier: Apache-2.0 */
/* Copies a library into memory and loads it from there, as packers do. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

int main(void)
{
	int memory = memfd_create("unpacked", 0);
	sendfile(memory, open("packed.so", O_RDONLY), NULL, 1 << 20);

	char path[64];
	snprintf(path, sizeof path, "/proc/self/fd/%d", memory);
	void *library = dlopen(path, RTLD_NOW);
	if (!library)
		return 1;
	void (*flush)(void) = dlsym(library, "flush_journal");
	flush();
}
