// SPDX-License-Identifier: GPL-2.0
#include <linux/kthread.h>
#include <linux/slab.h>

#include "sched.h"
#include "lnd/params.h"

/* Stock's figures, for when nscheds is not set. */
#define THREADS_LOW	2U
#define THREADS_HIGH	4U

/*
 * Above the threads that it wakes, so that it ends a batch of upcalls before the first
 * of them runs. It is little enough to leave those a quarter of a CPU that they share.
 */
#define THREAD_NICE	(-5)

/* A job waits for one or two of these behind an upcall that has blocked. */
#define WATCH_PERIOD	DIV_ROUND_UP(HZ, 100)

/* Fewer than half of the least peer_credits, which LNet gets back only when a message ends. */
#define DEFERRED_MAX	3

/* In ticks. A user that does wait for its sends loses 2 in this many. */
#define DEFER_PAUSE	64

struct o2ib_thread {
	struct o2ib_sched *sched;
	struct task_struct *task;
	struct list_head node;
	struct list_head idle_node;	/* empty while it is awake */
};

struct carrier {
	struct work_struct work;
	struct o2ib_job *job;
};

static DEFINE_MUTEX(scheds_lock);
static LIST_HEAD(scheds);

struct workqueue_struct *o2ib_control_wq;
struct workqueue_struct *o2ib_linger_wq;
struct workqueue_struct *o2ib_peer_wq;
struct workqueue_struct *o2ib_reclaim_wq;
struct workqueue_struct *o2ib_spare_wq[O2IB_JOB_KINDS];

#define BOUND	(WQ_PERCPU | WQ_MEM_RECLAIM)
#define UNBOUND	(WQ_UNBOUND | WQ_MEM_RECLAIM)

static const struct {
	struct workqueue_struct **wq;
	const char *name;
	unsigned int flags;
} queues[] = {
	{ &o2ib_control_wq, "control", WQ_UNBOUND },
	{ &o2ib_linger_wq, "linger", WQ_UNBOUND },
	{ &o2ib_peer_wq, "peer", UNBOUND },
	{ &o2ib_reclaim_wq, "reclaim", UNBOUND },
	{ &o2ib_spare_wq[O2IB_JOB_SERVE], "serve", BOUND },
	{ &o2ib_spare_wq[O2IB_JOB_MAP], "map", BOUND },
	{ &o2ib_spare_wq[O2IB_JOB_ARRIVAL], "arrival", BOUND },
	{ &o2ib_spare_wq[O2IB_JOB_REPORT], "report", BOUND },
};

bool o2ib_workqueues_create(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(queues); i++) {
		*queues[i].wq = alloc_workqueue("o2ib_%s", queues[i].flags, WQ_MAX_ACTIVE,
						queues[i].name);
		if (!*queues[i].wq)
			return false;
	}
	return true;
}

void o2ib_workqueues_destroy(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(queues) && *queues[i].wq; i++)
		destroy_workqueue(*queues[i].wq);
}

static void o2ib_spare_work(struct work_struct *work)
{
	struct o2ib_job *job = container_of(work, struct o2ib_job, work);

	job->run(job);
}

static void o2ib_spare_carrier_work(struct work_struct *work)
{
	struct carrier *carrier = container_of(work, struct carrier, work);

	carrier->job->run(carrier->job);
	kfree(carrier);
}

/*
 * A workqueue starts another worker for each that blocks, and has one in
 * reserve. But it runs an item once at a time, and a receive can be filled again
 * while its last upcall is still blocked. So that gets a new item if it can.
 */
static void give_to_spare(struct o2ib_sched *sched, struct o2ib_job *job)
{
	unsigned int cpu = cpumask_any_and(sched->cpus, cpu_online_mask);
	struct carrier *carrier = NULL;

	if (job->kind == O2IB_JOB_ARRIVAL)
		carrier = kmalloc(sizeof(*carrier), GFP_NOWAIT | __GFP_NOWARN);
	if (carrier) {
		carrier->job = job;
		INIT_WORK(&carrier->work, o2ib_spare_carrier_work);
	} else {
		INIT_WORK(&job->work, o2ib_spare_work);
	}
	queue_work_on(cpu < nr_cpu_ids ? cpu : WORK_CPU_UNBOUND, o2ib_spare_wq[job->kind],
		      carrier ? &carrier->work : &job->work);
}

static void leave_idle(struct o2ib_sched *sched, struct o2ib_thread *thread)
{
	list_del_init(&thread->idle_node);
	sched->looking++;
}

static __always_inline bool wake_thread(struct o2ib_sched *sched)
{
	struct o2ib_thread *thread;

	thread = list_first_entry_or_null(&sched->idle, struct o2ib_thread, idle_node);
	if (!thread)
		return false;
	leave_idle(sched, thread);
	wake_up_process(thread->task);
	return true;
}

static void watch_later(struct o2ib_sched *sched)
{
	if (!timer_pending(&sched->watch))
		mod_timer(&sched->watch, jiffies + WATCH_PERIOD);
}

