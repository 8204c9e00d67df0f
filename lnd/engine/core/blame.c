// SPDX-License-Identifier: GPL-2.0
#include "blame.h"
#include "iface.h"

bool o2ib_cause_is_local(const struct o2ib_iface *iface, enum o2ib_cause cause)
{
	switch (cause) {
	case O2IB_CAUSE_SHUTDOWN:
	case O2IB_CAUSE_LOCAL_ERROR:
	case O2IB_CAUSE_NO_RESOURCES:
	case O2IB_CAUSE_LINK_DOWN:
	case O2IB_CAUSE_DEVICE_GONE:
	case O2IB_CAUSE_ADDR_CHANGE:
		return true;
	default:
		return !READ_ONCE(iface->up);
	}
}

/*
 * Who lost a message that did not get through. Silence could be either end's
 * fault, unless this interface has heard from somebody @since it began.
 */
enum o2ib_blame o2ib_blame_undelivered(const struct o2ib_iface *iface, enum o2ib_cause cause,
				       unsigned long since)
{
	bool silence = cause == O2IB_CAUSE_NO_ROUTE || cause == O2IB_CAUSE_NO_HANDSHAKE;

	if (cause == O2IB_CAUSE_DELETED)
		return O2IB_BLAME_NOBODY;
	if (o2ib_cause_is_local(iface, cause))
		return O2IB_BLAME_LOCAL_DROPPED;
	if (silence && !time_after(READ_ONCE(iface->last_heard), since))
		return O2IB_BLAME_NETWORK;
	return O2IB_BLAME_PEER_DROPPED;
}
