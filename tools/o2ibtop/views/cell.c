// SPDX-License-Identifier: GPL-2.0
/* The kinds of cell that tables are made of. */
#include <math.h>

#include "table.h"

struct cell cell_number(struct text (*format)(double), double value, enum style style)
{
	return (struct cell) {
		.style = value > 0 ? style : STYLE_QUIET, .value = value, .format = format,
	};
}

static struct text as_count(double count)
{
	return format_count((__u64)count);
}

struct cell cell_count(double count, enum style style)
{
	return cell_number(as_count, count, style);
}

static struct text as_exact(double number)
{
	return format_text("%llu", (__u64)number);
}

struct cell cell_exact(double number)
{
	return (struct cell) { .value = number, .format = as_exact };
}

struct cell cell_name(const char *name, enum style style)
{
	if (!name || !*name)
		return (struct cell) { .style = STYLE_QUIET, .value = NAN };
	return (struct cell) { .style = style, .text = format_text("%s", name) };
}

struct cell cell_nid(__u64 nid, enum style style)
{
	return (struct cell) { .style = style, .value = (double)nid, .text = format_nid(nid) };
}

struct text cell_text(const struct cell *cell)
{
	if (isnan(cell->value))
		return (struct text) { "-" };
	return cell->format ? cell->format(cell->value) : cell->text;
}

/* FNV-1a */
__u64 id_of_bytes(const void *bytes, size_t size)
{
	__u64 id = 0xcbf29ce484222325;

	for (size_t i = 0; i < size; i++)
		id = (id ^ ((const __u8 *)bytes)[i]) * 0x100000001b3;
	return id;
}
