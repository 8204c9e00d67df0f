// SPDX-License-Identifier: GPL-2.0
/* For each NID on its input, prints "NAME|GROUP" as the site's files now have them. */
#include <string.h>

#include "common/cli.h"
#include "common/format.h"
#include "common/hosts.h"

int main(void)
{
	char line[64];

	cli_set_name("hosts");
	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		hosts_refresh();
		printf("%s|%s\n", host_name(parse_nid(line)) ?: "", host_group(parse_nid(line)) ?: "");
		fflush(stdout);
	}
	return 0;
}
