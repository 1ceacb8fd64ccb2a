# SPDX-License-Identifier: Apache-2.0
# Sourced by the cases that run a server. The application always listens on port 8000.

wait_for_port() {
    for _ in $(seq 400); do
        [ -z "$(ss -Hltun "sport = :$1")" ] || return 0
        sleep 0.05
    done
    echo "nothing listens on port $1" >&2
    return 1
}

# Also takes the cost of a first request out of the client's figures.
wait_for_app() {
    wait_for_port 8000
    curl -fsS --noproxy '*' --max-time 20 -o /dev/null 127.0.0.1:8000/health
}

# The Flask application in app.py, in the case's folder or the one given.
start_gunicorn() {
    XDG_RUNTIME_DIR=$PWD traced "$PYTHON" -m gunicorn --bind 127.0.0.1:8000 --threads 16 --pythonpath "${1:-$CASE}" app:app &
    wait_for_app
}

# The FastAPI application in the case's app.py.
start_uvicorn() {
    traced "$PYTHON" -m uvicorn --port 8000 --loop asyncio --http h11 --log-level warning --app-dir "$CASE" app:app &
    wait_for_app
}

# The case's App.java, with the JVM options given.
start_java() {
    javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -d . "$CASE/App.java" "$CASE/../lib/Http.java"
    traced java "$@" App &
    wait_for_app
}

start_redis() {
    traced redis-server --bind 127.0.0.1 --save "" --loglevel warning &
    wait_for_port 6379
}

start_postgres() {
    local bin as_postgres=(setpriv --reuid postgres --regid postgres --clear-groups)
    bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
    "${as_postgres[@]}" "$bin/initdb" --no-sync --auth trust --username postgres database >/dev/null
    traced "${as_postgres[@]}" "$bin/postgres" -D database -h 127.0.0.1 -k "" -F &
    wait_for_port 5432
    until "$bin/pg_isready" -q -h 127.0.0.1 -U postgres; do sleep 0.05; done
}

# Untraced, as real users are.
load() {
    if [ -e "$TRACE.pids" ]; then
        attach_during "$PYTHON" "$CASE/../lib/load.py" --seconds 8 "$@"
    else
        "$PYTHON" "$CASE/../lib/load.py" "$@"
    fi
}

# For five seconds, to each server that `traced` has started.
attach_during() {
    local pid waited=()
    "$@" &
    waited+=($!)
    sleep 1.5
    while read -r pid; do
        "$BUILD/eeg-record" -o "$TRACE" --attach "$pid" --duration 5s &
        waited+=($!)
    done <"$TRACE.pids"
    wait "${waited[@]}"
}

# Reads one latency a line, in seconds, as curl's %{time_total} gives it.
print_latency() {
    awk '{ total += $1 } END { printf "client: %d requests, mean %.1f ms, total %.2f s\n", NR, 1000 * total / NR, total }'
}

# Ends the case's background jobs, the newest first.
stop_servers() {
    for pid in $(jobs -p | tac); do
        kill "$pid"
        wait "$pid" || true
    done
}
