// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "cq.h"
#include "send.h"
#include "serve.h"

/* Have a thread serve @conn, which the caller keeps alive. From a task or a softirq. */
void o2ib_serve_soon(struct o2ib_conn *conn)
{
	if (atomic_inc_return(&conn->calls) > 1)
		return;
	kref_get(&conn->ref);
	o2ib_sched_add(conn->sched, &conn->serve);
}

/* The RDMA core's callback, in softirq. */
void o2ib_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_done *done = container_of(wc->wr_cqe, struct o2ib_done, cqe);
	const struct o2ib_cq *shared = cq->cq_context;
	struct o2ib_conn *conn = done->conn;
	int cpu = smp_processor_id();

	done->status = wc->status;
	done->vendor_err = wc->vendor_err;
	if (!llist_add(&done->node, &conn->completed))
		return;
	WRITE_ONCE(conn->wakeups.woken_ns, ktime_get_ns());
	if (READ_ONCE(*shared->cpu) != cpu)
		WRITE_ONCE(*shared->cpu, cpu);
	o2ib_serve_soon(conn);
}

static void note_wakeup(struct o2ib_conn *conn, u64 woken_ns, u32 batch)
{
	struct o2ib_wakeups *wakeups = &conn->wakeups;
	u64 now = o2ib_conn_clock(conn);
	u64 delay = woken_ns && woken_ns < now ? now - woken_ns : 0;

	wakeups->count++;
	wakeups->completions += batch;
	wakeups->delay_ns += delay;
	wakeups->longest_ns = max(wakeups->longest_ns, delay);
	wakeups->largest_batch = max(wakeups->largest_batch, batch);
	wakeups->cpu = raw_smp_processor_id();
}

void o2ib_serve_completions(struct o2ib_conn *conn)
{
	u64 woken_ns = xchg(&conn->wakeups.woken_ns, 0);
	struct llist_node *newest = llist_del_all(&conn->completed);
	struct o2ib_done *done, *next;
	u32 batch = 0;

	lockdep_assert_held(&conn->lock);
	if (!newest)
		return;
	o2ib_conn_clock(conn);
	llist_for_each_entry_safe(done, next, llist_reverse_order(newest), node) {
		done->handle(conn, done);
		batch++;
	}
	note_wakeup(conn, woken_ns, batch);
}

/* One thread at a time has a connection. If there is more to do, it waits for another turn. */
void o2ib_serve(struct o2ib_job *job)
{
	struct o2ib_conn *conn = container_of(job, struct o2ib_conn, serve);
	int calls = atomic_read_acquire(&conn->calls);
	bool noop_waited;

	mutex_lock(&conn->lock);
	noop_waited = conn->noop_waits;
	conn->noop_waits = false;
	o2ib_serve_completions(conn);
	conn->noop_due = noop_waited;
	o2ib_send_pump(conn);
	conn->noop_due = false;
	if (o2ib_conn_usable(conn))
		o2ib_pool_pass_on(conn->pool);
	o2ib_conn_unlock_pumped(conn);

	if (atomic_sub_return(calls, &conn->calls))
		o2ib_sched_add(conn->sched, job);
	else
		o2ib_conn_put(conn);
}
