// SPDX-License-Identifier: GPL-2.0
/* The load module's interfaces, and the device that o2ibctl drives it by. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/uaccess.h>
#include <net/net_namespace.h>

#include "load.h"

#define ENDPOINTS_MAX	64

static_assert(sizeof(struct load_args) == sizeof_field(struct o2ib_lnet_header, rest));

struct endpoint {
	struct list_head node;
	struct net *net;
	u64 nid;
	struct o2ib_iface *iface;
	bool ready;
	bool listening;		/* a node that only sends load serves nobody */
};

static DEFINE_MUTEX(lock);	/* covers these three */
static LIST_HEAD(endpoints);
static u32 nendpoints;
static u32 runs;

static bool load_accepting(void *owner)
{
	struct endpoint *endpoint = owner;

	/* Pairs with the store that publishes ->iface. */
	return smp_load_acquire(&endpoint->ready);
}

/* What is not ours is dropped, as LNet drops what matches nothing. */
static int load_receive(void *owner, struct o2ib_rx *rx, const struct o2ib_msg *msg)
{
	const struct load_args *args = load_args(msg->header);
	bool ours = le32_to_cpu(args->magic) == LOAD_MAGIC;
	u32 type = le32_to_cpu(msg->header->type);
	bool is_answer = type == O2IB_LNET_ACK || type == O2IB_LNET_REPLY;
	struct endpoint *endpoint = owner;

	if (ours && le32_to_cpu(args->size) > O2IB_PAYLOAD_MAX)
		return -EPROTO;
	if (ours && !is_answer && READ_ONCE(endpoint->listening))
		return load_serve(endpoint->iface, rx, msg);
	if (ours && is_answer)
		load_answer(rx, msg);
	else
		o2ib_recv(rx, NULL, (struct o2ib_token) {});
	return 0;
}

static void load_done(void *owner, struct o2ib_token token, const struct o2ib_result *res)
{
	struct load_waiter *waiter = token.first;

	waiter->done(waiter, res);
}

static const struct o2ib_iface_ops ops = {
	.receive = load_receive,
	.done = load_done,
	.accepting = load_accepting,
};

static struct endpoint *create(struct net *net, u64 nid)
{
	struct o2ib_iface_config config = { .net = net, .nid = nid, .ops = &ops };
	struct endpoint *endpoint;
	struct o2ib_iface *iface;

	if (nendpoints == ENDPOINTS_MAX)
		return ERR_PTR(-EMFILE);
	endpoint = kzalloc(sizeof(*endpoint), GFP_KERNEL);
	if (!endpoint)
		return ERR_PTR(-ENOMEM);
	config.owner = endpoint;
	o2ib_iface_defaults(&config);
	iface = o2ib_iface_create(&config);
	if (IS_ERR(iface)) {
		kfree(endpoint);
		return PTR_ERR(iface) == -EEXIST ? ERR_PTR(-EADDRINUSE) : ERR_CAST(iface);
	}

	endpoint->net = get_net(net);
	endpoint->nid = nid;
	endpoint->iface = iface;
	/* Pairs with load_accepting(). */
	smp_store_release(&endpoint->ready, true);
	list_add(&endpoint->node, &endpoints);
	nendpoints++;
	return endpoint;
}

static struct endpoint *endpoint_for(const struct o2ib_load_local *local)
{
	u64 nid = o2ib_nid(local->net, ntohl(local->addr));
	struct net *net = current->nsproxy->net_ns;
	struct endpoint *endpoint;

	lockdep_assert_held(&lock);
	if (local->unused)
		return ERR_PTR(-EINVAL);
	list_for_each_entry(endpoint, &endpoints, node)
		if (net_eq(endpoint->net, net) && endpoint->nid == nid)
			return endpoint;
	return create(net, nid);
}

static int start_listening(const void __user *arg)
{
	struct o2ib_load_local local;
	struct endpoint *endpoint;

	if (copy_from_user(&local, arg, sizeof(local)))
		return -EFAULT;
	mutex_lock(&lock);
	endpoint = endpoint_for(&local);
	if (!IS_ERR(endpoint))
		WRITE_ONCE(endpoint->listening, true);
	mutex_unlock(&lock);
	return PTR_ERR_OR_ZERO(endpoint);
}

static int stop_all(void)
{
	struct endpoint *endpoint, *next;
	int err = -EBUSY;

	mutex_lock(&lock);
	if (runs)
		goto unlock;
	list_for_each_entry_safe(endpoint, next, &endpoints, node) {
		list_del(&endpoint->node);
		o2ib_iface_destroy(endpoint->iface);
		put_net(endpoint->net);
		kfree(endpoint);
	}
	nendpoints = 0;
	err = 0;
unlock:
	mutex_unlock(&lock);
	return err;
}

static bool is_valid(const struct o2ib_load_run *params)
{
	return params->op <= O2IB_LOAD_GET && params->size <= O2IB_PAYLOAD_MAX &&
	       !(params->flags & ~(O2IB_LOAD_VERIFY | O2IB_LOAD_GAP | O2IB_LOAD_RANDOM)) &&
	       params->offset <= O2IB_LOAD_MAX_OFFSET && params->seconds <= O2IB_LOAD_MAX_SECONDS &&
	       params->concurrency && params->concurrency <= O2IB_LOAD_MAX_CONCURRENCY;
}

static int run(void __user *arg)
{
	struct o2ib_load_run params = {};
	struct endpoint *endpoint;
	int err;

	if (copy_from_user(&params, arg, offsetof(struct o2ib_load_run, error)))
		return -EFAULT;
	if (!is_valid(&params))
		return -EINVAL;

	mutex_lock(&lock);
	endpoint = endpoint_for(&params.local);
	runs += !IS_ERR(endpoint);
	mutex_unlock(&lock);
	if (IS_ERR(endpoint))
		return (int)PTR_ERR(endpoint);

	err = load_run(endpoint->iface, &params);

	mutex_lock(&lock);
	runs--;
	mutex_unlock(&lock);
	return err ?: copy_to_user(arg, &params, sizeof(params)) ? -EFAULT : 0;
}

static long load_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (!capable(CAP_NET_ADMIN))
		return -EPERM;

	switch (cmd) {
	case O2IB_LOAD_LISTEN:
		return start_listening((void __user *)arg);
	case O2IB_LOAD_STOP:
		return stop_all();
	case O2IB_LOAD_RUN:
		return run((void __user *)arg);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations load_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = load_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = O2IB_LOAD_DEVICE,
	.fops = &load_fops,
};

static int __init load_init(void)
{
	return misc_register(&device);
}

/* An open device pins the module, so there is no run. */
static void __exit load_exit(void)
{
	misc_deregister(&device);
	stop_all();
}

module_init(load_init);
module_exit(load_exit);

MODULE_DESCRIPTION("Verified test traffic over ko2iblnd, without Lustre");
MODULE_LICENSE("GPL");
