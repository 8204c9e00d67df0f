// SPDX-License-Identifier: GPL-2.0
/* /dev/kmsg, and the forms of dmesg that give the time since the line before. */
#include <ctype.h>
#include <stdlib.h>

#include "stages.h"

#define FRAGMENTS_MAX	4096

static const char *after_number(const char *text)
{
	size_t length = text && isdigit((unsigned char)*text) ? strspn(text, DIGITS) : 0;

	return length && text[length] == ',' ? text + length + 1 : NULL;
}

void kmsg_end(struct forms *forms, struct speaker *speaker)
{
	if (speaker->fragment.length)
		escaped_put(forms, speaker->fragment.s, &speaker->fragment_origin);
	buffer_clear(&speaker->fragment);
}

/* "priority,sequence,microseconds,flag[,more];message" */
static const char *find_time(const char *text)
{
	const char *time = after_number(after_number(text)), *flag = after_number(time);

	return flag && is_among(*flag, "-c+") && is_among(flag[1], ",;") && strchr(flag, ';') ? time :
												NULL;
}

static bool is_key(const char *text)
{
	text += *text == ' ';
	return starts(text, "SUBSYSTEM=") || starts(text, "DEVICE=");
}

bool kmsg_take(struct forms *forms, const char *text, const struct origin *origin)
{
	size_t quoting, label = 0;
	const char *time, *flag;
	struct speaker *speaker;
	__u64 microseconds;

	if (!strchr(text, ';') && !strchr(text, '='))
		return false;
	quoting = quoting_length(text);
	time = find_time(text + quoting);
	if (!time) {
		label = label_length(text + quoting, strlen(text + quoting));
		time = label ? find_time(text + quoting + label) : NULL;
	}
	/* The keys that follow a record. */
	if (!time)
		return is_key(text + quoting + label);
	speaker = speaker_for(forms, text + quoting, label);
	microseconds = strtoull(time, NULL, 10);
	flag = after_number(time);
	if (*flag != '+' || !speaker->fragment.length || speaker->fragment.length > FRAGMENTS_MAX) {
		kmsg_end(forms, speaker);
		buffer_add(&speaker->fragment, text, quoting + label);
		buffer_add_string(&speaker->fragment,
				  format_text("[%llu.%06llu] ", microseconds / 1000000,
					      microseconds % 1000000).s);
		speaker->fragment_origin = *origin;
	}
	buffer_add_string(&speaker->fragment, strchr(flag, ';') + 1);
	speaker->fragment_origin.unended = origin->unended;
	if (*flag == '-')
		kmsg_end(forms, speaker);
	else
		forms_ask_for_all(forms);
	return true;
}

/* "Oct 6 14:20", in any language */
static bool is_minute(const char *text, size_t length)
{
	return length > 9 && length < 32 && text[length - 3] == ':' && text[length - 6] == ' ' &&
	       isdigit((unsigned char)text[length - 7]) && strspn(text + length - 2, DIGITS) == 2;
}

char *dmesg_add_up(struct forms *forms, struct buffer *to, char *text)
{
	char *open = strchr(text, '['), *close = open ? strchr(open, ']') : NULL, *number, *end;
	const char *start = text + quoting_length(text);
	struct speaker *speaker;
	double step;

	if (!close)
		return text;
	number = open + 1 + strspn(open + 1, " ");
	if (!is_among(*number, "+<") && !is_minute(number, close - number))
		return text;
	/* Only a label, a level or a line's number comes before it. */
	if (memmem(text, open - text, "kernel", 6) || memmem(text, open - text, "LNet", 4) ||
	    memmem(text, open - text, "Lustre", 6) || memchr(text, '(', open - text))
		return text;
	speaker = speaker_for(forms, start, label_length(start, open - start));
	if (!is_among(*number, "+<")) {
		speaker->minute = format_text("%.*s", (int)(close - number), number);
		speaker->elapsed = 0;
		forms_ask_for_all(forms);
		return text;
	}
	step = strtod(number + 1, &end);
	if (!memchr(number, '.', end - number) || end + (*end == '>') != close || !(step >= 0) ||
	    (*number == '+' && !speaker->minute.s[0]))
		return text;
	forms_ask_for_all(forms);
	speaker->elapsed += step;
	buffer_set(to, text, open + 1 - text);
	buffer_add_string(to, *number == '<' ?
				      format_text("%.6f", speaker->elapsed).s :
				      format_text("%s +%.6f", speaker->minute.s, speaker->elapsed).s);
	buffer_add_string(to, close);
	return to->s;
}
