/* SPDX-License-Identifier: GPL-2.0 */
/* The checks of o2ibctl doctor, and how they say what they find. */
#ifndef O2IBCTL_DOCTOR_CHECKS_H
#define O2IBCTL_DOCTOR_CHECKS_H

#include "node.h"

/* Only a problem must be changed. */
enum level { LEVEL_OK, LEVEL_NOTE, LEVEL_WARNING, LEVEL_PROBLEM, LEVELS };

struct findings {
	struct json_object *list;
	struct json_object *last;
	unsigned int counts[LEVELS];
};

void found(struct findings *findings, enum level level, const char *check, const char *format,
	   ...) PRINTF_LIKE(4, 5);
/* These add to the last finding: what to do, and each command that does it. */
void advise(struct findings *findings, const char *format, ...) PRINTF_LIKE(2, 3);
void prescribe(struct findings *findings, const char *format, ...) PRINTF_LIKE(2, 3);

/* @name as one word of a shell command. */
struct text shell_word(const char *name);

void check_modules(const struct node *node, struct findings *findings);
void check_ports(const struct node *node, struct findings *findings);
void check_mtus(const struct node *node, struct findings *findings);
void check_subnets(const struct node *node, struct findings *findings);
void check_limits(const struct node *node, struct findings *findings);
void check_recorder(const struct node *node, struct findings *findings);

#endif
