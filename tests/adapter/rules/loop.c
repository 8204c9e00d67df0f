// SPDX-License-Identifier: GPL-2.0
/* Loading this tries each rule of the verbs on one device, and logs what came of it. */
#include <linux/delay.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/rdma_cm.h>

#include "loop.h"

#define PATIENCE	(2 * HZ)
#define ACK_TIMEOUT	14		/* 67 ms */
#define RNR_TIMER	20		/* 10 ms */

static char *address = "";
module_param(address, charp, 0);
MODULE_PARM_DESC(address, "This node's, on the device");

void loop_say(struct loop *loop, const char *words)
{
	size_t len = strlen(loop->seen);

	snprintf(loop->seen + len, sizeof(loop->seen) - len, "%s %s", len ? "," : "", words);
}

int loop_next(struct loop *loop, const struct loop_end *end)
{
	unsigned long limit = jiffies + PATIENCE;

	while (ib_poll_cq(end->cq, 1, &loop->wc) < 1) {
		if (time_after(jiffies, limit))
			return LOOP_NOTHING;
		usleep_range(1000, 2000);
	}
	return loop->wc.status;
}

bool loop_had(struct loop *loop, enum ib_event_type event)
{
	unsigned long limit = jiffies + PATIENCE;

	while (!test_bit(event, &loop->events) && time_before(jiffies, limit))
		usleep_range(1000, 2000);
	return test_bit(event, &loop->events);
}

static void note_event(struct ib_event *event, void *context)
{
	set_bit(event->event, &((struct loop *)context)->events);
}

static int create_end(struct loop *loop, struct loop_end *end, u32 cq_entries, struct ib_srq *srq)
{
	struct ib_cq_init_attr cq = { .cqe = cq_entries };
	struct ib_qp_init_attr qp = {
		.event_handler = note_event, .qp_context = loop, .srq = srq,
		.qp_type = IB_QPT_RC, .sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { LOOP_DEPTH, srq ? 0 : LOOP_DEPTH, 1, !srq },
	};

	end->cq = ib_create_cq(loop->ib, NULL, note_event, loop, &cq);
	if (IS_ERR(end->cq))
		return PTR_ERR(end->cq);
	qp.send_cq = end->cq;
	qp.recv_cq = end->cq;
	end->qp = ib_create_qp(loop->pd, &qp);
	return PTR_ERR_OR_ZERO(end->qp);
}

static int connect(struct ib_qp *qp, const struct ib_qp *to, const struct ib_gid_attr *gid,
		   u8 rnr_retries)
{
	static const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		[IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		[IB_QPS_RTS] = IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_SQ_PSN |
			       IB_QP_MAX_QP_RD_ATOMIC,
	};
	struct ib_qp_attr attr = {
		.port_num = 1, .qp_access_flags = IB_ACCESS_REMOTE_WRITE, .path_mtu = IB_MTU_1024,
		.dest_qp_num = to->qp_num, .min_rnr_timer = RNR_TIMER, .timeout = ACK_TIMEOUT,
		.retry_cnt = 6, .rnr_retry = rnr_retries,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 },
	};
	union ib_gid own = gid->gid;
	int err = rdma_read_gid_l2_fields(gid, NULL, attr.ah_attr.roce.dmac);

	rdma_ah_set_grh(&attr.ah_attr, &own, 0, gid->index, 64, 0);
	for (attr.qp_state = IB_QPS_INIT; attr.qp_state <= IB_QPS_RTS && !err; attr.qp_state++)
		err = ib_modify_qp(qp, &attr, IB_QP_STATE | masks[attr.qp_state]);
	return err;
}

