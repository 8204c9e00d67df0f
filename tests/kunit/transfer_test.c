// SPDX-License-Identifier: GPL-2.0
/* The plan of a transfer, against a model that knows the address of each byte. */
#include <linux/sizes.h>

#include "common.h"

/* Pages and buffers are scaled down, so that thousands of cases are quick. */
#define SEGMENTS_MAX	24
#define SEGMENT_MAX	64
#define BYTES_MAX	(SEGMENTS_MAX * SEGMENT_MAX)

struct buffer {
	u32 count;
	u32 len;
	struct o2ib_frag segments[SEGMENTS_MAX];
	u64 bytes[BYTES_MAX];
};

static struct buffer *new_buffer(struct kunit *test)
{
	struct buffer *buf = kunit_kzalloc(test, sizeof(*buf), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, buf);
	return buf;
}

/* Segments as a DMA mapping might give them: merged, touching, or apart. */
static void make_buffer(struct rnd_state *rnd, struct buffer *buf, u32 page_size)
{
	u32 odds = 2 + below(rnd, 60);
	u64 at = below(rnd, page_size);
	u32 i, byte;

	buf->count = 1 + below(rnd, SEGMENTS_MAX);
	buf->len = 0;
	for (i = 0; i < buf->count; i++) {
		u32 len = page_size * (1 + below(rnd, SEGMENT_MAX / page_size)) - at % page_size;

		if (i == buf->count - 1 || !below(rnd, odds))
			len = 1 + below(rnd, len);
		buf->segments[i] = (struct o2ib_frag) { at, len };
		for (byte = 0; byte < len; byte++)
			buf->bytes[buf->len++] = at++;
		if (below(rnd, 3))
			at = round_up(at, page_size) + page_size * (1 + below(rnd, 9)) +
			     (below(rnd, odds) ? 0 : below(rnd, page_size));
	}
}

/* A region is a list of pages: only at a page's end can the address jump, to a page's start. */
static u32 model_gap(const struct buffer *buf, u32 page_size, u32 *pages)
{
	u32 i;

	*pages = 1;
	for (i = 1; i < buf->len; i++) {
		u64 next = buf->bytes[i - 1] + 1;

		if (next % page_size ? buf->bytes[i] != next : buf->bytes[i] % page_size)
			return i;
		*pages += !(next % page_size);
	}
	return 0;
}

static void a_sink_is_copied_only_if_it_must_be(struct kunit *test)
{
	struct buffer *sink = new_buffer(test);
	struct rnd_state rnd = seeded(7);
	u32 seen[O2IB_WAY_NONE + 1] = {};
	u32 i, j;

	for (i = 0; i < 4000; i++) {
		struct o2ib_region_limits limits = {
			4 << below(&rnd, 5), 1 + below(&rnd, 100), !below(&rnd, 3)
		};
		bool may_copy = below(&rnd, 4);
		struct o2ib_shape shape = {};
		enum o2ib_way way;
		u32 gap, pages;

		make_buffer(&rnd, sink, limits.page_size);
		for (j = 0; j < sink->count; j++)
			o2ib_shape_add(&shape, limits.page_size, sink->segments[j]);
		gap = model_gap(sink, limits.page_size, &pages);
		KUNIT_ASSERT_EQ(test, shape.len, sink->len);
		KUNIT_ASSERT_EQ(test, shape.gap_at, gap);
		KUNIT_ASSERT_TRUE(test, gap || shape.pages == pages);

		if (!gap && pages <= limits.pages)
			way = O2IB_WAY_REGION;
		else if (limits.gaps && sink->count <= limits.pages)
			way = O2IB_WAY_GAP_REGION;
		else if (may_copy && sink->len <= limits.pages * limits.page_size)
			way = O2IB_WAY_COPY;
		else
			way = O2IB_WAY_NONE;
		KUNIT_ASSERT_EQ(test, o2ib_plan_sink(&shape, &limits, may_copy), way);
		seen[way]++;
	}
	for (i = 0; i < ARRAY_SIZE(seen); i++)
		KUNIT_EXPECT_GT_MSG(test, seen[i], 100, "way %u", i);
}

struct tally {
	u32 bytes, cuts, writes, runs, gathered;
};

/* As a device does it: the entries of one write land one after another. */
static void check_cut(struct kunit *test, const struct o2ib_cut *cut, const struct buffer *source,
		      const struct buffer *sink, struct tally *tally)
{
	u32 i, at = tally->bytes;

	KUNIT_ASSERT_TRUE(test, cut->len && at + cut->len <= min(source->len, sink->len));
	KUNIT_ASSERT_TRUE(test, cut->starts_write || (at && !cut->starts_run &&
						      cut->to == sink->bytes[at - 1] + 1));
	for (i = 0; i < cut->len; i++)
		if (cut->from + i != source->bytes[at + i] || cut->to + i != sink->bytes[at + i])
			break;
	KUNIT_ASSERT_EQ(test, i, cut->len);

	tally->bytes += cut->len;
	tally->cuts++;
	tally->writes += cut->starts_write;
	tally->runs += cut->starts_run;
	tally->gathered = cut->starts_write ? 1 : tally->gathered + 1;
}

