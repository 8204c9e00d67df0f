// SPDX-License-Identifier: GPL-2.0
/* The PCI device, which is QEMU's ivshmem: its commands, its memory and its interrupts. */
#include <linux/interrupt.h>
#include <linux/module.h>

#include "hca.h"

#define COMMAND_LIMIT	(60 * HZ)

static uint vectors;
module_param(vectors, uint, 0444);
MODULE_PARM_DESC(vectors, "Completion vectors, up to 8; 0 for one for each CPU");

static bool reverse;
module_param(reverse, bool, 0444);
MODULE_PARM_DESC(reverse, "Give the first vector to the last CPU, and so on");

/* @buffer is for a command that makes an object. */
int hca_command(struct hca *hca, struct hca_command command, const struct hca_buffer *buffer)
{
	struct hca_bar *bar = hca->bar;

	guard(mutex)(&hca->command_lock);
	for (; buffer && command.pages < buffer->count; command.pages++)
		bar->pages[command.pages] = buffer->pages[command.pages].addr;
	bar->command = command;
	dma_wmb();
	WRITE_ONCE(bar->asked, bar->asked + 1);
	hca_ring(hca);
	if (WARN(!wait_event_timeout(hca->answered, READ_ONCE(bar->answered) == bar->asked,
				     COMMAND_LIMIT), "the adapter's process does not answer\n"))
		return -ETIMEDOUT;
	dma_rmb();
	return bar->result;
}

void hca_buffer_free(struct hca *hca, struct hca_buffer *buffer)
{
	while (buffer->count) {
		struct hca_page *page = &buffer->pages[--buffer->count];

		dma_free_coherent(&hca->pci->dev, HCA_PAGE, page->bytes, page->addr);
	}
	kvfree(buffer->pages);
}

/* Free it even if this fails. */
int hca_buffer_create(struct hca *hca, struct hca_buffer *buffer, size_t size)
{
	size_t count = DIV_ROUND_UP(size, HCA_PAGE);

	if (count > HCA_BUFFER_PAGES)
		return -ENOMEM;
	buffer->pages = kvcalloc(count, sizeof(*buffer->pages), GFP_KERNEL);
	for (; buffer->pages && buffer->count < count; buffer->count++) {
		struct hca_page *page = &buffer->pages[buffer->count];

		page->bytes = dma_alloc_coherent(&hca->pci->dev, HCA_PAGE, &page->addr, GFP_KERNEL);
		if (!page->bytes)
			break;
	}
	return buffer->count == count ? 0 : -ENOMEM;
}

/* Afterwards no handler of that vector, or of events, has the object. */
void hca_forget(struct hca *hca, struct xarray *objects, u32 id, u32 vector)
{
	xa_erase(objects, id);
	synchronize_irq(pci_irq_vector(hca->pci, vector));
	synchronize_irq(pci_irq_vector(hca->pci, 0));
}

static void take_event(struct hca *hca, enum ib_event_type type, u32 id)
{
	struct ib_event event = { .device = &hca->ib, .event = type };

	switch (type) {
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_PORT_ERR:
	case IB_EVENT_DEVICE_FATAL:
		schedule_work(&hca->port_work);
		break;
	case IB_EVENT_CQ_ERR:
		event.element.cq = xa_load(&hca->cqs, id);
		if (event.element.cq && event.element.cq->event_handler)
			event.element.cq->event_handler(&event, event.element.cq->cq_context);
		break;
	case IB_EVENT_SRQ_LIMIT_REACHED:
		event.element.srq = xa_load(&hca->srqs, id);
		if (event.element.srq && event.element.srq->event_handler)
			event.element.srq->event_handler(&event, event.element.srq->srq_context);
		break;
	default:
		event.element.qp = xa_load(&hca->qps, id);
		if (event.element.qp && event.element.qp->event_handler)
			event.element.qp->event_handler(&event, event.element.qp->qp_context);
	}
}

static irqreturn_t interrupt(int irq, void *data)
{
	struct hca_vector *vector = data;
	struct hca *hca = vector->hca;
	struct hca_eq *eq = &hca->bar->eqs[vector->number];

	while (vector->tail != READ_ONCE(eq->head)) {
		struct ib_cq *cq;
		u32 event;

		dma_rmb();
		event = eq->events[vector->tail++ % HCA_EVENTS];
		if (!vector->number) {
			take_event(hca, HCA_EVENT_TYPE(event), HCA_EVENT_ID(event));
			continue;
		}
		cq = xa_load(&hca->cqs, event);
		if (cq && cq->comp_handler)
			cq->comp_handler(cq, cq->cq_context);
	}
	if (!vector->number)
		wake_up(&hca->answered);
	return IRQ_HANDLED;
}

static void free_interrupts(struct hca *hca)
{
	int i;

	for (i = 0; i <= HCA_VECTORS && hca->vectors[i].hca; i++)
		free_irq(pci_irq_vector(hca->pci, i), &hca->vectors[i]);
	pci_free_irq_vectors(hca->pci);
}

