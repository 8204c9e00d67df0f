// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "engine/engine.h"
#include "inputs.h"
#include "lnet/binding.h"
#include "trace/o2ib_recorder.h"
#include "trace/version.h"

static int __init o2ib_init(void)
{
	int err = o2ib_engine_start();

	if (err)
		return err;
	err = o2ib_lnet_register();
	if (err)
		o2ib_engine_stop();
	return err;
}

static void __exit o2ib_exit(void)
{
	o2ib_lnet_unregister();
	o2ib_engine_stop();
	o2ib_recorder_outlive();
}

module_init(o2ib_init);
module_exit(o2ib_exit);

MODULE_DESCRIPTION("LNet driver for InfiniBand, RoCE, Omni-Path and iWARP" O2IB_LNET_NOTE);
MODULE_VERSION(O2IB_RELEASE);
/* For compat/check-fit. */
MODULE_INFO(lustre, O2IB_LUSTRE);
MODULE_INFO(lustre_version, O2IB_LUSTRE_VERSION);
MODULE_INFO(lnet_source, O2IB_LNET_SOURCE);
MODULE_INFO(ofed, O2IB_OFED);
MODULE_LICENSE("GPL");
