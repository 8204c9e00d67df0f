// SPDX-License-Identifier: GPL-2.0
/*
 * These are not the core's pool, which makes a large CQ on every vector, keeps
 * them until the device goes, and would go on handing out one that has failed.
 */
#include "conn.h"
#include "cq.h"
#include "send.h"
#include "srq.h"
#include "lnd/engine/mem/device.h"

/* Providers add one entry, and round up to a power of 2. */
#define SIZE_MIN	1024U
#define SIZE_DOUBLED	8192U
#define SIZE_MAX_SHARED	65536U

/* Seconds for a QP's flush to show; fewer once the device has reported it failed. */
#define FLUSH_LIMIT	30
#define FLUSH_LIMIT_FATAL	3

/* It follows the flush at once, on a device that reports it at all. */
#define LAST_RECEIVE_LIMIT	HZ

static_assert((int)O2IB_WC_WR_FLUSH_ERR == (int)IB_WC_WR_FLUSH_ERR);
static_assert((int)O2IB_WC_GENERAL_ERR == (int)IB_WC_GENERAL_ERR);

static u32 entries_for(const struct o2ib_conn *conn, bool shared)
{
	return shared ? conn->queues.send : conn->queues.cq;
}

static bool has_room(const struct o2ib_cq *cq, const struct o2ib_conn *conn)
{
	return !cq->broken && !atomic_read(&cq->doubts) &&
	       !(cq->srq && (READ_ONCE(cq->srq->failed) || o2ib_share_is_worn(&cq->srq->share))) &&
	       cq->size - cq->used >= entries_for(conn, cq->srq);
}

/* No driver tells which CPU a vector has, and irqbalance moves them. So that is observed. */
static bool may_be_near(const struct o2ib_conn *conn, u32 vector)
{
	int cpu = READ_ONCE(conn->dev->vector_cpus[vector]);

	return cpu < 0 || cpumask_test_cpu(cpu, conn->sched->cpus);
}

/* The least used of those with room, of which there are *@count. */
static struct o2ib_cq *emptiest(const struct o2ib_conn *conn, bool near, u32 *count)
{
	struct o2ib_cq *cq, *best = NULL;

	*count = 0;
	list_for_each_entry(cq, &conn->pool->cqs.list, node) {
		if (!has_room(cq, conn) || (near && !may_be_near(conn, cq->vector)))
			continue;
		++*count;
		if (!best || cq->used < best->used)
			best = cq;
	}
	return best;
}

static bool is_served(const struct o2ib_conn *conn, u32 vector)
{
	const struct o2ib_cq *cq;

	list_for_each_entry(cq, &conn->pool->cqs.list, node)
		if (cq->vector == vector && has_room(cq, conn))
			return true;
	return false;
}

/* The next that has no CQ with room, or a negative number. */
static int free_vector(const struct o2ib_conn *conn, bool near)
{
	u32 i;

	for (i = 0; i < conn->dev->vectors; i++) {
		u32 vector = (conn->pool->cqs.next_vector + i) % conn->dev->vectors;

		if ((!near || may_be_near(conn, vector)) && !is_served(conn, vector))
			return (int)vector;
	}
	return -1;
}

/* An eighth of it is for shared receives, if that can be had. */
static bool try_size(const struct o2ib_conn *conn, struct o2ib_cq *cq, u32 size)
{
	u32 shared = min(size / 8, conn->dev->limits.shared);

	cq->ib = ib_alloc_cq(conn->dev->ib, cq, (int)size, (int)cq->vector, IB_POLL_SOFTIRQ);
	if (IS_ERR(cq->ib))
		return false;
	if (shared && size - shared >= entries_for(conn, true))
		cq->srq = o2ib_srq_create(conn->pool, shared);
	cq->size = size - (cq->srq ? shared : 0);
	return true;
}

/*
 * Each is as large as all before it, and later a quarter of that. So a client's
 * is small, and a server has few with little unused. Some providers need
 * contiguous memory, so a smaller one may have to do.
 */
