// SPDX-License-Identifier: GPL-2.0
/* The code under test. The driver does not export it, so it is compiled again. */
#include <linux/module.h>

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "lnd/proto/credits.c"
#include "lnd/proto/negotiate.c"
#include "lnd/proto/plan.c"
#include "lnd/proto/wire.c"
/* NOLINTEND(bugprone-suspicious-include) */

MODULE_DESCRIPTION("KUnit tests of ko2iblnd's protocol code");
MODULE_LICENSE("GPL");
