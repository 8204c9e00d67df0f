/* SPDX-License-Identifier: GPL-2.0 */
/* Arguments and complaints, which work alike in every command. */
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

/* The value of @option, or a usage error. A size may end in K or M. */
__u64 cli_number(const char *option, const char *text, __u64 least, __u64 most);
__u64 cli_size(const char *option, const char *text, __u64 most);

/* Flushes stdout. Returns an exit status, having complained if it failed. */
int cli_flush(void);

/* Passes on a new allocation, or exits if there was no memory for it. */
void *cli_need(void *allocation);

#endif
