// SPDX-License-Identifier: GPL-2.0
/* Holds locks until it is unloaded, as a module that has deadlocked would. */
#include "lnd/compat/lustre_headers.h"

#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <net/genetlink.h>

static bool registering;
module_param(registering, bool, 0444);
MODULE_PARM_DESC(registering, "Also have a family wait to register, which stops every request");

static DECLARE_COMPLETION(held);
static struct task_struct *holder;
static struct genl_family family = { .name = "o2ib_locks", .module = THIS_MODULE };

static void register_family(struct work_struct *work)
{
	if (!genl_register_family(&family))
		genl_unregister_family(&family);
}

static DECLARE_WORK(register_work, register_family);

static int hold(void *unused)
{
	genl_lock();
	mutex_lock(&the_lnet.ln_api_mutex);
	mutex_lock(&the_lnet.ln_lnd_mutex);
	rtnl_lock();
	complete(&held);
	while (!kthread_should_stop())
		schedule_timeout_idle(HZ);
	rtnl_unlock();
	mutex_unlock(&the_lnet.ln_lnd_mutex);
	mutex_unlock(&the_lnet.ln_api_mutex);
	genl_unlock();
	return 0;
}

static int __init locks_init(void)
{
	holder = kthread_run(hold, NULL, "o2ib_locks");
	if (IS_ERR(holder))
		return (int)PTR_ERR(holder);
	wait_for_completion(&held);
	if (registering)
		queue_work(system_long_wq, &register_work);
	return 0;
}

static void __exit locks_exit(void)
{
	kthread_stop(holder);
	flush_work(&register_work);
}

module_init(locks_init);
module_exit(locks_exit);

MODULE_DESCRIPTION("Holds generic netlink's lock, RTNL and LNet's mutexes, for tests");
MODULE_LICENSE("GPL");
