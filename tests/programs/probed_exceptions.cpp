/* SPDX-License-Identifier: Apache-2.0 */
/* Exceptions, cancellation and backtrace() through probed C++ functions. */
// build: -O2 -fomit-frame-pointer -rdynamic
#include <execinfo.h>
#include <stdexcept>

#include "tests/programs/helpers.h"

#define PROBED __attribute__((noipa))

static int destroyed;

struct Guard {
	~Guard()
	{
		destroyed++;
	}
};

namespace shop
{
template <typename T, int N> struct Till {
	PROBED static int open(T depth)
	{
		Guard guard;

		if (!depth)
			throw std::runtime_error("closed");
		return open(depth - 1) + N;
	}
};

PROBED int relay(int depth)
{
	return Till<int, 5>::open(depth);
}

PROBED bool survive(int depth)
{
	try {
		relay(depth);
	} catch (const std::runtime_error &) {
		return usleep(1) == 0;
	}
	return false;
}

PROBED void *block(void *)
{
	Guard guard;

	pthread_cancel(pthread_self());
	pause();
	return nullptr;
}

PROBED bool sees_main()
{
	void *frames[16];
	int count = backtrace(frames, 16);
	Dl_info where;

	for (int i = 0; i < count; i++)
		if (dladdr(frames[i], &where) && where.dli_sname &&
		    !strcmp(where.dli_sname, "main"))
			return true;
	return false;
}
} // namespace shop

int main()
{
	for (int i = 0; i < 100; i++)
		CHECK(shop::survive(2));
	run_in_thread(shop::block, nullptr);
	CHECK(destroyed == 301 && shop::sees_main());
	return 0;
}
