/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/descriptors.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

eeg_numbers eeg_list_descriptors(uint32_t pid)
{
	return eeg_list_numbers(eeg_format("/proc/%u/fd", pid));
}

void eeg_name_descriptor(uint32_t pid, uint32_t fd, char *name, size_t size)
{
	char *path = eeg_format("/proc/%u/fd/%u", pid, fd);
	ssize_t length = readlink(path, name, size - 1);

	name[EEG_MAX(length, 0)] = '\0';
	free(path);
}

/* Since Linux 5.6. */
static int copy_descriptor(uint32_t pid, uint32_t fd)
{
	int process = (int)syscall(SYS_pidfd_open, pid, 0),
	    copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);

	if (process >= 0)
		close(process);
	return copy;
}

static int option_of(int fd, int name)
{
	int value = -1;

	getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

bool eeg_socket_option(uint32_t pid, uint32_t fd, int name, void *value,
		       size_t size)
{
	int copy = copy_descriptor(pid, fd);
	bool is_read =
		copy >= 0 && !getsockopt(copy, SOL_SOCKET, name, value,
					 &(socklen_t){ (socklen_t)size });

	if (copy >= 0)
		close(copy);
	return is_read;
}

union address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
	struct sockaddr_un local;
};

static void take_address(struct eeg_view_channel *channel,
			 struct eeg_view_address *out, union address *address)
{
	if (address->any.sa_family == AF_UNIX && !*channel->path) {
		if (!address->local.sun_path[0] && address->local.sun_path[1])
			address->local.sun_path[0] = '@';
		memcpy(channel->path, address->local.sun_path,
		       sizeof(address->local.sun_path));
	} else if (address->any.sa_family == AF_INET) {
		memcpy(out->bytes, &address->four.sin_addr,
		       out->size = sizeof(struct in_addr));
	} else if (address->any.sa_family == AF_INET6) {
		memcpy(out->bytes, &address->six.sin6_addr,
		       out->size = sizeof(struct in6_addr));
	}
	if (!out->size)
		return;
	memcpy(out->bytes + out->size, &address->four.sin_port,
	       sizeof(in_port_t));
	out->size += sizeof(in_port_t);
}

/* Only for a socket of our own network namespace. */
static uint32_t unix_peer_of(uint64_t inode)
{
	struct {
		struct nlmsghdr header;
		struct unix_diag_req request;
	} question = { { .nlmsg_len = sizeof(question),
			 .nlmsg_type = SOCK_DIAG_BY_FAMILY,
			 .nlmsg_flags = NLM_F_REQUEST },
		       { .sdiag_family = AF_UNIX,
			 .udiag_ino = (uint32_t)inode,
			 .udiag_show = UDIAG_SHOW_PEER,
			 .udiag_cookie = { ~0U, ~0U } } };
	struct {
		struct nlmsghdr header;
		struct unix_diag_msg socket;
		struct nlattr attribute;
		uint32_t peer;
	} answer = { 0 };
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	if (fd < 0)
		return 0;
	if (send(fd, &question, sizeof(question), 0) > 0)
		recv(fd, &answer, sizeof(answer), MSG_DONTWAIT);
	close(fd);
	return answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
			       answer.attribute.nla_type == UNIX_DIAG_PEER ?
		       answer.peer :
		       0;
}

static void describe_socket(int fd, struct eeg_view_channel *channel)
{
	union address local, peer;

	memset(&local, 0, sizeof(local));
	memset(&peer, 0, sizeof(peer));
	getsockname(fd, &local.any, &(socklen_t){ sizeof(local) });
	getpeername(fd, &peer.any, &(socklen_t){ sizeof(peer) });
	take_address(channel, &channel->local, &local);
	take_address(channel, &channel->peer, &peer);
	if (local.any.sa_family == AF_UNIX) {
		channel->type = option_of(fd, SO_TYPE) == SOCK_STREAM ?
					EEG_CHANNEL_UNIX_STREAM :
					EEG_CHANNEL_UNIX_DATAGRAM;
		channel->peer_inode = unix_peer_of(channel->inode);
	} else if (channel->local.size &&
		   option_of(fd, SO_PROTOCOL) == IPPROTO_TCP) {
		channel->type = EEG_CHANNEL_TCP;
	} else if (channel->local.size &&
		   option_of(fd, SO_PROTOCOL) == IPPROTO_UDP) {
		channel->type = EEG_CHANNEL_UDP;
	}
	close(fd);
}

static uint64_t field_in(const char *text, const char *name, int base)
{
	const char *at = strstr(text, name);

	return at ? strtoull(at + strlen(name), NULL, base) : 0;
}

bool eeg_describe_descriptor(uint32_t pid, uint32_t fd,
			     struct eeg_view_channel *channel)
{
	char *path = eeg_format("/proc/%u/fd/%u", pid, fd), text[512];
	struct stat info = { 0 };
	bool exists = !stat(path, &info);
	int copy;

