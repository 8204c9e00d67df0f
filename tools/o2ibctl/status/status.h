/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of o2ibctl status. */
#ifndef O2IBCTL_STATUS_H
#define O2IBCTL_STATUS_H

struct json_object;

/* Prints the report that --json would. */
void status_print(struct json_object *root);

#endif
