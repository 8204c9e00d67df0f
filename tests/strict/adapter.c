// SPDX-License-Identifier: GPL-2.0
/*
 * Gives each software device a real adapter's limits, and takes over its posts
 * and polls. That is beneath the RDMA core, whose polls and drains must pass too.
 */
#include "strict.h"

static const struct adapter {
	const char *name;
	u32 region_pages;
	int sge;
	u32 inline_bytes;
} adapters[] = {
	{ "any", U32_MAX, INT_MAX, U32_MAX },
	{ "mlx5", U32_MAX, 30, U32_MAX },
	{ "mlx4", 511, INT_MAX, 0 },
	{ "hfi1", U32_MAX, 96, 0 },
	{ "bnxt_re", 512, 6, U32_MAX },
	{ "irdma", 262144, 13, U32_MAX },
	{ "x722", 262144, 3, U32_MAX },
	{ "siw", 256, 6, 80 },
};

static char *adapter_name = "any";
module_param_named(adapter, adapter_name, charp, 0444);
MODULE_PARM_DESC(adapter, "Whose limits to take: mlx5, mlx4, hfi1, bnxt_re, irdma, x722 or siw");

static const struct adapter *adapter;
static struct ib_client client;

struct original {
	struct strict_verbs verbs;
	struct ib_device_attr attrs;
};

u32 strict_inline_limit(void)
{
	return adapter->inline_bytes;
}

const struct strict_verbs *strict_verbs_of(struct ib_device *ib)
{
	struct original *original = ib_get_client_data(ib, &client);

	return &original->verbs;
}

static void exchange(struct ib_device *ib, const struct strict_verbs *verbs)
{
	WRITE_ONCE(ib->ops.post_send, verbs->post_send);
	WRITE_ONCE(ib->ops.post_recv, verbs->post_recv);
	WRITE_ONCE(ib->ops.post_srq_recv, verbs->post_srq_recv);
	WRITE_ONCE(ib->ops.poll_cq, verbs->poll_cq);
	WRITE_ONCE(ib->ops.req_notify_cq, verbs->req_notify_cq);
}

/* The driver depends on this module, so it is a later client and sees the result. */
static int add_device(struct ib_device *ib)
{
	static const struct strict_verbs ours = {
		strict_post_send, strict_post_recv, strict_post_srq_recv, strict_poll_cq,
		strict_req_notify_cq
	};
	struct ib_device_attr *attrs = &ib->attrs;
	struct original *original;

	if (!ib_uses_virt_dma(ib)) {
		pr_err("%s is no software device\n", dev_name(&ib->dev));
		return -ENODEV;
	}
	original = kmalloc(sizeof(*original), GFP_KERNEL);
	if (!original)
		return -ENOMEM;
	original->attrs = *attrs;
	original->verbs = (struct strict_verbs) {
		ib->ops.post_send, ib->ops.post_recv, ib->ops.post_srq_recv, ib->ops.poll_cq,
		ib->ops.req_notify_cq
	};
	ib_set_client_data(ib, &client, original);

	attrs->max_send_sge = min(attrs->max_send_sge, adapter->sge);
	attrs->max_fast_reg_page_list_len = min(attrs->max_fast_reg_page_list_len,
						adapter->region_pages);
	exchange(ib, &ours);
	return 0;
}

static void remove_device(struct ib_device *ib, void *data)
{
	struct original *original = data;

	exchange(ib, &original->verbs);
	ib->attrs = original->attrs;
	/* Those verbs never sleep, and the debug kernel does not preempt. */
	synchronize_rcu();
	kfree(original);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

int strict_adapters_start(void)
{
	for (adapter = adapters; adapter < adapters + ARRAY_SIZE(adapters); adapter++)
		if (!strcmp(adapter->name, adapter_name))
			return ib_register_client(&client);
	pr_err("there is no adapter named %s\n", adapter_name);
	return -EINVAL;
}

void strict_adapters_stop(void)
{
	ib_unregister_client(&client);
}
