// SPDX-License-Identifier: GPL-2.0
/*
 * A client sends once as it opens. Writing "AT_ONCE TOTAL" to the parameter
 * "run" starts more: fewer at once than there are clients go round them all.
 */
#include <linux/module.h>

#include "crowd.h"

#define BUFFER_SIZE	320

#define PING_MAGIC	0x70696e67
#define PING_FEATURES	3
#define PING_UP		0x15aac0de
#define LOOPBACK_NID	(9ULL << 48)
#define HANDLE_SIZE	16

struct buffer {
	u8 bytes[BUFFER_SIZE] __aligned(64);
	struct ib_cqe cqe __aligned(64);
};

static char *request_hex = "";
static uint lanes = 1;
module_param_named(request, request_hex, charp, 0);
MODULE_PARM_DESC(request, "LNet's header and the payload, in hex; the sender's NID is filled in");
module_param(lanes, uint, 0);
MODULE_PARM_DESC(lanes, "The most requests that one client has under way");

static u8 request[BUFFER_SIZE - O2IB_HEADER_SIZE] __aligned(8);
static u32 request_len;

static DEFINE_SPINLOCK(lock);	/* covers all below, and the clients' state */
static u32 opened, lost, served, next;
static u64 sent, answered, left;
static bool goes_round;

int talk_check(void)
{
	request_len = strlen(request_hex) / 2;
	if (!lanes || lanes > CROWD_DEPTH || request_len < O2IB_LNET_HEADER_SIZE ||
	    request_len > sizeof(request))
		return -EINVAL;
	return hex2bin(request, request_hex, request_len);
}

/* The answers, two NOOPs and the drain; or the requests, whose completions may be late. */
u32 talk_queue_entries(void)
{
	return lanes + 4;
}

static u32 receives(void)
{
	return lanes + 2;
}

static size_t buffers_size(void)
{
	return (receives() + lanes + 1) * sizeof(struct buffer);
}

static struct ib_sge sge_of(const struct client *client, const struct buffer *buffer, u32 len)
{
	struct ib_sge sge = {
		client->addr + (buffer - client->buffers) * sizeof(*buffer), len,
		client->id->qp->pd->local_dma_lkey
	};

	ib_dma_sync_single_for_device(client->id->device, sge.addr, len, DMA_BIDIRECTIONAL);
	return sge;
}

static int post_receive(struct client *client, struct buffer *buffer)
{
	struct ib_sge sge = sge_of(client, buffer, BUFFER_SIZE);
	struct ib_recv_wr wr = { .wr_cqe = &buffer->cqe, .sg_list = &sge, .num_sge = 1 };

	return ib_post_recv(client->id->qp, &wr, NULL);
}

static void lose(struct client *client)
{
	lost += !!client->qp;
	client->qp = NULL;
}

/* @header's payload follows it. */
static bool post(struct client *client, struct buffer *buffer, const struct o2ib_lnet_header *header)
{
	struct o2ib_lnet_header own = *header;
	struct o2ib_msg msg = {
		.type = O2IB_MSG_IMMEDIATE,
		.credits = client->owed,
		.terms.version = O2IB_VERSION,
		.src = client->self,
		.dst = client->server,
		.header = &own,
		.payload_len = le32_to_cpu(header->length),
	};
	struct ib_sge sge;
	struct ib_send_wr wr = {
		.wr_cqe = &buffer->cqe, .opcode = IB_WR_SEND, .send_flags = IB_SEND_SIGNALED,
		.sg_list = &sge, .num_sge = 1,
	};

	own.src_nid = cpu_to_le64(client->self.nid);
	memcpy(buffer->bytes + O2IB_PAYLOAD_AT, header + 1, msg.payload_len);
	sge = sge_of(client, buffer, o2ib_encode(&msg, buffer->bytes));
	client->owed = 0;
	if (ib_post_send(client->id->qp, &wr, NULL))
		lose(client);
	return client->qp;
}

static bool send(struct client *client)
{
	if (!client->qp || client->sent - client->answered == lanes ||
	    !post(client, &client->buffers[receives() + client->sent % lanes], (void *)request))
		return false;
	client->sent++;
	sent++;
	return true;
}

