/* SPDX-License-Identifier: GPL-2.0 */
/* The threads of each CPU partition, which run its completions and upcalls; and the workqueues. */
#ifndef O2IB_SCHED_H
#define O2IB_SCHED_H

#include <linux/cpumask.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

enum o2ib_job_kind {
	O2IB_JOB_SERVE,			/* a connection's completions; the only kind that is brief */
	O2IB_JOB_MAP,			/* the source of a PUT */
	O2IB_JOB_ARRIVAL,		/* ->receive(), which may block on anything */
	O2IB_JOB_REPORT,		/* ->done(), likewise */
	O2IB_JOB_KINDS
};

/* It may be added again, or freed, once @run has begun. */
struct o2ib_job {
	union {
		struct list_head node;
		struct work_struct work;	/* while every thread is blocked */
	};
	void (*run)(struct o2ib_job *job);
	enum o2ib_job_kind kind;
};

struct o2ib_sched {
	u32 partition;
	int numa_node;			/* NUMA_NO_NODE if it has every CPU */
	cpumask_var_t cpus;

	/* Under the lock of sched.c */
	struct list_head node;
	u32 users;
	u32 nthreads;

	spinlock_t lock;		/* covers all below; taken in softirq */
	struct list_head jobs;
	struct list_head threads;
	struct list_head idle;		/* the one that ran last is first */
	u32 waiting;			/* of @jobs */
	u32 looking;			/* threads that will soon take a job */
	bool moved;			/* a job has been taken since @watch last ran */
	bool blocked;
	struct timer_list watch;
};

/* Peers, connections and listeners. Its work may wait for the RDMA core. */
extern struct workqueue_struct *o2ib_control_wq;

/* For teardowns that wait for a peer, so that they cannot fill the one above. */
extern struct workqueue_struct *o2ib_linger_wq;

/* What an open connection needs to make progress during memory reclaim. */
extern struct workqueue_struct *o2ib_reclaim_wq;

/* For a partition whose threads have all blocked. One kind of job never waits for another. */
extern struct workqueue_struct *o2ib_spare_wq[O2IB_JOB_KINDS];

/* Those that were made must be destroyed, even after a failure. */
bool o2ib_workqueues_create(void);
void o2ib_workqueues_destroy(void);

struct o2ib_sched *o2ib_sched_get(u32 partition, const struct cpumask *cpus);
void o2ib_sched_put(struct o2ib_sched *sched);
void o2ib_sched_add(struct o2ib_sched *sched, struct o2ib_job *job);

#endif
