/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's own clock: connect timeout, deadlines and keepalive. */
#ifndef O2IB_WATCH_H
#define O2IB_WATCH_H

/* For resolving an address, and again for a route. */
#define O2IB_RESOLVE_MS	5000

struct o2ib_conn;

void o2ib_watch_init(struct o2ib_conn *conn);
void o2ib_watch_attempt(struct o2ib_conn *conn);
void o2ib_watch_handshake(struct o2ib_conn *conn);
void o2ib_watch_flushed(struct o2ib_conn *conn);
void o2ib_watch_stop(struct o2ib_conn *conn);

/* These two need the connection's lock. */
void o2ib_watch_now(struct o2ib_conn *conn);
unsigned long o2ib_watch_deadline(struct o2ib_conn *conn);

#endif
