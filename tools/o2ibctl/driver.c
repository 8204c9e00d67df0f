// SPDX-License-Identifier: GPL-2.0
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>

#include "common/cli.h"
#include "common/format.h"
#include "driver.h"

struct visitor {
	void (*visit)(const struct driver_iface *iface, void *data);
	void *data;
};

static const struct nla_policy policy[O2IB_ATTRS] = {
	[O2IB_ATTR_NID] = { .type = NLA_U64 },
	[O2IB_ATTR_UP] = { .type = NLA_U8 },
	[O2IB_ATTR_DEVICE] = { .type = NLA_STRING },
	[O2IB_ATTR_DEPTH] = { .type = NLA_U32 },
};

/* A newer driver may send more counters, and an older one fewer. */
static int take_iface(struct nl_msg *message, void *data)
{
	const struct visitor *visitor = data;
	struct nlattr *attrs[O2IB_ATTRS];
	struct driver_iface iface = {};

	if (genlmsg_parse(nlmsg_hdr(message), 0, attrs, O2IB_ATTRS - 1, policy) ||
	    !attrs[O2IB_ATTR_NID] || !attrs[O2IB_ATTR_UP] || !attrs[O2IB_ATTR_DEPTH])
		return -NLE_MISSING_ATTR;

	iface.nid = nla_get_u64(attrs[O2IB_ATTR_NID]);
	iface.up = nla_get_u8(attrs[O2IB_ATTR_UP]);
	iface.depth = nla_get_u32(attrs[O2IB_ATTR_DEPTH]);
	if (attrs[O2IB_ATTR_DEVICE])
		nla_strlcpy(iface.device, attrs[O2IB_ATTR_DEVICE], sizeof(iface.device));
	make_printable(iface.device);
	nla_memcpy(iface.counters, attrs[O2IB_ATTR_COUNTERS], sizeof(iface.counters));
	visitor->visit(&iface, visitor->data);
	return NL_OK;
}

static int dump(struct nl_sock *sock, int command, nl_recvmsg_msg_cb_t take, void *data)
{
	int err = genl_connect(sock);
	int family = err ?: genl_ctrl_resolve(sock, O2IB_GENL_NAME);

	if (family < 0)
		return family;
	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, take, data);
	err = genl_send_simple(sock, family, command, O2IB_GENL_VERSION, NLM_F_DUMP);
	return err < 0 ? err : nl_recvmsgs_default(sock);
}

int driver_ifaces(void (*visit)(const struct driver_iface *iface, void *data), void *data)
{
	struct nl_sock *sock = cli_need(nl_socket_alloc());
	struct visitor visitor = { visit, data };
	int err = dump(sock, O2IB_CMD_IFACES, take_iface, &visitor);

	nl_socket_free(sock);
	if (err == -NLE_OBJ_NOTFOUND)
		return cli_fail("the driver is not loaded, or is stock's; see 'modinfo ko2iblnd', and 'modprobe ko2iblnd'");
	return err < 0 ? cli_fail("cannot read the driver's state: %s", nl_geterror(err)) :
			 EXIT_SUCCESS;
}
