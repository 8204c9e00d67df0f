/* SPDX-License-Identifier: GPL-2.0 */
/* Who is affected by an incident, and whom it points to. */
#ifndef POSTMORTEM_PARTIES_H
#define POSTMORTEM_PARTIES_H

#include "incidents.h"

/* Fills in each incident from its parties to its scope. */
void parties_find(const struct evidence *evidence, const struct list *incidents);

/* Whether it saw the trouble, and nothing points to it. */
bool party_is_healthy(const struct incident *incident, const struct party *party);

#endif
