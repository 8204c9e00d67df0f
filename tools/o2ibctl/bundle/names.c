// SPDX-License-Identifier: GPL-2.0
/* An unknown word is hidden anywhere. These rules are for a name that is a number or a known word. */
#include <string.h>

#include "common/base.h"
#include "mask.h"

#define BOUNDS		" =:'\"([,"

enum cue_kind {
	HOST,		/* or anything else that may have a domain */
	JOB,
	PROCESS,	/* which stays if it is the kernel's or Lustre's */
	UNSURE,		/* plain words follow it too */
};

/* With no @end, the name is one word. A cue begins at the start of a word. */
static const struct cue {
	const char *before;
	const char *end;
	enum cue_kind kind;
} cues[] = {
	{ "job:'", "' ", JOB },
	{ "job '", "'", JOB },
	{ "jobid '", "'", JOB },
	{ "jobid=", NULL, JOB },
	{ "jobid: ", NULL, JOB },
	{ "jobid:", NULL, JOB },
	{ "jobname=", NULL, JOB },
	{ "job_id=", NULL, JOB },
	{ "job_id: ", NULL, JOB },
	{ "job=", NULL, JOB },
	{ "job: ", NULL, JOB },
	{ "jobid ", NULL, UNSURE },
	{ "job ", NULL, UNSURE },
	{ "cpuset=", NULL, JOB },
	{ "comm: ", NULL, PROCESS },
	{ "comm=\"", "\"", PROCESS },
	{ "comm=", NULL, PROCESS },
	{ "comm ", NULL, PROCESS },
	{ "task:", NULL, PROCESS },
	{ "task=", NULL, PROCESS },
	{ "INFO: task ", NULL, PROCESS },
	{ "s! [", NULL, PROCESS },
	{ "hostname=", NULL, HOST },
	{ "hostname set to <", NULL, HOST },
	{ "host=", NULL, HOST },
	{ "nfs: server ", NULL, HOST },
	{ "lockd: server ", NULL, HOST },
	{ "fsname=", NULL, JOB },
	{ "fsname ", NULL, UNSURE },
	{ "fs=", NULL, UNSURE },
	{ "fs: ", NULL, UNSURE },
	{ "name=", NULL, UNSURE },
};

/* What follows a process's name. */
static const char *const after_process[] = {
	" invoked oom-killer", ": page allocation ", ") total-vm:", ") score ", "), now anon-rss",
	" (pid: ", " cpuset=",
};

/* What follows a file system's name in that of a target or a log; 'h' is a hex digit. */
static const char *const after_fsname[] = {
	"-OSThhhh", "-MDThhhh", "-QMThhhh", "-client", "-clilov", "-clilmv", "-mdtlov", "-sptlrpc",
	"-cliir", "-mdtir", "-barrier",
};

static const char *const before_fsname[] = { "filter-", "mdt-", "cli-", "srv-", "ctl-" };

/* Below these, the words of a path are judged one by one. */
static const char *const system_paths[] = {
	"/sys/module/", "/sys/class/", "/sys/fs/lustre/version", "/proc/sys/", "/proc/driver/",
	"/proc/self/", "/lib/modules/", "/usr/lib/modules/", "/etc/modprobe.d", "/etc/lnet.conf",
	"/etc/os-release", "/dev/kmsg", "/dev/infiniband", "/var/tmp/o2ib-lustre-log",
};

static size_t begins_with(const char *text, const char *const *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (*text == *list[i] && !strncmp(text, list[i], strlen(list[i])))
			return strlen(list[i]);
	return 0;
}

#define BEGINS_WITH(text, list)	begins_with(text, list, ARRAY_SIZE(list))

bool follows(const char *line, const char *at, const char *cue)
{
	size_t length = strlen(cue);

	return (size_t)(at - line) >= length && !strncasecmp(at - length, cue, length);
}

static bool fits(const char *text, const char *pattern)
{
	for (; *pattern; text++, pattern++)
		if (*pattern == 'h' ? !isxdigit((unsigned char)*text) : *text != *pattern)
			return false;
	return !isalnum((unsigned char)*text);
}

