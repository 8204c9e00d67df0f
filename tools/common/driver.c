// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "driver.h"
#include "format.h"

/* The kernel fills as much as the reader has been seen to take, up to this. */
#define MESSAGE_BUFFER	32768

static const struct nla_policy policy[O2IB_ATTRS] = {
	[O2IB_ATTR_NID] = { .type = NLA_U64 },
	[O2IB_ATTR_UP] = { .type = NLA_U8 },
	[O2IB_ATTR_DEVICE] = { .type = NLA_STRING },
	[O2IB_ATTR_DEPTH] = { .type = NLA_U32 },
};

static struct driver_row *add_row(struct driver_table *table)
{
	size_t count = table->count++;

	if (!(count & (count - 1)))
		table->rows = cli_need(reallocarray(table->rows, count ? 2 * count : 1,
						    sizeof(*table->rows)));
	return memset(&table->rows[count], 0, sizeof(*table->rows));
}

/* A newer driver may send more values and counters, and an older one fewer. */
static int take_row(struct nl_msg *message, void *table)
{
	struct nlattr *attrs[O2IB_ATTRS];
	struct driver_row *row;

	if (genlmsg_parse(nlmsg_hdr(message), 0, attrs, O2IB_ATTRS - 1, policy))
		return -NLE_PARSE_ERR;

	row = add_row(table);
	row->nid = attrs[O2IB_ATTR_NID] ? nla_get_u64(attrs[O2IB_ATTR_NID]) : 0;
	row->up = attrs[O2IB_ATTR_UP] && nla_get_u8(attrs[O2IB_ATTR_UP]);
	row->depth = attrs[O2IB_ATTR_DEPTH] ? nla_get_u32(attrs[O2IB_ATTR_DEPTH]) : 0;
	if (attrs[O2IB_ATTR_DEVICE])
		nla_strlcpy(row->device, attrs[O2IB_ATTR_DEVICE], sizeof(row->device));
	make_printable(row->device);
	memset(row->values, 0xff, sizeof(row->values));
	nla_memcpy(row->values, attrs[O2IB_ATTR_VALUES], sizeof(row->values));
	nla_memcpy(row->counters, attrs[O2IB_ATTR_COUNTERS], sizeof(row->counters));
	return NL_OK;
}

static int dump(struct nl_sock *sock, int command, struct driver_table *table)
{
	int err = genl_connect(sock);
	int family = err ?: genl_ctrl_resolve(sock, O2IB_GENL_NAME);

	if (family < 0)
		return family;
	nl_socket_set_msg_buf_size(sock, MESSAGE_BUFFER);
	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, take_row, table);
	err = genl_send_simple(sock, family, command, O2IB_GENL_VERSION, NLM_F_DUMP);
	return err < 0 ? err : nl_recvmsgs_default(sock);
}

int driver_read(enum o2ib_genl_command command, struct driver_table *table)
{
	struct nl_sock *sock = cli_need(nl_socket_alloc());
	int err;

	*table = (struct driver_table) {};
	err = dump(sock, command, table);
	nl_socket_free(sock);
	if (err >= 0)
		return 0;

	free(table->rows);
	*table = (struct driver_table) {};
	if (err == -NLE_OBJ_NOTFOUND)
		return -ENOENT;
	return err == -NLE_OPNOTSUPP ? -EOPNOTSUPP : -EIO;
}

int driver_complain(int error)
{
	if (error == -EOPNOTSUPP)
		return cli_fail("the loaded driver is older than this tool; reload ko2iblnd");
	if (error != -ENOENT)
		return cli_fail("cannot read the driver's state over netlink; try again");
	if (access("/sys/module/ko2iblnd", F_OK))
		return cli_fail("the driver is not loaded; run 'modprobe ko2iblnd'");
	return cli_fail("the ko2iblnd that is loaded is stock's; see 'o2ibctl doctor'");
}
