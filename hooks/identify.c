/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/identify.h"

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "hooks/protocols/route.h"
#include "preload/lease.h"
#include "preload/settings.h"
#include "preload/text.h"

bool eeg_namespaces_changed;
uint8_t eeg_listened_ports[EEG_PORT_BYTES];

struct scratch {
	union {
		struct stat info;
		struct sockaddr_storage address;
		struct sockaddr_un unix_address;
	};
	char path[EEG_CHANNEL_PATH_MAX];
	char route[EEG_CHANNEL_PATH_MAX];
	char link[40];
};

static struct scratch *scratch_of(struct eeg_writer *writer)
{
	return (struct scratch *)writer->frames;
}

void eeg_address_from(struct eeg_address *address, const void *socket_address,
		      size_t size)
{
	struct sockaddr_in6 six = { 0 };
	const uint8_t *host = six.sin6_addr.s6_addr;
	size_t length = sizeof(six.sin6_addr);

	address->size = 0;
	memcpy(&six, socket_address, size < sizeof(six) ? size : sizeof(six));
	if (six.sin6_family == AF_INET) {
		host = (uint8_t *)&six + offsetof(struct sockaddr_in, sin_addr);
		length = sizeof(struct in_addr);
	} else if (six.sin6_family != AF_INET6) {
		return;
	}
	memcpy(address->bytes, host, length);
	memcpy(address->bytes + length, &six.sin6_port, sizeof(in_port_t));
	address->size = (uint8_t)(length + sizeof(in_port_t));
}

static int socket_option(int fd, int name)
{
	socklen_t size = sizeof(int);
	int value = -1;

	eeg_sys(SYS_getsockopt, fd, SOL_SOCKET, name, &value, &size);
	return value;
}

struct peer_question {
	struct nlmsghdr header;
	struct unix_diag_req request;
};

struct peer_answer {
	struct nlmsghdr header;
	struct unix_diag_msg socket;
	struct nlattr attribute;
	uint32_t peer;
};

/* Only netlink tells a Unix socket's peer. The descriptor is closed at once. */
static void ask_unix_peer(void *argument)
{
	struct eeg_channel_facts *facts = argument;
	struct peer_question question = {
		.header = { .nlmsg_len = sizeof(question),
			    .nlmsg_type = SOCK_DIAG_BY_FAMILY,
			    .nlmsg_flags = NLM_F_REQUEST },
		.request = { .sdiag_family = AF_UNIX,
			     .udiag_ino = (uint32_t)facts->inode,
			     .udiag_show = UDIAG_SHOW_PEER,
			     .udiag_cookie = { ~0U, ~0U } },
	};
	struct peer_answer answer = { 0 };
	long fd = eeg_sys(SYS_socket, AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC,
			  NETLINK_SOCK_DIAG);

	if (fd < 0)
		return;
	if (eeg_sys(SYS_sendto, fd, &question, sizeof(question)) > 0)
		eeg_sys(SYS_recvfrom, fd, &answer, sizeof(answer),
			MSG_DONTWAIT);
	eeg_sys(SYS_close, fd);
	if (answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
	    answer.attribute.nla_type == UNIX_DIAG_PEER)
		facts->peer_inode = answer.peer;
}

static void identify_unix(struct eeg_writer *writer, int fd,
			  struct eeg_channel_facts *facts)
{
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);

	facts->type = socket_option(fd, SO_TYPE) == SOCK_STREAM ?
			      EEG_CHANNEL_UNIX_STREAM :
			      EEG_CHANNEL_UNIX_DATAGRAM;
	if (facts->peer_inode || facts->origin == EEG_ORIGIN_CONNECTED)
		return;
	eeg_sys(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	facts->peer_pid = (uint32_t)peer.pid;
	if (facts->type == EEG_CHANNEL_UNIX_STREAM)
		eeg_writer_run_inside(writer, ask_unix_peer, facts);
}

