// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "envelope.h"
#include "postmortem/catalogue/catalogue.h"

#define DIGITS		"0123456789"
#define HEX		DIGITS "abcdef"

/* neterror, warning, error, emergency and console */
#define MASKS_ALWAYS_LOGGED	0x02060500UL
#define MASKS_WARNING		0x00000500UL
#define MASKS_ERROR		0x00060000UL
#define SUBSYSTEMS_LNET		0x00000c00UL

static const struct tag {
	const char *text;
	enum author author;
} tags[] = {
	{ "LNet:", AUTHOR_LUSTRE },
	{ "LNetError:", AUTHOR_LUSTRE },
	{ "Lustre:", AUTHOR_LUSTRE },
	{ "LustreError:", AUTHOR_LUSTRE },
	{ "ko2iblnd:", AUTHOR_DRIVER },
	{ "ko2iblnd_trace:", AUTHOR_DRIVER },
};

/* Steps over some of @characters and a colon. Passes NULL on. */
static const char *field(const char *text, const char *characters)
{
	size_t length = text ? strspn(text, characters) : 0;

	return length && text[length] == ':' ? text + length + 1 : NULL;
}

/* The same for a number, whose value goes to @value. */
static const char *number_field(const char *text, __u32 *value)
{
	const char *at = text;

	for (*value = 0; at && *at >= '0' && *at <= '9'; at++)
		*value = *value * 10 + *at - '0';
	return at != text && *at == ':' ? at + 1 : NULL;
}

/* Setting strstr() up takes longer than this whole search. */
static const char *find_site_end(const char *site)
{
	for (const char *at = site; (at = strchr(at, '(')); at++)
		if (at[1] == ')' && at[2] == ')')
			return at;
	return NULL;
}

/* Reads "pid:extpid:(file:line:function()) ", if it is there. */
static const char *read_site(const char *text, struct envelope *envelope)
{
	__u32 pid, other;
	const char *site = number_field(number_field(text, &pid), &other);
	const char *end = site && *site == '(' ? find_site_end(site) : NULL;

	if (!end)
		return text;
	envelope->pid = pid;
	envelope->site_text = site + 1;
	envelope->site = hash_bytes(0, site, end - site);
	if (!strncmp(site, "(o2iblnd", strlen("(o2iblnd")))
		envelope->author = AUTHOR_STOCK;
	return end + 3 + strspn(end + 3, " ");
}

static bool read_debug_log(const char *text, struct envelope *envelope)
{
	const char *mask = strnlen(text, 9) == 9 && text[8] == ':' ? field(text, HEX) : NULL;
	const char *cpu = field(mask, HEX);
	const char *time = field(cpu, DIGITS ".F"), *pid = field(field(time, DIGITS "."), DIGITS);
	unsigned long classes;
	struct stamp stamp;

	if (!mask || !pid || mask - text != 9 || cpu - mask != 9 || !stamp_read(time, NULL, &stamp))
		return false;
	envelope->author = AUTHOR_LUSTRE;
	envelope->message = read_site(pid, envelope);
	classes = strtoul(mask, NULL, 16);
	envelope->debugging = !(classes & MASKS_ALWAYS_LOGGED);
	envelope->severity = classes & MASKS_ERROR   ? SEVERITY_ERROR :
			     classes & MASKS_WARNING ? SEVERITY_WARNING : SEVERITY_INFO;
	envelope->of_lnet = strtoul(text, NULL, 16) & SUBSYSTEMS_LNET;
	envelope->stamp = stamp;
	envelope->time = text;
	return true;
}

