// SPDX-License-Identifier: GPL-2.0
/*
 * "adapter LINK", with a listening socket as standard input.
 *
 * A client sends "NODE plug 0" with the files of that guest's memory, and hands
 * the connection to QEMU, for which this is an ivshmem server. Any other
 * "NODE NAME VALUE" is for control.c, and is answered with "ok" or a complaint.
 */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "hca.h"

#define MEMORY_FILES	2

/* To ivshmem, the adapter is a second guest. */
enum { OWN_ID, GUEST_ID };

static struct node nodes[NODES_MAX];
static LIST_HEAD(, timer) timers;
static int link_number;

struct node *node_at(unsigned int number)
{
	return number >= 1 && number <= NODES_MAX && nodes[number - 1].socket ?
		&nodes[number - 1] : NULL;
}

/* The interrupt follows at the end of this round. */
void node_event(struct node *node, unsigned int eq, __u32 event)
{
	struct hca_eq *queue = &node->bar->eqs[eq];

	queue->events[queue->head % HCA_EVENTS] = event;
	STORE(queue->head, queue->head + 1);
	node->raised |= 1U << eq;
}

__u64 now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MSEC + time.tv_nsec;
}

void timer_stop(struct object *object)
{
	if (object->timer.due)
		LIST_REMOVE(&object->timer, link);
	object->timer.due = 0;
}

void timer_start(struct object *object, __u64 delay, void (*expired)(struct object *object))
{
	timer_stop(object);
	object->timer.due = now() + delay;
	object->timer.expired = expired;
	LIST_INSERT_HEAD(&timers, &object->timer, link);
}

/* Returns the time until the next. */
static struct timespec run_timers(void)
{
	__u64 start = now(), wait = 60000 * MSEC;
	LIST_HEAD(, timer) due = {};
	struct timer *timer, *next;

	/* One that expires may start or stop any other. */
	for (timer = LIST_FIRST(&timers); timer; timer = next) {
		next = LIST_NEXT(timer, link);
		if (timer->due <= start) {
			LIST_REMOVE(timer, link);
			LIST_INSERT_HEAD(&due, timer, link);
		}
	}
	while ((timer = LIST_FIRST(&due))) {
		timer_stop((struct object *)timer);
		timer->expired((struct object *)timer);
	}
	LIST_FOREACH(timer, &timers, link)
		if (timer->due - start < wait)
			wait = timer->due - start;
	return (struct timespec) { wait / (1000 * MSEC), wait % (1000 * MSEC) };
}

static void tell_qemu(int socket, __s64 word, int fd)
{
	_Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(int))] = {};
	struct iovec data = { &word, sizeof(word) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
	struct cmsghdr *rights = (struct cmsghdr *)space;

	if (fd >= 0) {
		message.msg_control = space;
		message.msg_controllen = sizeof(space);
		rights->cmsg_level = SOL_SOCKET;
		rights->cmsg_type = SCM_RIGHTS;
		rights->cmsg_len = CMSG_LEN(sizeof(int));
		memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	}
	sendmsg(socket, &message, MSG_NOSIGNAL);
}

static void unplug(struct node *node)
{
	objects_destroy(node);
	timer_stop(&node->firmware);
	munmap(node->bar, HCA_BAR_SIZE);
	munmap(node->memory, node->memory_size);
	for (int i = 0; i <= HCA_VECTORS; i++)
		close(node->vectors[i]);
	close(node->doorbell);
	close(node->socket);
	node->socket = 0;
	node->raised = 0;
}

static void *map(void *at, size_t size, int flags, int fd)
{
	at = mmap(at, size, PROT_READ | PROT_WRITE, flags, fd, 0);
	if (at == MAP_FAILED)
		err(1, "mmap");
	return at;
}

