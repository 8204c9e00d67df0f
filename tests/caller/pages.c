// SPDX-License-Identifier: GPL-2.0
/* The load module's buffers, compiled again: a stock node has no such module. */
/* NOLINTNEXTLINE(bugprone-suspicious-include) */
#include "lnd/load/pages.c"
