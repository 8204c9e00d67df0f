// SPDX-License-Identifier: GPL-2.0
/* The trials. tests/test_adapter.py has what each must show. */
#include "loop.h"

#define WRITABLE	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE)

/* The region starts mid-page, and crosses two boundaries. */
#define REGION_AT	(LOOP_HALF + 100)
#define REGION_LEN	(2 * PAGE_SIZE)

static void say_next(struct loop *loop, const struct loop_end *end)
{
	int status = loop_next(loop, end);

	loop_say(loop, status == LOOP_NOTHING ? "nothing" : ib_wc_status_msg(status));
}

static void say_event(struct loop *loop, enum ib_event_type event)
{
	loop_say(loop, loop_had(loop, event) ? ib_event_msg(event) : "no event");
}

/* Whether the sink has @len of the source's bytes from @from, at @at. */
static void say_bytes(struct loop *loop, u32 at, u32 from, u32 len)
{
	ib_dma_sync_single_for_cpu(loop->ib, loop->addr, 2 * LOOP_HALF, DMA_BIDIRECTIONAL);
	if (!memcmp(loop->bytes + at, loop->bytes + from, len) && !loop->bytes[at + len])
		loop_say(loop, "intact");
	else
		loop_say(loop, memchr_inv(loop->bytes + LOOP_HALF, 0, LOOP_HALF) ? "wrong" : "untouched");
}

static int post(struct loop *loop, struct ib_rdma_wr wr, u32 len, u32 lkey)
{
	struct ib_sge sge = { loop->addr, len, lkey };

	wr.wr.sg_list = &sge;
	wr.wr.num_sge = 1;
	return ib_post_send(loop->sender.qp, &wr.wr, NULL);
}

static int send(struct loop *loop, u32 len, unsigned int flags)
{
	return post(loop, (struct ib_rdma_wr) { .wr = { .opcode = IB_WR_SEND, .send_flags = flags } },
		    len, loop->pd->local_dma_lkey);
}

static void write(struct loop *loop, u32 key, int offset, u32 len)
{
	post(loop, (struct ib_rdma_wr) {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .send_flags = IB_SEND_SIGNALED },
		.remote_addr = loop->mr->iova + offset, .rkey = key,
	}, len, loop->pd->local_dma_lkey);
	say_next(loop, &loop->sender);
}

static int receive(struct loop *loop, u32 len, u64 id)
{
	struct ib_sge sge = { loop->addr + LOOP_HALF, len, loop->pd->local_dma_lkey };
	struct ib_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

	return loop->srq ? ib_post_srq_recv(loop->srq, &wr, NULL) :
			   ib_post_recv(loop->receiver.qp, &wr, NULL);
}

