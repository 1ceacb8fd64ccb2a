# SPDX-License-Identifier: Apache-2.0
# kind: graph
# cause: A SELECT queues behind an ALTER TABLE, which waits for a client that is in render_report with its transaction open.
# right: render_report
# wrong: on (postgres|psql) \(
# wrong: ProcSleep|WaitEventSetWait|WaitLatch
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -1):$PATH
export PGHOST=127.0.0.1 PGUSER=app PGDATABASE=postgres
as_nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups)

"${as_nobody[@]}" initdb --no-sync --no-locale --auth=trust --username=app data
mkdir -m 777 "$TRACE"
traced "${as_nobody[@]}" postgres -D data -h 127.0.0.1 -k '' -F -c autovacuum=off &
until pg_isready -q; do sleep 0.1; done
psql -X -c 'create table items (n int)'

traced "$PYTHON" "$CASE/holder.py" &
until [ -e rendering ]; do sleep 0.05; done
traced psql -X -c 'alter table items add column note text' &
sleep 0.4
traced psql -X -c 'select count(*) from items'
"${as_nobody[@]}" pg_ctl stop -D data -m smart
wait
