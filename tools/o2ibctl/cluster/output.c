// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "output.h"

#define PENDING_MIB_MAX	512

const char *output_add(struct output *output, const char *bytes, size_t size, size_t *pending)
{
	if (output->size + size > LINE_MIB_MAX << 20)
		return OUTPUT_TOO_LONG;
	if (*pending + size > PENDING_MIB_MAX << 20)
		return "unfinished answers fill " TEXT_OF(PENDING_MIB_MAX) " MiB; lower the fanout";
	output->bytes = cli_need(realloc(output->bytes, output->size + size + 1));
	memcpy(output->bytes + output->size, bytes, size);
	output->size += size;
	output->bytes[output->size] = '\0';
	*pending += size;
	return NULL;
}

void output_clear(struct output *output, size_t *pending)
{
	*pending -= output->size;
	free(output->bytes);
	*output = (struct output) {};
}
