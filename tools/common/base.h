/* SPDX-License-Identifier: GPL-2.0 */
/* What every part of the tools uses: the protocol's constants, and a few idioms. */
#ifndef TOOLS_BASE_H
#define TOOLS_BASE_H

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "lnd/proto/defaults.h"
#include "lnd/proto/wire.h"

#define NSEC_PER_SEC		1000000000ULL

#define PRINTF_LIKE(text, args)	ATTRIBUTE(format(printf, text, args))

/* A constant's value, as a string literal. */
#define TEXT_OF(constant)	QUOTED(constant)
#define QUOTED(tokens)		#tokens

/* Makes an array of names from a list of X(SYMBOL, "name"). */
#define AS_NAME(symbol, name)	name,

#define COMPARE(a, b)		(((a) > (b)) - ((a) < (b)))

/* vsnprintf() into @array, of the calling function's @format and what follows it. */
#define FORMAT_ARGUMENTS(array, format)				\
	do {							\
		va_list args;					\
								\
		va_start(args, format);				\
		vsnprintf(array, sizeof(array), format, args);	\
		va_end(args);					\
	} while (0)

static inline __u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline double clock_seconds(clockid_t clock)
{
	return (double)clock_ns(clock) / NSEC_PER_SEC;
}

#endif
