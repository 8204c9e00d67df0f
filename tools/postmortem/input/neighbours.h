/* SPDX-License-Identifier: GPL-2.0 */
/* Stock spreads one event over several lines, of which only some name the peer. */
#ifndef POSTMORTEM_NEIGHBOURS_H
#define POSTMORTEM_NEIGHBOURS_H

#include "postmortem/evidence.h"

/* Completes the entries of @stream, which are in the order of its lines, from each other. */
void neighbours_consult(struct stream *stream);

#endif
