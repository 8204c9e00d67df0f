// SPDX-License-Identifier: GPL-2.0
/*
 * Blocks are found by looking at every page that the dump has. That takes no
 * symbols and no page tables, so it is the same for any kernel and architecture.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/library.h"
#include "vmcore.h"

#define KDUMP		"KDUMP   "
#define FLATTENED	"makedumpfile"

/* Twice the largest recorder, since readers may have left copies. */
#define BLOCKS_MAX	((128ULL << 20) / O2IB_BLOCK_SIZE)

/* The least that a page takes of a file. It bounds what a damaged header can claim. */
#define DESCRIPTOR_SIZE	24

static bool starts_with(const void *bytes, size_t length, const char *text)
{
	return length >= strlen(text) && !memcmp(bytes, text, strlen(text));
}

bool vmcore_is_one(const void *start, size_t length)
{
	return starts_with(start, length, ELFMAG) || starts_with(start, length, KDUMP) ||
	       starts_with(start, length, FLATTENED);
}

#ifdef WITHOUT_KDUMPFILE

bool vmcore_read(struct recording *recording, const char *path, struct text *problem)
{
	(void)path;
	*recording = (struct recording) {};
	*problem = format_text("this o2ibctl reads no crash dumps; install libkdumpfile-devel or libkdumpfile-dev, and build it again");
	return false;
}

#else

#include <libkdumpfile/kdumpfile.h>

#define CALL(function)	LIBRARY_CALL(library, function)

static void *library;

struct search {
	kdump_ctx_t *dump;
	struct memory blocks;
	__u64 pages_left;
	__u64 found;
	__u64 unreadable;	/* pages */
};

static bool fail(const struct search *search, struct text *problem)
{
	*problem = format_text("it cannot be read as a crash dump: %s",
			       CALL(kdump_get_err)(search->dump) ?: "it lists no pages");
	make_printable(problem->s);
	return false;
}

static void search_pages(struct search *search, kdump_bmp_t *present, __u64 page_size)
{
	typeof(&kdump_bmp_find_set) find_set = CALL(kdump_bmp_find_set);
	typeof(&kdump_read) read_at = CALL(kdump_read);
	char block[O2IB_BLOCK_SIZE];

	for (kdump_addr_t page = 0; search->pages_left-- && find_set(present, &page) == KDUMP_OK;
	     page++) {
		for (__u64 at = 0; at < page_size && search->found < BLOCKS_MAX; at += sizeof(block)) {
			size_t length = sizeof(block);

			if (read_at(search->dump, KDUMP_MACHPHYSADDR, page * page_size + at, block,
				    &length) != KDUMP_OK) {
				search->unreadable++;
				break;
			}
			if (recording_is_block(block))
				search->found += fwrite(block, sizeof(block), 1, search->blocks.to);
		}
	}
}

static bool search_dump(struct search *search, int fd, struct text *problem)
{
	kdump_attr_t file = { KDUMP_NUMBER, { .number = fd } }, pages, page_size;
	/* A mapping of a dump that was cut short would fault. */
	kdump_attr_t policy = { KDUMP_NUMBER, { .number = KDUMP_MMAP_NEVER } };

	if (CALL(kdump_set_attr)(search->dump, KDUMP_ATTR_FILE_MMAP_POLICY, &policy) != KDUMP_OK ||
	    CALL(kdump_set_attr)(search->dump, KDUMP_ATTR_FILE_FD, &file) != KDUMP_OK ||
	    CALL(kdump_get_attr)(search->dump, KDUMP_ATTR_PAGE_SIZE, &page_size) != KDUMP_OK ||
	    CALL(kdump_get_attr)(search->dump, KDUMP_ATTR_FILE_PAGEMAP, &pages) != KDUMP_OK)
		return fail(search, problem);

	search_pages(search, pages.val.bitmap, page_size.val.number);
	if (search->found)
		return true;
	if (search->unreadable)
		*problem = format_text("it holds no flight recorder, and %llu of its pages are damaged or cut off",
				       search->unreadable);
	else
		*problem = format_text("it holds no flight recorder; the node ran stock, or recorder_kib was 0");
	return false;
}

static bool is_flattened(int fd)
{
	char start[sizeof(FLATTENED)];

	return pread(fd, start, sizeof(start), 0) == sizeof(start) &&
	       starts_with(start, sizeof(start), FLATTENED);
}

bool vmcore_read(struct recording *recording, const char *path, struct text *problem)
{
	static const char *const sonames[] = {
		"libkdumpfile.so.10", "libkdumpfile.so.12", "libkdumpfile.so.9", NULL
	};
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct search search = {};
	bool found;

	*recording = (struct recording) {};
	if (fd < 0) {
		*problem = format_text("%s", strerror(errno));
		return false;
	}
	search.pages_left = lseek(fd, 0, SEEK_END) / DESCRIPTOR_SIZE;
	library = library ?: library_open(sonames, "libkdumpfile");
	search.dump = cli_need(CALL(kdump_new)());
	memory_open(&search.blocks);
	found = search_dump(&search, fd, problem);
	if (!found && is_flattened(fd))
		*problem = format_text("it is a flattened dump; run 'makedumpfile -R NEW < OLD' first");
	CALL(kdump_free)(search.dump);
	close(fd);

	memory_close(&search.blocks);
	if (found) {
		recording_decode(recording, search.blocks.bytes, search.found, ALL_RINGS, 0);
		recording->unreadable += search.unreadable != 0;
	}
	free(search.blocks.bytes);
	return found;
}

#endif

/* Writes the problem, which is empty if there is none, and then the recording. */
static ATTRIBUTE(noreturn) void run_child(const char *path, int fd)
{
	FILE *to = cli_need(fdopen(fd, "w"));
	struct recording recording;
	struct text problem = {};
	bool found;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit) {});
	signal(SIGSEGV, SIG_DFL);
	found = vmcore_read(&recording, path, &problem);
	fwrite(found ? &(struct text) {} : &problem, sizeof(problem), 1, to);
	if (found)
		recording_write(&recording, to);
	_exit(fclose(to) ? EXIT_FAILURE : EXIT_SUCCESS);
}

static bool read_answer(FILE *from, struct recording *recording, struct text *problem)
{
	if (!fread(problem, sizeof(*problem), 1, from)) {
		*problem = format_text("libkdumpfile failed on this crash dump, which may be damaged");
		return false;
	}
	if (problem->s[0])
		return false;
	if (recording_read(recording, from, problem))
		return true;
	recording_free(recording);
	return false;
}

bool vmcore_read_apart(struct recording *recording, const char *path, struct text *problem)
{
	int ends[2];
	pid_t child = pipe(ends) ? -1 : fork();
	FILE *from;
	bool found;

	if (child < 0) {
		*problem = format_text("cannot start a process to read it: %s", strerror(errno));
		return false;
	}
	close(child ? ends[1] : ends[0]);
	if (!child)
		run_child(path, ends[1]);
	from = cli_need(fdopen(ends[0], "r"));
	found = read_answer(from, recording, problem);
	fclose(from);
	waitpid(child, NULL, 0);
	return found;
}
