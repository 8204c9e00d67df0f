// SPDX-License-Identifier: GPL-2.0
/* What kmemleak cannot follow: whole pages, and messages that must end exactly once. */
#include "strict.h"

#include <linux/hashtable.h>

struct message {
	struct hlist_node node;
	const void *token;
};

static DEFINE_HASHTABLE(messages, 8);
static atomic_t pages;

struct page *strict_count_page(struct page *page, int change)
{
	if (page)
		atomic_add(change, &pages);
	return page;
}
EXPORT_SYMBOL_GPL(strict_count_page);

void strict_message_begun(const void *token)
{
	struct message *message;

	if (!strict_on || !token)
		return;
	message = kmalloc(sizeof(*message), GFP_NOIO | __GFP_NOFAIL);
	message->token = token;
	guard(spinlock_irqsave)(&strict_lock);
	hash_add(messages, &message->node, (unsigned long)token);
}
EXPORT_SYMBOL_GPL(strict_message_begun);

/* False if it has ended before. */
bool strict_message_ended(const void *token)
{
	struct message *message;

	if (!strict_on || !token)
		return true;
	guard(spinlock_irqsave)(&strict_lock);
	hash_for_each_possible(messages, message, node, (unsigned long)token) {
		if (message->token == token) {
			hash_del(&message->node);
			kfree(message);
			return true;
		}
	}
	strict_violation("a message ends twice");
	return false;
}
EXPORT_SYMBOL_GPL(strict_message_ended);

void strict_ledger_stop(void)
{
	struct message *message;
	struct hlist_node *next;
	int bucket;

	hash_for_each_safe(messages, bucket, next, message, node) {
		strict_violation("a message never ended");
		kfree(message);
	}
	if (atomic_read(&pages))
		strict_violation("%d pages were never freed", atomic_read(&pages));
}
