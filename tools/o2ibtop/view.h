/* SPDX-License-Identifier: GPL-2.0 */
/* A report as tables. */
#ifndef O2IBTOP_VIEW_H
#define O2IBTOP_VIEW_H

#include "canvas.h"
#include "report.h"

/* Room for the longest: 255.255.255.255@o2ib65535 */
#define NID_WIDTH 25

void view_draw(struct canvas *canvas, const struct report *report);

/* Each draws its heading and its first @rows entries, or one line if none. */
#define PEERS_HEADING_LINES	3
#define POOLS_HEADING_LINES	1
#define REJECTS_HEADING_LINES	1
void view_peers(struct canvas *canvas, const struct report *report, size_t rows);
void view_pools(struct canvas *canvas, const struct report *report, size_t rows);
void view_rejects(struct canvas *canvas, const struct report *report, size_t rows);

#endif
