/* SPDX-License-Identifier: GPL-2.0 */
/* The findings in words, for every form of the report. The caller frees each string. */
#ifndef POSTMORTEM_REPORT_WORDING_H
#define POSTMORTEM_REPORT_WORDING_H

#include "postmortem/analysis/incidents.h"

/* "oss1 with 192.0.2.2@o2ib": who saw it, and of whom. */
struct text entry_who(const struct entry *entry);
/* "retries exceeded" */
struct text kind_text(enum clue_kind kind);

char *incident_title(const struct incident *incident);
char *incident_cause(const struct incident *incident);
char *incident_consequences(const struct incident *incident);
char *incident_affected(const struct incident *incident);
char *incident_outcome(const struct incident *incident);
char *incident_next_step(const struct incident *incident);

/* Parts of those, from details.c */

/* Writes what comes before item @at of @count. Returns false past the last that is shown. */
bool put_separator(FILE *to, size_t at, size_t count);
void put_place(FILE *to, const struct entry *first);
void put_witnesses(FILE *to, const struct episode *lead);
void put_routed(FILE *to, const struct incident *incident);
void put_losses(FILE *to, const struct incident *incident);
void put_moves(FILE *to, const struct incident *incident);
size_t count_moves(const struct incident *incident);
/* Adds an episode for each peer that is behind a router. */
void routed_peers(const struct incident *incident, struct list *episodes);
/* Of a target that came back */
struct text target_new_home(const struct target *target);

char *stream_clock(const struct stream *stream);

/* Adds a sentence for each thing that was taken for granted, or that the evidence lacks. */
void evidence_caveats(const struct evidence *evidence, struct list *sentences);

#endif
