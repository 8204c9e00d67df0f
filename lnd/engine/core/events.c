// SPDX-License-Identifier: GPL-2.0
#include "events.h"

const char *o2ib_nid_text(u64 nid, char *text)
{
	u32 addr = o2ib_nid_addr(nid);
	int len = snprintf(text, O2IB_NID_TEXT_SIZE, "%pI4h@o2ib", &addr);

	if (o2ib_nid_net(nid))
		snprintf(text + len, O2IB_NID_TEXT_SIZE - len, "%u", o2ib_nid_net(nid));
	return text;
}
