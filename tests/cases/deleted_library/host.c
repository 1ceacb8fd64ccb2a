/* SPDX-License-Identifier: Apache-2.0 */
/* Loads a library from a temporary file and removes the file, as JNI loaders
 * do. */
#include <dlfcn.h>
#include <unistd.h>

int main(void)
{
	void *library = dlopen("./unpacked.so", RTLD_NOW);
	if (!library)
		return 1;
	unlink("unpacked.so");
	void (*flush)(void) = dlsym(library, "flush_journal");
	flush();
}
