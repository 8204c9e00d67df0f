// SPDX-License-Identifier: GPL-2.0
/* Goes through a member word by word. With no @to, these functions only note names. */
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "bundle.h"
#include "common/archive/archive.h"
#include "common/cli.h"
#include "mask.h"

/* From here up, hex digits are taken for a number even if the first is a letter. */
#define HEX_LONG	8
#define SRCVERSION_MAX	24

static struct utsname node;

/* What follows these is a symbol, or an RPC's name or flags. */
static const char *const before_safe[] = {
	"symbol ", "symbol version for ", "fl Rpc:", "fl Interpret:", "fl Complete:", "fl New:",
	"fl Bulk:", ": operation ",
};

static const char *const before_hex[] = {
	"type ", "version ", "magic ", "magic: ", "status ", "flags ", "opcode ", "cookie ", "Code: ",
	"CQN ", "QPN ", "syndrome ", "err ", "error ",
};

static const char *const before_guid[] = {
	"guid ", "guid: ", "guid=", "guid:", "guid = ", "gid ", "gid: ", "gid=",
};

static bool follows_one(const char *line, const char *at, const char *const *cues, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (follows(line, at, cues[i]))
			return true;
	return false;
}

#define FOLLOWS_ONE(line, at, cues)	follows_one(line, at, cues, ARRAY_SIZE(cues))

static size_t keep(const char *text, size_t length, FILE *to)
{
	if (to)
		fwrite(text, 1, length, to);
	return length;
}

static size_t span_of(struct span text, const char *accepted)
{
	size_t length = 0;

	while (length < text.length && strchr(accepted, text.start[length]))
		length++;
	return length;
}

static struct span rest_of(struct span text, size_t skipped)
{
	return (struct span) { text.start + skipped, text.length - skipped };
}

static struct span first_part(struct span word, const char *joints)
{
	size_t length = 0;

	while (length < word.length && !strchr(joints, word.start[length]))
		length++;
	return (struct span) { word.start, length };
}

/* A host has one alias, with or without its domain. */
static void hide(struct span name, bool whole, FILE *to)
{
	struct span label = first_part(name, ".");

	if (!whole && label.length < name.length && isalpha((unsigned char)name.start[label.length + 1]))
		name = label;
	alias_name(name, to);
}

static void hide_name(struct span name, bool whole, FILE *to)
{
	words_add_name(first_part(name, "."));
	hide(name, whole, to);
}

/* Numbers */

/* The digits of @word, without any 0x; or none, if it is no number. */
static struct span digits_of(struct span word)
{
	if (word.length > 2 && !strncasecmp(word.start, "0x", 2))
		word = rest_of(word, 2);
	word.length = span_of(word, HEX_DIGITS) == word.length ? word.length : 0;
	return word;
}

/* How many bytes of a name it spells, as a register may, or the MGS's lock on a file system. */
static size_t spelt_length(struct span digits)
{
	size_t count = 0;

	for (size_t i = 0; i + 1 < digits.length; i += 2) {
		char pair[] = { digits.start[i], digits.start[i + 1], '\0' };
		int byte = (int)strtol(pair, NULL, 16);

		if (byte && !isalnum(byte) && !strchr("-_./ ", byte))
			return 0;
		count += byte != 0;
	}
	return digits.length % 2 ? 0 : count;
}

static bool number_tells(const char *line, struct span word, struct span digits)
{
	bool plain = digits.length == word.length;
	bool decimal = plain && span_of(word, DIGITS) == word.length;

	if (digits.length > SRCVERSION_MAX ||
	    (digits.length >= 12 && FOLLOWS_ONE(line, word.start, before_guid)))
		return true;
	if (decimal && (word.length != 16 || *word.start != '0'))
		return false;
	/* A MAC address may lack its colons. */
	if (plain && word.length == 12)
		return true;
	if (follows(line, word.start, "[") || follows(line, word.start, "resid "))
		return spelt_length(digits) >= 2;
	return spelt_length(digits) >= 4;
}

/* A host may be called c001. In a dump, as "8b <e5> c3", a byte follows a byte. */
static bool is_number(const char *line, struct span word)
{
	const char *before = word.start - word.length - 1;

	if (!digits_of(word).length)
		return false;
	return isdigit((unsigned char)*word.start) || word.length >= HEX_LONG ||
	       FOLLOWS_ONE(line, word.start, before_hex) ||
	       (word.length == 2 && before > line &&
		(digits_of((struct span) { before - (word.start[-1] == '<'), 2 }).length ||
		 follows(line, word.start, "> ")));
}

