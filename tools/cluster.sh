#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# A private ClickHouse cluster of two shards on loopback, for trying eeg-ship.
#
# Usage: cluster.sh start|stop FOLDER [SHARD...]
#
# `start` prints the URL of the first shard. FOLDER keeps the data, and gets
# credentials (USER:PASSWORD), and for each shard N the files N/url and N/pid.
#
# Debian has no current ClickHouse. Its makers' Python package holds
# clickhouse-local, which serves HTTP and its native protocol as a server does.
set -euo pipefail

if [[ $# -lt 2 || ! $1 =~ ^(start|stop)$ ]]; then
	echo "Usage: $0 start|stop FOLDER [SHARD...]" >&2
	exit 2
fi
action=$1
umask 077
mkdir -p "$2"
folder=$(realpath "$2")
shift 2
shards=("$@")
[[ $# -gt 0 ]] || shards=(1 2)
engine=$(realpath "$(dirname "$0")/..")/build/chdb

install_engine() {
	mkdir -p "$engine"
	# shellcheck disable=SC2094 # the folder is only locked
	(
		flock 9
		[[ -e $engine/complete ]] && exit
		umask 022
		/usr/bin/python3 -m venv "$engine" || {
			echo "$0: it needs Debian's python3-venv" >&2
			exit 1
		}
		"$engine/bin/pip" install --quiet --no-deps chdb-core==26.12.0 >&2
		touch "$engine/complete"
	) 9<"$engine"
}

# Below the kernel's own range, so that no client takes one while a shard is down.
free_port() {
	local port
	while port=$((10000 + RANDOM % 20000)); do
		grep -qs ":$(printf %04X "$port") " /proc/net/tcp /proc/net/tcp6 ||
			[[ " ${ports[*]} " == *" $port "* ]] || break
	done
	ports+=("$port")
}

configure() {
	local ports=() password replicas=
	for _ in 1 2 3 4; do free_port; done
	password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
	for shard in 1 2; do
		replicas+="<shard><replica><host>127.0.0.1</host><port>${ports[shard + 1]}</port>
			<user>eeg</user><password>$password</password></replica></shard>"
	done
	for shard in 1 2; do
		mkdir -p "$folder/$shard"
		echo "http://127.0.0.1:${ports[shard - 1]}" >"$folder/$shard/url"
		cat >"$folder/$shard/users.xml" <<-END
			<clickhouse>
			<profiles><default/><reader><readonly>1</readonly></reader>
			<starter><max_sessions_for_user>1</max_sessions_for_user></starter></profiles>
			<users>
			<default><no_password/><profile>starter</profile>
			<grants><query>GRANT SYSTEM LISTEN ON *.*</query></grants></default>
			<eeg><password>$password</password><profile>default</profile></eeg>
			<reader><password>$password</password><profile>reader</profile></reader>
			</users>
			</clickhouse>
		END
		cat >"$folder/$shard/config.xml" <<-END
			<clickhouse>
			<listen_host>127.0.0.1</listen_host>
			<http_port>${ports[shard - 1]}</http_port>
			<tcp_port>${ports[shard + 1]}</tcp_port>
			<send_crash_reports><enabled>false</enabled></send_crash_reports>
			<users_config>users.xml</users_config>
			<remote_servers><eeg>$replicas</eeg></remote_servers>
			<macros><eeg_url>http://127.0.0.1:${ports[shard - 1]}</eeg_url></macros>
			</clickhouse>
		END
	done
	echo "eeg:$password" >"$folder/credentials"
}

# The number in its file may since have gone to another process.
is_running() {
	[[ -s $folder/$1/pid && $(readlink "/proc/$(<"$folder/$1/pid")/cwd") == "$folder/$1" ]]
}

is_ready() {
	local url
	url=$(<"$folder/$1/url")
	(exec 3<>"/dev/tcp/127.0.0.1/${url##*:}" && printf 'GET /ping HTTP/1.0\r\n\r\n' >&3 &&
		grep -q '^Ok' <&3) 2>/dev/null
}

# It logs in as `default`, with no password. So that user may only start
# listeners, and has no second session.
launch() {
	cd "$folder/$1"
	"$engine/bin/python" -c 'import sys; from chdb import _chdb
sys.exit(_chdb.query(sys.argv[1], path="data").error_message())' \
		'SYSTEM START LISTEN QUERIES ALL;
		SELECT sleep(1) FROM numbers() SETTINGS max_block_size = 1 FORMAT Null' \
		</dev/null >output 2>&1 &
	echo $! >pid
}

start() {
	install_engine
	[[ -f $folder/credentials ]] || configure
	for shard in "${shards[@]}"; do
		is_running "$shard" || launch "$shard"
	done
	SECONDS=0
	for shard in "${shards[@]}"; do
		until is_ready "$shard"; do
			if ! is_running "$shard" || ((SECONDS > 120)); then
				echo "$0: shard $shard did not start:" >&2
				tail -n 5 "$folder/$shard/output" >&2
				exit 1
			fi
			sleep 0.05
		done
	done
	cat "$folder/1/url"
}

stop() {
	for shard in "${shards[@]}"; do
		if is_running "$shard"; then kill "$(<"$folder/$shard/pid")"; fi
	done
	for shard in "${shards[@]}"; do
		while is_running "$shard"; do sleep 0.05; done
	done
}

if [[ $action == start ]]; then start; else stop; fi
