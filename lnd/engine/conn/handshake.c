// SPDX-License-Identifier: GPL-2.0
#include "handshake.h"
#include "conn.h"
#include "lnd/engine/mem/device.h"
#include "lnd/engine/core/iface.h"
#include "lnd/params.h"
#include "timer.h"

static void established(struct o2ib_conn *conn, const struct rdma_conn_param *param)
{
	if (conn->established)
		return;
	WRITE_ONCE(conn->established, true);
	if (conn->dialled)
		conn->path.peer_qp_num = param->qp_num;
	if (param->private_data) {
		conn->ack_len = min_t(u32, param->private_data_len, sizeof(conn->ack));
		memcpy(conn->ack, param->private_data, conn->ack_len);
	}
	o2ib_conn_signal(conn, O2IB_SIGNAL_ESTABLISHED);
}

static bool ends_handshake(enum rdma_cm_event_type type)
{
	return type == RDMA_CM_EVENT_ESTABLISHED || type == RDMA_CM_EVENT_REJECTED ||
	       type == RDMA_CM_EVENT_UNREACHABLE || type == RDMA_CM_EVENT_CONNECT_ERROR ||
	       type == RDMA_CM_EVENT_DISCONNECTED;
}

/*
 * Any event may come in any state, so none is acted on here. Always returns 0:
 * the id is the connection's to destroy.
 */
int o2ib_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct o2ib_conn *conn = id->context;

	if (ends_handshake(event->event))
		complete_all(&conn->settled);

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		o2ib_conn_signal(conn, O2IB_SIGNAL_ADDRESS);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		o2ib_conn_signal(conn, O2IB_SIGNAL_ROUTE);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		established(conn, &event->param.conn);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		if (event->status == -ETIMEDOUT)
			o2ib_conn_signal(conn, O2IB_SIGNAL_UNRESOLVED);
		else
			o2ib_conn_end(conn, O2IB_CAUSE_NO_ADDRESS, -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		o2ib_conn_end(conn, O2IB_CAUSE_NO_ROUTE, -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		/* When established: on RoCE, the peer's MAC address has changed. */
		if (conn->established)
			o2ib_conn_end(conn, O2IB_CAUSE_CM_ERROR, -EHOSTUNREACH);
		else
			o2ib_conn_end(conn, O2IB_CAUSE_NO_HANDSHAKE, -ETIMEDOUT);
		break;
	case RDMA_CM_EVENT_REJECTED:
		if (conn->dialled && !conn->established)
			o2ib_dial_rejected(conn, event);
		else
			o2ib_conn_end(conn, O2IB_CAUSE_CM_ERROR, -ECONNRESET);
		break;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		o2ib_conn_end(conn, O2IB_CAUSE_CM_ERROR, -ENOTCONN);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		o2ib_conn_end(conn, O2IB_CAUSE_PEER_CLOSED, -ECONNRESET);
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		o2ib_conn_end(conn, O2IB_CAUSE_ADDR_CHANGE, -ENETRESET);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		o2ib_conn_end(conn, O2IB_CAUSE_DEVICE_GONE, -ENODEV);
		break;
	default:
		break;
	}
	return 0;
}

/* Keep what the operator is told of the id, which goes before the connection does. */
void o2ib_cm_note_path(struct o2ib_conn *conn)
{
	const struct rdma_cm_id *id = conn->cm_id;
	struct o2ib_path *path = &conn->path;

	if (!id->device)
		return;
	strscpy(path->device, id->device->name, sizeof(path->device));
	path->port = id->port_num;
	if (id->route.path_rec)
		path->mtu = ib_mtu_enum_to_int(id->route.path_rec->mtu);
	/* Only RoCE carries it to the acceptor. */
	if (id->route.path_rec && rdma_protocol_roce(id->device, id->port_num))
		path->tos = id->route.path_rec->traffic_class;
	else if (conn->dialled)
		path->tos = max(conn->iface->config.tos, 0);
}

static u8 own_features(const struct o2ib_conn *conn)
{
	bool invalidates = READ_ONCE(o2ib_params.remote_invalidate) &&
			   !conn->dev->quirks.misreports_keys;

	return O2IB_FEATURES & ~(invalidates ? 0 : O2IB_FEATURE_INVALIDATE);
}

/* Write a CONNREQ or CONNACK to @bytes, and start the wait for its outcome. */
void o2ib_cm_hello(struct o2ib_conn *conn, u8 type, void *bytes,
		   struct rdma_conn_param *param)
{
	u8 features = own_features(conn) & (conn->dialled ? U8_MAX : conn->features);
	struct o2ib_msg msg = {
		.type = type,
		.credits = o2ib_features_byte(features),
		.terms = conn->terms,
		.src = conn->iface->self,
		.dst = conn->remote,
	};
	u32 len = o2ib_encode(&msg, bytes);

	if (READ_ONCE(o2ib_params.cksum))
		o2ib_seal(bytes, len);

	/* No RDMA READ is ever used, so no resources are set aside for one. */
	*param = (struct rdma_conn_param) {
		.private_data = bytes,
		.private_data_len = len,
		.flow_control = 1,
		.retry_count = READ_ONCE(o2ib_params.retry_count),
		.rnr_retry_count = READ_ONCE(o2ib_params.rnr_retry_count),
	};
	conn->features = features;
	conn->handshaking = true;
	o2ib_watch_handshake(conn);
}
