// SPDX-License-Identifier: GPL-2.0
/* A run: the calling thread keeps a number of operations in flight. */
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <linux/xarray.h>

#include "load.h"

#define LOOK_EVERY	(HZ / 10)

struct run;

/*
 * One operation at a time. Its id is in @awaited while an answer is due, and
 * whoever takes it out of there ends that part.
 */
struct lane {
	struct load_waiter waiter;
	struct run *run;
	struct load_pages pages;
	u64 seed;
	u32 remote_len;
	u32 id;
	unsigned long deadline;
	bool busy;
	atomic_t parts;		/* the send and the answer, while unfinished */
	int error;
};

struct run {
	struct o2ib_iface *iface;
	struct o2ib_load_run *params;
	u64 local;
	u64 peer;
	u64 started;
	u64 end_ns;
	u32 busy;
	atomic_t news;
	struct lane lanes[];
};

static DEFINE_XARRAY_ALLOC1(awaited);

static void end_part(struct lane *lane, int err)
{
	struct run *run = lane->run;

	if (err)
		cmpxchg(&lane->error, 0, err);
	/* The run may see the zero and end at once, but is not freed yet. */
	rcu_read_lock();
	if (atomic_dec_and_test(&lane->parts) || err) {
		atomic_xchg(&run->news, 1);
		wake_up_var(&run->news);
	}
	rcu_read_unlock();
}

static void give_up_answer(struct lane *lane, int err)
{
	if (lane->id && xa_cmpxchg(&awaited, lane->id, lane, NULL, 0) == lane)
		end_part(lane, err);
}

static u32 bytes_due(const struct lane *lane)
{
	return min(lane->pages.buf.len, lane->remote_len);
}

static void load_part_done(struct load_waiter *waiter, const struct o2ib_result *res)
{
	struct lane *lane = container_of(waiter, struct lane, waiter);
	bool is_sink = lane->run->params->op == O2IB_LOAD_GET && !lane->id;

	end_part(lane, res->status ?: is_sink && res->len != bytes_due(lane) ? -EILSEQ : 0);
}

/* An ACK or a REPLY. One that nobody awaits any more is dropped. */
void load_answer(struct o2ib_rx *rx, const struct o2ib_msg *msg)
{
	const struct load_args *args = load_args(msg->header);
	struct lane *lane = xa_erase(&awaited, (u32)le64_to_cpu(args->id));
	int err = -(int)min_t(u32, le32_to_cpu(args->error), MAX_ERRNO);

	if (lane && lane->run->params->op == O2IB_LOAD_GET && !err) {
		struct o2ib_buf sink = lane->pages.buf;

		sink.len = bytes_due(lane);
		if (le32_to_cpu(msg->header->length) == sink.len) {
			o2ib_recv(rx, &sink, (struct o2ib_token) { &lane->waiter });
			return;
		}
		err = -EILSEQ;
	}
	o2ib_recv(rx, NULL, (struct o2ib_token) {});
	if (lane)
		end_part(lane, err);
}

static void write_header(const struct lane *lane, struct o2ib_lnet_header *header)
{
	const struct o2ib_load_run *params = lane->run->params;
	bool put = params->op == O2IB_LOAD_PUT;

	*header = (struct o2ib_lnet_header) {
		.dst_nid = cpu_to_le64(lane->run->peer),
		.src_nid = cpu_to_le64(lane->run->local),
		.type = cpu_to_le32(put ? O2IB_LNET_PUT : O2IB_LNET_GET),
		.length = cpu_to_le32(put ? lane->pages.buf.len : 0),
	};
	*load_args(header) = (struct load_args) {
		.magic = cpu_to_le32(LOAD_MAGIC),
		.flags = cpu_to_le32(params->flags),
		.size = cpu_to_le32(put ? lane->remote_len : bytes_due(lane)),
		.offset = cpu_to_le32(params->offset),
		.seed = cpu_to_le64(lane->seed),
		.id = cpu_to_le64(lane->id),
	};
}

static int send(struct lane *lane)
{
	static const struct o2ib_buf nothing;
	static u32 next_id;
	struct o2ib_token token = { &lane->waiter };
	struct run *run = lane->run;
	bool put = run->params->op == O2IB_LOAD_PUT;
	struct o2ib_lnet_header header;

	if (!put && lane->pages.buf.len > O2IB_IMMEDIATE_MAX) {
		write_header(lane, &header);
		return o2ib_get(run->iface, run->peer, &header, &lane->pages.buf, token);
	}

	atomic_inc(&lane->parts);
	if (xa_alloc_cyclic(&awaited, &lane->id, lane, xa_limit_32b, &next_id, GFP_KERNEL) < 0) {
		atomic_dec(&lane->parts);
		return -ENOMEM;
	}
	write_header(lane, &header);
	return o2ib_put(run->iface, run->peer, &header, put ? &lane->pages.buf : &nothing, token);
}

