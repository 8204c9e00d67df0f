// SPDX-License-Identifier: GPL-2.0
/*
 * libmicrohttpd's own limits do not suffice: a client that drips bytes is never
 * idle, and at its limit of connections it accepts no more. So each client here
 * has a deadline, and a newcomer takes the place of the oldest.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/format.h"
#include "common/library.h"
#include "http.h"

bool http_parse_address(const char *text, union http_address *address)
{
	const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
	struct text host = format_text("%.*s", colon ? (int)(colon - text) : 0, text);
	unsigned long port = strtoul(digits, NULL, 10);
	size_t len = strlen(host.s);

	*address = (union http_address) {};
	if (!*digits || digits[strspn(digits, "0123456789")] || port > UINT16_MAX)
		return false;
	if (len > 2 && host.s[0] == '[' && host.s[len - 1] == ']') {
		host.s[len - 1] = '\0';
		address->v6.sin6_family = AF_INET6;
		address->v6.sin6_port = htons(port);
		return inet_pton(AF_INET6, host.s + 1, &address->v6.sin6_addr) == 1;
	}
	address->v4.sin_family = AF_INET;
	address->v4.sin_port = htons(port);
	return inet_pton(AF_INET, colon ? host.s : "127.0.0.1", &address->v4.sin_addr) == 1;
}

#ifdef WITHOUT_MICROHTTPD

int http_serve(const union http_address *address, void (*write_page)(FILE *to),
	       atomic_int *stop)
{
	(void)address, (void)write_page, (void)stop;
	return cli_fail("this o2ibctl has no HTTP server; use --textfile, or install libmicrohttpd-devel or libmicrohttpd-dev, and build it again");
}

#else

#include <microhttpd.h>

#define CLIENTS_MAX	64
#define REQUEST_MS	5000	/* from connecting to the end of the request */
#define RESPONSE_MS	10000	/* from then on */
#define CLIENT_BYTES	16384	/* which bounds a request's head */
#define PAGE_MS		1000	/* a page is shared for this long */
#define BYTES_PER_MS	16384	/* or longer, if it is larger than this allows */
#define TICK_MS		250

#define MHD(function)	LIBRARY_CALL(server.library, MHD_##function)
/* An int up to its version 0.9.70, and then an enum. */
#define mhd_result_t	typeof(MHD_queue_response(NULL, 0, NULL))

struct client {
	struct MHD_Connection *connection;	/* NULL for a free place */
	__u64 deadline;
	bool asked;
};

static struct {
	void *library;
	struct client clients[CLIENTS_MAX];
	void (*write_page)(FILE *to);
	struct MHD_Response *page;
	__u64 page_expires;
} server;

static __u64 now_ms(void)
{
	return clock_ns(CLOCK_MONOTONIC) / 1000000;
}

static struct text address_name(const union http_address *address)
{
	char host[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET)
		return format_text("%s:%u", inet_ntoa(address->v4.sin_addr),
				   ntohs(address->v4.sin_port));
	inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host));
	return format_text("[%s]:%u", host, ntohs(address->v6.sin6_port));
}

/* Returns a socket, with @address set to what it got; or -1, having complained. */
static int listen_on(union http_address *address)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t size = sizeof(*address);

	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int) { 1 }, sizeof(int)) &&
	    !bind(fd, &address->any, size) && !listen(fd, SOMAXCONN) &&
	    !getsockname(fd, &address->any, &size))
		return fd;
	cli_fail("cannot listen on %s: %s; choose another with --listen", address_name(address).s,
		 strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

/* The library sees the end of the stream, and frees the connection. Returns the free place. */
static struct client *hang_up(struct client *client)
{
	int fd = MHD(get_connection_info)(client->connection,
					  MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;

	/* Without this, the kernel would go on offering what a client does not read. */
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger) { 1, 0 }, sizeof(struct linger));
	shutdown(fd, SHUT_RDWR);
	*client = (struct client) {};
	return client;
}

static struct client *find_client(const struct MHD_Connection *connection)
{
	for (int i = 0; i < CLIENTS_MAX; i++)
		if (server.clients[i].connection == connection)
			return &server.clients[i];
	return NULL;
}

/* The oldest of the larger group, so that idlers cannot push out readers, nor the reverse. */
static struct client *make_room(void)
{
	struct client *oldest[2] = {};
	int count[2] = {};

	for (struct client *client = server.clients; client < server.clients + CLIENTS_MAX; client++)
		if (!count[client->asked]++ || client->deadline < oldest[client->asked]->deadline)
			oldest[client->asked] = client;
	return hang_up(oldest[count[true] > count[false]]);
}

static void track(void *unused, struct MHD_Connection *connection, void **context,
		  enum MHD_ConnectionNotificationCode code)
{
	struct client *client = find_client(connection);

	(void)unused;
	(void)context;
	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		client = find_client(NULL) ?: make_room();
		*client = (struct client) { connection, now_ms() + REQUEST_MS, false };
	} else if (client) {
		*client = (struct client) {};
	}
}

