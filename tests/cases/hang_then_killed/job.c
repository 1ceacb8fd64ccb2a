/* SPDX-License-Identifier: Apache-2.0 */
/* Prints its pid. Then two threads take two locks in opposite orders. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;

static void check_entries(void)
{
	usleep(200000);
}

static void *post_payment(void *unused)
{
	pthread_mutex_lock(&accounts);
	check_entries();
	pthread_mutex_lock(&ledger);
	pthread_mutex_unlock(&ledger);
	pthread_mutex_unlock(&accounts);
	return unused;
}

static void *audit_books(void *unused)
{
	pthread_mutex_t *first = FIXED ? &accounts : &ledger;
	pthread_mutex_t *second = FIXED ? &ledger : &accounts;
	pthread_mutex_lock(first);
	check_entries();
	pthread_mutex_lock(second);
	pthread_mutex_unlock(second);
	pthread_mutex_unlock(first);
	return unused;
}

int main(void)
{
	printf("%d\n", getpid());
	fflush(stdout);

	pthread_t payer, auditor;
	pthread_create(&payer, NULL, post_payment, NULL);
	pthread_create(&auditor, NULL, audit_books, NULL);
	pthread_join(payer, NULL);
	pthread_join(auditor, NULL);
}