static bool find_fsname(struct span word, struct place *place)
{
	size_t before = BEGINS_WITH(word.start, before_fsname);

	for (size_t at = 1; at < word.length; at++) {
		for (size_t i = 0; word.start[at] == '-' && i < ARRAY_SIZE(after_fsname); i++) {
			if (!fits(word.start + at, after_fsname[i]))
				continue;
			before = before < at ? before : 0;
			*place = (struct place) { before, at - before, true };
			return true;
		}
	}
	return false;
}

static const struct cue *find_cue(const char *line, const char *at)
{
	for (const struct cue *cue = cues; at > line && cue < cues + ARRAY_SIZE(cues); cue++) {
		const char *start = at - strlen(cue->before);

		if (at[-1] == cue->before[at - start - 1] && follows(line, at, cue->before) &&
		    (start == line || !isalpha((unsigned char)start[-1])))
			return cue;
	}
	return NULL;
}

/* The last column of the OOM killer's table: "[  pid  ]  uid  tgid ... oom_score_adj name". */
static bool ends_task_row(const char *line, struct span word)
{
	const char *at = word.start;
	size_t numbers = 0;

	if (!isalpha((unsigned char)*at))
		return false;
	for (; at > line && strchr(DIGITS " -", at[-1]); at--)
		numbers += at[-1] == ' ' && *at != ' ';
	return numbers > 6 && at > line && at[-1] == ']';
}

/* "name[123]: ", as of a fault or of a program that writes to the log. */
static bool has_pid(const char *rest)
{
	size_t digits = *rest == '[' ? strspn(rest + 1, DIGITS) : 0;

	return digits && !strncmp(rest + 1 + digits, "]: ", 3);
}

/* With rpctrace, "pname:cluuid:pid:xid:nid:opc:job" is followed by those values. */
static bool ends_rpc_trace(const char *line, struct span word)
{
	char after = word.start[word.length];
	const char *legend;

	if ((after && after != ' ') || !follows(line, word.start, ":"))
		return false;
	legend = strstr(line, ":opc:job ");
	return legend && word.start > legend + strlen(":opc:job ");
}

/* In quotes, or as the subject of a message of Lustre's. */
static bool stands_alone(const char *line, struct span word)
{
	char after = word.start[word.length];

	if (after == ':')
		return follows(line, word.start, "Lustre: ") || follows(line, word.start, "()) ") ||
		       follows(line, word.start, "LustreError: ");
	return (after == '\'' || after == '"') && word.start > line && word.start[-1] == after;
}

bool names_find(const char *line, struct span word, struct place *place)
{
	const struct cue *cue = find_cue(line, word.start);
	const char *rest = word.start + word.length;

	*place = (struct place) { .length = word.length, .whole = !cue || cue->kind != HOST };
	if (cue && cue->end) {
		const char *end = strstr(word.start, cue->end) ?: strchrnul(word.start, *cue->end);

		place->length = end - word.start;
	}
	if ((!cue || cue->kind == UNSURE) && find_fsname(word, place))
		return true;
	if (cue && cue->kind == UNSURE)
		return isdigit((unsigned char)*word.start) || words_find(word) < WORD_OWN;
	if (cue && cue->kind != PROCESS)
		return true;
	if (cue || BEGINS_WITH(rest, after_process) || has_pid(rest) || ends_task_row(line, word))
		return !follows(line, word.start, "/") && words_find(word) != WORD_THREAD;
	return ends_rpc_trace(line, word) || (stands_alone(line, word) && words_is_name(word));
}

size_t names_path(const char *line, const char *at)
{
	size_t length;

	if (*at != '/' || (at > line && !strchr(BOUNDS, at[-1])) || BEGINS_WITH(at, system_paths))
		return 0;
	/* An RPC's flags are "Rpc:/0/ffffffff". */
	if (!word_length(at + 1 + (at[1] == '.' || at[1] == '_')) ||
	    (isdigit((unsigned char)at[1]) && follows(line, at, ":")))
		return 0;
	length = strcspn(at, " \t\"',;)]");
	return length - !!strchr(":.", at[length - 1]);
}
