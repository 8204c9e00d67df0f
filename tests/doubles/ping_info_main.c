// SPDX-License-Identifier: GPL-2.0
/* Reads as much of each line of hex as a ping would ask for, and prints what it holds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "o2ibctl/ping/info.h"

int main(void)
{
	static struct ping_info info;
	static char line[16384];

	while (fgets(line, sizeof(line), stdin)) {
		size_t len = strlen(line) / 2;
		/* Of the exact size, so that the sanitizer sees any read beyond it. */
		__u8 *bytes = malloc(len ?: 1);

		for (size_t i = 0; i < len; i++)
			bytes[i] = strtoul((char[]) { line[2 * i], line[2 * i + 1], 0 }, NULL, 16);
		if (len >= PING_INFO_MIN && ping_info_size(bytes) < len)
			len = ping_info_size(bytes);
		if (ping_info_decode(bytes, len, &info)) {
			for (size_t i = 0; i < info.count; i++)
				printf("%s=%s ", info.nids[i].name.s, info.nids[i].status);
			puts(info.cut ? "cut" : "whole");
		} else {
			puts("refused");
		}
		free(bytes);
	}
	return 0;
}