static bool is_uuid(struct span word)
{
	return word.length >= 13 && span_of(word, HEX_DIGITS) == 8 && word.start[8] == '-' &&
	       word.start[13] == '-' && span_of(word, HEX_DIGITS "-") == word.length;
}

/* Three numbers, and then anything: 2.15.4_ddn12. */
static bool is_version(struct span word)
{
	for (int i = 0; i < 2; i++) {
		size_t digits = span_of(word, DIGITS);

		if (!digits || digits == word.length || word.start[digits] != '.')
			return false;
		word = rest_of(word, digits + 1);
	}
	return span_of(word, DIGITS);
}

/* Words */

/* "f+0x1c/0x40", "f()", "a.c:12" and "f:12:(pid 0)" are places in the kernel's code. */
static bool is_code(struct span word)
{
	const char *rest = word.start + word.length;
	size_t digits = *rest == ':' ? strspn(rest + 1, DIGITS) : 0;

	if (!strncmp(rest, "+0x", 3))
		return rest[3 + strspn(rest + 3, HEX_DIGITS)] == '/';
	return !strncmp(rest, "()", 2) ||
	       (digits && (follows(word.start, rest, ".c") || follows(word.start, rest, ".h") ||
			   !strncmp(rest + 1 + digits, ":(pid", 5)));
}

/* An RPC's "x1800000000000001/t0(0) o400->", a worker's "/u8:2", and a register's "R10: ". */
static bool is_tagged_number(const char *line, struct span word)
{
	const char *rest = word.start + word.length;

	if (span_of(rest_of(word, 1), DIGITS) != word.length - 1)
		return false;
	return (*word.start == 'x' && word.length > HEX_LONG) ||
	       (*word.start == 'o' && !strncmp(rest, "->", 2)) ||
	       (strchr("tu", *word.start) && follows(line, word.start, "/")) ||
	       (strchr("Rx", *word.start) && *rest == ':' && strspn(rest + 2, HEX_DIGITS) == 16);
}

static bool is_target(struct span word)
{
	return word.length == 7 && digits_of(rest_of(word, 3)).length &&
	       (!strncmp(word.start, "OST", 3) || !strncmp(word.start, "MDT", 3) ||
		!strncmp(word.start, "QMT", 3));
}

static bool is_amount(struct span part)
{
	return isdigit((unsigned char)*part.start) && (digits_of(part).length || words_find(part));
}

static bool is_known_word(struct span part)
{
	return !isdigit((unsigned char)*part.start) && (part.length <= 1 || words_find(part));
}

static bool all_parts(struct span word, const char *joints, bool (*is_safe)(struct span part))
{
	for (;;) {
		struct span part = first_part(word, joints);

		if (!is_safe(part))
			return false;
		if (part.length == word.length)
			return true;
		word = rest_of(word, part.length + 1);
	}
}

/* Known words make a known one only with underscores, which no host's name has. */
static bool is_safe_word(const char *line, struct span word)
{
	struct span parent = first_part(word, ".");

	if (words_find(word) || is_target(word) || is_code(word) || is_version(word) ||
	    is_tagged_number(line, word) || FOLLOWS_ONE(line, word.start, before_safe))
		return true;
	/* A VLAN or a partition: ib0.8001 */
	if (parent.length < word.length && isdigit((unsigned char)word.start[parent.length - 1]) &&
	    words_find(parent) && is_amount(rest_of(word, parent.length + 1)))
		return true;
	return all_parts(word, "-_.", is_amount) || all_parts(word, "_", is_known_word);
}

static void copy_word(const char *line, struct span word, FILE *to)
{
	struct span digits = digits_of(word);

	if (!to)
		return;
	if (is_uuid(word)) {
		alias_hex(word, to);
	} else if (is_number(line, word) && number_tells(line, word, digits)) {
		keep(word.start, word.length - digits.length, to);
		alias_hex(digits, to);
	} else if (is_number(line, word) || is_safe_word(line, word)) {
		keep(word.start, word.length, to);
	} else {
		hide(word, false, to);
	}
}

/* The rest of a target's name, as "-OST0002-osc-ffff9a00_UUID", goes part by part. */
static void copy_parts(const char *line, struct span rest, FILE *to)
{
	while (rest.length) {
		struct span part = first_part(rest, "-_.");

		if (part.length)
			copy_word(line, part, to);
		rest = rest_of(rest, part.length ?: keep(rest.start, 1, to));
	}
}

/* A word stops short of an IPv4 address in it, as in MGC192.0.2.1 or 12345-192.0.2.1. */
static struct span word_at(const char *at)
{
	struct span word = { at, word_length(at) };

