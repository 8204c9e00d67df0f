// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "op.h"
#include "source.h"
#include "lnd/engine/core/reserve.h"

#define HEALTH_COUNTER(blame)	(O2IB_COUNT_LOCAL_DROPPED + (blame) - O2IB_BLAME_LOCAL_DROPPED)
static_assert(HEALTH_COUNTER(O2IB_BLAME_NETWORK) == O2IB_COUNT_NETWORK_TIMEOUT);

static_assert(offsetof(struct o2ib_op, spare) == 0);

/* Writeback may be waiting for this node's own messages, and the user's credits limit those. */
static noinline struct o2ib_op *allocate(struct o2ib_sched *sched, bool own)
{
	struct o2ib_alloc_scope scope = o2ib_scope_enter(own && o2ib_memory_is_short());
	struct o2ib_op *op = kzalloc_node(sizeof(*op), GFP_NOIO, sched->numa_node);

	o2ib_scope_leave(scope);
	return op;
}

static struct o2ib_op *take_spare(struct o2ib_sched *sched, u8 type)
{
	struct llist_node *node = o2ib_spares_take(&sched->spares);

	if (unlikely(!node))
		return allocate(sched, o2ib_starts_message(type));
	return container_of(node, struct o2ib_op, spare);
}

static u64 request_cookie(const struct o2ib_op *op)
{
	return o2ib_is_request(op->progress.rec.type) ? op->cookie : op->peer_cookie;
}

/* Fill in what a copy of its progress lacks, but for the duration. */
static __always_inline void describe(const struct o2ib_op *op, u8 stage,
				     struct o2ib_rec_message *rec)
{
	rec->conn = o2ib_pair_record(op->iface, op->nid, rec->conn.id, sizeof(*rec));
	rec->cookie = request_cookie(op);
	rec->bytes = op->buf.len;
	rec->error = op->result.status;
	rec->stage = stage;
	rec->blame = op->result.blame;
}

void o2ib_trace_stage(const struct o2ib_op *op)
{
	struct o2ib_rec_message rec = op->progress.rec;
	int stage;

	describe(op, op->progress.stage, &rec);
	rec.duration_ns = 0;
	for (stage = 0; stage < O2IB_STAGE_COUNT; stage++)
		rec.duration_ns += rec.spent_ns[stage];
	trace_o2ib_msg_stage(&rec);
}

/* For an operation that has no connection. */
void o2ib_stage_enter_alone(struct o2ib_op *op, enum o2ib_stage stage)
{
	if (op->progress.stage == stage)
		return;
	if (o2ib_stages_are_timed())
		o2ib_stage_charge(&op->progress, ktime_get_ns());
	else
		op->progress.since_ns = 0;
	o2ib_stage_set(op, stage);
}

/* For so little, the string instruction that memset() becomes is slow. */
#define CLEAR_STAGE(stage, ...)	WRITE_ONCE(progress->rec.spent_ns[stage], 0);

static void begin_stages(struct o2ib_op *op)
{
	struct o2ib_progress *progress = &op->progress;

	O2IB_STAGES(CLEAR_STAGE)
	progress->rec.conn.id = 0;
	progress->rec.type = op->type;
	progress->rec.cause = O2IB_CAUSE_NONE;
	progress->stage = O2IB_STAGE_SEND_QUEUE;
	progress->previous = O2IB_STAGE_SEND_QUEUE;
	progress->since_ns = o2ib_stages_are_timed() ? ktime_get_ns() : 0;
	if (trace_o2ib_msg_stage_enabled())
		o2ib_trace_stage(op);
}

#define COUNT_STAGE(stage, ...)	(total += o2ib_count_latency(&histograms[stage], spent[stage]));

/* Returns their sum. A loop would cost more than the counting. */
static __always_inline u64 count_stages(const struct o2ib_op *op)
{
	struct o2ib_histogram __percpu *histograms = op->iface->counters->latencies;
	const u64 *spent = op->progress.rec.spent_ns;
	u64 total = 0;

	O2IB_STAGES(COUNT_STAGE)
	return o2ib_count_latency(&histograms[O2IB_STAGE_COUNT], total);
}

