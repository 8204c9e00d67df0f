// SPDX-License-Identifier: GPL-2.0
/*
 * "o2ibctl export" over rows from the file $ROWS, in place of the driver's. A
 * line is: COMMAND NID DEVICE, then any of up, vINDEX=VALUE and cINDEX=VALUE.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/driver.h"
#include "o2ibctl/commands.h"

static void read_row(char *words, struct driver_row *row)
{
	char *word, *rest;

	*row = (struct driver_row) { .nid = strtoull(strsep(&words, " "), NULL, 10) };
	snprintf(row->device, sizeof(row->device), "%s", strsep(&words, "\n "));
	memset(row->values, 0xff, sizeof(row->values));
	while ((word = strsep(&words, "\n ")) && *word) {
		unsigned long index = strtoul(word + 1, &rest, 10);

		if (*word == 'u')
			row->up = true;
		else
			(*word == 'v' ? row->values : row->counters)[index] = strtoull(rest + 1, NULL, 10);
	}
}

int driver_read(enum o2ib_genl_command command, struct driver_table *table)
{
	FILE *from = fopen(getenv("ROWS") ?: "", "re");
	char line[4096], *rest;

	*table = (struct driver_table) {};
	if (!from)
		return -ENOENT;
	while (fgets(line, sizeof(line), from)) {
		if (strtoul(line, &rest, 10) != command)
			continue;
		table->rows = cli_need(reallocarray(table->rows, table->count + 1,
						    sizeof(*table->rows)));
		read_row(rest + 1, &table->rows[table->count++]);
	}
	fclose(from);
	return 0;
}

int driver_complain(int error)
{
	return cli_fail("no rows: %s", strerror(-error));
}

int main(int argc, char **argv)
{
	cli_set_name("o2ibctl export");
	return export_main(argc, argv);
}
