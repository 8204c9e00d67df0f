/* SPDX-License-Identifier: GPL-2.0 */
/* Which of an interface's callers is accepted next. Only a connection's work calls these. */
#ifndef O2IB_TURNS_H
#define O2IB_TURNS_H

#include <linux/types.h>

struct o2ib_conn;

/* If it returns false, O2IB_SIGNAL_TURN follows. */
bool o2ib_turn_take(struct o2ib_conn *conn);

/* Pass on the turn that @conn has, or leave the line. It may have neither. */
void o2ib_turn_end(struct o2ib_conn *conn);

#endif
