/* SPDX-License-Identifier: Apache-2.0 */
void work(void);

int main(void)
{
	work();
}
