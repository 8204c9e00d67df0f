// SPDX-License-Identifier: GPL-2.0
/*
 * One Ethernet segment of the lab: "segment NODES", with a listening socket as
 * standard input.
 *
 * A client sends a node's number and gets that node's cable, a datagram socket
 * for QEMU. It sends a second byte once the guest has booted. QEMU inherits
 * the connection, which therefore closes when the node dies.
 *
 * Two nodes get the two ends of one socket pair, so no frame passes through
 * here. More are switched. Either way a full receiver holds its sender back,
 * and frames for a dead node are dropped so that they hold back nobody.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define MAX_NODES	16
#define STALL_SECONDS	3

struct node {
	int cable;		/* QEMU's end */
	int port;		/* the switch's end, or -1 */
	int control;
	bool alive;
	time_t full_since;	/* 0 while it takes frames */
	unsigned int owed;	/* the nodes that have yet to get this frame */
	ssize_t size;
	unsigned char frame[65536];
};

static struct node nodes[MAX_NODES];
static int count;

static time_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec;
}

static void make_pair(int *one, int *other)
{
	int pair[2], size = 1 << 20;

	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, pair))
		err(1, "socketpair");
	for (int i = 0; i < 2; i++)
		setsockopt(pair[i], SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	*one = pair[0];
	*other = pair[1];
}

static void plug_in(void)
{
	_Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(int))] = {};
	unsigned char number;
	struct iovec data = { &number, 1 };
	struct msghdr message = {
		.msg_iov = &data, .msg_iovlen = 1,
		.msg_control = space, .msg_controllen = sizeof(space),
	};
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
	int client = accept(0, NULL, NULL);
	struct node *node;

	if (read(client, &number, 1) != 1 || number < 1 || number > count) {
		close(client);
		return;
	}
	node = &nodes[number - 1];
	close(node->control);
	node->control = client;
	node->alive = false;
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	rights->cmsg_len = CMSG_LEN(sizeof(int));
	memcpy(CMSG_DATA(rights), &node->cable, sizeof(int));
	sendmsg(client, &message, MSG_NOSIGNAL);
}

static void read_control(struct node *node)
{
	char byte;

	node->alive = read(node->control, &byte, 1) == 1;
	node->full_since = 0;
	if (!node->alive) {
		close(node->control);
		node->control = -1;
	}
}

/* A lab address is 52:54:00:00:LINK:NODE. Anything else is flooded. */
static unsigned int destinations(const struct node *from)
{
	unsigned int others = ((1U << count) - 1) & ~(1U << (from - nodes));
	int number = from->frame[5];

	if (!memcmp(from->frame, "\x52\x54\0\0", 4) && number >= 1 && number <= count)
		return others & (1U << (number - 1));
	return others;
}

/* False if the frame must wait. A guest that has stopped reading loses it. */
static bool deliver(const struct node *from, struct node *to)
{
	if (!to->alive || send(to->port, from->frame, from->size, 0) >= 0 || errno != EAGAIN) {
		to->full_since = 0;
		return true;
	}
	if (!to->full_since)
		to->full_since = now();
	return now() - to->full_since > STALL_SECONDS;
}

static void forward(struct node *from)
{
	for (int burst = 0; burst < 64; burst++) {
		if (!from->owed) {
			from->size = recv(from->port, from->frame, sizeof(from->frame), 0);
			if (from->size < 0)
				return;
			from->owed = destinations(from);
		}
		for (int i = 0; i < count; i++)
			if (from->owed & (1U << i) && deliver(from, &nodes[i]))
				from->owed &= ~(1U << i);
		if (from->owed)
			return;
	}
}

static void step(void)
{
	struct pollfd fds[1 + 3 * MAX_NODES] = { { .fd = 0, .events = POLLIN } };
	unsigned int owed = 0;
	char byte;

	for (int i = 0; i < count; i++)
		owed |= nodes[i].owed;
	for (int i = 0; i < count; i++) {
		struct node *node = &nodes[i];
		struct pollfd *fd = &fds[1 + 3 * i];

		fd[0] = (struct pollfd){ .fd = node->control, .events = POLLIN };
		fd[1] = (struct pollfd){ .fd = node->alive ? -1 : node->cable, .events = POLLIN };
		fd[2].fd = node->port;
		fd[2].events = (node->owed ? 0 : POLLIN) | (owed & (1U << i) ? POLLOUT : 0);
	}
	poll(fds, 1 + 3 * count, owed ? 100 : -1);
	for (int i = 0; i < count; i++) {
		struct node *node = &nodes[i];
		struct pollfd *fd = &fds[1 + 3 * i];

		if (fd[0].revents)
			read_control(node);
		if (fd[1].revents && !node->alive)
			recv(node->cable, &byte, 1, MSG_DONTWAIT);
		if (fd[2].revents & POLLIN || node->owed)
			forward(node);
	}
	if (fds[0].revents)
		plug_in();
}

int main(int argc, char **argv)
{
	count = argc == 2 ? atoi(argv[1]) : 0;
	if (count < 1 || count > MAX_NODES)
		errx(2, "usage: segment NODES");
	for (int i = 0; i < count; i++) {
		nodes[i].control = -1;
		nodes[i].port = -1;
		if (count != 2)
			make_pair(&nodes[i].cable, &nodes[i].port);
	}
	if (count == 2)
		make_pair(&nodes[0].cable, &nodes[1].cable);
	for (;;)
		step();
}
