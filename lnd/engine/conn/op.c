// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "op.h"
#include "source.h"

/* A cookie is an index into the connection's table, under a serial number. */
#define COOKIE_INDEX_BITS	16
#define COOKIE_INDEX(cookie)	((u32)(cookie) & ((1U << COOKIE_INDEX_BITS) - 1))

#define HEALTH_COUNTER(blame)	(O2IB_COUNT_LOCAL_DROPPED + (blame) - O2IB_BLAME_LOCAL_DROPPED)
static_assert(HEALTH_COUNTER(O2IB_BLAME_NETWORK) == O2IB_COUNT_NETWORK_TIMEOUT);

static struct kmem_cache *op_cache;

int o2ib_ops_start(void)
{
	op_cache = KMEM_CACHE(o2ib_op, SLAB_HWCACHE_ALIGN);
	return op_cache ? 0 : -ENOMEM;
}

void o2ib_ops_stop(void)
{
	kmem_cache_destroy(op_cache);
}

static u64 stage_clock(const struct o2ib_op *op)
{
	if (!trace_o2ib_msg_done_enabled() && !trace_o2ib_msg_fail_enabled() &&
	    !trace_o2ib_msg_stage_enabled())
		return 0;
	return op->conn ? o2ib_conn_clock(op->conn) : ktime_get_ns();
}

static u64 request_cookie(const struct o2ib_op *op)
{
	return o2ib_is_request(op->progress.type) ? op->cookie : op->peer_cookie;
}

static void describe(const struct o2ib_op *op, u8 stage, struct o2ib_rec_message *rec)
{
	const struct o2ib_progress *progress = &op->progress;
	int i;

	rec->conn = o2ib_pair_record(op->iface, op->nid, progress->conn, sizeof(*rec));
	rec->cookie = request_cookie(op);
	rec->duration_ns = 0;
	for (i = 0; i < O2IB_STAGE_COUNT; i++) {
		rec->spent_ns[i] = progress->spent_ns[i];
		rec->duration_ns += progress->spent_ns[i];
	}
	rec->bytes = op->buf.len;
	rec->error = op->result.status;
	rec->type = progress->type;
	rec->stage = stage;
	rec->blame = op->result.blame;
	rec->cause = progress->cause;
	rec->unused = 0;
}

static noinline void trace_stage(const struct o2ib_op *op)
{
	struct o2ib_rec_message rec;

	describe(op, op->progress.stage, &rec);
	trace_o2ib_msg_stage(&rec);
}

static void charge(struct o2ib_op *op)
{
	struct o2ib_progress *progress = &op->progress;
	u64 now = stage_clock(op);

	if (now && now < progress->since_ns)
		return;
	if (now && progress->since_ns)
		progress->spent_ns[progress->stage] += now - progress->since_ns;
	progress->since_ns = now;
}

static void begin_stages(struct o2ib_op *op)
{
	op->progress.type = op->type;
	op->progress.stage = O2IB_STAGE_SEND_QUEUE;
	op->progress.since_ns = stage_clock(op);
	if (trace_o2ib_msg_stage_enabled())
		trace_stage(op);
}

void o2ib_stage_enter(struct o2ib_op *op, enum o2ib_stage stage)
{
	struct o2ib_progress *progress = &op->progress;

	if (progress->stage == stage)
		return;
	charge(op);
	progress->previous = progress->stage;
	progress->stage = stage;
	if (trace_o2ib_msg_stage_enabled())
		trace_stage(op);
}

static void end_stages(struct o2ib_op *op)
{
	struct o2ib_rec_message rec;

	if (op->result.status ? !trace_o2ib_msg_fail_enabled() : !trace_o2ib_msg_done_enabled())
		return;
	charge(op);
	describe(op, op->progress.previous, &rec);
	if (op->result.status)
		trace_o2ib_msg_fail(&rec);
	else
		trace_o2ib_msg_done(&rec);
}

/* Complete and emit @rec. With no @op, it was a NOOP. */
void o2ib_op_trace_timeout(struct o2ib_rec_timeout *rec, const struct o2ib_op *op)
{
	rec->limit_ns = (u64)o2ib_timeout() * NSEC_PER_SEC;
	rec->age_ns = op ? o2ib_ns_since(op->born) : rec->limit_ns;
	rec->type = op ? op->type : O2IB_MSG_NOOP;
	rec->stage = op ? op->progress.stage : O2IB_STAGE_WIRE;
	if (op) {
		rec->cookie = request_cookie(op);
		rec->bytes = op->buf.len;
	}
	trace_o2ib_timeout(rec);
}

