/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A host with no C++ runtime loads a C++ plugin whose threads end by
 * pthread_exit and cancellation. An interposer that brings libunwind's
 * _Unwind_* into the global scope mixes two unwinders, and the threads crash
 * or skip their destructors.
 */
// lib:
// build: -fno-exceptions -Wl,--as-needed
#include "tests/programs/helpers.h"

#ifdef LIB

static int destroyed;
struct Counted {
	~Counted()
	{
		destroyed++;
	}
};

static void *leave(void *)
{
	Counted counted;
	work();
	pthread_exit(nullptr);
}

static void *block(void *fd)
{
	Counted counted;
	char byte;
	recv(*static_cast<int *>(fd), &byte, 1, 0);
	return nullptr;
}

extern "C" int plugin_run()
{
	pthread_t thread;
	void *result;
	int pair[2];

	CHECK(pthread_create(&thread, nullptr, leave, nullptr) == 0);
	CHECK(pthread_join(thread, nullptr) == 0);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	CHECK(pthread_create(&thread, nullptr, block, pair) == 0);
	usleep(10000);
	CHECK(pthread_cancel(thread) == 0);
	CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
	return destroyed;
}
#else

int main()
{
	auto run =
		reinterpret_cast<int (*)()>(dlsym(open_plugin(), "plugin_run"));

	CHECK(run != nullptr && run() == 2);
	puts("both destructors ran");
	return 0;
}
#endif