static int request_interrupts(struct hca *hca)
{
	int i, cpus = num_online_cpus(), count = min_t(u32, vectors ?: cpus, HCA_VECTORS);
	int err = pci_alloc_irq_vectors(hca->pci, 1 + count, 1 + count, PCI_IRQ_MSIX);

	hca->ib.num_comp_vectors = count;
	for (i = 0; i <= count && err >= 0; i++) {
		int irq = pci_irq_vector(hca->pci, i), cpu = max(i - 1, 0) % cpus;

		hca->vectors[i] = (struct hca_vector) { hca, i, READ_ONCE(hca->bar->eqs[i].head) };
		err = request_irq(irq, interrupt, 0, i ? "hca_comp" : "hca_async", &hca->vectors[i]);
		if (err)
			hca->vectors[i].hca = NULL;
		else
			irq_set_affinity(irq, cpumask_of(reverse ? cpus - 1 - cpu : cpu));
	}
	return min(err, 0);
}

static int register_device(struct hca *hca)
{
	const struct ib_device_ops own = {
		.owner = THIS_MODULE,
		.driver_id = hca->model.driver_id,
		.query_device = hca_query_device,
	};
	const struct ib_device_ops *const sets[] = {
		&own, &hca_cq_ops, &hca_port_ops, &hca_post_ops, &hca_qp_ops, &hca_region_ops,
		hca->model.srq ? &hca_srq_ops : &own,
		hca->model.moderation ? &hca_moderation_ops : &own,
		hca->model.flags & HCA_FLUSHES_WHEN_DEAD ? &hca_drain_ops : &own,
	};
	char name[IB_DEVICE_NAME_MAX];
	int i, err;

	for (i = 0; i < ARRAY_SIZE(sets); i++)
		ib_set_device_ops(&hca->ib, sets[i]);
	hca->ib.node_type = RDMA_NODE_IB_CA;
	hca->ib.phys_port_cnt = 1;
	hca->ib.local_dma_lkey = HCA_DMA_KEY;
	hca->ib.use_cq_dim = hca->model.moderation;
	hca->ib.dev.parent = &hca->pci->dev;
	snprintf(hca->ib.node_desc, sizeof(hca->ib.node_desc), "a model of %s", hca->model.name);
	snprintf(name, sizeof(name), "hca%u", hca->bar->link - 1);

	err = hca_port_start(hca);
	if (err)
		return err;
	err = ib_register_device(&hca->ib, name, &hca->pci->dev);
	if (err)
		hca_port_stop(hca);
	else
		schedule_work(&hca->port_work);
	return err;
}

static int map_device(struct hca *hca)
{
	struct device *dev = &hca->pci->dev;
	int err = pcim_enable_device(hca->pci) ?: dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));

	if (err)
		return err;
	pci_set_master(hca->pci);
	dma_set_max_seg_size(dev, SZ_2G);
	set_dev_node(dev, 0);
	hca->registers = pcim_iomap(hca->pci, 0, 0);
	hca->bar = devm_memremap(dev, pci_resource_start(hca->pci, 2), HCA_BAR_SIZE, MEMREMAP_WB);
	return hca->registers ? PTR_ERR_OR_ZERO(hca->bar) : -ENOMEM;
}

static int probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct hca *hca = ib_alloc_device(hca, ib);
	int err;

	if (!hca)
		return -ENOMEM;
	hca->pci = pci;
	pci_set_drvdata(pci, hca);
	mutex_init(&hca->command_lock);
	init_waitqueue_head(&hca->answered);
	xa_init_flags(&hca->cqs, XA_FLAGS_ALLOC);
	xa_init_flags(&hca->srqs, XA_FLAGS_ALLOC);
	xa_init_flags(&hca->qps, XA_FLAGS_ALLOC);
	xa_init_flags(&hca->mrs, XA_FLAGS_ALLOC);
	INIT_WORK(&hca->port_work, hca_port_changed);

	err = hca_model_choose(&hca->model) ?: map_device(hca) ?: request_interrupts(hca) ?:
	      hca_command(hca, (struct hca_command) { HCA_RESET, .flags = hca->model.flags }, NULL) ?:
	      register_device(hca);
	if (err) {
		free_interrupts(hca);
		cancel_work_sync(&hca->port_work);
		ib_dealloc_device(&hca->ib);
	}
	return err;
}

static void remove(struct pci_dev *pci)
{
	struct hca *hca = pci_get_drvdata(pci);

	ib_unregister_device(&hca->ib);
	hca_port_stop(hca);
	free_interrupts(hca);
	cancel_work_sync(&hca->port_work);
	WARN(!xa_empty(&hca->cqs) || !xa_empty(&hca->srqs) || !xa_empty(&hca->qps) ||
	     !xa_empty(&hca->mrs), "an object has outlived its device\n");
	ib_dealloc_device(&hca->ib);
}

static const struct pci_device_id ids[] = { { PCI_DEVICE(0x1af4, 0x1110) }, {} };

static struct pci_driver driver = {
	.name = KBUILD_MODNAME,
	.id_table = ids,
	.probe = probe,
	.remove = remove,
};

static int __init hca_init(void)
{
	struct hca_model model;

	return hca_model_choose(&model) ?: pci_register_driver(&driver);
}

static void __exit hca_exit(void)
{
	pci_unregister_driver(&driver);
}

module_init(hca_init);
module_exit(hca_exit);
MODULE_DESCRIPTION("The lab's model of an RDMA adapter");
MODULE_LICENSE("GPL");
