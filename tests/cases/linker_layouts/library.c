/* SPDX-License-Identifier: Apache-2.0 */
#include <unistd.h>

static void flush_journal(void)
{
	usleep(800000);
}

static void write_summary(void)
{
	usleep(50000);
}

void work(void);

void work(void)
{
	flush_journal();
	write_summary();
}