static void post_registration(struct loop *loop, int access)
{
	struct ib_reg_wr wr = {
		.wr = { .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
		.mr = loop->mr, .key = loop->mr->rkey, .access = access,
	};

	ib_post_send(loop->receiver.qp, &wr.wr, NULL);
	say_next(loop, &loop->receiver);
}

/* The second half lies @gap bytes behind the first. */
static void expose(struct loop *loop, int access, u32 gap)
{
	struct scatterlist sg[2];
	int i;

	sg_init_table(sg, 2);
	for (i = 0; i < 2; i++) {
		sg_dma_address(&sg[i]) = loop->addr + REGION_AT + i * (REGION_LEN / 2 + gap);
		sg_dma_len(&sg[i]) = REGION_LEN / 2;
	}
	if (ib_map_mr_sg(loop->mr, sg, 2, NULL, PAGE_SIZE) != 2)
		loop_say(loop, "short");
	ib_update_fast_reg_key(loop->mr, ib_inc_rkey(loop->mr->rkey));
	post_registration(loop, access);
}

static void try_send(struct loop *loop)
{
	receive(loop, 200, 0);
	send(loop, 100, IB_SEND_SIGNALED);
	say_next(loop, &loop->sender);
	say_next(loop, &loop->receiver);
	say_bytes(loop, LOOP_HALF, 0, clamp(loop->wc.byte_len, 1U, 200U));
}

static void try_too_long(struct loop *loop)
{
	receive(loop, 99, 0);
	send(loop, 100, IB_SEND_SIGNALED);
	say_next(loop, &loop->sender);
	say_next(loop, &loop->receiver);
}

static void try_local_key(struct loop *loop)
{
	receive(loop, 200, 0);
	post(loop, (struct ib_rdma_wr) { .wr.opcode = IB_WR_SEND }, 100, loop->mr->lkey);
	say_next(loop, &loop->sender);
}

static void try_write(struct loop *loop)
{
	expose(loop, WRITABLE, 0);
	if (loop->wc.status)
		return;
	write(loop, loop->mr->rkey, 0, REGION_LEN);
	say_bytes(loop, REGION_AT, 0, REGION_LEN);
}

static void try_refused(struct loop *loop, int access, u32 key_change, int offset)
{
	expose(loop, access, 0);
	write(loop, loop->mr->rkey ^ key_change, offset, 8);
	say_bytes(loop, REGION_AT, 0, 8);
}

static void try_past_end(struct loop *loop)
{
	try_refused(loop, WRITABLE, 0, REGION_LEN - 7);
}

static void try_before_start(struct loop *loop)
{
	try_refused(loop, WRITABLE, 0, -1);
}

static void try_stale_key(struct loop *loop)
{
	try_refused(loop, WRITABLE, 1, 0);
}

static void try_no_right(struct loop *loop)
{
	try_refused(loop, IB_ACCESS_LOCAL_WRITE, 0, 0);
}

static void try_registered_twice(struct loop *loop)
{
	expose(loop, WRITABLE, 0);
	post_registration(loop, WRITABLE);
}

static void try_local_invalidate(struct loop *loop)
{
	struct ib_send_wr wr = { .opcode = IB_WR_LOCAL_INV, .send_flags = IB_SEND_SIGNALED };

	expose(loop, WRITABLE, 0);
	wr.ex.invalidate_rkey = loop->mr->rkey;
	ib_post_send(loop->receiver.qp, &wr, NULL);
	say_next(loop, &loop->receiver);
	write(loop, loop->mr->rkey, 0, 8);
}

static void try_remote_invalidate(struct loop *loop)
{
	expose(loop, WRITABLE, 0);
	receive(loop, 200, 0);
	post(loop, (struct ib_rdma_wr) {
		.wr = { .opcode = IB_WR_SEND_WITH_INV, .ex.invalidate_rkey = loop->mr->rkey },
	}, 100, loop->pd->local_dma_lkey);
	say_next(loop, &loop->receiver);
	if (loop->wc.wc_flags & IB_WC_WITH_INVALIDATE)
		loop_say(loop, loop->wc.ex.invalidate_rkey == loop->mr->rkey ? "its key" : "another key");
	write(loop, loop->mr->rkey, 0, 8);
}

static void try_gaps(struct loop *loop)
{
	expose(loop, WRITABLE, 24);
	write(loop, loop->mr->rkey, 0, REGION_LEN);
	say_bytes(loop, REGION_AT, 0, REGION_LEN / 2);
	say_bytes(loop, REGION_AT + REGION_LEN / 2 + 24, REGION_LEN / 2, REGION_LEN / 2);
}

static void try_not_ready(struct loop *loop)
{
	send(loop, 100, IB_SEND_SIGNALED);
	say_next(loop, &loop->sender);
	if (loop->wc.status)
		return;
	receive(loop, 200, 0);
	say_next(loop, &loop->sender);
}

static void fail_receiver(struct loop *loop)
{
	ib_modify_qp(loop->receiver.qp, &(struct ib_qp_attr) { .qp_state = IB_QPS_ERR }, IB_QP_STATE);
}

/* An unsignalled request completes too, if it fails. */
static void try_flush(struct loop *loop)
{
	receive(loop, 200, 0);
	fail_receiver(loop);
	say_next(loop, &loop->receiver);
	send(loop, 100, 0);
	send(loop, 100, 0);
	say_next(loop, &loop->sender);
	say_next(loop, &loop->sender);
}

/* An entry is taken until a completion that covers it has been polled. */
static void try_full_queues(struct loop *loop)
{
	int i;

	for (i = 0; i < LOOP_DEPTH; i++)
		receive(loop, 200, 0);
	loop_say(loop, receive(loop, 200, 0) ? "full" : "room");
	for (i = 1; i <= LOOP_DEPTH; i++)
		send(loop, 100, i == LOOP_DEPTH ? IB_SEND_SIGNALED : 0);
	for (i = 0; i < LOOP_DEPTH; i++)
		loop_next(loop, &loop->receiver);
	loop_say(loop, send(loop, 100, 0) ? "full" : "room");
	say_next(loop, &loop->sender);
	loop_say(loop, send(loop, 100, 0) ? "full" : "room");
}

static void try_cq_overrun(struct loop *loop)
{
	int i;

	for (i = 0; i < LOOP_DEPTH; i++) {
		receive(loop, 200, 0);
		send(loop, 100, IB_SEND_SIGNALED);
	}
	say_event(loop, IB_EVENT_CQ_ERR);
}

static void try_shared(struct loop *loop)
{
	u64 id;

	for (id = 1; id <= 3; id++)
		receive(loop, 200, id);
	ib_modify_srq(loop->srq, &(struct ib_srq_attr) { .srq_limit = 2 }, IB_SRQ_LIMIT);
	for (id = 1; id <= 2; id++) {
		send(loop, 100, 0);
		loop_say(loop, !loop_next(loop, &loop->receiver) && loop->wc.wr_id == id &&
			 loop->wc.qp == loop->receiver.qp ? "in order" : "wrong");
	}
	say_bytes(loop, LOOP_HALF, 0, 100);
	say_event(loop, IB_EVENT_SRQ_LIMIT_REACHED);
	fail_receiver(loop);
	say_event(loop, IB_EVENT_QP_LAST_WQE_REACHED);
}

const struct rule rules[] = {
	{ "send", try_send },
	{ "too long", try_too_long },
	{ "local key", try_local_key },
	{ "write", try_write },
	{ "past the end", try_past_end },
	{ "before the start", try_before_start },
	{ "stale key", try_stale_key },
	{ "no right", try_no_right },
	{ "other domain", try_write, { .other_domain = true } },
	{ "registered twice", try_registered_twice },
	{ "local invalidate", try_local_invalidate },
	{ "remote invalidate", try_remote_invalidate },
	{ "gaps", try_gaps, { .gaps = true } },
	{ "not ready", try_not_ready, { .rnr_retries = 2 } },
	{ "not ready for ever", try_not_ready, { .rnr_retries = 7 } },
	{ "flush", try_flush },
	{ "full queues", try_full_queues },
	{ "CQ overrun", try_cq_overrun, { .small_cq = true } },
	{ "shared receives", try_shared, { .shared = true } },
	{}
};
