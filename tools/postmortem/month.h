/* SPDX-License-Identifier: GPL-2.0 */
/* The names of months. The machine that reads a log seldom has the locale that wrote it. */
#ifndef POSTMORTEM_MONTH_H
#define POSTMORTEM_MONTH_H

#include "common/base.h"

/* Counts from 0. Returns -1 for a name that is not known. */
int month_named(const char *name, size_t length);
/* Whether that name is another month's in another language. */
bool month_is_disputed(const char *name, size_t length);

#endif