/* Whether the message, or the head that Lustre gives it, begins here. */
static bool read_message(const char *text, struct envelope *envelope)
{
	if (*text == 'K' && !strncmp(text, "Kernel panic - ", strlen("Kernel panic - "))) {
		envelope->author = AUTHOR_KERNEL;
		envelope->message = text;
		return true;
	}
	for (size_t i = 0; (*text == 'L' || *text == 'k') && i < ARRAY_SIZE(tags); i++) {
		size_t length = text[1] == tags[i].text[1] ? strlen(tags[i].text) : 0;

		if (length && !strncmp(text, tags[i].text, length)) {
			text += length + strspn(text + length, " ");
			envelope->author = tags[i].author;
			envelope->message = read_site(text, envelope);
			envelope->of_lnet = tags[i].text[1] == 'N';
			/* Of the rest, only a warning has its place in the source. */
			envelope->severity = tags[i].text[length - 2] == 'r' ? SEVERITY_ERROR :
					     envelope->site ? SEVERITY_WARNING : SEVERITY_INFO;
			return true;
		}
	}
	return isxdigit((unsigned char)*text) && read_debug_log(text, envelope);
}

/* A line that is being read, up to its message. */
struct head {
	struct envelope *envelope;
	struct calendar *calendar;
	bool bracketed;
	const char *word;	/* the last that may be a host's name */
	size_t length;
	unsigned int words;	/* since the time */
	bool tagged;		/* a program has been named, so the rest is its message */
};

static bool is_separator(char byte)
{
	return byte == ' ' || byte == ':' || byte == '[' || byte == ']' || byte == '<' ||
	       byte == '>' || byte == '=' || byte == ',' || byte == ';' || byte == '|' ||
	       byte == '\'' || byte == '"';
}

static bool is_word(const char *word, size_t length, const char *name)
{
	return (*word | 0x20) == *name && length == strlen(name) && !strncasecmp(word, name, length);
}

/* What "dmesg -x", BusyBox and some relays add. */
static bool is_level(const char *word, size_t length)
{
	static const char *const levels[] = {
		"kern", "emerg",   "alert",  "crit", "err",   "error",
		"warn", "warning", "notice", "info", "debug",
	};

	if (length < 3 || !strchr("keacwnid", *word | 0x20))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		if (is_word(word, length, levels[i]))
			return true;
	return !strncasecmp(word, "kern.", 5) && is_level(word + 5, length - 5);
}

/* A line's number, a bullet or a version; but no address. */
static bool is_ornament(const char *word, size_t length)
{
	return !isalpha((unsigned char)*word) && length < 7 && strspn(word, DIGITS ".-*+#)") >= length;
}

/* On a console, the kernel writes on after these. */
static bool is_prompt(const char *word, size_t length)
{
	return is_word(word, length, "login") || is_word(word, length, "password");
}

static void set_host(struct envelope *envelope, const char *word, size_t length)
{
	/* syslog-ng adds the relay, as in "cn011/192.0.2.11". */
	const char *slash = envelope->time ? memchr(word, '/', length) : NULL;

	length = slash ? (size_t)(slash - word) : length;
	if (envelope->host[0] && !strncmp(word, "localhost", strlen("localhost")))
		return;
	length = length < HOST_SIZE ? length : HOST_SIZE - 1;
	memcpy(envelope->host, word, length);
	envelope->host[length] = '\0';
	envelope->labelled = false;
}

static void add_label(struct envelope *envelope, const char *word, size_t length)
{
	if (strspn(word, DIGITS) >= length)
		return;
	envelope->copy = hash_bytes(envelope->copy, word, length);
	if (!envelope->host[0]) {
		set_host(envelope, word, length);
		envelope->labelled = true;
	}
}

/* Whether it is such a name as "cn011". */
static bool is_numbered(const char *word, size_t length)
{
	return word && isalpha((unsigned char)*word) && strcspn(word, DIGITS) < length;
}

