// SPDX-License-Identifier: GPL-2.0
/* The faults that a test can ask for. See docs/dev/adapter.md. */
#include <stdlib.h>
#include <string.h>

#include "hca.h"

static void die(struct node *node)
{
	STORE(node->bar->dead, true);
	node_event(node, 0, HCA_EVENT(IBV_EVENT_DEVICE_FATAL, 0));
	for (__u32 id = 0; id < node->limit[QP]; id++)
		if (object_at(node, QP, id))
			qp_fail(object_at(node, QP, id));
}

static void break_cqs(struct node *node)
{
	for (__u32 id = HCA_GSI + 1; id < node->limit[QP]; id++) {
		struct qp *qp = object_at(node, QP, id);

		if (qp) {
			cq_break(qp->send_cq);
			cq_break(qp->recv_cq);
		}
	}
}

static void fail_first_qp(struct node *node)
{
	for (__u32 id = HCA_GSI + 1; id < node->limit[QP]; id++) {
		struct qp *qp = object_at(node, QP, id);

		if (qp && qp->path.state == IBV_QPS_RTS) {
			node_event(node, 0, HCA_EVENT(IBV_EVENT_QP_FATAL, id));
			qp_fail(qp);
			return;
		}
	}
}

static const char *fail(struct node *node, const char *what)
{
	if (!strcmp(what, "device"))
		die(node);
	else if (!strcmp(what, "cq"))
		break_cqs(node);
	else if (!strcmp(what, "qp"))
		fail_first_qp(node);
	else
		return "fatal must be device, cq or qp";
	return NULL;
}

static const char *set_port(struct node *node, const char *state)
{
	bool up = !strcmp(state, "up");

	if (!up && strcmp(state, "down"))
		return "port must be up or down";
	if (up != node->bar->port_up) {
		STORE(node->bar->port_up, up);
		node->bar->counters.port_drops += !up;
		node_event(node, 0, HCA_EVENT(up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR, 0));
	}
	return NULL;
}

static const char *set_number(unsigned int *setting, const char *text, unsigned int most,
			      const char *complaint)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (*end || value > most)
		return complaint;
	*setting = value;
	return NULL;
}

/* Returns what is wrong with the request, if anything. */
const char *control(struct node *node, const char *name, const char *value)
{
	struct settings *settings = &node->settings;

	if (!strcmp(name, "fatal"))
		return fail(node, value);
	if (!strcmp(name, "port"))
		return set_port(node, value);
	if (!strcmp(name, "delay"))
		return set_number(&settings->delay, value, 60000, "delay must be 0 to 60000 ms");
	if (!strcmp(name, "loss"))
		return set_number(&settings->loss, value, 100, "loss must be 0 to 100 percent");
	if (!strcmp(name, "region_delay"))
		return set_number(&settings->region_delay, value, 10000,
				  "region_delay must be 0 to 10000 ms");
	if (!strcmp(name, "recv_status"))
		return set_number(&settings->recv_status, value, IBV_WC_GENERAL_ERR,
				  "recv_status must be 0 to 21");
	if (!strcmp(name, "lose_handshake")) {
		node->losing_until = 0;
		return set_number(&settings->lose_handshake, value, 600,
				  "lose_handshake must be 0 to 600 s");
	}
	return "there is only delay, loss, port, fatal, region_delay, recv_status and lose_handshake";
}