static void writes_put_every_byte_in_its_place(struct kunit *test)
{
	struct buffer *source = new_buffer(test), *sink = new_buffer(test);
	u8 *frags = message_buffer(test);
	struct rnd_state rnd = seeded(8);
	size_t i, j;

	for (i = 0; i < 2000; i++) {
		struct o2ib_desc desc = { .frags = frags };
		struct o2ib_cutter cutter = { .runs.desc = &desc, .sge = 1 + below(&rnd, 16) };
		struct tally tally = {};
		struct o2ib_cut cut;

		make_buffer(&rnd, source, 4 << below(&rnd, 5));
		make_buffer(&rnd, sink, 4 << below(&rnd, 5));
		for (; desc.nfrags < sink->count; desc.nfrags++)
			o2ib_frag_put(frags + (size_t)desc.nfrags * O2IB_FRAG_SIZE,
				      sink->segments[desc.nfrags]);
		cutter.runs.left = min(source->len, sink->len);

		for (j = 0; j < source->count; j++) {
			cutter.segment = source->segments[j];
			while (o2ib_next_cut(&cutter, &cut)) {
				check_cut(test, &cut, source, sink, &tally);
				KUNIT_ASSERT_LE(test, tally.gathered, cutter.sge);
			}
		}
		KUNIT_ASSERT_EQ(test, tally.bytes, min(source->len, sink->len));
		KUNIT_ASSERT_LE(test, tally.cuts, o2ib_cuts_for(source->count, tally.runs));
		KUNIT_ASSERT_LE(test, tally.writes,
				o2ib_writes_for(source->count, tally.runs, cutter.sge));
	}
}

/* A MiB in pages that are apart, or that an IOMMU has @merged (LU-13181). */
static enum o2ib_way way_of_mebibyte(const struct o2ib_region_limits *limits, u32 host_page,
				     u32 offset, bool merged)
{
	struct o2ib_shape shape = {};
	u64 page;

	for (page = 0; shape.len < SZ_1M; page += 2, offset = 0)
		o2ib_shape_add(&shape, limits->page_size, (struct o2ib_frag) {
			page * host_page + offset,
			merged ? SZ_1M : min(host_page - offset, SZ_1M - shape.len)
		});
	return o2ib_plan_sink(&shape, limits, true);
}

static void real_devices_take_a_mebibyte_at_any_offset(struct kunit *test)
{
	static const struct {
		const char *name;
		u32 host_page;
		u64 page_sizes;
		u32 pages;
		enum o2ib_way unaligned;
	} rows[] = {
		{ "mlx5", SZ_4K, ~0xfffULL, 65536, O2IB_WAY_REGION },
		{ "mlx5", SZ_64K, ~0xfffULL, 65536, O2IB_WAY_REGION },
		{ "mlx4", SZ_4K, ~0x1ffULL, 511, O2IB_WAY_REGION },
		{ "hfi1", SZ_4K, SZ_4K, U32_MAX, O2IB_WAY_REGION },
		{ "bnxt_re, rxe", SZ_4K, 0xfffff000, 512, O2IB_WAY_REGION },
		{ "irdma", SZ_4K, SZ_4K | SZ_2M | SZ_1G, 262144, O2IB_WAY_REGION },
		{ "irdma", SZ_64K, SZ_4K | SZ_2M | SZ_1G, 262144, O2IB_WAY_REGION },
		{ "siw", SZ_4K, SZ_4K, 256, O2IB_WAY_COPY },
		{ "siw", SZ_64K, SZ_64K, 256, O2IB_WAY_REGION },
	};
	struct o2ib_region_limits limits = {};
	u32 i;

	for (i = 0; i < 2 * ARRAY_SIZE(rows); i++) {
		typeof(rows[0]) *row = &rows[i / 2];

		KUNIT_ASSERT_TRUE(test, o2ib_plan_regions(&limits, row->host_page, row->page_sizes,
							  row->pages));
		KUNIT_EXPECT_TRUE_MSG(test, row->page_sizes & limits.page_size, "%s", row->name);
		KUNIT_EXPECT_EQ_MSG(test, way_of_mebibyte(&limits, row->host_page, 0, i % 2),
				    O2IB_WAY_REGION, "%s", row->name);
		KUNIT_EXPECT_EQ_MSG(test, way_of_mebibyte(&limits, row->host_page, 8, i % 2),
				    row->unaligned, "%s", row->name);
	}
	KUNIT_EXPECT_FALSE(test, o2ib_plan_regions(&limits, SZ_4K, SZ_2M, 512));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_sink_is_copied_only_if_it_must_be),
	KUNIT_CASE(writes_put_every_byte_in_its_place),
	KUNIT_CASE(real_devices_take_a_mebibyte_at_any_offset),
	{}
};

static struct kunit_suite suite = { .name = "o2ib_transfer", .test_cases = cases };

kunit_test_suite(suite);