static bool is_listened_on(const struct eeg_address *address)
{
	const uint8_t *end = address->bytes + address->size;
	unsigned port = address->size ? end[-2] << 8 | end[-1] : 0;

	return eeg_listened_ports[port / 8] >> port % 8 & 1;
}

/*
 * Which end of a connection it is, if that was made before the library came. A
 * Unix socket that was accepted has its listener's name.
 */
static uint8_t origin_of(struct eeg_writer *writer, int fd,
			 const struct eeg_channel_facts *facts)
{
	struct sockaddr_storage *address = &scratch_of(writer)->address;
	socklen_t own = sizeof(*address), peers = own;

	if (facts->type == EEG_CHANNEL_TCP && facts->peer.size)
		return is_listened_on(&facts->local) ? EEG_ORIGIN_ACCEPTED :
		       is_listened_on(&facts->peer)  ? EEG_ORIGIN_CONNECTED :
						       EEG_ORIGIN_FOUND;
	if (facts->type != EEG_CHANNEL_UNIX_STREAM ||
	    eeg_sys(SYS_getsockname, fd, address, &own) ||
	    eeg_sys(SYS_getpeername, fd, address, &peers) ||
	    (own > sizeof(sa_family_t)) == (peers > sizeof(sa_family_t)))
		return EEG_ORIGIN_FOUND;
	return own > sizeof(sa_family_t) ? EEG_ORIGIN_ACCEPTED :
					   EEG_ORIGIN_CONNECTED;
}

static void identify_socket(struct eeg_writer *writer, int fd,
			    struct eeg_channel_facts *facts)
{
	struct sockaddr_storage *address = &scratch_of(writer)->address;
	socklen_t size = sizeof(*address);
	int protocol;
	long error;

	facts->type = EEG_CHANNEL_OTHER_SOCKET;
	/* Otherwise it is the one in the file's header. */
	if (eeg_namespaces_changed)
		facts->net_namespace =
			(uint32_t)eeg_inode_of("/proc/thread-self/ns/net");
	if (eeg_sys(SYS_getsockname, fd, address, &size))
		return;
	if (address->ss_family == AF_UNIX)
		identify_unix(writer, fd, facts);
	eeg_address_from(&facts->local, address, size);
	if (!facts->local.size)
		return;
	protocol = socket_option(fd, SO_PROTOCOL);
	if (protocol == IPPROTO_TCP)
		facts->type = EEG_CHANNEL_TCP;
	else if (protocol == IPPROTO_UDP)
		facts->type = EEG_CHANNEL_UDP;
	/* Unlike getpeername(), this works while connecting and after a reset.
	 */
	error = eeg_sys(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERNAME, address,
			&size);
	if (error == -EOPNOTSUPP) /* as under qemu-user */
		error = eeg_sys(SYS_getpeername, fd, address, &size);
	if (!error)
		eeg_address_from(&facts->peer, address, size);
}

static const char *descriptor_path(struct scratch *scratch, int fd)
{
	eeg_text_numbered(scratch->link, sizeof(scratch->link),
			  "/proc/self/fd/", (uint64_t)fd, "");
	eeg_read_link(scratch->link, scratch->path, sizeof(scratch->path));
	return scratch->path;
}

/* All eventfds share one inode, and only this file tells them apart. */
static void ask_eventfd_id(void *argument)
{
	struct eeg_channel_facts *facts = argument;
	char path[40], text[256];
	const char *digit;
	uint64_t id = 0;

	eeg_text_numbered(path, sizeof(path), "/proc/self/fdinfo/",
			  (uint32_t)facts->inode, "");
	digit = eeg_read_file(path, text, sizeof(text)) > 0 ?
			strstr(text, "eventfd-id: ") :
			NULL;
	if (!digit)
		return;
	for (digit += strlen("eventfd-id: "); *digit >= '0' && *digit <= '9';
	     digit++)
		id = 10 * id + (uint64_t)(*digit - '0');
	facts->inode = id;
}