	for (size_t i = 1; i < word.length; i++)
		if (!isdigit((unsigned char)at[i - 1]) && alias_ipv4(at + i, NULL))
			word.length = i - !!strchr("-_.", at[i - 1]);
	return word;
}

/* Copies the next thing in @line, and returns its length. */
static size_t copy_next(const char *line, const char *at, FILE *to)
{
	size_t length = names_path(line, at);
	struct span word;
	struct place place;

	if (length) {
		keep(at, 1, to);
		alias_name((struct span) { at, length }, to);
		return length;
	}
	if (at[0] == '\\' && at[1] == 'x' && strspn(at + 2, HEX_DIGITS) >= 2 && at[2] < '8')
		return keep(at, 4, to);
	if (!strncmp(at, node.release, strlen(node.release)))
		return keep(at, strlen(node.release), to);
	length = alias_ipv4(at, to) ?: alias_colons(at, to);
	if (length)
		return length;
	word = word_at(at);
	if (!word.length)
		return keep(at, 1, to);
	if (!names_find(line, word, &place)) {
		copy_word(line, word, to);
		return word.length;
	}
	length = keep(at, place.before, to) + place.length;
	hide_name((struct span) { at + place.before, place.length }, place.whole, to);
	if (length < word.length)
		copy_parts(line, rest_of(word, length), to);
	return length < word.length ? word.length : length;
}

static void copy_text(const char *line, FILE *to)
{
	for (const char *at = line; *at;)
		at += copy_next(line, at, to);
}

/* Members */

static void copy_host(const char *name, size_t length, FILE *to)
{
	hide_name((struct span) { name, length }, false, to);
}

static void copy_line(const char *line, FILE *to)
{
	if (strncmp(line, "host: ", 6)) {
		copy_text(line, to);
		return;
	}
	line += keep(line, 6, to);
	copy_host(line, strlen(line), to);
}

/* "TIME HOST kernel: TEXT" */
static void copy_syslog_line(const char *line, FILE *to)
{
	const char *host = line + strspn(line, DIGITS "-T:.+"), *text = strstr(host, " kernel: ");

	if (host > line && *host == ' ' && text && text > host) {
		keep(line, ++host - line, to);
		copy_host(host, text - host, to);
		line = text + keep(text, strlen(" kernel: "), to);
	}
	copy_text(line, to);
}

/* The numbers before "(file.c:" would pass for an address. */
static void copy_debug_line(const char *line, FILE *to)
{
	size_t head = strspn(line, HEX_DIGITS ":.");

	if (head > 18 && line[8] == ':' && line[17] == ':' && line[head] == '(')
		line += keep(line, head, to);
	copy_text(line, to);
}

static void copy_json_string(struct span quoted, bool is_host, FILE *to)
{
	struct json_tokener *reader = cli_need(json_tokener_new());
	struct json_object *value = json_tokener_parse_ex(reader, quoted.start, (int)quoted.length);
	const char *text = json_object_get_string(value) ?: "";
	struct memory masked;

	memory_open(&masked);
	if (is_host)
		copy_host(text, strlen(text), masked.to);
	else
		copy_text(text, masked.to);
	json_object_put(value);
	json_tokener_free(reader);
	value = cli_need(json_object_new_string(memory_close(&masked)));
	if (to)
		fputs(json_object_to_json_string(value), to);
	json_object_put(value);
	free(masked.bytes);
}

/* The keys and the numbers are the tools' own. */
static void copy_json_line(const char *line, FILE *to)
{
	const char *at = line;

	while (*(at += keep(at, strcspn(at, "\""), to))) {
		size_t length = 1;

		while (at[length] && at[length] != '"')
			length += at[length] == '\\' && at[length + 1] ? 2 : 1;
		length += at[length] == '"';
		if (at[length] == ':')
			keep(at, length, to);
		else
			copy_json_string((struct span) { at, length }, follows(line, at, "\"host\":"), to);
		at += length;
	}
}

int mask_begin(const char *key_path)
{
	uname(&node);
	words_begin();
	return alias_begin(key_path);
}

void mask_copy(const char *name, const char *text, size_t size, FILE *to)
{
	void (*copy)(const char *line, FILE *to) = copy_line;

	if (!strcmp(name, BUNDLE_LOG))
		copy = copy_syslog_line;
	else if (!strcmp(name, BUNDLE_DEBUG_LOG))
		copy = copy_debug_line;
	for (const char *at = text; at < text + size;) {
		char *line = cli_need(strndup(at, strcspn(at, "\n")));

		(*line == '{' && strstr(name, ".json") ? copy_json_line : copy)(line, to);
		at += strlen(line);
		at += at < text + size ? keep(at, 1, to) : 0;
		free(line);
	}
}
