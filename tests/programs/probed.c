/* SPDX-License-Identifier: Apache-2.0 */
/* probed SCENE: functions that are hard to probe. Each checks its own results.
 */
// lib: -O2
// build: -O2 -fomit-frame-pointer -mavx
#include <immintrin.h>
#include <setjmp.h>
#include <ucontext.h>

#include "tests/programs/helpers.h"

#define PROBED static __attribute__((noipa))

#ifdef LIB

PROBED int f_hidden(int x)
{
	return getpid() ? x + 1 : 0;
}

int plugin_value = 7;

int f_in_plugin(int x)
{
	return 2 * f_hidden(x);
}

/* Jumps to dlsym(), which must find this library as its caller's scope. */
__attribute__((noipa)) void *f_look_up(const char *name)
{
	return dlsym(RTLD_DEFAULT, name);
}

int look_up_own(void)
{
	const int *found = f_look_up("plugin_value");

	return found ? *found : 0;
}

#else

#define ROUNDS 1000

PROBED void f_leaf(void)
{
	CHECK(usleep(1) == 0);
}

PROBED void f_tail(void)
{
	f_leaf();
}

PROBED long f_recurse(long depth)
{
	long below = depth ? f_recurse(depth - 1) : (f_tail(), 0);

	__asm__ volatile("" : "+r"(below));
	return below + 1;
}

static void nesting(void)
{
	CHECK(f_recurse(3) == 4);
}

static void depth(void)
{
	CHECK(f_recurse(5000) == 5001);
}

struct wide {
	long words[5];
};

PROBED struct wide f_many(long a, long b, long c, long d, long e, long f,
			  long g, struct wide h, double i, float j, double k,
			  double l, double m, double n, double o, double p,
			  double q)
{
	h.words[4] += a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g;
	h.words[0] = (long)(i + 2 * j + 3 * k + 4 * l + 5 * m + 6 * n + 7 * o +
			    8 * p + 9 * q);
	return h;
}

PROBED long double f_extended(long double x)
{
	return x / 4;
}

PROBED __m256d f_vector(__m256d a, __m256d b)
{
	return _mm256_add_pd(_mm256_mul_pd(a, b), b);
}

PROBED int f_variadic(char *out, const char *format, ...)
{
	__builtin_va_list rest;
	int length;

	__builtin_va_start(rest, format);
	length = vsnprintf(out, 32, format, rest);
	__builtin_va_end(rest);
	return length;
}

static void arguments(void)
{
	char text[32];

	for (int i = 0; i < 20 * ROUNDS; i++) {
		struct wide got = f_many(1, 2, 3, 4, 5, 6, 7,
					 (struct wide){ { 0, 0, 0, 0, i } }, 1,
					 2, 3, 4, 5, 6, 7, 8, 9);
		__m256d sum =
			f_vector(_mm256_set1_pd(i), _mm256_set_pd(4, 3, 2, 1));

		CHECK(got.words[4] == 140 + i && got.words[0] == 285);
		CHECK(f_extended(i) * 4 == i && sum[3] == 4 * i + 4 &&
		      sum[0] == i + 1);
		CHECK(f_variadic(text, "%.1f %d", 2.5, 7) == 5 &&
		      !strcmp(text, "2.5 7"));
	}
}

