/* SPDX-License-Identifier: GPL-2.0 */
/* The few kernel idioms that the tools use. */
#ifndef TOOLS_BASE_H
#define TOOLS_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define NSEC_PER_SEC		1000000000ULL

#define ATTRIBUTE(attribute)	__attribute__((attribute))
#define PRINTF_LIKE(text, args)	ATTRIBUTE(format(printf, text, args))

#endif
