// SPDX-License-Identifier: GPL-2.0
/* The rows of devices and their pools. */
#include "lnd/engine/mem/device.h"
#include "lnd/engine/mem/pool.h"
#include "rows.h"

/* A region's page list, and what a provider commonly keeps beside it. */
#define REGION_BYTES(pages)	(8 * (pages) + 512)

struct search {
	unsigned long skip;
	struct o2ib_row *row;
};

static void describe_pool(const struct o2ib_dev *dev, const struct o2ib_pool_history *history,
			  struct o2ib_row *row)
{
	struct o2ib_pool *pool = history->pool;
	const struct list_head *node;
	u64 *values = row->values;

	strscpy(row->device, dev->ib->name, sizeof(row->device));
	memset(values, 0, O2IB_POOL_VALUE_COUNT * sizeof(*values));
	values[O2IB_POOL_PARTITION] = history->partition;
	values[O2IB_POOL_PEAK] = READ_ONCE(history->peak);
	values[O2IB_POOL_WAITS] = atomic_long_read(&history->waits);
	values[O2IB_POOL_GROWN] = atomic_long_read(&history->grown);
	values[O2IB_POOL_SHRUNK] = atomic_long_read(&history->shrunk);
	values[O2IB_POOL_FAILURES] = atomic_long_read(&history->failures);
	if (!pool)
		return;

	spin_lock(&pool->regions_lock);
	values[O2IB_POOL_SIZE] = pool->size;
	values[O2IB_POOL_IN_USE] = pool->in_use;
	list_for_each(node, &pool->waiters)
		values[O2IB_POOL_WAITERS]++;
	values[O2IB_POOL_BYTES] = (u64)pool->size * REGION_BYTES(dev->regions.pages) +
				  (u64)pool->size_for_gaps * REGION_BYTES(2 * dev->regions.pages) +
				  (u64)READ_ONCE(pool->blocks.count) * O2IB_SCRATCH_SIZE;
	spin_unlock(&pool->regions_lock);
}

static bool find_pool(const struct o2ib_dev *dev, void *data)
{
	const struct o2ib_pool_history *history;
	struct search *search = data;

	list_for_each_entry(history, &dev->pools, node) {
		if (!search->skip--) {
			describe_pool(dev, history, search->row);
			return true;
		}
	}
	return false;
}

bool o2ib_next_pool_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	return o2ib_devices_search(find_pool, &(struct search) { place->major++, row });
}

static bool find_device(const struct o2ib_dev *dev, void *data)
{
	const struct ib_device_attr *attrs = &dev->ib->attrs;
	const struct o2ib_pool_history *history;
	struct search *search = data;
	u64 *values = search->row->values;

	if (search->skip--)
		return false;
	strscpy(search->row->device, dev->ib->name, sizeof(search->row->device));
	values[O2IB_DEVICE_CONNS] = 0;
	values[O2IB_DEVICE_REGIONS] = 0;
	list_for_each_entry(history, &dev->pools, node) {
		if (history->pool) {
			values[O2IB_DEVICE_CONNS] += history->pool->conns;
			values[O2IB_DEVICE_REGIONS] += READ_ONCE(history->pool->size) +
						       READ_ONCE(history->pool->size_for_gaps);
		}
	}
	values[O2IB_DEVICE_MAX_QPS] = attrs->max_qp;
	values[O2IB_DEVICE_MAX_CQS] = attrs->max_cq;
	values[O2IB_DEVICE_MAX_REGIONS] = attrs->max_mr;
	values[O2IB_DEVICE_MAX_DEPTH] = dev->max_depth;
	values[O2IB_DEVICE_REGION_BYTES] = (u64)dev->regions.pages * dev->regions.page_size;
	values[O2IB_DEVICE_VECTORS] = dev->ib->num_comp_vectors;
	return true;
}

bool o2ib_next_device_row(struct net *net, struct o2ib_place *place, struct o2ib_row *row)
{
	return o2ib_devices_search(find_device, &(struct search) { place->major++, row });
}
