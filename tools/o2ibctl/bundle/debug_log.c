// SPDX-License-Identifier: GPL-2.0
/*
 * Lustre's debug log. From 2.10 on, each way to read it (dump_kernel, which "lctl dk"
 * uses, and the debug daemon) frees the pages that it has written. So the log is moved to
 * a file that stays on the node, and each bundle has what the earlier ones moved there.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "bundle.h"
#include "common/archive/debug_records.h"
#include "common/child.h"
#include "common/sysfs.h"

#define TEXT_MAX	(32 << 20)
/* The kernel syncs the file. */
#define DISK_PATIENCE	20

static const char *find_controls(void)
{
	static const char *const folders[] = { "/sys/kernel/debug/lnet", "/proc/sys/lnet" };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (!access(format_text("%s/dump_kernel", folders[i]).s, F_OK))
			return folders[i];
	return NULL;
}

static int fail(const char *what, FILE *to)
{
	fprintf(to, "%s: %s\n", what, strerror(errno));
	return EXIT_FAILURE;
}

/* Anyone can write to its parent, so it must prove to be ours. The lock lasts until exit. */
static int take_folder(__u64 room, FILE *to)
{
	struct statvfs disk;
	struct stat about;
	int fd;

	if (mkdir(DEBUG_LOG_FOLDER, 0700) && errno != EEXIST)
		return fail("cannot make " DEBUG_LOG_FOLDER, to);
	fd = open(DEBUG_LOG_FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
	if (fd < 0 || fstat(fd, &about) || fstatvfs(fd, &disk))
		return fail("cannot open " DEBUG_LOG_FOLDER, to);
	if (about.st_uid != geteuid() || (about.st_mode & 077))
		fputs(DEBUG_LOG_FOLDER " is not root's alone; remove it\n", to);
	else if ((__u64)disk.f_bavail * disk.f_frsize < room)
		fprintf(to, DEBUG_LOG_FOLDER " needs %llu MiB free, so the log was left in place\n",
			room >> 20);
	else
		return flock(fd, LOCK_EX) ? fail("cannot lock " DEBUG_LOG_FOLDER, to) : EXIT_SUCCESS;
	return EXIT_FAILURE;
}

static int move_log(const char *controls, FILE *to)
{
	struct text path = format_text(DEBUG_LOG_FOLDER "/%020llu", clock_ns(CLOCK_REALTIME));
	int fd = open(format_text("%s/dump_kernel", controls).s, O_WRONLY);

	if (fd < 0 || write(fd, path.s, strlen(path.s)) < 0)
		return fail("Lustre would not save its debug log", to);
	close(fd);
	return EXIT_SUCCESS;
}

/* A file goes once newer ones fill Lustre's buffer, by when Lustre would have dropped it too. */
static int print_moved(__u64 room, FILE *to)
{
	__u64 newer = 0;
	glob_t found;
	size_t first;
	bool read;

	if (glob(DEBUG_LOG_FOLDER "/[0-9]*", 0, NULL, &found))
		return fail("Lustre saved nothing in " DEBUG_LOG_FOLDER, to);
	for (first = found.gl_pathc; first && newer < room; first--) {
		struct stat about;

		newer += stat(found.gl_pathv[first - 1], &about) ? 0 : about.st_size;
	}
	read = debug_records_print((const char *const *)found.gl_pathv + first, TEXT_MAX, to);
	while (first--)
		unlink(found.gl_pathv[first]);
	globfree(&found);
	return read ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool find_daemon_file(const char *controls, char path[PATH_MAX])
{
	FILE *file = fopen(format_text("%s/daemon_file", controls).s, "re");

	if (!file || !fgets(path, PATH_MAX, file))
		path[0] = '\0';
	if (file)
		fclose(file);
	path[strcspn(path, "\n")] = '\0';
	return path[0] == '/';
}

static int copy_log(const void *controls, FILE *to)
{
	__u64 room = strtoull(sysfs_read("/sys/module/libcfs/parameters/libcfs_debug_mb").s, NULL, 10);
	char path[PATH_MAX];

	/* The daemon moves the log to its own file each second. A dump would leave a gap there. */
	if (find_daemon_file(controls, path))
		return !debug_records_print((const char *const[]) { path, NULL }, TEXT_MAX, to);
	room = room ? room << 20 : TEXT_MAX;
	return take_folder(room, to) ?: move_log(controls, to) ?: print_moved(room, to);
}

bool gather_debug_log(const char *const *unused, FILE *to)
{
	struct child child = { .work = copy_log, .data = find_controls(), .patience = DISK_PATIENCE };
	int result;

	(void)unused;
	if (!child.data) {
		fputs("Lustre is not loaded, or debugfs is not mounted\n", to);
		return false;
	}
	result = child_run(&child, to);
	if (result < 0)
		fprintf(to, "%s\n", child.problem.s);
	return !result;
}