/* LNet asks a peer for its NIDs before its first PUT to it. They are 0@lo and one more. */
static void answer_ping(struct client *client, const struct o2ib_lnet_header *get)
{
	struct {
		struct o2ib_lnet_header header;
		u32 magic, features, pid, count;
		struct { u64 nid; u32 status, unused; } nids[2];
	} reply = {
		{ get->src_nid, 0, get->src_pid, get->dst_pid, cpu_to_le32(O2IB_LNET_REPLY),
		  cpu_to_le32(sizeof(reply) - sizeof(*get)) },
		PING_MAGIC, PING_FEATURES, le32_to_cpu(get->dst_pid), 2,
		{ { LOOPBACK_NID, PING_UP }, { client->self.nid, PING_UP } },
	};

	memcpy(reply.header.rest, get->rest, HANDLE_SIZE);
	client->owed++;
	post(client, &client->buffers[receives() + lanes], &reply.header);
}

static bool send_next(void)
{
	u32 i;

	for (i = 0; i < client_count; i++)
		if (send(&clients[next++ % client_count]))
			return true;
	return false;
}

static void take_answer(struct client *client)
{
	client->owed++;
	client->answered++;
	answered++;
	served += !client->served;
	client->served = true;
	if (left)
		left -= goes_round ? send_next() : send(client);
}

static void received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct buffer *buffer = container_of(wc->wr_cqe, struct buffer, cqe);
	struct client *client = wc->qp->qp_context;
	struct o2ib_msg msg;

	guard(spinlock_bh)(&lock);
	if (wc->status) {
		lose(client);
		return;
	}
	ib_dma_sync_single_for_cpu(cq->device, client->addr + (buffer - client->buffers) *
				   sizeof(*buffer), BUFFER_SIZE, DMA_BIDIRECTIONAL);
	if (o2ib_decode(buffer->bytes, wc->byte_len, &msg) || msg.dst.nid != client->self.nid)
		lose(client);
	else if (msg.header && le32_to_cpu(msg.header->type) == O2IB_LNET_GET)
		answer_ping(client, msg.header);
	else if (msg.header)
		take_answer(client);
	if (post_receive(client, buffer))
		lose(client);
}

static void send_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	if (wc->status)
		talk_end(wc->qp->qp_context);
}

int talk_prepare(struct client *client)
{
	struct buffer *buffers = kzalloc(buffers_size(), GFP_KERNEL);
	int err = 0;
	u32 i;

	if (!buffers)
		return -ENOMEM;
	for (i = 0; i < receives() + lanes + 1; i++)
		buffers[i].cqe.done = i < receives() ? received : send_completed;
	client->addr = ib_dma_map_single(client->id->device, buffers, buffers_size(),
					 DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(client->id->device, client->addr)) {
		kfree(buffers);
		return -ENOMEM;
	}
	client->buffers = buffers;
	for (i = 0; i < receives() && !err; i++)
		err = post_receive(client, &buffers[i]);
	return err;
}

void talk_begin(struct client *client)
{
	guard(spinlock_bh)(&lock);
	client->qp = client->id->qp;
	opened++;
	send(client);
}

void talk_end(struct client *client)
{
	guard(spinlock_bh)(&lock);
	lose(client);
}

void talk_release(struct client *client)
{
	if (!client->buffers)
		return;
	ib_dma_unmap_single(client->id->device, client->addr, buffers_size(), DMA_BIDIRECTIONAL);
	kfree(client->buffers);
	client->buffers = NULL;
}

static bool start_one(void)
{
	guard(spinlock_bh)(&lock);
	if (!left || !send_next())
		return false;
	left--;
	return true;
}

static int set_run(const char *text, const struct kernel_param *param)
{
	u32 i, at_once;
	u64 total;

	if (sscanf(text, "%u %llu", &at_once, &total) != 2 || !clients)
		return -EINVAL;
	scoped_guard(spinlock_bh, &lock) {
		left = total;
		goes_round = at_once < client_count;
		for (i = 0; i < client_count && total; i++)
			clients[i].served = false;
		served = total ? 0 : served;
	}
	for (; at_once && start_one(); at_once--)
		cond_resched();
	return 0;
}

static int get_run(char *text, const struct kernel_param *param)
{
	guard(spinlock_bh)(&lock);
	return sysfs_emit(text,
			  "calling %u opened %u redials %u lost %u sent %llu answered %llu served %u\n",
			  atomic_read(&calling), opened, atomic_read(&redials), lost, sent, answered,
			  served);
}

static const struct kernel_param_ops run_ops = { .set = set_run, .get = get_run };
module_param_cb(run, &run_ops, NULL, 0644);
