// SPDX-License-Identifier: GPL-2.0
/* The firmware: it makes, changes and destroys objects, one command at a time. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include "hca.h"

void *object_at(struct node *node, enum kind kind, __u32 id)
{
	return id < HCA_OBJECTS ? node->objects[kind][id] : NULL;
}

static int destroy(struct node *node, enum kind kind, __u32 id)
{
	struct object *object = object_at(node, kind, id);

	if (!object)
		return -ENOENT;
	timer_stop(object);
	node->objects[kind][id] = NULL;
	free(object->pages);
	free(object);
	return 0;
}

void objects_destroy(struct node *node)
{
	for (enum kind kind = 0; kind < KINDS; kind++)
		while (node->limit[kind])
			destroy(node, kind, --node->limit[kind]);
}

/* The RDMA core and the guest's driver have checked the command, so a bad one is their bug. */
static void *create(struct node *node, enum kind kind, const struct hca_command *command,
		    size_t size)
{
	struct object *object = calloc(1, size);

	if (!object || command->id >= HCA_OBJECTS || node->objects[kind][command->id] ||
	    command->pages > HCA_BUFFER_PAGES)
		errx(1, "node %u cannot make object %u of kind %d", node->number, command->id, kind);
	object->node = node;
	object->id = command->id;
	object->pd = command->pd;
	object->size = command->pages * HCA_PAGE;
	object->pages = calloc(command->pages, sizeof(*object->pages));
	for (__u32 i = 0; i < command->pages; i++) {
		object->pages[i] = dma(node, node->bar->pages[i], HCA_PAGE);
		if (!object->pages[i])
			errx(1, "node %u has no memory at %#llx", node->number, node->bar->pages[i]);
	}
	node->objects[kind][command->id] = object;
	if (command->id >= node->limit[kind])
		node->limit[kind] = command->id + 1;
	return object;
}

static void create_cq(struct node *node, const struct hca_command *command)
{
	struct cq *cq = create(node, CQ, command, sizeof(*cq));

	cq->entries = command->entries;
	cq->vector = command->vector;
	node->bar->armed[command->id] = 0;
	node->bar->counters.cqs_made++;
}

static void create_srq(struct node *node, const struct hca_command *command)
{
	struct srq *srq = create(node, SRQ, command, sizeof(*srq));

	srq->recv.layout = command->recv;
}

static void create_qp(struct node *node, const struct hca_command *command)
{
	struct qp *qp = create(node, QP, command, sizeof(*qp));

	qp->send.layout = command->send;
	qp->recv.layout = command->recv;
	qp->send_cq = object_at(node, CQ, command->send_cq);
	qp->recv_cq = object_at(node, CQ, command->recv_cq);
	qp->srq = object_at(node, SRQ, command->srq);
	qp->signals_all = command->flags & HCA_SIGNALS_ALL;
}

static void create_mr(struct node *node, const struct hca_command *command)
{
	struct mr *mr = create(node, MR, command,
			       sizeof(*mr) + command->entries * sizeof(*mr->list));

	mr->entries = command->entries;
	mr->gaps = command->flags & HCA_GAPS;
	node->bar->counters.regions_made++;
}

static int modify_qp(struct qp *qp, struct hca_path path)
{
	if (path.state == IBV_QPS_ERR) {
		qp_fail(qp);
		return 0;
	}
	/* It has failed since the driver last looked. */
	if (qp->path.state == IBV_QPS_ERR)
		return -EINVAL;
	if (qp->path.state >= IBV_QPS_RTR)
		path.recv_psn = qp->path.recv_psn;
	if (qp->path.state >= IBV_QPS_RTS)
		path.send_psn = qp->path.send_psn;
	qp->path = path;
	return 0;
}

static int execute(struct node *node, const struct hca_command *command)
{
	struct srq *srq = object_at(node, SRQ, command->id);
	struct cq *cq = object_at(node, CQ, command->id);

	if (node->bar->dead && command->op != HCA_RESET && command->op < HCA_DESTROY_CQ)
		return -EIO;

	switch (command->op) {
	case HCA_RESET:
		objects_destroy(node);
		node->flags = command->flags;
		node->bar->counters = (struct hca_counters) {};
		node->bar->dead = false;
		return 0;
	case HCA_CREATE_CQ:
		create_cq(node, command);
		return 0;
	case HCA_MODERATE_CQ:
		cq->count = command->count;
		cq->usec = command->usec;
		node->bar->counters.moderations++;
		return 0;
	case HCA_CREATE_SRQ:
		create_srq(node, command);
		return 0;
	case HCA_ARM_SRQ:
		srq->limit = command->count;
		return 0;
	case HCA_CREATE_QP:
		create_qp(node, command);
		return 0;
	case HCA_MODIFY_QP:
		return modify_qp(object_at(node, QP, command->id), command->path);
	case HCA_CREATE_MR:
		create_mr(node, command);
		return 0;
	case HCA_DESTROY_CQ:
		return destroy(node, CQ, command->id);
	case HCA_DESTROY_SRQ:
		return destroy(node, SRQ, command->id);
	case HCA_DESTROY_QP:
		return destroy(node, QP, command->id);
	case HCA_DESTROY_MR:
		return destroy(node, MR, command->id);
	default:
		return -EOPNOTSUPP;
	}
}

static void answer(struct object *firmware)
{
	struct node *node = firmware->node;
	struct hca_bar *bar = node->bar;

	bar->counters.commands++;
	bar->result = execute(node, &bar->command);
	STORE(bar->answered, bar->asked);
	node->raised |= 1;
}

void command_run(struct node *node)
{
	struct hca_bar *bar = node->bar;

	if (LOAD(bar->asked) == bar->answered || node->firmware.timer.due)
		return;
	if (bar->command.op == HCA_CREATE_MR && node->settings.region_delay)
		timer_start(&node->firmware, node->settings.region_delay * MSEC, answer);
	else
		answer(&node->firmware);
}