/* The files are of one size, one for each NUMA node. */
static void plug(struct node *node, int socket, const int *files, size_t count)
{
	size_t size = lseek(files[0], 0, SEEK_END);
	int bar = memfd_create("bar", 0);

	if (node->socket)
		unplug(node);
	if (bar < 0 || ftruncate(bar, HCA_BAR_SIZE))
		err(1, "the BAR");
	node->number = node - nodes + 1;
	node->socket = socket;
	node->firmware.node = node;
	node->settings = (struct settings) {};
	node->losing_until = 0;
	node->bar = map(NULL, HCA_BAR_SIZE, MAP_SHARED, bar);
	node->bar->link = link_number;
	node->bar->port_up = true;
	node->memory_size = count * size;
	node->memory = map(NULL, count * size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	for (size_t i = 0; i < count; i++)
		map(node->memory + i * size, size, MAP_SHARED | MAP_FIXED, files[i]);

	tell_qemu(socket, 0, -1);
	tell_qemu(socket, GUEST_ID, -1);
	tell_qemu(socket, -1, bar);
	close(bar);
	node->doorbell = eventfd(0, EFD_NONBLOCK);
	tell_qemu(socket, OWN_ID, node->doorbell);
	for (int i = 0; i <= HCA_VECTORS; i++) {
		node->vectors[i] = eventfd(0, EFD_NONBLOCK);
		tell_qemu(socket, GUEST_ID, node->vectors[i]);
	}
}

static void serve_client(int client)
{
	_Alignas(struct cmsghdr) char space[CMSG_SPACE(MEMORY_FILES * sizeof(int))] = {};
	char line[128] = "", name[32], value[32];
	struct iovec data = { line, sizeof(line) - 1 };
	struct msghdr message = {
		.msg_iov = &data, .msg_iovlen = 1,
		.msg_control = space, .msg_controllen = sizeof(space),
	};
	struct cmsghdr *rights = (struct cmsghdr *)space;
	const int *files = (const int *)CMSG_DATA(rights);
	const char *answer = NULL;
	unsigned int number;
	size_t count = 0;

	if (recvmsg(client, &message, 0) > 0 && message.msg_controllen)
		count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
	if (sscanf(line, "%u %31s %31s", &number, name, value) != 3 ||
	    number < 1 || number > NODES_MAX)
		answer = "a request is a node, a name and a value";
	else if (!strcmp(name, "plug") && count)
		plug(&nodes[number - 1], client, files, count);
	else if (!node_at(number))
		answer = "the node is not running";
	else
		answer = control(node_at(number), name, value) ?: "ok";

	while (count--)
		close(files[count]);
	if (answer) {
		send(client, answer, strlen(answer), MSG_NOSIGNAL);
		close(client);
	}
}

/* The next object, from *@id on, whose flag the guest has set. */
static void *flagged(struct node *node, enum kind kind, __u8 *flags, __u32 *id)
{
	while (*id < node->limit[kind]) {
		__u8 *flag = memchr(flags + *id, 1, node->limit[kind] - *id);

		if (!flag)
			break;
		STORE(*flag, 0);
		*id = flag - flags + 1;
		if (object_at(node, kind, *id - 1))
			return object_at(node, kind, *id - 1);
	}
	return NULL;
}

static void answer_doorbell(struct node *node)
{
	eventfd_t rings;
	void *object;

	eventfd_read(node->doorbell, &rings);
	for (__u32 id = 0; (object = flagged(node, CQ, node->bar->armed, &id));)
		cq_arm(object);
	for (__u32 id = 0; (object = flagged(node, QP, node->bar->rung, &id));)
		qp_ring(object);
	command_run(node);
}

static void interrupt(struct node *node)
{
	for (int i = 0; i <= HCA_VECTORS; i++) {
		if (node->raised & 1U << i) {
			node->bar->counters.interrupts += !!i;
			eventfd_write(node->vectors[i], 1);
		}
	}
	node->raised = 0;
}

static void step(void)
{
	struct pollfd fds[1 + 2 * NODES_MAX] = { { .fd = 0, .events = POLLIN } };
	struct timespec wait = run_timers();

	for (int i = 0; i < NODES_MAX; i++) {
		struct node *node = &nodes[i];

		interrupt(node);
		fds[1 + 2 * i] = (struct pollfd) { node->socket ?: -1, POLLIN, 0 };
		fds[2 + 2 * i] = (struct pollfd) { node->socket ? node->doorbell : -1, POLLIN, 0 };
	}
	ppoll(fds, 1 + 2 * NODES_MAX, &wait, NULL);
	for (int i = 0; i < NODES_MAX; i++) {
		/* QEMU never writes, so it has ended. */
		if (fds[1 + 2 * i].revents)
			unplug(&nodes[i]);
		else if (fds[2 + 2 * i].revents)
			answer_doorbell(&nodes[i]);
	}
	if (fds[0].revents)
		serve_client(accept(0, NULL, NULL));
}

int main(int argc, char **argv)
{
	link_number = argc == 2 ? atoi(argv[1]) : 0;
	if (link_number < 1)
		errx(2, "usage: adapter LINK");
	for (;;)
		step();
}
