// SPDX-License-Identifier: GPL-2.0
/* Gives connections events that nothing has caused, and makes a real one late. */
#include "strict.h"

#include <linux/delay.h>

#define CM_EVENTS	(RDMA_CM_EVENT_TIMEWAIT_EXIT + 1)
#define LATE_MS		200

static const char *const states[] = {
	[STRICT_ADDRESS] = "address",
	[STRICT_ROUTE] = "route",
	[STRICT_QUEUES] = "queues",
	[STRICT_HANDSHAKE] = "handshake",
	[STRICT_OPEN] = "open",
	[STRICT_CLOSING] = "closing",
	[STRICT_DRAINED] = "drained",
};

static const enum ib_event_type qp_events[] = {
	IB_EVENT_QP_FATAL, IB_EVENT_QP_REQ_ERR, IB_EVENT_QP_ACCESS_ERR, IB_EVENT_COMM_EST,
	IB_EVENT_QP_LAST_WQE_REACHED,
};

/* Each connection that reaches the state gets the next event, until all have been given. */
static int wanted = -1;
static u32 given;

static int set_state(const char *text, const struct kernel_param *param)
{
	int state = sysfs_match_string(states, text);

	if (state < 0 && !sysfs_streq(text, "none"))
		return -EINVAL;
	guard(spinlock_irqsave)(&strict_lock);
	wanted = state;
	given = 0;
	return 0;
}

static int get_state(char *text, const struct kernel_param *param)
{
	int state = READ_ONCE(wanted);

	return sysfs_emit(text, "%s\n", state < 0 ? "none" : states[state]);
}

static const struct kernel_param_ops state_ops = { .set = set_state, .get = get_state };
module_param_cb(events_in, &state_ops, NULL, 0644);
MODULE_PARM_DESC(events_in, "The state in which connections get each event in turn; then none");

static int next_event(const struct rdma_cm_id *id, enum strict_state state)
{
	guard(spinlock_irqsave)(&strict_lock);
	if (wanted != state)
		return -1;
	if (given + 1 == CM_EVENTS + (id->qp ? ARRAY_SIZE(qp_events) : 0))
		wanted = -1;
	return given++;
}

/* Under the id's handler lock, as the CM's own events are. */
static void give(struct rdma_cm_id *id, enum strict_state state, int number)
{
	if (number < CM_EVENTS) {
		struct rdma_cm_event event = { .event = number };

		pr_info("event in %s: %s\n", states[state], rdma_event_msg(event.event));
		if (id->event_handler(id, &event))
			strict_violation("a connection's id is left to the CM to destroy");
	} else {
		struct ib_event event = {
			.device = id->device,
			.element.qp = id->qp,
			.event = qp_events[number - CM_EVENTS],
		};

		pr_info("event in %s: %s\n", states[state], ib_event_msg(event.event));
		id->qp->event_handler(&event, id->qp->qp_context);
	}
}

void strict_reached(struct rdma_cm_id *id, enum strict_state state)
{
	int number = next_event(id, state);

	if (number < 0)
		return;
	rdma_lock_handler(id);
	give(id, state, number);
	rdma_unlock_handler(id);
}
EXPORT_SYMBOL_GPL(strict_reached);

static rdma_cm_event_handler accepted_handler;

/* On hardware the first message routinely overtakes the handshake's last packet. */
static int establish_late(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		msleep(LATE_MS);
	return accepted_handler(id, event);
}

/* The driver holds the handler lock. */
int strict_accept(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	int number = next_event(id, STRICT_HANDSHAKE);

	if (number >= 0)
		give(id, STRICT_HANDSHAKE, number);
	if (strict_on && strict_below(2)) {
		accepted_handler = id->event_handler;
		id->event_handler = establish_late;
	}
	return rdma_accept(id, param);
}
EXPORT_SYMBOL_GPL(strict_accept);