static bool allocate(const struct o2ib_conn *conn, struct o2ib_cq *cq)
{
	u32 size = max(clamp(cq->set->used, SIZE_MIN, SIZE_DOUBLED), cq->set->used / 4);

	size = max(min(size, SIZE_MAX_SHARED), conn->queues.cq + 1);
	for (size = roundup_pow_of_two(size); size > conn->queues.cq; size /= 2)
		if (try_size(conn, cq, min(size - 1, conn->dev->limits.cq)))
			return true;
	return false;
}

static struct o2ib_cq *create(const struct o2ib_conn *conn, u32 vector)
{
	struct o2ib_cq *cq = kzalloc_node(sizeof(*cq), GFP_KERNEL, conn->sched->numa_node);
	struct o2ib_cqs *set = &conn->pool->cqs;

	if (!cq)
		return NULL;
	cq->set = set;
	cq->cpu = &conn->dev->vector_cpus[vector];
	cq->vector = vector;
	INIT_LIST_HEAD(&cq->conns);
	INIT_LIST_HEAD(&cq->parked);
	if (!allocate(conn, cq)) {
		kfree(cq);
		return NULL;
	}
	list_add_tail(&cq->node, &set->list);
	WRITE_ONCE(set->count, set->count + 1);
	set->next_vector = vector + 1;
	return cq;
}

/* As many vectors are used as there are threads to keep busy. */
static struct o2ib_cq *choose(const struct o2ib_conn *conn, bool near)
{
	u32 count;
	struct o2ib_cq *cq = emptiest(conn, near, &count);
	int vector = count < READ_ONCE(conn->sched->nthreads) ? free_vector(conn, near) : -1;

	return (vector < 0 ? NULL : create(conn, vector)) ?: cq;
}

/* Give @conn its part of a CQ, if it can be on a vector in its partition. */
int o2ib_cq_join(struct o2ib_conn *conn)
{
	struct o2ib_cqs *set = &conn->pool->cqs;
	struct o2ib_cq *cq;

	mutex_lock(&set->lock);
	cq = choose(conn, true) ?: choose(conn, false);
	if (cq) {
		conn->cq_link.cq = cq;
		conn->cq_link.entries = entries_for(conn, cq->srq);
		conn->cq_link.vector = cq->vector;
		cq->used += conn->cq_link.entries;
		set->used += conn->cq_link.entries;
		list_add(&conn->cq_link.node, &cq->conns);
	}
	mutex_unlock(&set->lock);
	return cq ? 0 : -ENOMEM;
}

/*
 * For IB_EVENT_QP_FATAL, which is also all that a QP hears of its CQ's failure.
 * The CQ takes no new connection until this one's teardown has told which it was.
 */
void o2ib_cq_doubt(struct o2ib_conn *conn)
{
	if (!xchg(&conn->cq_link.doubts, 1))
		atomic_inc(&conn->cq_link.cq->doubts);
}

int o2ib_cq_flush(struct o2ib_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	return ib_modify_qp(conn->qp, &attr, IB_QP_STATE);
}

static void o2ib_cq_probe_done(struct ib_cq *cq, struct ib_wc *wc)
{
	complete(&container_of(wc->wr_cqe, struct o2ib_cq_link, probe_cqe)->probed);
}

static bool is_hopeless(const struct o2ib_conn *conn)
{
	return READ_ONCE(conn->cq_link.cq->broken) || READ_ONCE(conn->dev->fatal);
}

