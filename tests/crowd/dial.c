// SPDX-License-Identifier: GPL-2.0
/* Clients dial as the module loads, and again if that fails. None dials after a loss. */
#include <linux/inet.h>
#include <linux/module.h>

#include "crowd.h"
#include "lnd/proto/defaults.h"

#define RESOLVE_MS	60000
#define PER_CQ		1024

/* 8 s. Before it repeats a request, the CM waits twice this long and 4 s more. */
#define LONG_PACKET_LIFE	21

static char *address = "";
static char *from = "";
static u64 server_nid, first_nid;
static bool patient;
uint client_count;
module_param(address, charp, 0);
MODULE_PARM_DESC(address, "The server's");
module_param(from, charp, 0);
MODULE_PARM_DESC(from, "This node's address");
module_param(server_nid, ullong, 0);
module_param(first_nid, ullong, 0);
module_param(patient, bool, 0);
MODULE_PARM_DESC(patient, "Repeat a request to connect after 20 s, and not 4");
module_param_named(clients, client_count, uint, 0);

struct client *clients;
atomic_t redials, calling;

static struct workqueue_struct *dialling;
static struct rdma_cm_id *anchor;
static struct ib_pd *pd;
static bool leaving;

static void set_calling(struct client *client, bool now)
{
	atomic_add(now - client->calling, &calling);
	client->calling = now;
}

static int make_queues(struct client *client)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.qp_context = client,
		.send_cq = client->cq,
		.recv_cq = client->cq,
		.cap = { talk_queue_entries(), talk_queue_entries(), 1, 1 },
	};

	return rdma_create_qp(client->id, pd, &attr) ?: talk_prepare(client);
}

static int call(struct client *client)
{
	u8 bytes[O2IB_HELLO_SIZE] __aligned(8);
	struct o2ib_msg hello = {
		.type = O2IB_MSG_CONNREQ,
		.terms = { O2IB_VERSION, CROWD_DEPTH, O2IB_FRAGS_MAX, O2IB_MSG_SIZE },
		.src = client->self,
		.dst.nid = server_nid,
	};
	/* As stock's. */
	struct rdma_conn_param param = {
		.private_data = bytes,
		.private_data_len = o2ib_encode(&hello, bytes),
		.retry_count = O2IB_DEFAULT_RETRY_COUNT,
		.rnr_retry_count = O2IB_DEFAULT_RNR_RETRY_COUNT,
	};

	/* The request then comes from the NID's address, as that of a host of its own would. */
	((struct sockaddr_in *)&client->id->route.addr.src_addr)->sin_addr.s_addr =
		htonl(o2ib_nid_addr(client->self.nid));
	if (patient)
		client->id->route.path_rec->packet_life_time = LONG_PACKET_LIFE;
	return make_queues(client) ?: rdma_connect_locked(client->id, &param);
}

static int established(struct client *client, const struct rdma_conn_param *param)
{
	u8 bytes[O2IB_HELLO_SIZE] __aligned(8);
	struct o2ib_msg ack;

	if (param->private_data_len < sizeof(bytes))
		return -EPROTO;
	memcpy(bytes, param->private_data, sizeof(bytes));
	if (o2ib_decode(bytes, sizeof(bytes), &ack))
		return -EPROTO;
	client->server = ack.src;
	talk_begin(client);
	return 0;
}

static int cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct client *client = id->context;
	int err = -ECONNREFUSED;

	if (!client || READ_ONCE(leaving))
		return 0;
	if (client->server.nid) {
		talk_end(client);
		return 0;
	}
	if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED)
		err = rdma_resolve_route(id, RESOLVE_MS);
	else if (event->event == RDMA_CM_EVENT_ROUTE_RESOLVED)
		err = call(client);
	else if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		err = established(client, &event->param.conn);
	set_calling(client, !err && event->event == RDMA_CM_EVENT_ROUTE_RESOLVED);
	if (err && queue_work(dialling, &client->dial))
		atomic_inc(&redials);
	return 0;
}

