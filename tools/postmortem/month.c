// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "month.h"

#define NAME_MAX_BYTES	16

/* What strftime() gives for %b in the languages of Europe, and English in full. */
static const char *const months[] = {
	" january jän janv ene gen tammi sty led ian oca янв січ ιαν ",
	" february févr fév fev febr helmi lut úno şub Şub фев лют φεβ ",
	" march mär mrz mars mrt maalis bře márc març мар бер μαρ ",
	" april avr avril abr huhti kwi dub ápr nis апр кві απρ ",
	" mai mag mei maj touko kvě máj maig мая май тра μαΐ ",
	" june juin giu juni kesä cze čen jún iun haz juny июн чер ιουν ",
	" july juil lug juli heinä lip čec júl iul tem июл лип ιουλ ",
	" august août ago ag elo sie srp avg ağu авг сер αυγ ",
	" september sept set syys wrz zář szept eyl сен вер σεπ ",
	" october okt ott out loka paź říj eki окт жов οκτ ",
	" november marras lis kas ноя лис νοε ",
	" december dez déc dic des joulu gru pro ara дек гру δεκ ",
};

/* Makes " name " of it, in lower case. */
static bool spell(char *to, const char *name, size_t length)
{
	if (length > NAME_MAX_BYTES)
		return false;
	*to++ = ' ';
	for (size_t i = 0; i < length; i++) {
		unsigned char byte = name[i], before = i ? name[i - 1] : 0;

		/* Of Greek, the capitals up to pi. */
		if ((byte >= 'A' && byte <= 'Z') ||
		    (before == 0xce && byte >= 0x91 && byte <= 0x9f))
			byte += 0x20;
		*to++ = (char)byte;
	}
	memcpy(to, " ", 2);
	return true;
}

int month_named(const char *name, size_t length)
{
	static const char english[] = "janfebmaraprmayjunjulaugsepoctnovdec";
	char word[NAME_MAX_BYTES + 3];

	if (!spell(word, name, length))
		return -1;
	for (int month = 0; length == 3 && month < 12; month++)
		if (!memcmp(word + 1, english + 3 * month, 3))
			return month;
	for (int month = 0; month < 12; month++)
		if (strstr(months[month], word))
			return month;
	return -1;
}

/* They are read as Polish and Czech. In Croatian, each is a month earlier. */
bool month_is_disputed(const char *name, size_t length)
{
	return length == 3 &&
	       (!memcmp(name, "lip", 3) || !memcmp(name, "srp", 3) || !memcmp(name, "lis", 3));
}