/* Returns what follows the time at @text, or NULL. A bare number is not one. */
static const char *read_time(struct head *head, const char *text)
{
	struct envelope *envelope = head->envelope;
	struct calendar calendar = *head->calendar;
	struct stamp stamp;
	const char *rest;

	rest = head->tagged && !head->bracketed ? NULL : stamp_read(text, &calendar, &stamp);
	if (!rest || !strchr(" ]:,;|'\"?", *rest))
		return NULL;
	if (stamp.kind == STAMP_UPTIME && (!head->bracketed || stamp.coarse))
		return NULL;
	if (stamp.kind == STAMP_EPOCH && stamp.coarse &&
	    (*rest != ' ' || strncmp(rest + 1 + strcspn(rest + 1, " "), " kernel:", strlen(" kernel:"))))
		return NULL;
	/* Syslog keeps the kernel's uptime after a time of its own. */
	if (!envelope->time || (!stamp_is_of_day(envelope->stamp.kind) && stamp_is_of_day(stamp.kind))) {
		/* As from a loop that puts "$host " before each line. */
		if (head->bracketed && envelope->words == 1 && is_numbered(head->word, head->length)) {
			add_label(envelope, head->word, head->length);
			envelope->words = 0;
		}
		envelope->stamp = stamp;
		envelope->time = text;
		envelope->rest = rest;
		*head->calendar = calendar;
		head->word = NULL;
		head->words = 0;
	} else if (!head->words || head->tagged) {
		envelope->rest = rest;
	}
	return rest;
}

/* Around a match, grep writes "file-" or "file-12-". Returns what follows that, or NULL. */
static const char *read_context(struct head *head, const char *word, size_t length)
{
	for (const char *at = word; (at = memchr(at, '-', word + length - at));) {
		struct calendar calendar = *head->calendar;
		const char *end = at++;
		struct envelope other = {};
		struct stamp stamp;

		if (*at != '[' && *at != '<' && !read_message(at, &other) &&
		    (!stamp_read(at, &calendar, &stamp) || stamp.kind == STAMP_UPTIME ||
		     (stamp.kind == STAMP_EPOCH && stamp.coarse) || stamp.doubt == DOUBT_DATE))
			continue;
		/* A list of hosts may have a hyphen before its bracket. */
		if (*at == '[' && at[1 + strspn(at + 1, DIGITS "-,")] == ']')
			continue;
		length = end - word;
		while (end > word && isdigit((unsigned char)end[-1]))
			end--;
		/* Eight digits are the date of a rotated log. */
		if (end > word && end[-1] == '-' && word + length - end < 8)
			length = end - 1 - word;
		add_label(head->envelope, word, length);
		return at;
	}
	return NULL;
}

/* A host's name as from pdsh or clush, or a file's as from grep. */
static const char *read_label(struct head *head, const char *word)
{
	size_t length = strcspn(word, " :=\"'(<;|");
	const char *rest = length < HOST_SIZE * 8 ? read_context(head, word, length) : NULL;

	if (rest)
		return rest;
	if (!length || word[length] != ':' || is_level(word, length) || is_prompt(word, length) ||
	    (length <= strlen("kernel") && !strncmp(word, &"kernel"[strlen("kernel") - length], length)))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		size_t size = strlen(tags[i].text);

		if (size <= length + 1 && !memcmp(word + length + 1 - size, tags[i].text, size))
			return NULL;
	}
	add_label(head->envelope, word, length);
	return word + length;
}

static const char *read_word(struct head *head, const char *word)
{
	struct envelope *envelope = head->envelope;
	const char *end = word;
	size_t length;

	while (*end && !is_separator(*end))
		end++;
	length = end - word;
	if (head->tagged)
		return end;
	if (head->bracketed && word == envelope->rest + 1 && *end == ']' && !envelope->time &&
	    is_numbered(word, length)) {
		add_label(envelope, word, length);
	} else if (*end == '=' && (is_word(word, length, "host") || is_word(word, length, "hostname"))) {
		end += 1 + (end[1] == '"');
		set_host(envelope, end, strcspn(end, " ,\""));
		head->tagged = envelope->time;
	} else if (is_word(word, length, "kernel") && (head->words < 4 || *end == ':')) {
		/* Without a time, only what looks like syslog is believed. */
		if (head->word && (envelope->time ||
				   (*end == ':' && (head->words == 1 ||
						    envelope->rest + strcspn(envelope->rest, DIGITS) < word))))
			set_host(envelope, head->word, head->length);
		head->tagged = true;
		envelope->of_kernel = true;
		envelope->rest = end;
	} else if (envelope->time && head->words == 1 && (*end == ':' || *end == '[') &&
		   !is_level(word, length)) {
		if (stamp_is_of_day(envelope->stamp.kind) && envelope->stamp.kind != STAMP_CTIME &&
		    word == head->word + head->length + 1 && envelope->stamp.coarse <= 1 &&
		    !is_prompt(word, length))
			set_host(envelope, head->word, head->length);
		head->tagged = true;
		envelope->rest = end;
	} else if (!head->bracketed && !is_level(word, length) && !is_ornament(word, length)) {
		head->word = word;
		head->length = length;
		head->words++;
		envelope->words += !envelope->time;
	}
	return end;
}

