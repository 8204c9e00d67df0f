// SPDX-License-Identifier: GPL-2.0
/* Masks its input as a bundle would the member NAME: "KEYFILE NAME". */
#include <stdlib.h>

#include "common/cli.h"
#include "o2ibctl/bundle/bundle.h"

int main(int argc, char **argv)
{
	struct memory input;

	if (argc != 3 || mask_begin(argv[1]))
		return EXIT_FAILURE;
	memory_open(&input);
	for (int byte = getchar(); byte != EOF; byte = getchar())
		fputc(byte, input.to);
	memory_close(&input);
	mask_copy(argv[2], input.bytes, input.size, NULL);
	mask_copy(argv[2], input.bytes, input.size, stdout);
	free(input.bytes);
	return EXIT_SUCCESS;
}
