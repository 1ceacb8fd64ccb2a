/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A plugin registers unwind data for generated code and throws through it.
 * libgcc then locks a pthread mutex on every unwind: a hook that unwinds with
 * libgcc deadlocks on it, and an interposer that swaps in libunwind cannot see
 * the registered frame.
 */
// lib:
// build: -fno-exceptions -Wl,--as-needed
#include <stdexcept>

#include "tests/programs/helpers.h"

#ifdef LIB

extern "C" void __register_frame(void *);
extern "C" void __deregister_frame(void *);

/* sub $8,%rsp; call *%rdi; add $8,%rsp; ret */
static const unsigned char code[] = { 0x48, 0x83, 0xec, 8, 0xff, 0xd7,
				      0x48, 0x83, 0xc4, 8, 0xc3 };

alignas(8) static unsigned char frame_table[] = {
	/* CIE: absolute pointers, CFA = rsp + 8, return address at CFA - 8 */
	20,
	0,
	0,
	0,
	0,
	0,
	0,
	0,
	1,
	'z',
	'R',
	0,
	1,
	0x78,
	16,
	1,
	0,
	0x0c,
	7,
	8,
	0x90,
	1,
	0,
	0,
	/* FDE: start address (filled in below), length, CFA = rsp + 16 around
	   the call */
	28,
	0,
	0,
	0,
	28,
	0,
	0,
	0,
	0,
	0,
	0,
	0,
	0,
	0,
	0,
	0,
	sizeof code,
	0,
	0,
	0,
	0,
	0,
	0,
	0,
	0,
	0x44,
	0x0e,
	16,
	0x46,
	0x0e,
	8,
	0,
	0,
	0,
	0,
	0,
};

static void fail()
{
	work();
	throw std::runtime_error("from generated code");
}

extern "C" int plugin_run()
{
	void *page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int caught = 0;

	CHECK(page != MAP_FAILED);
	memcpy(page, code, sizeof code);
	CHECK(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
	memcpy(frame_table + 32, &page, sizeof page);
	__register_frame(frame_table);
	try {
		reinterpret_cast<void (*)(void (*)())>(page)(fail);
	} catch (const std::runtime_error &) {
		caught++;
	}
	__deregister_frame(frame_table);
	return caught;
}
#else

int main()
{
	auto run =
		reinterpret_cast<int (*)()>(dlsym(open_plugin(), "plugin_run"));

	CHECK(run != nullptr && run() == 1);
	puts("caught beyond the generated frame");
	return 0;
}
#endif
