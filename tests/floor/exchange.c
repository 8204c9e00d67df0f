// SPDX-License-Identifier: GPL-2.0
/*
 * One operation is a script, with a letter for each message: the client's in
 * lower case and the server's in upper. "s" is a plain message; "r" registers
 * the buffer and says where it is; "w" writes there, and ends the key.
 */
#include <linux/ctype.h>
#include <linux/module.h>

#include "floor.h"

#define LANES_MAX	32
#define STEPS_MAX	6
#define RECEIVES	(2 * LANES_MAX)
#define SENDS		(2 * STEPS_MAX * LANES_MAX)

/* As large as the driver's: a request or reply of lst, and a control message. */
#define PLAIN_BYTES	280
#define CONTROL_BYTES	84

static char script[STEPS_MAX + 1] = "sS";
static uint size = 4096;
static uint lanes = 1;
static ulong operations;
static ulong errors;
module_param_string(script, script, sizeof(script), 0);
module_param(size, uint, 0);
module_param(lanes, uint, 0);
module_param(operations, ulong, 0444);
module_param(errors, ulong, 0444);

struct note {
	u32 lane;
	u32 step;
	u32 key;
	u64 addr;
	u8 rest[PLAIN_BYTES - 24];
};

struct receive {
	struct ib_cqe cqe;
	struct note note;
};

struct lane {
	struct ib_mr *mr;
	void *buffer;
	u64 addr;
	struct note notes[STEPS_MAX];
};

static struct side {
	struct ib_qp *qp;
	struct ib_device *ib;
	u64 addr;			/* of this structure */
	bool server;
	struct ib_cqe sent;
	struct receive receives[RECEIVES];
	struct lane lanes[LANES_MAX];
} *side;

static struct ib_sge gather(const struct note *note, u32 len)
{
	return (struct ib_sge) {
		side->addr + ((const void *)note - (void *)side), len, side->qp->pd->local_dma_lkey
	};
}

static void sent(struct ib_cq *cq, struct ib_wc *wc)
{
	errors += wc->status && wc->status != IB_WC_WR_FLUSH_ERR;
}

static void expose(struct lane *lane, struct note *note, struct ib_reg_wr *reg)
{
	struct scatterlist sg;

	sg_init_one(&sg, lane->buffer, size);
	sg_dma_address(&sg) = lane->addr;
	sg_dma_len(&sg) = size;
	errors += ib_map_mr_sg(lane->mr, &sg, 1, NULL, PAGE_SIZE) != 1;
	ib_update_fast_reg_key(lane->mr, ib_inc_rkey(lane->mr->rkey));
	reg->wr.opcode = IB_WR_REG_MR;
	reg->mr = lane->mr;
	reg->key = lane->mr->rkey;
	reg->access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
	note->key = reg->key;
	note->addr = lane->mr->iova;
}

static void post_step(const struct note *last, u32 step)
{
	struct lane *lane = &side->lanes[last->lane];
	struct note *note = &lane->notes[step];
	char kind = tolower(script[step]);
	struct ib_sge message = gather(note, kind == 's' ? PLAIN_BYTES : CONTROL_BYTES);
	struct ib_sge bulk = { lane->addr, size, message.lkey };
	struct ib_send_wr send = {
		.wr_cqe = &side->sent,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
		.sg_list = &message,
		.num_sge = 1,
	};
	struct ib_send_wr before = { .next = &send, .wr_cqe = &side->sent };
	struct ib_rdma_wr write = { before, last->addr, last->key };
	struct ib_reg_wr reg = { before };
	struct ib_send_wr *first = &send;

	note->lane = last->lane;
	note->step = step;
	if (kind == 'r') {
		expose(lane, note, &reg);
		first = &reg.wr;
	} else if (kind == 'w') {
		write.wr.opcode = IB_WR_RDMA_WRITE;
		write.wr.sg_list = &bulk;
		write.wr.num_sge = 1;
		send.opcode = IB_WR_SEND_WITH_INV;
		send.ex.invalidate_rkey = last->key;
		first = &write.wr;
	}
	errors += !!ib_post_send(side->qp, first, NULL);
}

static void post_receive(struct receive *receive)
{
	struct ib_sge sge = gather(&receive->note, sizeof(receive->note));
	struct ib_recv_wr wr = { .wr_cqe = &receive->cqe, .sg_list = &sge, .num_sge = 1 };

	errors += !!ib_post_recv(side->qp, &wr, NULL);
}

static void carry_on(const struct note *last, u32 step)
{
	for (; script[step] && isupper(script[step]) == side->server; step++)
		post_step(last, step);
}

static void received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct receive *receive = container_of(wc->wr_cqe, struct receive, cqe);
	const struct note *note = &receive->note;
	u32 next = note->step + 1;

	if (wc->status || note->lane >= lanes || note->step >= strlen(script)) {
		errors += wc->status != IB_WC_WR_FLUSH_ERR;
		return;
	}
	if (!script[next]) {
		operations++;
		next = 0;
	}
	carry_on(note, next);
	post_receive(receive);
}

int floor_size_qp(struct ib_qp_init_attr *attr)
{
	if (!lanes || lanes > LANES_MAX || !size || size > SZ_1M || !islower(script[0]) ||
	    !isupper(script[strlen(script) - 1]))
		return -EINVAL;
	attr->cap = (struct ib_qp_cap) { SENDS, RECEIVES + 1, 1, 1 };
	return 0;
}

int floor_prepare(struct ib_qp *qp, bool server)
{
	u32 i;

	side = kzalloc(sizeof(*side), GFP_KERNEL);
	if (!side)
		return -ENOMEM;
	side->qp = qp;
	side->ib = qp->device;
	side->addr = ib_dma_map_single(side->ib, side, sizeof(*side), DMA_BIDIRECTIONAL);
	side->server = server;
	side->sent.done = sent;
	for (i = 0; i < lanes; i++) {
		struct lane *lane = &side->lanes[i];

		lane->buffer = kzalloc(size, GFP_KERNEL);
		lane->mr = ib_alloc_mr(qp->pd, IB_MR_TYPE_MEM_REG, size / PAGE_SIZE + 2);
		if (!lane->buffer || IS_ERR(lane->mr))
			return -ENOMEM;
		lane->addr = ib_dma_map_single(side->ib, lane->buffer, size, DMA_BIDIRECTIONAL);
	}
	for (i = 0; i < RECEIVES; i++) {
		side->receives[i].cqe.done = received;
		post_receive(&side->receives[i]);
	}
	return 0;
}

void floor_begin(void)
{
	struct note first = {};

	for (; first.lane < lanes; first.lane++)
		carry_on(&first, 0);
}

void floor_release(void)
{
	u32 i;

	for (i = 0; side && i < lanes; i++) {
		if (!IS_ERR_OR_NULL(side->lanes[i].mr))
			ib_dereg_mr(side->lanes[i].mr);
		if (side->lanes[i].addr)
			ib_dma_unmap_single(side->ib, side->lanes[i].addr, size, DMA_BIDIRECTIONAL);
		kfree(side->lanes[i].buffer);
	}
	if (side)
		ib_dma_unmap_single(side->ib, side->addr, sizeof(*side), DMA_BIDIRECTIONAL);
	kfree(side);
}