static __always_inline void find_thread(struct o2ib_sched *sched)
{
	if (!sched->looking && sched->jobs.count && !wake_thread(sched))
		watch_later(sched);
}

static noinline void give_all_to_spare(struct o2ib_sched *sched)
{
	while (sched->jobs.count)
		give_to_spare(sched, o2ib_jobs_take(&sched->jobs));
}

static __always_inline void set_going(struct o2ib_sched *sched)
{
	if (unlikely(sched->blocked))
		give_all_to_spare(sched);
	else
		find_thread(sched);
}

/* From a task or a softirq. */
void o2ib_sched_add(struct o2ib_sched *sched, struct o2ib_job *job)
{
	spin_lock_bh(&sched->lock);
	o2ib_jobs_add(&sched->jobs, job);
	set_going(sched);
	spin_unlock_bh(&sched->lock);
}

/* Empties @jobs, which has at least one. */
void o2ib_sched_add_all(struct o2ib_sched *sched, struct o2ib_jobs *jobs)
{
	spin_lock_bh(&sched->lock);
	o2ib_jobs_add(&sched->jobs, jobs->first);
	sched->jobs.last = jobs->last;
	sched->jobs.count += jobs->count - 1;
	jobs->count = 0;
	set_going(sched);
	spin_unlock_bh(&sched->lock);
}

static bool defer(struct o2ib_sched *sched)
{
	unsigned long now = jiffies;

	if (sched->blocked || sched->deferred == DEFERRED_MAX || now - sched->busy_at > 1 ||
	    now - sched->missed_at < DEFER_PAUSE)
		return false;
	if (!sched->deferred++)
		sched->deferred_at = now;
	if (!timer_pending(&sched->overdue))
		mod_timer(&sched->overdue, now + 1);
	return true;
}

/**
 * o2ib_sched_hurry() - get a thread for a completion, from a softirq
 * @sched: the partition
 * @job: to add; NULL if it has been added before
 * @can_wait: nothing is known to wait for that completion
 *
 * A wakeup costs more than all else that a small message needs. In a busy
 * partition the next message soon wakes a thread anyway, so one that @can_wait
 * is left for that, or for two ticks. If it comes to the ticks, perhaps the user
 * was waiting after all, and nothing is deferred for a while.
 *
 * Return: whether the wakeup was deferred.
 */
bool o2ib_sched_hurry(struct o2ib_sched *sched, struct o2ib_job *job, bool can_wait)
{
	bool deferred;

	spin_lock(&sched->lock);
	if (job)
		o2ib_jobs_add(&sched->jobs, job);
	if (!can_wait)
		sched->busy_at = jiffies;
	deferred = can_wait && !sched->looking && defer(sched);
	if (!deferred)
		set_going(sched);
	spin_unlock(&sched->lock);
	return deferred;
}

static void o2ib_sched_overdue(struct timer_list *timer)
{
	struct o2ib_sched *sched = container_of(timer, struct o2ib_sched, overdue);

	spin_lock_bh(&sched->lock);
	if (sched->deferred) {
		if (jiffies - sched->deferred_at > 1)
			sched->missed_at = jiffies;
		sched->deferred = 0;
		set_going(sched);
	}
	spin_unlock_bh(&sched->lock);
}

static bool all_asleep(const struct o2ib_sched *sched)
{
	const struct o2ib_thread *thread;

	list_for_each_entry(thread, &sched->threads, node)
		if (task_is_running(thread->task))
			return false;
	return true;
}

/*
 * LNet can block an upcall until some other message has ended. So once every
 * thread sleeps in one, jobs go to spare workers until a thread is back. This
 * is a timer, since a worker for it could be lacking just then.
 */
static void o2ib_sched_timer(struct timer_list *timer)
{
	struct o2ib_sched *sched = container_of(timer, struct o2ib_sched, watch);

	spin_lock_bh(&sched->lock);
	if (sched->jobs.count && !sched->moved && !sched->looking && !wake_thread(sched) &&
	    all_asleep(sched)) {
		sched->blocked = true;
		give_all_to_spare(sched);
	}
	sched->moved = false;
	if (sched->jobs.count)
		watch_later(sched);
	spin_unlock_bh(&sched->lock);
}

/* Drops the lock meanwhile. */
static void run_first(struct o2ib_sched *sched)
	__must_hold(&sched->lock)
{
	struct o2ib_job *job = o2ib_jobs_take(&sched->jobs);
	bool brief = job->brief;

	sched->moved = true;

	/* Another thread joins in for a backlog. One job is done sooner than a thread wakes. */
	if (--sched->looking == 0 && sched->jobs.count > 1)
		wake_thread(sched);
	if (brief)
		sched->looking++;
	else if (sched->jobs.count && !sched->looking)
		watch_later(sched);
	spin_unlock_bh(&sched->lock);

	job->run(job);
	if (need_resched())
		cond_resched();

	spin_lock_bh(&sched->lock);
	sched->looking += !brief;
	sched->blocked = false;
}

