// SPDX-License-Identifier: GPL-2.0
/* o2ibctl load: drives the ko2iblnd_load module. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/format.h"
#include "load.h"
#include "o2ibctl/address.h"
#include "o2ibctl/commands.h"

#define DEVICE	"/dev/" O2IB_LOAD_DEVICE
#define MODULE	"ko2iblnd_load"

static bool load_module(void)
{
	static char *const argv[] = { "modprobe", "-q", MODULE, NULL };
	int status;
	pid_t pid;

	/* cron and plain su leave /sbin off the path. */
	if (posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ) &&
	    posix_spawn(&pid, "/sbin/modprobe", NULL, NULL, argv, environ))
		return false;
	return waitpid(pid, &status, 0) == pid && !status;
}

static bool device_is_missing(void)
{
	return access(DEVICE, F_OK) && errno == ENOENT;
}

/* Returns a descriptor, or complains and returns -1. */
static int open_device(void)
{
	int fd;

	if (device_is_missing() && !geteuid() && !load_module()) {
		cli_fail("cannot load %s; run 'modprobe %s' to see why", MODULE, MODULE);
		return -1;
	}
	fd = open(DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0 && geteuid())
		cli_fail("not allowed to use %s; run this as root", DEVICE);
	else if (fd < 0)
		cli_fail("cannot open %s: %s", DEVICE, strerror(errno));
	return fd;
}

static void ignore_signal(int number)
{
	(void)number;
}

/* The module ends a run at any signal. Surviving it lets the results out. */
static void survive_signals(void)
{
	struct sigaction action = { .sa_handler = ignore_signal };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

static int call_module(unsigned long request, void *argument,
		       const struct o2ib_load_local *local)
{
	int fd = open_device();
	int status = EXIT_SUCCESS;

	if (fd < 0)
		return EXIT_FAILURE;
	survive_signals();
	if (ioctl(fd, request, argument))
		status = load_explain_refusal(local, errno);
	close(fd);
	return status;
}

static int start_listening(const char *interface, struct o2ib_load_local *local)
{
	if (address_of_interface(interface, &local->addr) ||
	    call_module(O2IB_LOAD_LISTEN, local, local))
		return EXIT_FAILURE;
	printf("listening on %s\n", format_nid(make_nid(local->addr, local->net)).s);
	return cli_flush();
}

static int run_load(struct o2ib_load_run *run, bool json)
{
	struct text problem;

	if (!address_towards(run->peer, O2IB_DEFAULT_SERVICE, &run->local.addr, &problem))
		return cli_fail("%s", problem.s);
	if (call_module(O2IB_LOAD_RUN, run, &run->local))
		return EXIT_FAILURE;
	return load_report(run, json);
}

int load_main(int argc, char **argv)
{
	struct load_options options;

	load_parse_options(argc, argv, &options);
	if (options.listen)
		return start_listening(options.listen, &options.run.local);
	if (!options.stop)
		return run_load(&options.run, options.json);
	if (device_is_missing())
		return EXIT_SUCCESS;
	return call_module(O2IB_LOAD_STOP, NULL, &options.run.local);
}