/* Some templates, and exports as a table, have the host and no "kernel". */
static void take_lone_word(const struct head *head)
{
	struct envelope *envelope = head->envelope;

	if (head->tagged || head->words != 1)
		return;
	/* Not a word that the kernel has interrupted. */
	if (strcspn(head->word, DIGITS) >= head->length &&
	    (!islower((unsigned char)*head->word) || strchr(":[", head->word[head->length])))
		return;
	if (envelope->time && !envelope->words &&
	    stamp_is_of_day(envelope->stamp.kind) && envelope->stamp.kind != STAMP_CTIME &&
	    envelope->stamp.coarse <= 1 && !envelope->host[0])
		set_host(envelope, head->word, head->length);
}

/* As in "we see LNetError: lines". A weekday may come before a time, and a host after it. */
static bool is_sentence(const struct head *head)
{
	const struct envelope *envelope = head->envelope;

	return envelope->author == AUTHOR_LUSTRE && !envelope->site && !head->tagged &&
	       (envelope->time ? envelope->words > 1 || head->words > 1 : envelope->words > 0);
}

static bool has_tag(const char *text)
{
	for (const char *at = text; (at = strchr(at, 'L')); at++)
		if (!strncmp(at, "LNet", strlen("LNet")) || !strncmp(at, "Lustre", strlen("Lustre")))
			return true;
	return strstr(text, "kernel: ");
}

/* The kernel's own messages have no tag, so they count only where a message may begin. */
static bool read_kernel(const struct head *head, const char *word)
{
	struct envelope *envelope = head->envelope;
	const char *start;
	bool first;

	if (!head->tagged && has_tag(word))
		return false;
	start = envelope->rest + strspn(envelope->rest, " :]");
	first = start + strspn(start, " ?[<") == word;
	if (head->tagged ? !envelope->of_kernel || !first : head->words > !!envelope->time)
		return false;
	if (!catalogue_is_kernels(first ? start : word))
		return false;
	envelope->author = AUTHOR_KERNEL;
	envelope->message = first ? start : word;
	take_lone_word(head);
	return true;
}

bool envelope_open(const char *line, struct calendar *calendar, struct envelope *envelope)
{
	struct head head = { .envelope = envelope, .calendar = calendar };

	*envelope = (struct envelope) { .stamp.kind = STAMP_NONE };
	for (; *line == '>' || *line == ' ' || *line == '+'; line++)
		envelope->copy += *line == '>';
	envelope->rest = line;
	while (*line) {
		const char *rest = NULL;

		if (is_separator(*line) || *line == '?' || (*line == '.' && line[1] != '/')) {
			head.bracketed = *line == '[' || (head.bracketed && *line != ']');
			line++;
			continue;
		}
		if (read_message(line, envelope)) {
			take_lone_word(&head);
			envelope->guessed = is_sentence(&head);
			return true;
		}
		rest = read_time(&head, line);
		if (!rest && read_kernel(&head, line))
			return true;
		if (!rest && !envelope->time && !envelope->words && !head.tagged && !head.bracketed) {
			rest = read_label(&head, line);
			envelope->rest = rest ?: envelope->rest;
		}
		line = rest ?: read_word(&head, line);
	}
	return false;
}
