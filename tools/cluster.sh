#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# A private ClickHouse cluster of two shards on loopback, for trying eeg-ship.
#
# Usage: cluster.sh start|stop FOLDER [SHARD...]
#
# `start` prints the URL of the first shard. FOLDER keeps the data, and gets
# credentials (USER:PASSWORD), certificate.pem, and for each shard N the files
# N/url, N/tls-url and N/pid.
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
unpacked=$(realpath "$(dirname "$0")/..")/build/clickhouse

# Installing Debian's package would start a server that lets anyone in.
find_server() {
	PATH=$PATH:/usr/sbin:$unpacked/usr/sbin command -v clickhouse-server && return
	local work
	mkdir -p "$(dirname "$unpacked")"
	work=$(mktemp -d "$unpacked.XXXXXX")
	(cd "$work" && apt-get download -qq clickhouse-server 2>/dev/null && dpkg -x ./*.deb .) >&2 || {
		echo "$0: cannot fetch clickhouse-server; run sh tools/deps.sh all" >&2
		rm -rf "$work"
		return 1
	}
	mv -T "$work" "$unpacked" || rm -rf "$work"
	echo "$unpacked/usr/sbin/clickhouse-server"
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
	for _ in 1 2 3 4 5 6; do free_port; done
	password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
	openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=localhost \
		-addext subjectAltName=IP:127.0.0.1,DNS:localhost \
		-keyout "$folder/key.pem" -out "$folder/certificate.pem" 2>/dev/null
	for shard in 1 2; do
		replicas+="<shard><replica><host>127.0.0.1</host><port>${ports[shard + 3]}</port>
			<user>eeg</user><password>$password</password></replica></shard>"
	done
	cat >"$folder/users.xml" <<-END
		<yandex>
		<profiles><default/><reader><readonly>1</readonly></reader></profiles>
		<quotas><default/></quotas>
		<users>$(for user in default:default eeg:default reader:reader; do
			echo "<${user%:*}><password>$password</password><profile>${user#*:}</profile>
			<quota>default</quota><networks><ip>127.0.0.1</ip></networks></${user%:*}>"
		done)</users>
		</yandex>
	END
	for shard in 1 2; do
		mkdir -p "$folder/$shard"
		echo "http://127.0.0.1:${ports[shard - 1]}" >"$folder/$shard/url"
		echo "https://127.0.0.1:${ports[shard + 1]}" >"$folder/$shard/tls-url"
		cat >"$folder/$shard/config.xml" <<-END
			<yandex>
			<logger><level>warning</level><log>log</log></logger>
			<listen_host>127.0.0.1</listen_host>
			<http_port>${ports[shard - 1]}</http_port>
			<https_port>${ports[shard + 1]}</https_port>
			<tcp_port>${ports[shard + 3]}</tcp_port>
			<openSSL><server>
			<certificateFile>../certificate.pem</certificateFile>
			<privateKeyFile>../key.pem</privateKeyFile>
			<verificationMode>none</verificationMode>
			</server></openSSL>
			<path>./</path>
			<users_config>../users.xml</users_config>
			<default_profile>default</default_profile>
			<mark_cache_size>268435456</mark_cache_size>
			<timezone>UTC</timezone>
			<remote_servers><eeg>$replicas</eeg></remote_servers>
			<macros><eeg_url>http://127.0.0.1:${ports[shard - 1]}</eeg_url>
			<eeg_tls_url>https://127.0.0.1:${ports[shard + 1]}</eeg_tls_url></macros>
			</yandex>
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

start() {
	local server
	server=$(find_server)
	[[ -f $folder/credentials ]] || configure
	for shard in "${shards[@]}"; do
		is_running "$shard" && continue
		cd "$folder/$shard"
		"$server" --config-file="$PWD/config.xml" </dev/null >output 2>&1 &
		echo $! >pid
	done
	for shard in "${shards[@]}"; do
		until is_ready "$shard"; do
			if ! is_running "$shard" || ((SECONDS > 120)); then
				echo "$0: shard $shard did not start:" >&2
				tail -n 5 "$folder/$shard/output" "$folder/$shard/log" >&2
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
