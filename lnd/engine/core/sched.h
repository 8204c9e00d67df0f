/* SPDX-License-Identifier: GPL-2.0 */
/* The threads of each CPU partition, which run its completions and upcalls; and the workqueues. */
#ifndef O2IB_SCHED_H
#define O2IB_SCHED_H

#include <linux/cpumask.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

#include "spares.h"

enum o2ib_job_kind {
	O2IB_JOB_SERVE,			/* a connection's completions */
	O2IB_JOB_MAP,			/* the source of a PUT */
	O2IB_JOB_ARRIVAL,		/* ->receive(), which may block on anything */
	O2IB_JOB_REPORT,		/* ->done(), likewise */
	O2IB_JOB_KINDS
};

/* It may be added again, or freed, once @run has begun. */
struct o2ib_job {
	union {
		struct o2ib_job *next;
		struct work_struct work;	/* while every thread is blocked */
	};
	void (*run)(struct o2ib_job *job);
	enum o2ib_job_kind kind;
	bool brief;			/* it will not sleep, so its thread soon takes the next */
};

/* A queue. It is empty when all zeroes. */
struct o2ib_jobs {
	struct o2ib_job *first;
	struct o2ib_job *last;
	u32 count;
};

static inline void o2ib_jobs_add(struct o2ib_jobs *jobs, struct o2ib_job *job)
{
	if (jobs->count++)
		jobs->last->next = job;
	else
		jobs->first = job;
	jobs->last = job;
}

/* There must be one. */
static inline struct o2ib_job *o2ib_jobs_take(struct o2ib_jobs *jobs)
{
	struct o2ib_job *job = jobs->first;

	jobs->first = job->next;
	jobs->count--;
	return job;
}

struct o2ib_sched {
	u32 partition;
	int numa_node;			/* NUMA_NO_NODE if it has every CPU */
	cpumask_var_t cpus;

	/* Under the lock of sched.c */
	struct list_head node;
	u32 users;
	u32 nthreads;

	struct o2ib_spares spares;

	spinlock_t lock;		/* covers all below; taken in softirq */
	struct o2ib_jobs jobs;
	struct list_head threads;
	struct list_head idle;		/* the one that ran last is first */
	u32 looking;			/* threads that will soon take a job */
	bool moved;			/* a job has been taken since @watch last ran */
	bool blocked;
	struct timer_list watch;

	/* See o2ib_sched_hurry(). */
	u32 deferred;			/* wakeups, since a thread last ran */
	unsigned long deferred_at;	/* the first of them */
	unsigned long busy_at;		/* a thread was last needed at once */
	unsigned long missed_at;	/* a deferred wakeup was last left to @overdue */
	struct timer_list overdue;
};

/* Connections and listeners. Its work may wait for the RDMA core. */
extern struct workqueue_struct *o2ib_control_wq;

/* For teardowns that wait for a peer, so that they cannot fill the one above. */
extern struct workqueue_struct *o2ib_linger_wq;

/* Starting an attempt, and the messages that wait for it. It has a rescuer. */
extern struct workqueue_struct *o2ib_peer_wq;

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
void o2ib_sched_add_all(struct o2ib_sched *sched, struct o2ib_jobs *jobs);
bool o2ib_sched_hurry(struct o2ib_sched *sched, struct o2ib_job *job, bool can_wait);

#endif
