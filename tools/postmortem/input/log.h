/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a text log into streams. */
#ifndef POSTMORTEM_LOG_H
#define POSTMORTEM_LOG_H

#include "feed.h"

void log_read(struct evidence *evidence, struct feed *feed);

#endif
