// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "conn.h"
#include "recv.h"
#include "srq.h"
#include "lnd/engine/mem/device.h"
#include "lnd/params.h"

/* After a post that failed, and between shortages at full size. */
#define RETRY	(HZ / 10)

static void tend_in(struct o2ib_srq *srq, unsigned long delay)
{
	mod_delayed_work(o2ib_reclaim_wq, &srq->tend, delay);
}

/* May run in interrupt context. */
static void o2ib_srq_event(struct ib_event *event, void *context)
{
	struct o2ib_srq *srq = context;

	if (event->event == IB_EVENT_SRQ_ERR) {
		WRITE_ONCE(srq->failed, true);
		tend_in(srq, 0);
	} else if (event->event == IB_EVENT_SRQ_LIMIT_REACHED) {
		WRITE_ONCE(srq->ran_short, true);
		tend_in(srq, 0);
	}
}

static void o2ib_srq_buffer_ready(struct o2ib_waiter *waiter)
{
	tend_in(container_of(waiter, struct o2ib_srq, waiter), 0);
}

/*
 * The count goes first, so that two who post at once cannot both take the last
 * place. If it returns false, the receive is the CPU's again.
 */
static __always_inline bool post(struct o2ib_srq *srq, struct o2ib_rx *rx)
{
	u32 posted = atomic_fetch_inc(&srq->posted);
	struct ib_recv_wr wr = o2ib_recv_request(rx);
	const struct ib_recv_wr *bad;

	if (o2ib_share_keeps(&srq->share, posted)) {
		o2ib_dma_msg_to_device(srq->pool->dev, &rx->buf.dma, O2IB_MSG_SIZE);
		if (likely(!ib_post_srq_recv(srq->ib, &wr, &bad)))
			return true;
		o2ib_dma_msg_to_cpu(srq->pool->dev, &rx->buf.dma, O2IB_MSG_SIZE);
		tend_in(srq, RETRY);
	}
	atomic_dec(&srq->posted);
	return false;
}

static void release(struct o2ib_srq *srq, struct o2ib_rx *rx)
{
	lockdep_assert_held(&srq->receives_lock);
	hlist_del(&rx->buf.node);
	srq->share.owned--;
	o2ib_msgpool_return(&srq->pool->receives, &rx->buf);
}

/* A few are posted whatever the user holds: it may hold that until another message has come. */
static bool may_take(struct o2ib_srq *srq)
{
	return srq->share.owned < O2IB_SHARE_BASE + srq->share.missing ||
	       atomic_read(&srq->posted) < O2IB_SHARE_BASE / 4 + srq->share.missing ||
	       !o2ib_msgpool_is_too_large(&srq->pool->receives);
}

/* Returns false if it needs no more, or can have none now. */
static bool add_receive(struct o2ib_srq *srq)
{
	struct o2ib_msgbuf *buf = NULL;
	bool added = false;

	spin_lock(&srq->receives_lock);
	if (o2ib_share_lacks(&srq->share, atomic_read(&srq->posted)) && may_take(srq))
		buf = o2ib_msgpool_take(&srq->pool->receives, &srq->waiter);
	if (buf) {
		struct o2ib_rx *rx = container_of(buf, struct o2ib_rx, buf);

		o2ib_recv_init(rx, srq->pool->dev, NULL);
		hlist_add_head(&buf->node, &srq->receives);
		srq->share.owned++;
		added = post(srq, rx);
		if (!added)
			release(srq, rx);
	}
	spin_unlock(&srq->receives_lock);
	return added;
}

void o2ib_srq_refill(struct o2ib_srq *srq)
{
	while (add_receive(srq))
		;
}

static noinline void shrink_by(struct o2ib_srq *srq, struct o2ib_rx *rx)
{
	spin_lock(&srq->receives_lock);
	release(srq, rx);
	spin_unlock(&srq->receives_lock);
	/* Others may have judged by the same counts, and let theirs go too. */
	if (o2ib_share_is_low(&srq->share, atomic_read(&srq->posted)))
		o2ib_srq_refill(srq);
}

