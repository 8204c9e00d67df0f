// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "iface.h"
#include "op.h"
#include "source.h"

/* A cookie is an index into the connection's table, under a serial number. */
#define COOKIE_INDEX_BITS	16
#define COOKIE_INDEX(cookie)	((u32)(cookie) & ((1U << COOKIE_INDEX_BITS) - 1))

static struct kmem_cache *op_cache;

int o2ib_ops_start(void)
{
	op_cache = KMEM_CACHE(o2ib_op, SLAB_HWCACHE_ALIGN);
	return op_cache ? 0 : -ENOMEM;
}

void o2ib_ops_stop(void)
{
	kmem_cache_destroy(op_cache);
}

struct o2ib_op *o2ib_op_create(u8 type, const struct o2ib_buf *buf, struct o2ib_token token)
{
	struct o2ib_op *op = kmem_cache_zalloc(op_cache, GFP_NOIO);

	if (!op)
		return NULL;
	INIT_LIST_HEAD(&op->node);
	op->type = type;
	op->token = token;
	if (buf)
		op->buf = *buf;
	return op;
}

void o2ib_op_free(struct o2ib_op *op)
{
	kmem_cache_free(op_cache, op);
}

/* The first failure is the one reported. */
void o2ib_op_fail(struct o2ib_op *op, int status, enum o2ib_blame blame)
{
	if (!op->result.status)
		op->result = (struct o2ib_result) { .status = status, .blame = blame };
}

void o2ib_ops_fail(struct list_head *ops, int status, enum o2ib_blame blame)
{
	struct o2ib_op *op;

	list_for_each_entry(op, ops, node)
		o2ib_op_fail(op, status, blame);
}

/* If @op has nothing left to wait for, o2ib_conn_unlock() will report it. */
void o2ib_op_settle(struct o2ib_conn *conn, struct o2ib_op *op)
{
	lockdep_assert_held(&conn->lock);
	if (op->completions || op->awaiting || !list_empty(&op->node))
		return;

	o2ib_source_release(conn, op);
	list_del(&op->conn_node);
	list_add_tail(&op->node, &conn->finished);
}

void o2ib_report(struct o2ib_iface *iface, struct o2ib_token token,
		 const struct o2ib_result *result)
{
	if (token.first)
		iface->config.ops->done(iface->config.owner, token, result);
}

/* Report and free each of @ops. No lock may be held. */
void o2ib_ops_finish(struct o2ib_iface *iface, struct list_head *ops)
{
	struct o2ib_op *op, *next;

	list_for_each_entry_safe(op, next, ops, node) {
		list_del(&op->node);
		o2ib_report(iface, op->token, &op->result);
		o2ib_op_free(op);
	}
}

/*
 * There is always a free index: credits allow one depth of our requests and
 * one of the peer's PUTs, and the table holds both.
 */
u64 o2ib_cookie_issue(struct o2ib_conn *conn, struct o2ib_op *op)
{
	u32 index = find_first_zero_bit(conn->cookies_used, O2IB_COOKIES_MAX);

	__set_bit(index, conn->cookies_used);
	conn->cookies[index] = op;
	op->cookie = ++conn->cookie_serial << COOKIE_INDEX_BITS | index;
	op->awaiting = true;
	return op->cookie;
}

struct o2ib_op *o2ib_cookie_find(struct o2ib_conn *conn, u64 cookie)
{
	u32 index = COOKIE_INDEX(cookie);

	if (index >= O2IB_COOKIES_MAX || !test_bit(index, conn->cookies_used))
		return NULL;
	return conn->cookies[index]->cookie == cookie ? conn->cookies[index] : NULL;
}

void o2ib_cookie_retire(struct o2ib_conn *conn, struct o2ib_op *op)
{
	__clear_bit(COOKIE_INDEX(op->cookie), conn->cookies_used);
	op->awaiting = false;
}
