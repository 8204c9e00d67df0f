// SPDX-License-Identifier: GPL-2.0
/*
 * libarchive's filters drop the last 64 KiB before damage, and its gzip accepts a wrong
 * checksum. So the two forms that logs and sosreports come in are left to their own libraries.
 */
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>

#include "archive.h"
#include "common/cli.h"
#include "common/library.h"

#define CHUNK		(64 << 10)
/* "xz -9" needs 65 MiB. */
#define XZ_MEMORY_MAX	(1ULL << 30)

#define CALL(function)	LIBRARY_CALL(library(), function)

struct decoder {
	struct source source;
	struct source *packed;
	bool done;
	bool between;		/* two members of a gzip file */
	z_stream gzip;
	lzma_stream xz;
	char in[CHUNK];
};

static void *library(void)
{
	static const char *const sonames[] = { "liblzma.so.5", NULL };
	static void *opened;

	opened = opened ?: library_open(sonames, "liblzma");
	return opened;
}

static void fail(struct decoder *decoder, const char *form, const char *how)
{
	if (!decoder->packed->problem.s[0])
		decoder->packed->problem = format_text("its %s data is %s; read up to there", form,
						       how);
	decoder->source.problem = decoder->packed->problem;
	decoder->done = true;
}

static size_t fill_gzip(struct source *source, char *to, size_t room)
{
	struct decoder *decoder = (struct decoder *)source;
	z_stream *stream = &decoder->gzip;

	stream->next_out = (Bytef *)to;
	stream->avail_out = room;
	while (!decoder->done && stream->avail_out == room) {
		int status;

		if (!stream->avail_in) {
			stream->next_in = (Bytef *)decoder->in;
			stream->avail_in = source_read(decoder->packed, decoder->in, CHUNK);
		}
		/* Zeroes may pad a file. */
		if (decoder->between && (!stream->avail_in || !*stream->next_in)) {
			decoder->done = true;
			break;
		}
		status = inflate(stream, Z_NO_FLUSH);
		decoder->between = status == Z_STREAM_END;
		if (decoder->between)
			inflateReset(stream);
		else if (status != Z_OK)
			fail(decoder, "gzip", status == Z_BUF_ERROR ? "cut short" : "damaged");
	}
	return room - stream->avail_out;
}

static size_t fill_xz(struct source *source, char *to, size_t room)
{
	struct decoder *decoder = (struct decoder *)source;
	lzma_stream *stream = &decoder->xz;

	stream->next_out = (uint8_t *)to;
	stream->avail_out = room;
	while (!decoder->done && stream->avail_out == room) {
		lzma_ret status;

		if (!stream->avail_in) {
			stream->next_in = (uint8_t *)decoder->in;
			stream->avail_in = source_read(decoder->packed, decoder->in, CHUNK);
		}
		status = CALL(lzma_code)(stream, stream->avail_in ? LZMA_RUN : LZMA_FINISH);
		if (status == LZMA_STREAM_END)
			decoder->done = true;
		else if (status == LZMA_MEMLIMIT_ERROR)
			fail(decoder, "xz", "in need of more than 1 GiB of memory");
		else if (status != LZMA_OK)
			fail(decoder, "xz", status == LZMA_BUF_ERROR ? "cut short" : "damaged");
	}
	return room - stream->avail_out;
}

bool source_decompress(struct source *packed, void (*visit)(struct source *source, void *data),
		       void *data)
{
	bool gzip = SOURCE_HAS(packed, 0, "\x1f\x8b");
	struct decoder *decoder;

	if (!gzip && !SOURCE_HAS(packed, 0, "\3757zXZ"))
		return archive_decompress(packed, visit, data);
	decoder = cli_need(calloc(1, sizeof(*decoder)));
	decoder->packed = packed;
	decoder->source.fill = gzip ? fill_gzip : fill_xz;
	decoder->source.allowance = packed->allowance;
	decoder->source.unpacked = true;
	if (gzip ? inflateInit2(&decoder->gzip, MAX_WBITS + 16) != Z_OK :
		   CALL(lzma_stream_decoder)(&decoder->xz, XZ_MEMORY_MAX,
					     LZMA_CONCATENATED) != LZMA_OK)
		cli_need(NULL);
	source_begin(&decoder->source);
	visit(&decoder->source, data);
	if (!packed->problem.s[0])
		packed->problem = decoder->source.problem;
	if (gzip)
		inflateEnd(&decoder->gzip);
	else
		CALL(lzma_end)(&decoder->xz);
	free(decoder);
	return true;
}