static int create(struct loop *loop, const struct loop_options *options,
		  const struct ib_gid_attr *gid)
{
	struct ib_srq_init_attr srq = { note_event, loop, .attr = { LOOP_DEPTH, 1 } };

	loop->pd = ib_alloc_pd(loop->ib, 0);
	loop->other_pd = ib_alloc_pd(loop->ib, 0);
	if (IS_ERR(loop->pd) || IS_ERR(loop->other_pd))
		return -ENOMEM;
	loop->mr = ib_alloc_mr(options->other_domain ? loop->other_pd : loop->pd,
			       options->gaps ? IB_MR_TYPE_SG_GAPS : IB_MR_TYPE_MEM_REG, 4);
	if (options->shared)
		loop->srq = loop->ib->attrs.max_srq ? ib_create_srq(loop->pd, &srq) : ERR_PTR(-EINVAL);

	return PTR_ERR_OR_ZERO(loop->mr) ?: PTR_ERR_OR_ZERO(loop->srq) ?:
	       create_end(loop, &loop->sender, options->small_cq ? 1 : 2 * LOOP_DEPTH, NULL) ?:
	       create_end(loop, &loop->receiver, 2 * LOOP_DEPTH, loop->srq) ?:
	       connect(loop->receiver.qp, loop->sender.qp, gid, 0) ?:
	       connect(loop->sender.qp, loop->receiver.qp, gid, options->rnr_retries);
}

static void destroy_end(struct loop_end *end)
{
	if (!IS_ERR_OR_NULL(end->qp))
		ib_destroy_qp(end->qp);
	if (!IS_ERR_OR_NULL(end->cq))
		ib_destroy_cq(end->cq);
}

static void destroy(struct loop *loop)
{
	destroy_end(&loop->sender);
	destroy_end(&loop->receiver);
	if (!IS_ERR_OR_NULL(loop->srq))
		ib_destroy_srq(loop->srq);
	if (!IS_ERR_OR_NULL(loop->mr))
		ib_dereg_mr(loop->mr);
	if (!IS_ERR_OR_NULL(loop->other_pd))
		ib_dealloc_pd(loop->other_pd);
	if (!IS_ERR_OR_NULL(loop->pd))
		ib_dealloc_pd(loop->pd);
}

static int try_rule(const struct rule *rule, const struct ib_gid_attr *gid)
{
	struct loop loop = { .ib = gid->device, .bytes = kzalloc(2 * LOOP_HALF, GFP_KERNEL) };
	int i;

	if (!loop.bytes)
		return -ENOMEM;
	for (i = 0; i < LOOP_HALF; i++)
		loop.bytes[i] = i % 251;
	loop.addr = ib_dma_map_single(loop.ib, loop.bytes, 2 * LOOP_HALF, DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(loop.ib, loop.addr)) {
		kfree(loop.bytes);
		return -ENOMEM;
	}

	if (create(&loop, &rule->options, gid))
		loop_say(&loop, "unsupported");
	else
		rule->try(&loop);
	pr_info("rule %s:%s\n", rule->name, loop.seen);
	destroy(&loop);
	ib_dma_unmap_single(loop.ib, loop.addr, 2 * LOOP_HALF, DMA_BIDIRECTIONAL);
	kfree(loop.bytes);
	return 0;
}

static int ignore_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

static int __init rules_init(void)
{
	struct rdma_cm_id *id = rdma_create_id(&init_net, ignore_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	struct sockaddr_in at = { AF_INET, 0, { in_aton(address) } };
	const struct rule *rule;
	int err;

	if (IS_ERR(id))
		return (int)PTR_ERR(id);
	err = rdma_bind_addr(id, (struct sockaddr *)&at) ?: id->device ? 0 : -ENODEV;
	for (rule = rules; rule->name && !err; rule++)
		err = try_rule(rule, id->route.addr.dev_addr.sgid_attr);
	rdma_destroy_id(id);
	return err;
}

static void __exit rules_exit(void)
{
}

module_init(rules_init);
module_exit(rules_exit);
MODULE_DESCRIPTION("Tries the rules of the verbs on a device of the lab");
MODULE_LICENSE("GPL");
