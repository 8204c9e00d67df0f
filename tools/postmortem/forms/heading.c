// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>

#include "common/cli.h"
#include "stages.h"

struct span {
	const char *start;
	size_t length;
};

static struct span name_at(const char *text)
{
	struct span name = { text, 0 };

	while (isalnum((unsigned char)text[name.length]) || text[name.length] == '.' ||
	       text[name.length] == '-' || text[name.length] == '_')
		name.length++;
	return name;
}

static bool is_rule(const char *text)
{
	/* The second is xCAT's. */
	return (starts(text, "----------") || starts(text, "====================")) &&
	       !text[strspn(text, "-=")];
}

/* "==> file <==" from tail, and "=== cn011 ===" from a loop in a shell */
static bool read_framed(const char *text, struct span *name)
{
	size_t frame = strspn(text, "=-#>");
	const char *end;

	if (frame < 3 || text[frame] != ' ')
		return false;
	name->start = text + frame + 1;
	end = starts(text, "==> ") ? strstr(name->start, " <==") : strchr(name->start, ' ');
	if (!end || end == name->start)
		return false;
	name->length = end - name->start;
	return starts(text, "==> ") ||
	       (strspn(end + 1, "=-#") == strlen(end + 1) && end[1] == *text &&
		strcspn(name->start, DIGITS) < name->length &&
		name_at(name->start).length == name->length);
}

static bool read_conman(const char *text, struct span *name)
{
	static const char start[] = "<ConMan> Console [";

	if (!starts(text, start))
		return false;
	*name = name_at(text + strlen(start));
	return true;
}

/* "cn011 | CHANGED | rc=0 >>" from ansible, and "ok: [cn011] =>" from ansible-playbook */
static bool read_ansible(const char *text, struct span *name)
{
	static const char *const results[] = { "CHANGED", "SUCCESS", "FAILED", "UNREACHABLE",
					       "success" };
	static const char *const tasks[] = { "ok: [", "changed: [", "fatal: [", "failed: [" };

	*name = name_at(text);
	for (size_t i = 0; starts(text + name->length, " | ") && i < ARRAY_SIZE(results); i++)
		if (name->length && starts(text + name->length + 3, results[i]))
			return true;
	for (size_t i = 0; text[name->length] == ':' && i < ARRAY_SIZE(tasks); i++) {
		if (starts(text, tasks[i])) {
			*name = name_at(text + strlen(tasks[i]));
			return name->length && is_among(name->start[name->length], "] ");
		}
	}
	return false;
}

/* Returns the command after "[root@cn011 ~]# ", "root@cn011:~# " or "cn011:~ # ", or NULL. */
static const char *read_prompt(const char *text, struct span *name)
{
	bool bracketed = *text == '[';
	const char *rest;

	*name = name_at(text + bracketed);
	rest = name->start + name->length;
	if (!name->length)
		return NULL;
	if (*rest == '@' || (bracketed && starts(rest, " at ")))
		*name = name_at(rest + (*rest == '@' ? 1 : 4));
	else if (bracketed || !(starts(rest, ":~") || starts(rest, ":/")))
		return NULL;
	rest = name->start + name->length;
	if (!name->length || !is_among(*rest, " :]#$"))
		return NULL;
	if (is_among(*rest, " :"))
		rest += 1 + strcspn(rest + 1, " ]#$");
	rest += *rest == (bracketed ? ']' : ' ');
	return is_among(*rest, "#$") && (!rest[1] || rest[1] == ' ') ? rest + 1 : NULL;
}

/* Only some commands show the log of the host that they are typed on. */
static void judge_command(const char *command, struct span *name)
{
	static const char *const local[] = { "dmesg", "journalctl", "lctl", "cat /dev/kmsg" };

	command += strspn(command, " ");
	command += starts(command, "sudo ") ? strlen("sudo ") : 0;
	if (starts(command, "ssh ") && command[4] != '-') {
		*name = name_at(command + 4);
		if (name->start[name->length] == '@')
			*name = name_at(name->start + name->length + 1);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(local); i++)
		if (starts(command, local[i]))
			return;
	name->length = 0;
}

/* "[1] 14:20:00 [SUCCESS] cn011" */
static bool read_pssh(const char *text, struct span *name)
{
	const char *result = text + strspn(text, "[]: " DIGITS);

	if (*text != '[' || (!starts(result, "SUCCESS] ") && !starts(result, "FAILURE] ")))
		return false;
	*name = name_at(result + strlen("SUCCESS] "));
	return name->length;
}