void o2ib_srq_give_back(struct o2ib_srq *srq, struct o2ib_rx *rx)
{
	WRITE_ONCE(rx->done.conn, NULL);
	if (!post(srq, rx))
		shrink_by(srq, rx);
}

/*
 * Follow the bursts. A receive cannot be taken back, so a surplus goes only as
 * messages fill it, keepalives among them. Returns whether it had run short.
 */
static bool resize(struct o2ib_srq *srq)
{
	bool reported = READ_ONCE(srq->ran_short), ran_short;

	if (!reported && time_before(jiffies, srq->relax_at))
		return false;
	if (reported)
		WRITE_ONCE(srq->ran_short, false);
	WRITE_ONCE(srq->armed, false);
	srq->relax_at = jiffies + (unsigned long)READ_ONCE(o2ib_params.pool_idle) * HZ;

	spin_lock(&srq->receives_lock);
	ran_short = reported && o2ib_share_limit(&srq->share);
	if (ran_short)
		o2ib_share_ran_short(&srq->share);
	else
		o2ib_share_relax(&srq->share);
	spin_unlock(&srq->receives_lock);
	atomic_long_add(ran_short, &srq->pool->history->receive_shortages);
	return ran_short;
}

/* Only the device can tell how near a burst came to emptying the queue. */
static void arm(struct o2ib_srq *srq, u32 limit)
{
	struct ib_srq_attr attr = { .srq_limit = limit };
	unsigned int noio = memalloc_noio_save();

	WRITE_ONCE(srq->armed, true);
	/* If it cannot tell, the queue has no other way to grow. */
	if (ib_modify_srq(srq->ib, &attr, IB_SRQ_LIMIT)) {
		spin_lock(&srq->receives_lock);
		srq->share.wanted = max(srq->share.wanted, srq->share.capacity / 4);
		spin_unlock(&srq->receives_lock);
	}
	memalloc_noio_restore(noio);
}

static void o2ib_srq_tend_work(struct work_struct *work)
{
	struct o2ib_srq *srq = container_of(work, struct o2ib_srq, tend.work);
	bool called = READ_ONCE(srq->waiter.called);
	bool ran_short = resize(srq);
	u32 limit = o2ib_share_limit(&srq->share);

	/* Not every device tells the QPs too. */
	if (READ_ONCE(srq->failed)) {
		o2ib_cq_end_sharers(&srq->pool->cqs, srq);
		return;
	}
	o2ib_srq_refill(srq);
	if (called)
		o2ib_msgpool_pass_on(&srq->pool->receives, &srq->waiter);

	if (limit && !srq->armed) {
		/* While it is low for want of buffers, a longer queue would not help. */
		if (atomic_read(&srq->posted) < 2 * limit ||
		    (ran_short && srq->share.wanted == srq->share.capacity))
			queue_delayed_work(o2ib_reclaim_wq, &srq->tend, RETRY);
		else
			arm(srq, limit);
	}
	if (srq->share.wanted > O2IB_SHARE_BASE)
		queue_delayed_work(o2ib_reclaim_wq, &srq->tend,
				   max((long)(srq->relax_at - jiffies), 0L));
}

struct o2ib_srq *o2ib_srq_create(struct o2ib_pool *pool, u32 capacity)
{
	struct o2ib_srq *srq = kzalloc_node(sizeof(*srq), GFP_KERNEL, pool->numa_node);
	struct ib_srq_init_attr attr = {
		.event_handler = o2ib_srq_event,
		.srq_context = srq,
		.srq_type = IB_SRQT_BASIC,
		.attr.max_wr = capacity,
		.attr.max_sge = 1,
	};