/* Drops the lock meanwhile. Returns false if the thread is to end. */
static bool rest(struct o2ib_sched *sched, struct o2ib_thread *thread)
{
	bool ending;

	sched->looking--;
	sched->deferred = 0;
	list_add(&thread->idle_node, &sched->idle);
	set_current_state(TASK_IDLE);
	spin_unlock_bh(&sched->lock);

	ending = kthread_should_stop();
	if (!ending)
		schedule();
	__set_current_state(TASK_RUNNING);

	spin_lock_bh(&sched->lock);
	if (!list_empty(&thread->idle_node))
		leave_idle(sched, thread);
	return !ending;
}

static int o2ib_sched_thread(void *data)
{
	struct o2ib_thread *thread = data;
	struct o2ib_sched *sched = thread->sched;

	spin_lock_bh(&sched->lock);
	sched->blocked = false;
	do {
		while (sched->jobs.count)
			run_first(sched);
	} while (rest(sched, thread));
	spin_unlock_bh(&sched->lock);
	return 0;
}

static int add_thread(struct o2ib_sched *sched)
{
	struct o2ib_thread *thread = kzalloc_node(sizeof(*thread), GFP_KERNEL, sched->numa_node);
	struct task_struct *task;

	if (!thread)
		return -ENOMEM;
	thread->sched = sched;
	INIT_LIST_HEAD(&thread->idle_node);
	task = kthread_create_on_node(o2ib_sched_thread, thread, sched->numa_node,
				      "o2ib_sd_%02u_%02u", sched->partition, sched->nthreads);
	if (IS_ERR(task)) {
		kfree(thread);
		return (int)PTR_ERR(task);
	}
	thread->task = task;
	/* If none of these is online, it runs on any CPU. */
	set_cpus_allowed_ptr(task, sched->cpus);
	set_user_nice(task, THREAD_NICE);
	sched->nthreads++;

	spin_lock_bh(&sched->lock);
	list_add(&thread->node, &sched->threads);
	sched->looking++;
	spin_unlock_bh(&sched->lock);
	wake_up_process(task);
	return 0;
}

/* As in stock: half of the CPUs are left to the layers above, and each interface adds one. */
static u32 threads_wanted(const struct o2ib_sched *sched)
{
	unsigned int cpu, online = 0;
	u32 most;

	for_each_cpu_and(cpu, sched->cpus, cpu_online_mask)
		online++;
	online = max(online, 1U);
	if (o2ib_params.nscheds > 0)
		return min_t(u32, o2ib_params.nscheds, online);
	most = min(max(THREADS_LOW, online / 2), online);
	return min(THREADS_HIGH + sched->users - 1, most);
}

static struct o2ib_sched *find_or_create(u32 partition, const struct cpumask *cpus)
{
	int node = NUMA_NO_NODE;
	struct o2ib_sched *sched;

	list_for_each_entry(sched, &scheds, node)
		if (sched->partition == partition && cpumask_equal(sched->cpus, cpus))
			return sched;

	if (!cpumask_subset(cpu_online_mask, cpus) && !cpumask_empty(cpus))
		node = cpu_to_mem(cpumask_first(cpus));
	sched = kzalloc_node(sizeof(*sched), GFP_KERNEL, node);
	if (!sched || !zalloc_cpumask_var(&sched->cpus, GFP_KERNEL)) {
		kfree(sched);
		return NULL;
	}
	sched->partition = partition;
	sched->numa_node = node;
	cpumask_copy(sched->cpus, cpus);
	spin_lock_init(&sched->lock);
	o2ib_spares_init(&sched->spares);
	INIT_LIST_HEAD(&sched->threads);
	INIT_LIST_HEAD(&sched->idle);
	timer_setup(&sched->watch, o2ib_sched_timer, 0);
	timer_setup(&sched->overdue, o2ib_sched_overdue, 0);
	list_add(&sched->node, &scheds);
	return sched;
}

/* Interfaces share a partition's threads. Returns NULL if they cannot be started. */
struct o2ib_sched *o2ib_sched_get(u32 partition, const struct cpumask *cpus)
{
	struct o2ib_sched *sched;
	int err = 0;

	mutex_lock(&scheds_lock);
	sched = find_or_create(partition, cpus);
	if (sched)
		sched->users++;
	while (sched && !err && sched->nthreads < threads_wanted(sched))
		err = add_thread(sched);
	mutex_unlock(&scheds_lock);

	if (!err)
		return sched;
	o2ib_sched_put(sched);
	return NULL;
}

/* The caller has no job waiting. Its last may still be returning. */
void o2ib_sched_put(struct o2ib_sched *sched)
{
	struct o2ib_thread *thread, *next;
	bool last;

	mutex_lock(&scheds_lock);
	last = !--sched->users;
	if (last)
		list_del(&sched->node);
	mutex_unlock(&scheds_lock);
	if (!last)
		return;

	list_for_each_entry(thread, &sched->threads, node)
		kthread_stop(thread->task);
	timer_delete_sync(&sched->overdue);
	timer_delete_sync(&sched->watch);
	o2ib_spares_destroy(&sched->spares);
	list_for_each_entry_safe(thread, next, &sched->threads, node)
		kfree(thread);
	free_cpumask_var(sched->cpus);
	kfree(sched);
}