static __always_inline void end_stages(struct o2ib_op *op)
{
	struct o2ib_rec_message *rec = &op->progress.rec;
	bool failed = op->result.status;

	if (unlikely(failed) ? !trace_o2ib_msg_fail_enabled() : !trace_o2ib_msg_done_enabled())
		return;
	o2ib_stage_charge(&op->progress, ktime_get_ns());
	rec->duration_ns = count_stages(op);
	describe(op, op->progress.previous, rec);
	if (unlikely(failed))
		trace_o2ib_msg_fail(rec);
	else
		trace_o2ib_msg_done(rec);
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

/* Only what is read before it is written is cleared. */
struct o2ib_op *o2ib_op_create(struct o2ib_iface *iface, struct o2ib_sched *sched, u64 nid,
			       u8 type, const struct o2ib_buf *buf, struct o2ib_token token)
{
	struct o2ib_op *op = take_spare(sched, type);

	if (!op)
		return NULL;
	INIT_LIST_HEAD(&op->node);
	o2ib_iface_get(iface);
	op->iface = iface;
	op->nid = nid;
	op->conn = NULL;
	op->sched = sched;
	op->born = jiffies;
	op->deadline = op->born + (unsigned long)o2ib_timeout() * HZ;
	op->posted_ns = 0;
	op->type = type;
	op->completions = 0;
	op->moved = false;
	op->posted = false;
	op->writing = false;
	op->awaiting = false;
	op->answered = false;
	op->cookie = 0;
	op->peer_cookie = 0;
	op->token = token;
	op->result = (struct o2ib_result) {};
	op->buf = buf ? *buf : (struct o2ib_buf) {};
	begin_stages(op);
	return op;
}

/* The first failure is the one reported. */
void o2ib_op_fail(struct o2ib_op *op, int status, enum o2ib_blame blame)
{
	if (!op->result.status)
		op->result = (struct o2ib_result) { .status = status, .blame = blame };
}

/* Give back all that @op has of the device, which is done with its buffer. */
void o2ib_op_unmap(struct o2ib_conn *conn, struct o2ib_op *op)
{
	if (!op->scratch.home)
		return;
	if (op->source)
		o2ib_source_unmap(conn, op);
	else
		o2ib_sink_unmap(conn, op);
	op->source = NULL;
	o2ib_scratch_end(&op->scratch);
}

static noinline void count_failure(const struct o2ib_op *op, struct o2ib_tally *tally)
{
	o2ib_count(op->iface, tally, O2IB_COUNT_FAILED, 1);
	if (op->result.blame)
		o2ib_count(op->iface, tally, HEALTH_COUNTER(op->result.blame), 1);
}

static __always_inline void count_result(const struct o2ib_op *op, struct o2ib_tally *tally)
{
	if (unlikely(op->result.status))
		count_failure(op, tally);
}

static void o2ib_op_report_job(struct o2ib_job *job)
{
	struct o2ib_op *op = container_of(job, struct o2ib_op, job);
	struct o2ib_iface *iface = op->iface;

	if (op->conn) {
		o2ib_op_unmap(op->conn, op);
		count_result(op, &op->conn->tally);
		o2ib_conn_unpin(op->conn);
		op->conn = NULL;
	}
	end_stages(op);
	o2ib_call_done(iface, op->token, &op->result);
	o2ib_spares_keep(&op->sched->spares, &op->spare);
	o2ib_iface_put(iface);
}

/* LNet can block in one message's end until another has ended, so each is a job. */
static __always_inline struct o2ib_job *report_of(struct o2ib_op *op)
{
	op->job.run = o2ib_op_report_job;
	op->job.kind = O2IB_JOB_REPORT;
	return &op->job;
}

/* Report and free @op, which is not mapped, under any lock. */
void o2ib_op_finish(struct o2ib_op *op, struct o2ib_tally *tally)
{
	list_del(&op->node);
	count_result(op, tally);
	op->conn = NULL;
	o2ib_stage_enter_alone(op, O2IB_STAGE_HANDLER);
	o2ib_sched_add(op->sched, report_of(op));
}

/* Finish @op if it has nothing left to wait for. */
void o2ib_op_settle(struct o2ib_conn *conn, struct o2ib_op *op)
{
	lockdep_assert_held(&conn->lock);
	if (!list_empty(&op->node))
		return;
	if (op->completions || op->awaiting) {
		enum o2ib_stage stage = op->completions ? O2IB_STAGE_WIRE : O2IB_STAGE_PEER;

		if (op->progress.stage != O2IB_STAGE_INVALIDATE)
			o2ib_stage_enter(conn, op, stage);
		return;
	}

	list_del(&op->conn_node);
	o2ib_stage_enter(conn, op, O2IB_STAGE_HANDLER);
	o2ib_jobs_add(&conn->ready, report_of(op));
	/* Unmapping can be slow, so it is left to the report, away from the lock. */
	if (op->scratch.home) {
		if (o2ib_conn_pin(conn))
			return;
		o2ib_op_unmap(conn, op);
	}
	count_result(op, &conn->tally);
	op->conn = NULL;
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
	op->cookie = ++conn->cookies.serial << O2IB_COOKIE_INDEX_BITS | index;
	op->awaiting = true;
	o2ib_timer_by(conn, jiffies + O2IB_PROBE_AFTER);
	return op->cookie;
}
