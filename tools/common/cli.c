// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "format.h"

static const char *command;

void cli_set_name(const char *name)
{
	command = name;
}

int cli_fail(const char *format, ...)
{
	char message[512];

	FORMAT_ARGUMENTS(message, format);
	fprintf(stderr, "%s: %s\n", command, make_printable(message));
	return EXIT_FAILURE;
}

void cli_usage_error(const char *format, ...)
{
	char message[256];

	FORMAT_ARGUMENTS(message, format);
	cli_fail("%s; try '%s --help'", message, command);
	exit(EXIT_USAGE);
}

int cli_next_option(int argc, char **argv, const struct option *options, const char *help)
{
	int option = getopt_long(argc, argv, ":h", options, NULL);

	switch (option) {
	case 'h':
		fputs(help, stdout);
		exit(cli_flush());
	case ':':
		cli_usage_error("%s needs a value", argv[optind - 1]);
	case '?':
		/* Inside a group such as -xy, optind has not moved on yet. */
		if (optopt && strncmp(argv[optind - 1], "--", 2) != 0)
			cli_usage_error("unknown option '-%c'", optopt);
		cli_usage_error("unknown option '%s'", argv[optind - 1]);
	default:
		return option;
	}
}

void cli_no_more(char **rest)
{
	if (*rest)
		cli_usage_error("unexpected argument '%s'", *rest);
}

bool cli_only_json(int argc, char **argv, const char *help)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool json = false;

	while (cli_next_option(argc, argv, options, help) != -1)
		json = true;
	cli_no_more(argv + optind);
	return json;
}

/* Returns what follows the digits, or NULL. Unlike strtoull(), takes no sign. */
static const char *parse_digits(const char *text, __u64 *value)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*value = strtoull(text, &end, 10);
	return errno ? NULL : end;
}

__u64 cli_number(const char *option, const char *text, __u64 least, __u64 most)
{
	__u64 value;
	const char *rest = parse_digits(text, &value);

	if (!rest || *rest || value < least || value > most)
		cli_usage_error("%s takes a number from %llu to %llu, not '%s'",
				option, least, most, text);
	return value;
}

/* Returns 0 for a suffix that is not a unit. */
static __u64 size_unit(const char *suffix)
{
	if (!strcasecmp(suffix, "K"))
		return 1 << 10;
	if (!strcasecmp(suffix, "M"))
		return 1 << 20;
	return *suffix ? 0 : 1;
}

__u64 cli_size(const char *option, const char *text, __u64 most)
{
	__u64 value;
	const char *suffix = parse_digits(text, &value);
	__u64 unit = suffix ? size_unit(suffix) : 0;

	if (!unit || value > most / unit)
		cli_usage_error("%s takes 0 to %llu bytes, as in 512 or 4K, not '%s'",
				option, most, text);
	return value * unit;
}

int cli_flush(void)
{
	if (fflush(stdout) || ferror(stdout))
		return cli_fail("cannot write the output: %s", strerror(errno));
	return EXIT_SUCCESS;
}

void *cli_need(void *allocation)
{
	if (!allocation)
		exit(cli_fail("out of memory"));
	return allocation;
}

void *with_room(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : cli_need(reallocarray(array, count * 2 ?: 1, size));
}

char *string_of_list(const char *format, va_list args)
{
	char *string;

	return make_printable(cli_need(vasprintf(&string, format, args) < 0 ? NULL : string));
}

char *string_of(const char *format, ...)
{
	va_list args;
	char *string;

	va_start(args, format);
	string = string_of_list(format, args);
	va_end(args);
	return string;
}

FILE *memory_open(struct memory *memory)
{
	memory->to = cli_need(open_memstream(&memory->bytes, &memory->size));
	return memory->to;
}

char *memory_close(struct memory *memory)
{
	return cli_need(fclose(memory->to) ? NULL : memory->bytes);
}
