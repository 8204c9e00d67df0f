/* SPDX-License-Identifier: GPL-2.0 */
#ifndef O2IBCTL_DOCTOR_H
#define O2IBCTL_DOCTOR_H

struct json_object;

/*
 * Checks this node, and adds to @root what "o2ibctl doctor --json" prints.
 * Prints nothing. Returns EXIT_FAILURE if something must change.
 */
int doctor_report(struct json_object *root);

#endif
