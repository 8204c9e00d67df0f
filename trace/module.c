// SPDX-License-Identifier: GPL-2.0
/*
 * An attached tracer pins the module that defines its tracepoints. They are
 * defined here so that the driver can unload and reload under a tracer, and so
 * that the flight recorder outlives it.
 */
#include <linux/module.h>
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/workqueue.h>

#include "o2ib_recorder.h"
#include "version.h"

#define CREATE_TRACE_POINTS
#include "o2ib_events.h"

#define AS_EXPORT(number, event, record, ring) EXPORT_TRACEPOINT_SYMBOL_GPL(event);
O2IB_EVENTS(AS_EXPORT)

#define REMOVER_POLL	(HZ / 50)

static void o2ib_await_remover_work(struct work_struct *work);

static DECLARE_DELAYED_WORK(remover_work, o2ib_await_remover_work);
static struct pid *remover;

static void o2ib_await_remover_work(struct work_struct *work)
{
	struct task_struct *task;
	bool running;

	rcu_read_lock();
	task = pid_task(remover, PIDTYPE_PID);
	running = task && !(task->flags & PF_EXITING);
	rcu_read_unlock();
	if (running) {
		schedule_delayed_work(&remover_work, REMOVER_POLL);
		return;
	}
	put_pid(xchg(&remover, NULL));
	module_put(THIS_MODULE);
}

/*
 * For the driver's exit. "modprobe -r" goes on to remove each dependency that
 * nobody uses, so this module stays in use until that command has ended.
 */
void o2ib_recorder_outlive(void)
{
	struct pid *pid;

	if (strcmp(current->comm, "modprobe"))
		return;
	pid = get_pid(task_pid(current));
	if (cmpxchg(&remover, NULL, pid)) {
		put_pid(pid);
		return;
	}
	__module_get(THIS_MODULE);
	schedule_delayed_work(&remover_work, REMOVER_POLL);
}
EXPORT_SYMBOL_GPL(o2ib_recorder_outlive);

static int __init o2ib_trace_init(void)
{
	return o2ib_recorder_start();
}

static void __exit o2ib_trace_exit(void)
{
	cancel_delayed_work_sync(&remover_work);
	o2ib_recorder_stop();
}

module_init(o2ib_trace_init);
module_exit(o2ib_trace_exit);

MODULE_DESCRIPTION("Tracepoints and flight recorder of ko2iblnd");
MODULE_VERSION(O2IB_RELEASE);
MODULE_LICENSE("GPL");