/* "cn011:", as Salt and people write. Other words before a colon begin a new part. */
static bool read_caption(const struct headings *headings, const char *text, __u64 number,
			 struct span *name)
{
	if (!isalpha((unsigned char)*text) || !ends(text, strlen(text), ":"))
		return false;
	*name = name_at(text + (strncasecmp(text, "on ", 3) ? 0 : 3));
	if (!strcmp(name->start + name->length, ":") &&
	    strcspn(name->start, DIGITS) < name->length &&
	    (number == headings->blank_at + 1 || headings->informal))
		return true;
	name->length = 0;
	return headings->informal && number == headings->blank_at + 1 && !strstr(text, "kernel:");
}

static bool is_boot(const char *text)
{
	return starts(text, "-- Boot ") || starts(text, "-- Reboot --");
}

bool forms_is_heading(const char *text)
{
	struct span name;

	text += strspn(text, "> ");
	return starts(text, "-- ") || starts(text, "---") || is_rule(text) || starts(text, "$ ") ||
	       starts(text, "# ") ||
	       starts(text, "Debug log: ") || starts(text, "TASK [") || starts(text, "PLAY ") ||
	       read_framed(text, &name) || read_conman(text, &name) || read_ansible(text, &name) ||
	       read_pssh(text, &name) || read_prompt(text, &name);
}

static enum heading_kind read_rule(struct headings *headings, __u64 number)
{
	bool closes = headings->rule_at && number == headings->rule_at + 2 &&
		      headings->candidate.length;

	if (closes)
		buffer_set(&headings->name, headings->candidate.s, headings->candidate.length);
	headings->rule_at = closes ? 0 : number;
	headings->candidate.length = 0;
	return closes ? HEADING_HOST : HEADING_RULE;
}

enum heading_kind heading_read(struct headings *headings, const char *text, __u64 number)
{
	enum heading_kind kind = HEADING_HOST;
	const char *command;
	struct span name;

	text += strspn(text, "> ");
	if (!*text)
		headings->blank_at = number;
	/* It may quote a message. */
	if (starts(text, "Subject: "))
		return HEADING_OTHER;
	if (is_rule(text))
		return read_rule(headings, number);
	if (headings->rule_at && number == headings->rule_at + 1 &&
	    (!strchr(text, ' ') || starts(strchr(text, ' '), " (")))
		buffer_set(&headings->candidate, text, strcspn(text, " "));
	if (is_boot(text + label_length(text, strnlen(text, 128))))
		return HEADING_BOOT;
	if (read_ansible(text, &name))
		kind = HEADING_RESULT;
	if (kind == HEADING_RESULT || read_framed(text, &name) || read_conman(text, &name) ||
	    read_pssh(text, &name)) {
		headings->informal = false;
	} else {
		command = read_prompt(text, &name);
		if (command)
			judge_command(command, &name);
		else if (!read_caption(headings, text, number, &name))
			return starts(text, "$ ") ? HEADING_OTHER : HEADING_NONE;
		/* A console's log is of one host, whatever was typed at it. */
		if (headings->name.length && !headings->informal && (!command || !name.length))
			return HEADING_OTHER;
		headings->informal = true;
	}
	buffer_set(&headings->name, name.start, name.length);
	return kind;
}

void headings_clear(struct headings *headings)
{
	buffer_clear(&headings->name);
	buffer_clear(&headings->candidate);
}

/* Adds each name that begins with @stem and goes on as @text, up to @end, says. */
static bool expand(const char *stem, const char *text, const char *end, struct list *names)
{
	const char *open = memchr(text, '[', end - text), *close;
	char *at;

	if (names->count >= HOSTLIST_MAX || strlen(stem) + (end - text) > 4096)
		return false;
	if (!open) {
		list_add(names, string_of("%s%.*s", stem, (int)(end - text), text));
		return true;
	}
	close = memchr(open, ']', end - open);
	for (at = (char *)open; close && at < close;) {
		int digits = (int)strspn(at + 1, DIGITS);
		unsigned long first = strtoul(at + 1, &at, 10);
		unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;

		if (!digits || digits > 9 || last < first || !is_among(*at, ",]"))
			return false;
		for (; first <= last; first++) {
			struct text name = format_text("%s%.*s%0*lu", stem, (int)(open - text),
						       text, digits, first);

			if (!expand(name.s, close + 1, end, names))
				return false;
		}
	}
	return close;
}

bool hostlist_expand(const char *list, struct list *names)
{
	while (*list) {
		const char *end = list;

		for (bool inside = false; *end && (inside || *end != ','); end++)
			inside = *end == '[' || (inside && *end != ']');
		if (end == list || !expand("", list, end, names))
			return false;
		list = end + !!*end;
	}
	return names->count;
}