	if (!srq)
		return NULL;
	kref_init(&srq->ref);
	srq->pool = pool;
	srq->share = o2ib_share_for(capacity);
	o2ib_waiter_init(&srq->waiter, o2ib_srq_buffer_ready);
	INIT_DELAYED_WORK(&srq->tend, o2ib_srq_tend_work);
	srq->relax_at = jiffies;
	spin_lock_init(&srq->receives_lock);
	srq->ib = ib_create_srq(pool->dev->pd, &attr);
	if (IS_ERR(srq->ib)) {
		kfree(srq);
		return NULL;
	}
	/* What one queue has posted is of no use to another. */
	o2ib_msgpool_reserve(&pool->receives, O2IB_SHARE_BASE);
	return srq;
}

/* With no promise left, its work neither takes a buffer nor calls the device. */
static void o2ib_srq_release(struct kref *ref)
{
	struct o2ib_srq *srq = container_of(ref, struct o2ib_srq, ref);
	struct hlist_node *next;
	struct o2ib_rx *rx;

	flush_work(&srq->tend.work);
	o2ib_msgpool_stop_waiting(&srq->pool->receives, &srq->waiter);
	ib_destroy_srq(srq->ib);
	cancel_delayed_work_sync(&srq->tend);

	hlist_for_each_entry_safe(rx, next, &srq->receives, buf.node) {
		o2ib_dma_msg_to_cpu(srq->pool->dev, &rx->buf.dma, O2IB_MSG_SIZE);
		o2ib_msgpool_return(&srq->pool->receives, &rx->buf);
	}
	o2ib_msgpool_reserve(&srq->pool->receives, -(int)O2IB_SHARE_BASE);
	kfree(srq);
}

void o2ib_srq_put(struct o2ib_srq *srq)
{
	kref_put(&srq->ref, o2ib_srq_release);
}

/* @conn is on the queue's CQ. It must leave even if this fails. */
int o2ib_srq_join(struct o2ib_conn *conn, struct o2ib_srq *srq)
{
	int err;

	kref_get(&srq->ref);
	conn->rq.srq = srq;
	conn->rq.shares = true;
	conn->rq.count = o2ib_receives_for(conn->terms.depth);
	err = o2ib_msgpool_expect(&srq->pool->receives, conn->rq.count, sizeof(struct o2ib_rx));
	spin_lock(&srq->receives_lock);
	srq->share.promise += conn->rq.count;
	spin_unlock(&srq->receives_lock);
	o2ib_srq_refill(srq);
	if (!READ_ONCE(srq->armed) && o2ib_share_limit(&srq->share))
		tend_in(srq, 0);
	return atomic_read(&srq->posted) ? 0 : err;
}

/* What @conn has not given back becomes its own, as its user may hold that for long. */
static void hand_over(struct o2ib_srq *srq, struct o2ib_conn *conn)
{
	struct hlist_node *next;
	struct o2ib_rx *rx;

	hlist_for_each_entry_safe(rx, next, &srq->receives, buf.node) {
		if (READ_ONCE(rx->done.conn) != conn)
			continue;
		hlist_del(&rx->buf.node);
		hlist_add_head(&rx->buf.node, &conn->rq.own);
		srq->share.owned--;
		o2ib_msgpool_disown(&srq->pool->receives);
	}
}

static bool may_have_lost_one(struct o2ib_conn *conn)
{
	return conn->handshake.begun && (conn->handshake.established || !conn->dialled) &&
	       (conn->dev->quirks.loses_receives || !completion_done(&conn->cq_link.last_receive));
}

/* Its QP is gone, and its last completion has been handled. */
void o2ib_srq_leave(struct o2ib_conn *conn)
{
	struct o2ib_srq *srq = conn->rq.srq;

	mutex_lock(&conn->lock);
	conn->rq.srq = NULL;
	spin_lock(&srq->receives_lock);
	srq->share.promise -= conn->rq.count;
	srq->share.missing += may_have_lost_one(conn);
	if (conn->rq.borrowed)
		hand_over(srq, conn);
	spin_unlock(&srq->receives_lock);
	mutex_unlock(&conn->lock);

	o2ib_msgpool_forget(&srq->pool->receives, conn->rq.count);
	o2ib_srq_refill(srq);
	o2ib_srq_put(srq);
}
