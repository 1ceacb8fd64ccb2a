/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/seccomp.h"

#include <linux/seccomp.h>

#include "tests/unit/suites.h"

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define IF_EQUAL(value, yes, no) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, yes, no)
#define KILL BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static bool spares_us_forbidding(unsigned number)
{
	const struct sock_filter code[] = { LOAD(0), IF_EQUAL(number, 0, 1),
					    KILL, ALLOW };

	return eeg_filter_spares_us(code, 4);
}

static bool spares_us_forbidding_an_argument_of(unsigned number)
{
	const struct sock_filter code[] = { LOAD(0),  IF_EQUAL(number, 0, 3),
					    LOAD(16), IF_EQUAL(12345, 0, 1),
					    KILL,     ALLOW };

	return eeg_filter_spares_us(code, 6);
}

START_TEST(only_a_filter_that_allows_all_our_calls_spares_us)
{
	const struct sock_filter endless[] = { LOAD(0) };

	ck_assert(spares_us_forbidding(SYS_ptrace) &&
		  !spares_us_forbidding(SYS_mremap));
	ck_assert(spares_us_forbidding_an_argument_of(SYS_clone));
	ck_assert(!spares_us_forbidding_an_argument_of(SYS_madvise));
	ck_assert(!eeg_filter_spares_us(endless, 1));
}
END_TEST

void add_seccomp_tests(TCase *tests)
{
	tcase_add_test(tests,
		       only_a_filter_that_allows_all_our_calls_spares_us);
}
