// SPDX-License-Identifier: GPL-2.0
/*
 * Plays a great many peers: "o2ib-crowd ADDRESS PORT" calls that listener once
 * for each record of private data on its input, and hangs up on the answer.
 * It makes no queues, which is what lets an emulated guest get through them.
 * At the end it prints how many calls were accepted, and how many rejected.
 */
#include <arpa/inet.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>

#define HELLO_SIZE	56
#define AT_ONCE		8
#define TIMEOUT_MS	10000
#define FIRST_QP	1000
#define SOURCE_PORT	1023

static struct rdma_event_channel *channel;
static unsigned int accepted, rejected;

static void check(int failed, const char *what)
{
	if (failed)
		err(EXIT_FAILURE, "%s", what);
}

/* An id with no channel does each step within the call. */
static void call(struct sockaddr_in *to, const void *hello, unsigned int serial)
{
	struct rdma_conn_param param = {
		.private_data = hello,
		.private_data_len = HELLO_SIZE,
		.qp_num = FIRST_QP + serial,
	};
	struct sockaddr_in from = { .sin_family = AF_INET, .sin_port = htons(SOURCE_PORT) };
	struct rdma_cm_id *id;
	int on = 1;

	check(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP), "rdma_create_id");
	check(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &on, sizeof(on)),
	      "rdma_set_option");
	check(rdma_bind_addr(id, (struct sockaddr *)&from), "rdma_bind_addr");
	check(rdma_resolve_addr(id, NULL, (struct sockaddr *)to, TIMEOUT_MS), "rdma_resolve_addr");
	check(rdma_resolve_route(id, TIMEOUT_MS), "rdma_resolve_route");
	check(rdma_migrate_id(id, channel), "rdma_migrate_id");
	check(rdma_connect(id, &param), "rdma_connect");
}

static void hang_up_on_answer(void)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	check(rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
	if (event->event == RDMA_CM_EVENT_CONNECT_RESPONSE)
		accepted++;
	else if (event->event == RDMA_CM_EVENT_REJECTED)
		rejected++;
	else
		errx(EXIT_FAILURE, "%s", rdma_event_str(event->event));
	id = event->id;
	rdma_ack_cm_event(event);
	check(rdma_destroy_id(id), "rdma_destroy_id");
}

int main(int argc, char **argv)
{
	struct sockaddr_in to = { .sin_family = AF_INET };
	char hello[HELLO_SIZE];
	unsigned int calls = 0;

	if (argc != 3 || !inet_aton(argv[1], &to.sin_addr))
		errx(EXIT_FAILURE, "usage: o2ib-crowd ADDRESS PORT < HELLOS");
	to.sin_port = htons(strtoul(argv[2], NULL, 10));
	channel = rdma_create_event_channel();
	check(!channel, "rdma_create_event_channel");

	while (fread(hello, sizeof(hello), 1, stdin)) {
		call(&to, hello, calls++);
		if (calls - accepted - rejected == AT_ONCE)
			hang_up_on_answer();
	}
	while (calls - accepted - rejected)
		hang_up_on_answer();
	printf("%u accepted, %u rejected\n", accepted, rejected);
	return 0;
}