/* clang-format off */
#define FUNCTION(name, code) \
	long name(long x); \
	__asm__(".text\n.p2align 4\n.type " #name ", @function\n" #name ":\n" code \
		"\n.size " #name ", . - " #name "\n.p2align 4\n");

long counter = 5, helper(long x);

FUNCTION(f_relative, "addq $2, counter(%rip); mov counter(%rip), %rax; ret")
FUNCTION(f_branch, "test %edi, %edi; je 1f; mov $1, %eax; ret; 1: mov $2, %eax; ret")
FUNCTION(f_call, ".cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; call helper; pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc")
FUNCTION(f_indirect, ".cfi_startproc; sub $8, %rsp; .cfi_def_cfa_offset 16; call *%rdi; pop %rcx; .cfi_def_cfa_offset 8; ret; .cfi_endproc")
FUNCTION(f_tiny, "mov %edi, %eax; ret")
FUNCTION(f_short_jump, "jmp f_tiny")
FUNCTION(f_loops, "1: dec %rdi; jg 1b; mov %rdi, %rax; ret")
FUNCTION(f_entered, "xor %eax, %eax; 1: inc %rax; dec %rdi; jg 1b; ret")
FUNCTION(f_shared, "xor %edi, %edi; .Lshared: lea 3(%rdi), %rax; ret")
FUNCTION(neighbour, "jmp .Lshared")
FUNCTION(f_far_shared, "xor %edi, %edi; .Lfar: lea 4(%rdi), %rax; ret; .skip 300, 0xcc")
FUNCTION(far_neighbour, "jmp .Lfar")
FUNCTION(f_switch, "xor %eax, %eax; 1: inc %rax; dec %rdi; setle %cl; movzbl %cl, %ecx; lea 3f(%rip), %rdx;"
		   "movslq (%rdx,%rcx,4), %rcx; add %rdx, %rcx; jmp *%rcx; 2: ret;"
		   ".section .rodata; .p2align 2; 3: .long 1b - 3b, 2b - 3b; .text")
FUNCTION(f_early_call, "push %rbx; call *%rdi; pop %rbx; ret")
FUNCTION(f_crowded, "mov %edi, %eax; ret; .size f_crowded, 3; crowder: inc %edi; mov %edi, %eax; ret")
FUNCTION(f_counted, "mov %rdi, %rcx; jrcxz 1f; inc %rcx; 1: mov %rcx, %rax; ret")
/* As a caller does whose compiler knows which registers the callee leaves alone. */
FUNCTION(keep_registers,
	 ".irp r, rcx, rdx, rsi, r8, r9, r10, r11; mov %rdi, %\\r; .endr\n"
	 ".irp n, 1, 8, 15; movq %rdi, %xmm\\n; .endr\n"
	 "call f_tiny\n"
	 ".irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11; add %\\r, %rax; .endr\n"
	 ".irp n, 1, 8, 15; movq %xmm\\n, %rcx; add %rcx, %rax; .endr\n"
	 "ret")
/* clang-format on */

__attribute__((noipa, used)) long helper(long x)
{
	f_leaf();
	__asm__ volatile("" : "+r"(x));
	return x ? 9 : 0;
}

static void instructions(void)
{
	CHECK(f_relative(0) == 7 && f_branch(0) == 2 && f_branch(1) == 1);
	CHECK(f_call(1) == 9 && f_indirect((long)helper) == 9 &&
	      f_short_jump(3) == 3);
	CHECK(f_loops(5) == 0 && f_entered(4) == 4 && f_switch(3) == 3);
	CHECK(f_shared(1) == 3 && neighbour(1) == 4 && f_far_shared(1) == 4 &&
	      far_neighbour(1) == 5);
	CHECK(f_early_call((long)helper) == 9 && f_crowded(1) == 1 &&
	      f_counted(0) == 0);
	for (long i = 0; i < 20 * ROUNDS; i++)
		CHECK(keep_registers(i) == 12 * i);
}

static sigjmp_buf back;

PROBED void f_jump(int depth)
{
	if (depth > 0)
		f_jump(depth - 1);
	else if (!depth)
		siglongjmp(back, 1);
	f_leaf();
}

PROBED void f_set(void)
{
	if (!sigsetjmp(back, 1))
		f_jump(2);
	CHECK(usleep(1) == 0);
}

static void jumps(void)
{
	for (int i = 0; i < 3; i++)
		f_set();
}

static ucontext_t outside, inside;

PROBED void f_yield(void)
{
	CHECK(swapcontext(&inside, &outside) == 0);
}

PROBED void f_coroutine(void)
{
	for (int i = 0; i < 3; i++)
		f_yield();
}

PROBED void *f_resume(void *unused)
{
	CHECK(swapcontext(&outside, &inside) == 0);
	return unused;
}

/* The last resumption is in another thread. */
static void coroutines(void)
{
	CHECK(getcontext(&inside) == 0);
	inside.uc_stack = (stack_t){ guarded_stack(1 << 16), 0, 1 << 16 };
	inside.uc_link = &outside;
	makecontext(&inside, f_coroutine, 0);
	for (int i = 0; i < 3; i++)
		f_resume(NULL);
	run_in_thread(f_resume, NULL);
}

static volatile long handled;

PROBED void f_handler(int number)
{
	handled += f_tiny(number > 0);
}

static void signals(void)
{
	long calls = 0;

	CHECK(signal(SIGALRM, f_handler) != SIG_ERR);
	ualarm(200, 200);
	for (; handled < 500; calls++)
		CHECK(keep_registers(calls) == 12 * calls);
	ualarm(0, 0);
	printf("%ld\n", calls + 2 * handled);
}

PROBED pid_t f_fork(void)
{
	pid_t child = fork();

	f_leaf();
	return child;
}

PROBED void *f_thread(void *leaves_early)
{
	if (leaves_early)
		pthread_exit(NULL);
	f_leaf();
	return NULL;
}

static void offspring(void)
{
	pid_t child = f_fork();

	if (!child)
		exit(0);
	CHECK(wait_status(child) == 0);
	run_in_thread(f_thread, NULL);
	run_in_thread(f_thread, &child);
}

static void plugins(void)
{
	for (int i = 0; i < 2; i++) {
		void *plugin = open_plugin();
		int (*function)(int) = dlsym(plugin, "f_in_plugin");
		int (*look_up)(void) = dlsym(plugin, "look_up_own");

		CHECK(function(2) == 6 && look_up() == 7 && !dlclose(plugin));
	}
}

PROBED void f_hang(void)
{
	CHECK(usleep(20000) == 0);
	f_leaf();
	raise(SIGKILL);
}

#define SCENE(name)         \
	{                   \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = { SCENE(nesting),	    SCENE(depth),     SCENE(arguments),
		       SCENE(instructions), SCENE(jumps),     SCENE(coroutines),
		       SCENE(signals),	    SCENE(offspring), SCENE(plugins),
		       SCENE(f_hang) };
	size_t i = 0;

	CHECK(argc == 2);
	while (strcmp(scenes[i].name, argv[1]) != 0)
		CHECK(++i < sizeof(scenes) / sizeof(*scenes));
	scenes[i].run();
	return 0;
}

#endif
