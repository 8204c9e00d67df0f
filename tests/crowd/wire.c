// SPDX-License-Identifier: GPL-2.0
/* Kbuild compiles a file for one module only. */
#include "lnd/proto/wire.c" /* NOLINT(bugprone-suspicious-include) */
