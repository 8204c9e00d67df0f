/* SPDX-License-Identifier: GPL-2.0 */
/* A web server for one page, which no client can hold up. */
#ifndef O2IBCTL_EXPORT_HTTP_H
#define O2IBCTL_EXPORT_HTTP_H

#include <netinet/in.h>
#include <stdatomic.h>
#include <stdio.h>

#include "common/base.h"

union http_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Reads PORT, ADDRESS:PORT or [ADDRESS]:PORT. A port alone is on 127.0.0.1. */
bool http_parse_address(const char *text, union http_address *address);

/* Serves what @write_page writes at /metrics, until *@stop. Returns an exit status. */
int http_serve(const union http_address *address, void (*write_page)(FILE *to),
	       atomic_int *stop);

#endif
