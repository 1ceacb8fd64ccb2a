/* SPDX-License-Identifier: Apache-2.0 */
/* Loads two copies of a library in turn at one address, and locks in each. */
// lib: -fno-gnu-unique
#include "tests/programs/helpers.h"

#ifdef LIB
namespace plugin
{
template <typename Number>
__attribute__((noinline)) void lock_often(Number times)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	for (Number i = 0; i < times; i++) {
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
	}
}
} // namespace plugin

extern "C" void plugin_run(int times)
{
	plugin::lock_often(times);
}
#else
int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void *run = library ? dlsym(library, "plugin_run") : nullptr;

		CHECK(run);
		reinterpret_cast<void (*)(int)>(run)(i);
		printf("%p\n", run);
		CHECK(!dlclose(library));
	}
	return 0;
}
#endif