/* Takes @text over. */
static struct MHD_Response *make_response(char *text, size_t size, const char *type)
{
	struct MHD_Response *response;

	response = cli_need(MHD(create_response_from_buffer)(size, text, MHD_RESPMEM_MUST_FREE));
	MHD(add_response_header)(response, "Content-Type", type);
	MHD(add_response_header)(response, "Connection", "close");
	MHD(add_response_header)(response, "Allow", "GET, HEAD");
	return response;
}

/* Sharing it bounds both the work that clients can cause, and the pages that they can pin. */
static struct MHD_Response *current_page(void)
{
	struct memory page;

	if (now_ms() < server.page_expires)
		return server.page;
	if (server.page)
		MHD(destroy_response)(server.page);
	server.write_page(memory_open(&page));
	memory_close(&page);
	server.page = make_response(page.bytes, page.size,
				    "text/plain; version=0.0.4; charset=utf-8");
	server.page_expires = now_ms() + max_t(size_t, PAGE_MS, page.size / BYTES_PER_MS);
	return server.page;
}

static mhd_result_t refuse(struct MHD_Connection *connection, unsigned int status)
{
	static const char text[] = "The metrics are at GET /metrics\n";
	struct MHD_Response *response = make_response(cli_need(strdup(text)), strlen(text),
						      "text/plain");
	mhd_result_t result = MHD(queue_response)(connection, status, response);

	MHD(destroy_response)(response);
	return result;
}

/* Called once the request's head is in. Any body is never read. */
static mhd_result_t answer(void *unused, struct MHD_Connection *connection, const char *path,
			   const char *method, const char *version, const char *body,
			   size_t *body_size, void **context)
{
	struct client *client = find_client(connection);
	struct MHD_Response *page;

	(void)unused, (void)version, (void)body, (void)body_size, (void)context;
	if (!client)
		return MHD_NO;
	*client = (struct client) { connection, now_ms() + RESPONSE_MS, true };
	if (strcmp(method, "GET") && strcmp(method, "HEAD"))
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED);
	if (strcmp(path, "/metrics"))
		return refuse(connection, MHD_HTTP_NOT_FOUND);
	page = current_page();
	/* The time that a large one takes to make is not the client's. */
	client->deadline = now_ms() + RESPONSE_MS;
	return MHD(queue_response)(connection, MHD_HTTP_OK, page);
}

static void serve_once(struct MHD_Daemon *daemon)
{
	MHD_UNSIGNED_LONG_LONG wait_ms;
	fd_set readable, writable, failed;
	struct timeval wait = {};
	int highest = 0;

	FD_ZERO(&readable);
	FD_ZERO(&writable);
	FD_ZERO(&failed);
	MHD(get_fdset2)(daemon, &readable, &writable, &failed, &highest, FD_SETSIZE);
	if (!MHD(get_timeout)(daemon, &wait_ms) || wait_ms > TICK_MS)
		wait_ms = TICK_MS;
	wait.tv_usec = (long)wait_ms * 1000;
	if (select(highest + 1, &readable, &writable, &failed, &wait) >= 0)
		MHD(run_from_select)(daemon, &readable, &writable, &failed);

	for (struct client *client = server.clients; client < server.clients + CLIENTS_MAX; client++)
		if (client->connection && now_ms() >= client->deadline)
			hang_up(client);
}

int http_serve(const union http_address *wanted, void (*write_page)(FILE *to),
	       atomic_int *stop)
{
	static const char *const sonames[] = { "libmicrohttpd.so.12", NULL };
	union http_address address = *wanted;
	struct MHD_Daemon *daemon;
	int fd;

	server.library = library_open(sonames, "libmicrohttpd, or use --textfile");
	server.write_page = write_page;
	fd = listen_on(&address);
	if (fd < 0)
		return EXIT_FAILURE;
	signal(SIGPIPE, SIG_IGN);
	/* Its limits are above ours, and catch only what it has yet to free. */
	daemon = MHD(start_daemon)(0, 0, NULL, NULL, answer, NULL,
				   MHD_OPTION_LISTEN_SOCKET, fd,
				   MHD_OPTION_NOTIFY_CONNECTION, track, NULL,
				   MHD_OPTION_CONNECTION_LIMIT, 2 * CLIENTS_MAX,
				   MHD_OPTION_CONNECTION_TIMEOUT, 2 * RESPONSE_MS / 1000,
				   MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CLIENT_BYTES,
				   MHD_OPTION_END);
	if (!daemon)
		return cli_fail("libmicrohttpd did not start; check its version, or use --textfile");

	printf("serving http://%s/metrics\n", address_name(&address).s);
	fflush(stdout);
	while (!*stop)
		serve_once(daemon);
	MHD(stop_daemon)(daemon);
	if (server.page)
		MHD(destroy_response)(server.page);
	return EXIT_SUCCESS;
}

#endif