static void identify_eventfd(struct eeg_writer *writer, int fd,
			     struct eeg_channel_facts *facts)
{
	facts->type = EEG_CHANNEL_EVENTFD;
	/* Before Linux 5.2, the descriptor is all that there is to go by. */
	facts->inode = (uint64_t)eeg_gate.pid << 32 | (uint32_t)fd;
	eeg_writer_run_inside(writer, ask_eventfd_id, facts);
}

bool eeg_identify(struct eeg_writer *writer, int fd,
		  struct eeg_channel_facts *facts)
{
	struct scratch *scratch = scratch_of(writer);
	mode_t mode;

	if (eeg_sys(SYS_fstat, fd, &scratch->info))
		return false;
	mode = scratch->info.st_mode;
	facts->inode = scratch->info.st_ino;
	facts->device = scratch->info.st_dev;
	if (S_ISSOCK(mode))
		identify_socket(writer, fd, facts);
	else if (S_ISFIFO(mode))
		facts->type = EEG_CHANNEL_PIPE;
	else if (!strcmp(S_ISREG(mode) ? "" : descriptor_path(scratch, fd),
			 "anon_inode:[eventfd]"))
		identify_eventfd(writer, fd, facts);
	else if (S_ISREG(mode) || S_ISBLK(mode) || S_ISDIR(mode))
		facts->type = EEG_CHANNEL_FILE;
	if (eeg_is_attached && facts->origin == EEG_ORIGIN_FOUND)
		facts->origin = origin_of(writer, fd, facts);
	return true;
}

/* A web server opens the file that a request names, secrets and all. */
static const char *file_path(struct scratch *scratch, int fd)
{
	const char *path = descriptor_path(scratch, fd);

	if (!eeg_settings.protocols)
		return path;
	scratch->route[eeg_put_route(scratch->route, sizeof(scratch->route) - 1,
				     path, strlen(path), false)] = '\0';
	return scratch->route;
}

/* The name that the socket, or else its peer, is bound to. */
static const char *unix_path(struct scratch *scratch, int fd)
{
	struct sockaddr_un *address = &scratch->unix_address;
	socklen_t size = sizeof(*address);

	memset(&scratch->address, 0, sizeof(scratch->address));
	eeg_sys(SYS_getsockname, fd, address, &size);
	if (size <= sizeof(sa_family_t)) {
		size = sizeof(*address);
		eeg_sys(SYS_getpeername, fd, address, &size);
	}
	if (!address->sun_path[0] && address->sun_path[1])
		address->sun_path[0] = '@';
	return address->sun_path;
}

const char *eeg_channel_path(struct eeg_writer *writer, int fd, uint8_t type)
{
	struct scratch *scratch = scratch_of(writer);

	switch (type) {
	case EEG_CHANNEL_UNIX_STREAM:
	case EEG_CHANNEL_UNIX_DATAGRAM:
		return unix_path(scratch, fd);
	case EEG_CHANNEL_FILE:
		return file_path(scratch, fd);
	case EEG_CHANNEL_OTHER:
		return descriptor_path(scratch, fd);
	default:
		return "";
	}
}

void eeg_put_channel(struct eeg_writer *writer, uint32_t channel,
		     const char *path, const struct eeg_channel_facts *facts)
{
	uint8_t *out = eeg_control_begin(&writer->events, EEG_RECORD_CHANNEL);

	out = eeg_put_varint(out, channel);
	out = eeg_put_varint(out, facts->type);
	out = eeg_put_varint(out, facts->origin);
	out = eeg_put_varint(out, facts->device);
	out = eeg_put_varint(out, facts->inode);
	out = eeg_put_varint(out, facts->peer_inode);
	out = eeg_put_varint(out, facts->peer_pid);
	out = eeg_put_bytes(out, facts->local.bytes, facts->local.size);
	out = eeg_put_bytes(out, facts->peer.bytes, facts->peer.size);
	out = eeg_put_bytes(out, path, strlen(path));
	out = eeg_put_varint(out, facts->net_namespace);
	eeg_control_end(&writer->events, out);
}