/* With a shared queue it is a send, which must follow the last receive into the CQ. */
static int post_probe(struct o2ib_conn *conn)
{
	struct ib_cqe *cqe = &conn->cq_link.probe_cqe;
	struct ib_rdma_wr write = { .wr = { .wr_cqe = cqe, .opcode = IB_WR_RDMA_WRITE } };
	struct ib_recv_wr recv = { .wr_cqe = cqe };

	if (!conn->rq.srq)
		return ib_post_recv(conn->qp, &recv, NULL);
	if (conn->handshake.begun && !is_hopeless(conn))
		wait_for_completion_timeout(&conn->cq_link.last_receive, LAST_RECEIVE_LIMIT);
	write.wr.send_flags = IB_SEND_SIGNALED;
	return ib_post_send(conn->qp, &write.wr, NULL);
}

/* Whether the QP can be flushed, and its CQ still works. It uses the drain's entry. */
static bool probe(struct o2ib_conn *conn)
{
	int seconds;

	conn->cq_link.probe_cqe.done = o2ib_cq_probe_done;
	init_completion(&conn->cq_link.probed);
	if (o2ib_cq_flush(conn) || post_probe(conn))
		return false;

	for (seconds = 0; !is_hopeless(conn); seconds++) {
		if (seconds >= (READ_ONCE(conn->cq_link.doubts) ? FLUSH_LIMIT_FATAL : FLUSH_LIMIT))
			break;
		if (wait_for_completion_timeout(&conn->cq_link.probed, HZ))
			return true;
	}
	return false;
}

static void log_broken(const struct o2ib_conn *conn)
{
	pr_warn_ratelimited("%s: a completion queue of %s has failed, and its connections are closed; check this node's RDMA device\n",
			    O2IB_NID_TEXT(conn->iface->self.nid), conn->path.device);
}

static void end_all(struct o2ib_cq *cq)
{
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &cq->conns, cq_link.node)
		o2ib_conn_end(conn, O2IB_CAUSE_LOCAL_ERROR, -EIO);
}

/* For a shared queue that has failed. Its CQ may be gone. */
void o2ib_cq_end_sharers(struct o2ib_cqs *set, const struct o2ib_srq *srq)
{
	struct o2ib_cq *cq;

	mutex_lock(&set->lock);
	list_for_each_entry(cq, &set->list, node)
		if (cq->srq == srq)
			end_all(cq);
	mutex_unlock(&set->lock);
}

/* A QP that was not drained may leave completions behind. Only freeing the CQ is rid of those. */
static void condemn(struct o2ib_cq *cq, const struct o2ib_conn *finder)
{
	mutex_lock(&cq->set->lock);
	if (!cq->broken) {
		WRITE_ONCE(cq->broken, true);
		if (!READ_ONCE(finder->dev->fatal))
			log_broken(finder);
		end_all(cq);
	}
	mutex_unlock(&cq->set->lock);
	/* After this no softirq looks for a shared receive's connection in its QP. */
	if (cq->srq)
		synchronize_rcu();
}

/*
 * The core gives the user of ib_alloc_cq() no event for a CQ that has failed,
 * and ib_drain_qp() would wait on one for ever. So a probe goes first. With a
 * shared queue that is the whole drain: the core's would poll beside the softirq.
 * Returns whether every completion of the QP has been polled.
 */
bool o2ib_cq_drain(struct o2ib_conn *conn)
{
	bool drained = probe(conn);

	if (drained && !conn->rq.srq)
		ib_drain_qp(conn->qp);
	if (drained && !READ_ONCE(conn->dev->fatal))
		return true;
	condemn(conn->cq_link.cq, conn);
	return false;
}

static void destroy(struct o2ib_cq *cq)
{
	struct o2ib_conn *conn, *next;

	/* The core's softirq arms the CQ after the point that ib_free_cq() waits for. */
	synchronize_rcu();
	ib_free_cq(cq->ib);
	if (cq->srq)
		o2ib_srq_put(cq->srq);
	list_for_each_entry_safe(conn, next, &cq->parked, cq_link.node) {
		/* Its work may be running, and finish it as soon as the signal is set. */
		kref_get(&conn->ref);
		o2ib_conn_signal(conn, O2IB_SIGNAL_CQ_FREED);
		o2ib_conn_put(conn);
	}
	kfree(cq);
}

