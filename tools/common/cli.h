/* SPDX-License-Identifier: GPL-2.0 */
/* Arguments, complaints and allocations, which work alike in every command. */
#ifndef TOOLS_CLI_H
#define TOOLS_CLI_H

#include <getopt.h>

#include "base.h"

#define EXIT_USAGE 2

/* Names the command in complaints, as in "o2ibctl load". */
void cli_set_name(const char *name);

/* Each prints one line on stderr. cli_fail() returns EXIT_FAILURE. */
int cli_fail(const char *format, ...) PRINTF_LIKE(1, 2);
void cli_usage_error(const char *format, ...) PRINTF_LIKE(1, 2) ATTRIBUTE(noreturn);

/* getopt_long(), but a wrong option is a usage error, and -h prints @help. */
int cli_next_option(int argc, char **argv, const struct option *options, const char *help);
/* A usage error, unless @rest is the end of argv. */
void cli_no_more(char **rest);
/* All of a command line that takes only --json. Returns whether that was given. */
bool cli_only_json(int argc, char **argv, const char *help);

/* The value of @option, or a usage error. A size may end in K or M. */
__u64 cli_number(const char *option, const char *text, __u64 least, __u64 most);
__u64 cli_size(const char *option, const char *text, __u64 most);

/* Flushes stdout. Returns an exit status, having complained if it failed. */
int cli_flush(void);

/* Passes on a new allocation, or exits if there was no memory for it. */
void *cli_need(void *allocation);
/* For an array that only this has grown: returns it with room for one more than @count. */
void *with_room(void *array, size_t count, size_t size);

/* A new, printable string. */
char *string_of(const char *format, ...) PRINTF_LIKE(1, 2);
char *string_of_list(const char *format, va_list args) PRINTF_LIKE(1, 0);

/* Text or bytes that are written to memory, through @to. */
struct memory {
	FILE *to;
	char *bytes;
	size_t size;
};

/* Returns @memory->to. */
FILE *memory_open(struct memory *memory);
/* Returns @memory->bytes, which a NUL follows. The caller frees them. */
char *memory_close(struct memory *memory);

#endif
