/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of masking. A word stays only if it is known to name nothing of the site's. */
#ifndef O2IBCTL_MASK_H
#define O2IBCTL_MASK_H

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>

#define DIGITS		"0123456789"
#define HEX_DIGITS	DIGITS "abcdefABCDEF"

struct span {
	const char *start;
	size_t length;
};

/* alias.c: what stands in, the same wherever one key is used. Nothing is written to a NULL. */

int alias_begin(const char *key_path);
void alias_name(struct span name, FILE *to);
/* Other hex digits, with the same punctuation. */
void alias_hex(struct span digits, FILE *to);
/* These return the length of the address that @text begins with, or 0. */
size_t alias_ipv4(const char *text, FILE *to);
size_t alias_colons(const char *text, FILE *to);

/* words.c: which words are known. Case does not count, nor the value of a number in a word. */

enum word_kind {
	WORD_UNKNOWN,
	WORD_COMMON,	/* in kernels' messages, and not seen as a name */
	WORD_OWN,	/* the tools write it or look for it */
	WORD_THREAD,	/* a process that is no user's job */
};

void words_begin(void);
enum word_kind words_find(struct span word);
/* From now on it is unknown, unless the tools need it. */
void words_add_name(struct span name);
/* Whether a known word has been seen as a name. */
bool words_is_name(struct span word);
/* Letters and digits, and any '-', '_' or '.' between them. */
size_t word_length(const char *text);

/* names.c: the places in a line where a name stands, whatever it looks like. */

struct place {
	size_t before, length;	/* the name is @length bytes, after @before that are safe */
	bool whole;		/* its dots begin no domain */
};

/* Whether @word, which is in @line, begins a name. */
bool names_find(const char *line, struct span word, struct place *place);
/* The length of the path that begins at @at in @line, if that may be the site's own. */
size_t names_path(const char *line, const char *at);
/* Whether @at in @line follows @cue. */
bool follows(const char *line, const char *at, const char *cue);

#endif
