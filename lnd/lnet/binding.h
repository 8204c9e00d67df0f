/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module sees of the LNet binding, or of its absence. */
#ifndef O2IB_BINDING_H
#define O2IB_BINDING_H

#include <linux/kconfig.h>
#include <linux/types.h>

#include "lnd/params.h"

#ifdef O2IB_HAVE_LNET

#define O2IB_LNET_NOTE		""
/* Before 2.17 the driver takes its timeout from LNet; since, LNet asks for it. */
#define O2IB_LNET_SETS_TIMEOUT	(!__is_defined(O2IB_HAVE_GET_TIMEOUT))

int o2ib_lnet_register(void);
void o2ib_lnet_unregister(void);
u32 o2ib_lnet_timeout(void);

#else

#define O2IB_LNET_NOTE		" (built without LNet)"
#define O2IB_LNET_SETS_TIMEOUT	0

static inline int o2ib_lnet_register(void)
{
	return 0;
}

static inline void o2ib_lnet_unregister(void)
{
}

static inline u32 o2ib_lnet_timeout(void)
{
	return O2IB_DEFAULT_TIMEOUT;
}

#endif
#endif