static int prepare(struct lane *lane)
{
	const struct o2ib_load_run *params = lane->run->params;

	lane->seed = get_random_u64();
	lane->remote_len = params->size;
	if (params->flags & O2IB_LOAD_RANDOM) {
		struct load_shape shape;
		u32 len;

		lane->seed = (params->seed * U32_MAX + lane->run->started) * GOLDEN_RATIO_64;
		load_random_lengths(lane->seed, params->size, &len, &lane->remote_len);
		shape = load_random_shape(~lane->seed, len);
		load_pages_free(&lane->pages);
		if (load_pages_alloc(&lane->pages, &shape))
			return -ENOMEM;
	}
	if (params->flags & O2IB_LOAD_VERIFY)
		(params->op == O2IB_LOAD_PUT ? load_pages_fill : load_pages_spoil)(&lane->pages,
										    lane->seed);
	return 0;
}

static void begin(struct lane *lane)
{
	int err = prepare(lane);

	lane->id = 0;
	lane->busy = true;
	lane->error = 0;
	/* Time for the message to wait for a connection, and then to go. */
	lane->deadline = jiffies + 2UL * o2ib_timeout() * HZ;
	lane->run->started++;
	lane->run->busy++;
	atomic_set(&lane->parts, 1);

	err = err ?: send(lane);
	if (err)
		end_part(lane, err);
}

static void count_result(struct lane *lane)
{
	struct o2ib_load_run *params = lane->run->params;
	int err = lane->error;

	if (!err && params->op == O2IB_LOAD_GET && (params->flags & O2IB_LOAD_VERIFY) &&
	    !load_pages_check(&lane->pages, lane->seed, bytes_due(lane)))
		err = -EILSEQ;

	params->bytes += err ? 0 : bytes_due(lane);
	if (!err)
		params->done++;
	else if (err == -EILSEQ)
		params->corrupt++;
	else
		params->failed++;
	params->error = params->error ?: err;
	lane->busy = false;
	lane->run->busy--;
}

static bool wants_more(const struct run *run)
{
	const struct o2ib_load_run *params = run->params;

	return !params->error && (!params->count || run->started < params->count) &&
	       (!params->seconds || ktime_get_ns() < run->end_ns);
}

/* Once the run is failing, a lost answer is not worth the whole wait. */
static void tend(struct lane *lane)
{
	unsigned long soon = jiffies + 5UL * HZ;

	if (lane->busy) {
		if (lane->run->params->error && time_after(lane->deadline, soon))
			lane->deadline = soon;
		if (READ_ONCE(lane->error) || time_after(jiffies, lane->deadline))
			give_up_answer(lane, -ETIMEDOUT);
		if (!atomic_read_acquire(&lane->parts))
			count_result(lane);
	}
	if (!lane->busy && wants_more(lane->run))
		begin(lane);
}

/* The engine has the pages until it says so, so a signal cannot cut this short. */
static void drive(struct run *run)
{
	struct o2ib_load_run *params = run->params;
	u64 start_ns = ktime_get_ns();
	u32 i;

	run->end_ns = start_ns + params->seconds * NSEC_PER_SEC;
	for (;;) {
		atomic_xchg(&run->news, 0);
		if (signal_pending(current) && !params->error)
			params->error = -EINTR;
		for (i = 0; i < params->concurrency; i++)
			tend(&run->lanes[i]);
		if (!run->busy)
			break;
		wait_var_event_timeout(&run->news, atomic_read(&run->news), LOOK_EVERY);
		cond_resched();
	}
	params->elapsed_ns = ktime_get_ns() - start_ns;
}

int load_run(struct o2ib_iface *iface, struct o2ib_load_run *params)
{
	struct run *run = kvzalloc(struct_size(run, lanes, params->concurrency), GFP_KERNEL);
	struct load_shape shape = {
		.len = params->size,
		.offset = params->offset,
		.layout = params->flags & O2IB_LOAD_GAP ? LOAD_ONE_GAP : LOAD_WHOLE,
	};
	int err = 0;
	u32 i;

	if (!run)
		return -ENOMEM;
	run->iface = iface;
	run->params = params;
	run->local = o2ib_nid(params->local.net, ntohl(params->local.addr));
	run->peer = o2ib_nid(params->local.net, ntohl(params->peer));
	for (i = 0; i < params->concurrency && !err; i++) {
		run->lanes[i].run = run;
		run->lanes[i].waiter.done = load_part_done;
		err = load_pages_alloc(&run->lanes[i].pages, &shape);
	}
	if (!err)
		drive(run);

	synchronize_rcu();
	for (i = 0; i < params->concurrency; i++)
		load_pages_free(&run->lanes[i].pages);
	kvfree(run);
	return err;
}