static void hang_up(struct client *client)
{
	if (!client->id)
		return;
	/* No handler is running after this, and none that comes later makes a QP. */
	rdma_lock_handler(client->id);
	client->id->context = NULL;
	rdma_unlock_handler(client->id);
	talk_end(client);
	if (client->id->qp) {
		rdma_disconnect(client->id);
		ib_drain_qp(client->id->qp);
		rdma_destroy_qp(client->id);
	}
	talk_release(client);
	rdma_destroy_id(client->id);
	client->id = NULL;
}

/* From privileged ports, and many of those, since a bind looks at all who have its port. */
static void dial(struct work_struct *work)
{
	struct client *client = container_of(work, struct client, dial);
	struct sockaddr_in own = { AF_INET, htons(1 + (client - clients) % 900), { in_aton(from) } };
	struct sockaddr_in to = { AF_INET, htons(O2IB_DEFAULT_SERVICE), { in_aton(address) } };
	struct rdma_cm_id *id;

	hang_up(client);
	if (READ_ONCE(leaving))
		return;
	id = rdma_create_id(&init_net, cm_event, client, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return;
	client->id = id;
	if (rdma_set_reuseaddr(id, 1) ?: rdma_resolve_addr(id, (struct sockaddr *)&own,
							    (struct sockaddr *)&to, RESOLVE_MS))
		pr_err_ratelimited("o2ib_crowd: an address cannot be resolved\n");
}

static void crowd_stop(void)
{
	u32 i;

	WRITE_ONCE(leaving, true);
	drain_workqueue(dialling);
	for (i = 0; i < client_count; i++)
		hang_up(&clients[i]);
	destroy_workqueue(dialling);
	synchronize_rcu();
	for (i = 0; i < client_count; i += PER_CQ)
		if (clients[i].cq)
			ib_free_cq(clients[i].cq);
	if (!IS_ERR_OR_NULL(pd))
		ib_dealloc_pd(pd);
	if (!IS_ERR_OR_NULL(anchor))
		rdma_destroy_id(anchor);
	kvfree(clients);
}

static int open_device(void)
{
	struct sockaddr_in own = { AF_INET, 0, { in_aton(from) } };
	struct ib_cq *cq = NULL;
	u32 i;

	anchor = rdma_create_id(&init_net, cm_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(anchor) || rdma_bind_addr(anchor, (struct sockaddr *)&own) || !anchor->device)
		return -ENODEV;
	pd = ib_alloc_pd(anchor->device, 0);
	for (i = 0; i < client_count && !IS_ERR(pd); i++) {
		if (i % PER_CQ == 0)
			cq = ib_alloc_cq(anchor->device, NULL, 2 * PER_CQ * talk_queue_entries(), 0,
					 IB_POLL_SOFTIRQ);
		if (IS_ERR(cq))
			return (int)PTR_ERR(cq);
		clients[i].cq = cq;
		clients[i].self = (struct o2ib_end) { first_nid + i, 1 };
		INIT_WORK(&clients[i].dial, dial);
	}
	return PTR_ERR_OR_ZERO(pd);
}

static int __init crowd_init(void)
{
	int err = !client_count ? -EINVAL : talk_check();
	u32 i;

	if (err)
		return err;
	dialling = alloc_workqueue("o2ib_crowd", WQ_UNBOUND, 1);
	if (!dialling)
		return -ENOMEM;
	clients = kvcalloc(client_count, sizeof(*clients), GFP_KERNEL);
	client_count = clients ? client_count : 0;
	err = clients ? open_device() : -ENOMEM;
	if (err)
		crowd_stop();
	for (i = 0; i < client_count && !err; i++)
		queue_work(dialling, &clients[i].dial);
	return err;
}

static void __exit crowd_exit(void)
{
	crowd_stop();
}

module_init(crowd_init);
module_exit(crowd_exit);
MODULE_DESCRIPTION("Many o2ib clients, for tests and benchmarks");
MODULE_LICENSE("GPL");
