// SPDX-License-Identifier: GPL-2.0
/* The page of keys, and of the words that the views use. */
#include "view.h"

static const struct {
	const char *word;	/* NULL for a heading */
	const char *meaning;
} lines[] = {
	{ NULL, "KEYS" },
	{ "1 to 7, Tab", "choose a view; Left and Right step through them" },
	{ "Up Down, k j", "select a row; also PgUp, PgDn, and Home or g, End or G" },
	{ "Enter", "show the selected row's peer in detail" },
	{ "Esc", "go back; in a table, clear the filter and the selection" },
	{ "/", "filter by NID, as in 192.0.2.7, 10.1.[2-5,9].* or *@o2ib1" },
	{ "< >", "sort by the previous or the next column" },
	{ "r", "reverse the order" },
	{ "p, Space", "pause the display; counting goes on" },
	{ "z", "zero the detail's histograms" },
	{ "?, h, F1", "this page" },
	{ "q", "quit" },
	{ NULL, "STAGES: what a message waits for" },
	{ "connection", "a connection to the peer" },
	{ "credit", "the peer to hand back a credit" },
	{ "region", "a memory region, from an empty pool" },
	{ "send_queue", "room in this node's send queue" },
	{ "wire", "the acknowledgement by the peer's adapter" },
	{ "peer", "the peer's answer, and any bulk data that it sends" },
	{ "invalidate", "this node's adapter to end a key" },
	{ "handler", "a thread here to report the message's end" },
};

void view_help(struct canvas *canvas, const struct report *report, const struct choice *choice)
{
	(void)report;
	(void)choice;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		enum style style = lines[i].word ? STYLE_PLAIN : STYLE_HEADER;

		if (lines[i].word)
			canvas_text(canvas, STYLE_TITLE, format_text("%-14s", lines[i].word).s);
		canvas_text(canvas, style, lines[i].meaning);
		canvas_end_line(canvas, style);
	}
}