struct o2ib_op *o2ib_op_create(struct o2ib_iface *iface, u64 nid, u8 type,
			       const struct o2ib_buf *buf, struct o2ib_token token)
{
	struct o2ib_op *op = kmem_cache_zalloc(op_cache, GFP_NOIO);

	if (!op)
		return NULL;
	INIT_LIST_HEAD(&op->node);
	o2ib_iface_get(iface);
	op->iface = iface;
	op->nid = nid;
	op->born = jiffies;
	op->deadline = op->born + (unsigned long)o2ib_timeout() * HZ;
	op->type = type;
	op->token = token;
	if (buf)
		op->buf = *buf;
	begin_stages(op);
	return op;
}

/* The first failure is the one reported. */
void o2ib_op_fail(struct o2ib_op *op, int status, enum o2ib_blame blame)
{
	if (!op->result.status)
		op->result = (struct o2ib_result) { .status = status, .blame = blame };
}

void o2ib_call_done(struct o2ib_iface *iface, struct o2ib_token token,
		    const struct o2ib_result *result)
{
	if (token.first)
		iface->config.ops->done(iface->config.owner, token, result);
}

/* Give back all that @op has of the device, which is done with its buffer. */
void o2ib_op_unmap(struct o2ib_conn *conn, struct o2ib_op *op)
{
	if (!op->scratch.home)
		return;
	o2ib_source_unmap(conn, op);
	op->source = NULL;
	o2ib_sink_unmap(conn, op);
	o2ib_scratch_free(&op->scratch);
	op->scratch.home = NULL;
}

static void count_result(const struct o2ib_op *op, struct o2ib_tally *tally)
{
	if (op->result.status)
		o2ib_count(op->iface, tally, O2IB_COUNT_FAILED, 1);
	if (op->result.blame)
		o2ib_count(op->iface, tally, HEALTH_COUNTER(op->result.blame), 1);
}

static void o2ib_op_report_job(struct o2ib_job *job)
{
	struct o2ib_op *op = container_of(job, struct o2ib_op, job);

	if (op->conn) {
		o2ib_op_unmap(op->conn, op);
		count_result(op, &op->conn->tally);
		o2ib_conn_unpin(op->conn);
		op->conn = NULL;
	}
	end_stages(op);
	o2ib_call_done(op->iface, op->token, &op->result);
	o2ib_iface_put(op->iface);
	kmem_cache_free(op_cache, op);
}

/* LNet can block in one message's end until another has ended, so each is a job. */
static void queue_report(struct o2ib_op *op)
{
	op->job.run = o2ib_op_report_job;
	op->job.kind = O2IB_JOB_REPORT;
	o2ib_sched_add(op->sched ?: o2ib_iface_sched(op->iface, op->nid), &op->job);
}

/* Report and free @op, which is not mapped, under any lock. */
void o2ib_op_finish(struct o2ib_op *op, struct o2ib_tally *tally)
{
	list_del(&op->node);
	count_result(op, tally);
	o2ib_stage_enter(op, O2IB_STAGE_HANDLER);
	op->conn = NULL;
	queue_report(op);
}

/* Finish @op if it has nothing left to wait for. */
void o2ib_op_settle(struct o2ib_conn *conn, struct o2ib_op *op)
{
	lockdep_assert_held(&conn->lock);
	if (!list_empty(&op->node))
		return;
	if (op->completions || op->awaiting) {
		if (op->progress.stage != O2IB_STAGE_INVALIDATE)
			o2ib_stage_enter(op, op->completions ? O2IB_STAGE_WIRE : O2IB_STAGE_PEER);
		return;
	}

	list_del(&op->conn_node);
	/* Unmapping can be slow, so it is left to the report, away from the lock. */
	if (op->scratch.home && o2ib_conn_pin(conn)) {
		o2ib_stage_enter(op, O2IB_STAGE_HANDLER);
		queue_report(op);
	} else {
		o2ib_op_unmap(conn, op);
		o2ib_op_finish(op, &conn->tally);
	}
}

/*
 * There is always a free index: credits allow one depth of our requests and
 * one of the peer's PUTs, and the table holds both.
 */
u64 o2ib_cookie_issue(struct o2ib_conn *conn, struct o2ib_op *op)
{
	u32 index = find_first_zero_bit(conn->cookies.used, O2IB_COOKIES_MAX);

	__set_bit(index, conn->cookies.used);
	conn->cookies.ops[index] = op;
	op->cookie = ++conn->cookies.serial << COOKIE_INDEX_BITS | index;
	op->awaiting = true;
	return op->cookie;
}

struct o2ib_op *o2ib_cookie_find(struct o2ib_conn *conn, u64 cookie)
{
	u32 index = COOKIE_INDEX(cookie);

	if (index >= O2IB_COOKIES_MAX || !test_bit(index, conn->cookies.used))
		return NULL;
	return conn->cookies.ops[index]->cookie == cookie ? conn->cookies.ops[index] : NULL;
}

void o2ib_cookie_retire(struct o2ib_conn *conn, struct o2ib_op *op)
{
	__clear_bit(COOKIE_INDEX(op->cookie), conn->cookies.used);
	op->awaiting = false;
}