	free(path);
	*channel = (struct eeg_view_channel){ .device = info.st_dev,
					      .inode = info.st_ino };
	if (S_ISSOCK(info.st_mode)) {
		channel->type = EEG_CHANNEL_OTHER_SOCKET;
		if ((copy = copy_descriptor(pid, fd)) >= 0)
			describe_socket(copy, channel);
	} else if (S_ISFIFO(info.st_mode)) {
		channel->type = EEG_CHANNEL_PIPE;
	} else {
		eeg_name_descriptor(pid, fd, channel->path,
				    sizeof(channel->path));
	}
	if (S_ISREG(info.st_mode) || S_ISBLK(info.st_mode) ||
	    S_ISDIR(info.st_mode))
		channel->type = EEG_CHANNEL_FILE;
	if (!strcmp(channel->path, "anon_inode:[eventfd]")) {
		eeg_read_text(text, sizeof(text), "/proc/%u/fdinfo/%u", pid,
			      fd);
		channel->type = EEG_CHANNEL_EVENTFD;
		channel->inode = field_in(text, "eventfd-id:", 10);
		*channel->path = '\0';
	}
	return exists;
}

struct eeg_descriptor_use eeg_use_of_descriptor(uint32_t pid, uint32_t fd)
{
	char text[512];

	eeg_read_text(text, sizeof(text), "/proc/%u/fdinfo/%u", pid, fd);
	return (struct eeg_descriptor_use){ (int)field_in(text, "flags:", 8) &
						    O_ACCMODE,
					    strstr(text, "\nlock:") };
}

/* A row of /proc/net/tcp, where addresses are words in the machine's order. */
struct tcp_row {
	char local[40];
	char peer[40];
	char state[4];
	char inode[24];
};

typedef EEG_LIST(struct tcp_row) tcp_rows;

static tcp_rows list_tcp(uint32_t pid, int state)
{
	tcp_rows rows = { 0 };
	struct tcp_row row;
	char line[256];

	for (int is_six = 0; is_six < 2; is_six++) {
		char *path = eeg_format("/proc/%u/net/tcp%s", pid,
					is_six ? "6" : "");
		FILE *file = fopen(path, "re");

		while (file && fgets(line, sizeof(line), file)) {
			if (sscanf(line,
				   "%*s %39s %39s %3s %*s %*s %*s %*s %*s %23s",
				   row.local, row.peer, row.state,
				   row.inode) < 4 ||
			    !strchr(row.local, ':'))
				continue;
			if (strtol(row.state, NULL, 16) == state)
				eeg_list_add(&rows, row);
			/* Listeners come first, and the rest may be many. */
			else if (state == TCP_LISTEN)
				break;
		}
		if (file)
			fclose(file);
		free(path);
	}
	return rows;
}

/* An IPv6 socket shows an IPv4 address as its last word. */
static bool is_address(const char *text, const struct eeg_view_address *address)
{
	const uint8_t *port =
		address->bytes + address->size - sizeof(in_port_t);
	char wanted[sizeof("01234567:0123")];
	uint32_t word;

	memcpy(&word, port - sizeof(word), sizeof(word));
	snprintf(wanted, sizeof(wanted), "%08X:%02X%02X", word, port[0],
		 port[1]);
	return strstr(text, wanted);
}

uint64_t eeg_peer_of(uint32_t pid, const struct eeg_view_channel *channel)
{
	uint64_t inode = channel->peer_inode;
	tcp_rows rows = { 0 };

	if (channel->type == EEG_CHANNEL_TCP && channel->peer.size)
		rows = list_tcp(pid, TCP_ESTABLISHED);
	eeg_for_each(row, &rows)
		if (is_address(row->local, &channel->peer) &&
		    is_address(row->peer, &channel->local))
			inode = strtoull(row->inode, NULL, 10);
	eeg_list_free(&rows);
	return inode;
}

/* "tfd:        5 events:       19 data:     55d0c0de" */
static void add_members(uint32_t pid, uint32_t set,
			struct eeg_attach_request *request)
{
	char *path = eeg_format("/proc/%u/fdinfo/%u", pid, set), line[256];
	FILE *file = fopen(path, "re");

	while (file && request->member_count < EEG_ATTACH_MEMBERS_MAX &&
	       fgets(line, sizeof(line), file))
		if (strstr(line, "tfd:"))
			request->members[request->member_count++] =
				(struct eeg_epoll_member){
					field_in(line, "data:", 16),
					(int32_t)set,
					(int32_t)field_in(line, "tfd:", 10)
				};
	if (file)
		fclose(file);
	free(path);
}

void eeg_describe_sockets(uint32_t pid, struct eeg_attach_request *request)
{
	eeg_numbers fds = eeg_list_descriptors(pid);
	tcp_rows rows = list_tcp(pid, TCP_LISTEN);
	char name[32];

	eeg_for_each(fd, &fds) {
		eeg_name_descriptor(pid, *fd, name, sizeof(name));
		if (!strcmp(name, "anon_inode:[eventpoll]"))
			add_members(pid, *fd, request);
	}
	eeg_for_each(row, &rows) {
		uint16_t port = (uint16_t)field_in(row->local, ":", 16);

		request->listened[port / CHAR_BIT] |=
			(uint8_t)(1 << port % CHAR_BIT);
	}
	eeg_list_free(&fds);
	eeg_list_free(&rows);
}
