/* SPDX-License-Identifier: Apache-2.0 */
#include <unistd.h>

void flush_journal(void);

void flush_journal(void)
{
	usleep(1000000);
}
