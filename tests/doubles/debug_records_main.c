// SPDX-License-Identifier: GPL-2.0
/* Prints binary debug logs as a bundle does: "BYTES FILE...". */
#include <stdlib.h>

#include "common/archive/debug_records.h"

int main(int argc, char **argv)
{
	return argc < 3 || !debug_records_print((const char *const *)argv + 2,
						strtoul(argv[1], NULL, 10), stdout);
}
