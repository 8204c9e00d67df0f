// SPDX-License-Identifier: GPL-2.0
/* One buffer, from its allocation to LNet's last event on it. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/semaphore.h>
#include <linux/vmalloc.h>

#include "caller.h"

#define PORTAL		55
#define IN_FLIGHT	8
#define PATIENCE	(120UL * HZ)

static struct semaphore window = __SEMAPHORE_INITIALIZER(window, IN_FLIGHT);

static bool blocking;
module_param(blocking, bool, 0644);
MODULE_PARM_DESC(blocking, "While set, the end of each transfer blocks in its upcall");

static void handle(struct lnet_event *event)
{
	struct transfer *transfer = event->md_user_ptr;

	transfer->status = transfer->status ?: event->status;
	if (!event->status && event->type != LNET_EVENT_SEND && event->type != LNET_EVENT_UNLINK)
		transfer->moved = (int)event->mlength;
	if (!event->unlinked)
		return;
	while (READ_ONCE(blocking))
		msleep(20);
	if (transfer->sent)
		up(&window);
	complete(&transfer->over);
}

/* LNet takes more than 256 pages only as a range of addresses. */
static void *map_range(const struct load_pages *pages)
{
	struct page **list = kcalloc(pages->buf.nvec, sizeof(struct page *), GFP_KERNEL);
	void *mapped;
	u32 i;

	if (!list)
		return NULL;
	for (i = 0; i < pages->buf.nvec; i++)
		list[i] = pages->vec[i].bv_page;
	mapped = vmap(list, pages->buf.nvec, VM_MAP, PAGE_KERNEL);
	kfree(list);
	return mapped;
}

void transfer_destroy(struct transfer *transfer)
{
	if (transfer->shadow)
		gpu_shadow_destroy(transfer->shadow, transfer->pages.buf.nvec);
	vunmap(transfer->mapped);
	load_pages_free(&transfer->pages);
	kfree(transfer);
}

struct transfer *transfer_create(u64 id, bool sink, bool gpu, const struct load_shape *shape)
{
	struct transfer *transfer = kzalloc(sizeof(*transfer), GFP_KERNEL);

	if (!transfer)
		return NULL;
	*transfer = (struct transfer) { .id = id, .sink = sink, .gpu = gpu, .moved = -1 };
	init_completion(&transfer->over);
	if (load_pages_alloc(&transfer->pages, shape))
		goto fail;
	(sink ? load_pages_spoil : load_pages_fill)(&transfer->pages, id);

	if (gpu)
		transfer->shadow = gpu_shadow_create(&transfer->pages);
	else if (transfer->pages.buf.nvec > LNET_MAX_IOV)
		transfer->mapped = map_range(&transfer->pages);
	else
		return transfer;
	if (transfer->shadow || transfer->mapped)
		return transfer;
fail:
	transfer_destroy(transfer);
	return NULL;
}

static struct lnet_md describe(struct transfer *transfer, int events, unsigned int options)
{
	const struct o2ib_buf *buf = &transfer->pages.buf;
	struct lnet_md md = {
		.umd_start = transfer->shadow ?: transfer->pages.vec,
		.umd_length = buf->nvec,
		.umd_threshold = events,
		.umd_options = options | LNET_MD_KIOV | (transfer->gpu ? LNET_MD_GPU_ADDR : 0),
		.umd_user_ptr = transfer,
		.umd_handler = handle,
	};

	if (transfer->mapped) {
		md.umd_start = transfer->mapped + buf->vec->bv_offset;
		md.umd_length = buf->offset + buf->len;
		/* This flag only spares LNet's warning about the 257th page. */
		md.umd_options = options | LNET_MD_GNILND;
	}
	LNetInvalidateMDHandle(&md.umd_bulk_handle);
	return md;
}

int transfer_expose(struct transfer *transfer)
{
	struct lnet_processid anybody = { .nid = LNET_ANY_NID, .pid = LNET_PID_ANY };
	struct lnet_md md = describe(transfer, 1, LNET_MD_MANAGE_REMOTE | LNET_MD_TRUNCATE |
				     (transfer->sink ? LNET_MD_OP_PUT : LNET_MD_OP_GET));
	struct lnet_me *me = LNetMEAttach(PORTAL, &anybody, transfer->id, 0, LNET_UNLINK,
					  LNET_INS_AFTER);

	return PTR_ERR_OR_ZERO(me) ?: LNetMDAttach(me, &md, LNET_UNLINK, &transfer->md);
}

int transfer_send(struct transfer *transfer, struct lnet_nid *peer, u32 remote_skip)
{
	struct lnet_processid target = { .nid = *peer, .pid = LNET_PID_LUSTRE };
	struct lnet_md md = describe(transfer, 2, LNET_MD_TRUNCATE);
	int err = down_timeout(&window, PATIENCE);

	if (err)
		return err;
	transfer->sent = true;
	err = LNetMDBind(&md, LNET_UNLINK, &transfer->md);
	if (err) {
		up(&window);
		return err;
	}

	if (transfer->sink)
		err = LNetGet(NULL, transfer->md, &target, PORTAL, transfer->id, remote_skip, false);
	else
		err = LNetPut(NULL, transfer->md, LNET_ACK_REQ, &target, PORTAL, transfer->id,
			      remote_skip, 0);
	if (err) {
		transfer->status = err;
		LNetMDUnlink(transfer->md);
	}
	return 0;
}

/* Take the buffer back by @deadline. Returns whether each byte is as it should be. */
bool transfer_end(struct transfer *transfer, unsigned long deadline)
{
	const struct o2ib_buf *buf = &transfer->pages.buf;
	unsigned long now = jiffies;

	if (!wait_for_completion_timeout(&transfer->over,
					 time_after(deadline, now) ? deadline - now : 0)) {
		LNetMDUnlink(transfer->md);
		wait_for_completion(&transfer->over);
	}
	return load_pages_check(&transfer->pages, transfer->id,
				transfer->sink ? max(transfer->moved, 0) : buf->len) &&
	       (!transfer->shadow || gpu_shadow_untouched(transfer->shadow, buf->nvec));
}

void transfers_stop(void)
{
	lnet_assert_handler_unused(handle);
}
