// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>

#include "common/cli.h"
#include "link.h"

/* The drivers take their ports from 1023 down, and on iWARP cannot share one. */
#define FIRST_PORT	256
#define PORTS		256

int link_open(struct link *link)
{
	*link = (struct link) { .events = rdma_create_event_channel() };
	return link->events ? rdma_create_id(link->events, &link->id, NULL, RDMA_PS_TCP) : -1;
}

static int bind_port(struct link *link, __be32 addr, u16 port)
{
	struct sockaddr_in local = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = addr,
	};

	return rdma_bind_addr(link->id, (struct sockaddr *)&local);
}

int link_bind(struct link *link, __be32 addr, u16 service)
{
	/* On iWARP the last ping's port is still in TIME_WAIT. */
	u32 first = clock_ns(CLOCK_MONOTONIC) / 1000;

	for (u32 i = 0; i < PORTS; i++) {
		u16 port = FIRST_PORT + (first + i) % PORTS;

		if (port == service)
			continue;
		if (!bind_port(link, addr, port))
			return 0;
		if (errno != EADDRINUSE && errno != EADDRNOTAVAIL)
			break;
	}
	return bind_port(link, addr, 0);
}

/* The first LINK_SENDS buffers are for sending. */
static struct ibv_sge buffer(const struct link *link, u64 index, u32 len)
{
	return (struct ibv_sge) {
		(uintptr_t)link->buffers + index * O2IB_MSG_SIZE, len, link->mr->lkey
	};
}

static int post_receive(struct link *link, u64 index)
{
	struct ibv_sge sge = buffer(link, index, O2IB_MSG_SIZE);
	struct ibv_recv_wr *bad, wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 };

	errno = ibv_post_recv(link->id->qp, &wr, &bad);
	return errno ? -1 : 0;
}

int link_make_queues(struct link *link, u32 receives, u32 sink_size)
{
	struct ibv_qp_init_attr attr = {
		.cap = { LINK_SENDS, receives, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	u32 count = LINK_SENDS + receives;
	size_t size = (size_t)count * O2IB_MSG_SIZE;

	link->completions = ibv_create_comp_channel(link->id->verbs);
	if (!link->completions)
		return -1;
	link->cq = ibv_create_cq(link->id->verbs, count, NULL, link->completions, 0);
	attr.send_cq = link->cq;
	attr.recv_cq = link->cq;
	if (!link->cq || rdma_create_qp(link->id, NULL, &attr))
		return -1;
	link->buffers = cli_need(calloc(1, size + sink_size));
	link->mr = ibv_reg_mr(link->id->qp->pd, link->buffers, size, IBV_ACCESS_LOCAL_WRITE);
	link->sink = ibv_reg_mr(link->id->qp->pd, link->buffers + size, sink_size,
				IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	if (!link->mr || !link->sink)
		return -1;
	for (u32 i = LINK_SENDS; i < count; i++)
		if (post_receive(link, i))
			return -1;
	return 0;
}

int link_send(struct link *link, const void *bytes, u32 len)
{
	u64 index = link->sends++ % LINK_SENDS;
	struct ibv_sge sge = buffer(link, index, len);
	struct ibv_send_wr *bad, wr = {
		.wr_id = index, .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND,
	};

	memcpy(link->buffers + index * O2IB_MSG_SIZE, bytes, len);
	errno = ibv_post_send(link->id->qp, &wr, &bad);
	return errno ? -1 : 0;
}

static bool take_completion(struct link *link, struct link_news *news)
{
	struct ibv_wc wc;

	if (!link->cq)
		return false;
	ibv_req_notify_cq(link->cq, 0);
	/* What causes a flush is news of its own, and says more. */
	do {
		if (ibv_poll_cq(link->cq, 1, &wc) != 1)
			return false;
	} while (wc.status == IBV_WC_WR_FLUSH_ERR);

	news->status = wc.status;
	news->kind = wc.status ? LINK_BROKEN : wc.wr_id < LINK_SENDS ? LINK_SENT : LINK_RECEIVED;
	link->delivered += news->kind == LINK_SENT;
	if (news->kind == LINK_RECEIVED) {
		news->len = min_t(u32, wc.byte_len, O2IB_MSG_SIZE);
		memcpy(news->bytes, link->buffers + wc.wr_id * O2IB_MSG_SIZE, news->len);
		post_receive(link, wc.wr_id);
	}
	return true;
}

static bool take_event(struct link *link, struct link_news *news)
{
	struct rdma_cm_event *event;

	if (rdma_get_cm_event(link->events, &event))
		return false;
	news->kind = LINK_EVENT;
	news->event = event->event;
	news->status = event->status;
	news->len = event->param.conn.private_data ? event->param.conn.private_data_len : 0;
	if (news->len)
		memcpy(news->bytes, event->param.conn.private_data, news->len);
	rdma_ack_cm_event(event);
	return true;
}

static void clear_wakeup(struct link *link)
{
	struct ibv_cq *cq;
	void *context;

	if (!ibv_get_cq_event(link->completions, &cq, &context))
		ibv_ack_cq_events(cq, 1);
}

void link_wait(struct link *link, double deadline, struct link_news *news)
{
	struct pollfd fds[] = {
		{ .fd = link->completions ? link->completions->fd : -1, .events = POLLIN },
		{ .fd = link->events->fd, .events = POLLIN },
	};

	news->kind = LINK_SILENCE;
	news->status = 0;
	for (;;) {
		double left = deadline - clock_seconds(CLOCK_MONOTONIC);

		if (left <= 0 || take_completion(link, news))
			return;
		if (poll(fds, ARRAY_SIZE(fds), (int)(left * 1000) + 1) <= 0)
			continue;
		if (fds[0].revents & POLLIN)
			clear_wakeup(link);
		else if (fds[1].revents && take_event(link, news))
			return;
	}
}

u32 link_mtu(const struct link *link)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	if (link->id->verbs->device->transport_type != IBV_TRANSPORT_IB ||
	    ibv_query_qp(link->id->qp, &attr, IBV_QP_PATH_MTU, &init))
		return 0;
	return 128U << attr.path_mtu;
}

void link_close(struct link *link)
{
	if (link->id && link->id->qp) {
		rdma_disconnect(link->id);
		rdma_destroy_qp(link->id);
	}
	if (link->sink)
		ibv_dereg_mr(link->sink);
	if (link->mr)
		ibv_dereg_mr(link->mr);
	if (link->cq)
		ibv_destroy_cq(link->cq);
	if (link->completions)
		ibv_destroy_comp_channel(link->completions);
	if (link->id)
		rdma_destroy_id(link->id);
	if (link->events)
		rdma_destroy_event_channel(link->events);
	free(link->buffers);
	*link = (struct link) {};
}