/**
 * o2ib_cq_leave() - give up a connection's part of its CQ, once its QP is gone
 * @conn: the connection
 * @drained: what o2ib_cq_drain() returned
 *
 * Return: true if no completion can come any more. Otherwise @conn gets
 * O2IB_SIGNAL_CQ_FREED once that is so, which may be before this returns.
 */
bool o2ib_cq_leave(struct o2ib_conn *conn, bool drained)
{
	struct o2ib_cq *cq = conn->cq_link.cq;
	struct o2ib_cqs *set = cq->set;
	bool last;

	mutex_lock(&set->lock);
	list_del(&conn->cq_link.node);
	cq->used -= conn->cq_link.entries;
	set->used -= conn->cq_link.entries;
	atomic_sub(conn->cq_link.doubts, &cq->doubts);
	last = list_empty(&cq->conns);
	if (last) {
		list_del(&cq->node);
		WRITE_ONCE(set->count, set->count - 1);
	} else if (!drained) {
		list_add(&conn->cq_link.node, &cq->parked);
	}
	mutex_unlock(&set->lock);

	if (last)
		destroy(cq);
	return drained || last;
}

void o2ib_emit_completion(const struct o2ib_conn *conn, const struct o2ib_done *done,
			  enum o2ib_opcode opcode, u8 type, u32 bytes, u64 since_ns)
{
	u32 status = done ? done->status : IB_WC_SUCCESS;
	struct o2ib_rec_completion rec = {
		.conn = o2ib_conn_record(conn, sizeof(rec)),
		.latency_ns = since_ns ? (conn->now_ns ?: ktime_get_ns()) - since_ns : 0,
		.status = status,
		.vendor_err = status ? done->vendor_err : 0,
		.opcode = opcode,
		.type = type,
		.bytes = status ? 0 : bytes,
	};

	trace_o2ib_cq_completion(&rec, rec.conn.peer, rec.latency_ns, rec.bytes,
				 O2IB_CODES(status, opcode, type));
}

/* Returns its job if that has to be added. */
static __always_inline struct o2ib_job *call(struct o2ib_conn *conn)
{
	if (atomic_inc_return(&conn->serve.calls) > 1)
		return NULL;
	kref_get(&conn->ref);
	return &conn->serve.job;
}

/* Have a thread serve @conn, which the caller keeps alive. From a task or a softirq. */
void o2ib_serve_soon(struct o2ib_conn *conn)
{
	struct o2ib_job *job = call(conn);

	local_bh_disable();
	o2ib_sched_hurry(conn->sched, job, false);
	local_bh_enable();
}

/* In softirq: @conn has a completion listed, which is its @first unless a wakeup was deferred. */
static __always_inline void hurry(const struct o2ib_cq *cq, struct o2ib_conn *conn, bool first,
				  u64 now, bool can_wait)
{
	int cpu = smp_processor_id();

	if (READ_ONCE(*cq->cpu) != cpu)
		WRITE_ONCE(*cq->cpu, cpu);
	WRITE_ONCE(conn->serve.wakeups.woken_ns, now);
	conn->serve.deferred = o2ib_sched_hurry(conn->sched, first ? call(conn) : NULL, can_wait);
}

/* For o2ib_pass_up(), where no thread is on its way. */
void o2ib_pass_up_first(struct ib_cq *cq, struct o2ib_done *done, u64 *can_wait_since)
{
	struct o2ib_conn *conn = done->conn;
	u64 now = ktime_get_ns();
	bool first;

	if (can_wait_since)
		*can_wait_since = now;
	first = llist_add(&done->node, &conn->serve.completed);
	if (first || conn->serve.deferred)
		hurry(cq->cq_context, conn, first, now, can_wait_since);
}

/* For o2ib_pass_up(), where the thread took the list just before. */
void o2ib_pass_up_missed(struct ib_cq *cq, struct o2ib_conn *conn)
{
	hurry(cq->cq_context, conn, true, 0, false);
}

