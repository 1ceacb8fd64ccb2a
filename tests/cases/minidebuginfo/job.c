/* SPDX-License-Identifier: Apache-2.0 */
/* The functions are static, so a stripped program's dynamic symbols do not name
 * them. */
#include <unistd.h>

static void flush_journal(void)
{
	usleep(800000);
}

static void write_summary(void)
{
	usleep(50000);
}

int main(void)
{
	flush_journal();
	write_summary();
}
