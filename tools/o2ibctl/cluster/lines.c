// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "lines.h"

#define LINE_BYTES	(LINE_MIB_MAX << 20)
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

/* Returns what ended it: a newline, EOF, or a NUL. @length may count more than was kept. */
static int read_line(FILE *from, char *line, size_t *length)
{
	int byte;

	for (*length = 0; (byte = getc_unlocked(from)) > 0 && byte != '\n' && byte != '\r'; ++*length)
		if (*length < LINE_BYTES)
			line[*length] = byte;
	line[*length < LINE_BYTES ? *length : LINE_BYTES] = '\0';
	if (byte != '\r')
		return byte;
	byte = getc_unlocked(from);
	if (byte != '\n')
		ungetc(byte, from);
	return '\n';
}

int lines_of_file(const char *path, const char *(*take)(char *line, bool whole, void *data),
		  void *data)
{
	FILE *from = strcmp(path, "-") ? fopen(path, "re") : stdin;
	size_t number = 0, mark = strlen(BYTE_ORDER_MARK), length;
	const char *problem = NULL;
	int end = '\n', status = EXIT_SUCCESS;
	char *line;

	if (!from)
		return cli_fail("cannot open %s: %m", path);
	line = cli_need(malloc(LINE_BYTES + 1));
	for (; end != EOF && !problem; number++) {
		end = read_line(from, line, &length);
		problem = !end ? "it is not plain text; save it as UTF-8" :
			  take(line + (strncmp(line, BYTE_ORDER_MARK, mark) ? 0 : mark),
			       length <= LINE_BYTES, data);
	}
	if (problem)
		status = cli_fail("%s, line %zu: %s", path, number, problem);
	else if (ferror(from))
		status = cli_fail("cannot read %s: %m", path);
	free(line);
	if (from != stdin)
		fclose(from);
	return status;
}
