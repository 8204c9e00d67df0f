/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a text log into streams. */
#ifndef POSTMORTEM_INPUT_LOG_H
#define POSTMORTEM_INPUT_LOG_H

#include "feed.h"

void log_read(struct evidence *evidence, struct feed *feed);

/*
 * Stock spreads one event over several lines, of which only some name the peer.
 * Completes the entries of @stream, which are in the order of its lines, from each other.
 */
void neighbours_consult(struct stream *stream);

#endif
