/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Calls through assembly whose unwind tables point at unmapped memory and go
 * round in a circle. An interposer that believes them crashes or spins.
 */
#include "tests/programs/helpers.h"

void far_frame(void (*call)(void));
void wild_frame_pointer(void (*call)(void));
void circular_frame(void (*call)(void));

#define LIAR(name, lie)                                         \
	__asm__(".text\n.type " #name ", @function\n" #name     \
		":\n.cfi_startproc\n"                           \
		"push %rbp\nmovabs $0x7fff00000000, %rbp\n" lie \
		"\ncall *%rdi\n"                                \
		"pop %rbp\nret\n.cfi_endproc\n")

LIAR(far_frame, ".cfi_def_cfa_offset 0x70000000");
LIAR(wild_frame_pointer, ".cfi_def_cfa %rbp, 16");
LIAR(circular_frame, ".cfi_def_cfa_offset 0");

int main(void)
{
	far_frame(work);
	wild_frame_pointer(work);
	circular_frame(work);
	puts("three callbacks returned");
	return 0;
}
