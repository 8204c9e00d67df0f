/* SPDX-License-Identifier: GPL-2.0 */
/* What every part of the tools uses: the protocol's constants, and a few idioms. */
#ifndef TOOLS_BASE_H
#define TOOLS_BASE_H

#include "lnd/proto/defaults.h"
#include "lnd/proto/wire.h"

#define NSEC_PER_SEC		1000000000ULL

#define PRINTF_LIKE(text, args)	ATTRIBUTE(format(printf, text, args))

/* A constant's value, as a string literal. */
#define TEXT_OF(constant)	QUOTED(constant)
#define QUOTED(tokens)		#tokens

#endif