/* The RDMA core's callback, in softirq. */
void o2ib_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	o2ib_pass_up(cq, wc, NULL);
}

static __always_inline void note_wakeup(struct o2ib_conn *conn, u64 woken_ns, u32 batch)
{
	struct o2ib_wakeups *wakeups = &conn->serve.wakeups;
	u64 now = o2ib_conn_clock(conn);
	u64 delay = woken_ns && woken_ns < now ? now - woken_ns : 0;

	wakeups->count++;
	wakeups->completions += batch;
	wakeups->delay_ns += delay;
	wakeups->longest_ns = max(wakeups->longest_ns, delay);
	wakeups->largest_batch = max(wakeups->largest_batch, batch);
	wakeups->cpu = raw_smp_processor_id();
	if (unlikely(delay > NSEC_PER_SEC / 4) && conn->open)
		o2ib_timing_starved(&conn->timing, delay);
}

static __always_inline void serve_completions(struct o2ib_conn *conn)
{
	u64 woken_ns = xchg(&conn->serve.wakeups.woken_ns, 0);
	struct llist_node *newest = llist_del_all(&conn->serve.completed);
	struct o2ib_done *done, *next;
	u32 batch = 0;

	lockdep_assert_held(&conn->lock);
	if (!newest)
		return;
	o2ib_conn_clock(conn);
	conn->serve.needed_ns = woken_ns;
	llist_for_each_entry_safe(done, next, llist_reverse_order(newest), node) {
		done->handle(conn, done);
		batch++;
	}
	note_wakeup(conn, woken_ns, batch);
}

void o2ib_serve_completions(struct o2ib_conn *conn)
{
	serve_completions(conn);
}

/*
 * What was kept for @conn before it pumped, and not taken, is the next waiter's. A
 * region stays while its message waits for a slot, or it might never have both.
 * The pool is still there: teardown leaves the lines, and later takes the lock.
 */
static noinline void pass_on(struct o2ib_conn *conn, bool region, bool buffer)
{
	if (region && READ_ONCE(conn->waiter.called) && !o2ib_send_awaits_slot(conn))
		o2ib_pool_stop_waiting(conn->pool, &conn->waiter);
	if (buffer)
		o2ib_msgpool_pass_on(&conn->pool->sends, &conn->slot_waiter);
}

/* One thread at a time has a connection. If there is more to do, it waits for another turn. */
static void o2ib_serve(struct o2ib_job *job)
{
	struct o2ib_conn *conn = container_of(job, struct o2ib_conn, serve.job);
	int calls = atomic_read_acquire(&conn->serve.calls);
	bool noop_waited, region, buffer;

	/* Its holder may have been preempted, and nobody stands in for a thread in a brief job. */
	if (unlikely(!job->brief)) {
		mutex_lock(&conn->lock);
		job->brief = true;
	} else if (unlikely(!mutex_trylock(&conn->lock))) {
		job->brief = false;
		o2ib_sched_add(conn->sched, job);
		return;
	}
	noop_waited = conn->sq.noop_waits;
	conn->sq.noop_waits = false;
	serve_completions(conn);
	region = READ_ONCE(conn->waiter.called);
	buffer = READ_ONCE(conn->slot_waiter.called);
	if (o2ib_send_has_work(conn))
		o2ib_send_pump(conn, noop_waited);
	if (unlikely(region || buffer))
		pass_on(conn, region, buffer);
	o2ib_conn_note_and_unlock(conn);

	if (atomic_sub_return(calls, &conn->serve.calls))
		o2ib_sched_add(conn->sched, job);
	else
		o2ib_conn_put(conn);
}

void o2ib_serving_init(struct o2ib_serving *serve)
{
	serve->job.run = o2ib_serve;
	serve->job.kind = O2IB_JOB_SERVE;
	serve->job.brief = true;
}
