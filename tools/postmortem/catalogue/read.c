// SPDX-License-Identifier: GPL-2.0
/* From a message and the shape that it fits to its clues. */
#include <ctype.h>
#include <string.h>

#include "common/nid.h"
#include "shapes.h"

static struct index of_lnet = { .chapters = { &stock_chapter, &lustre_chapter, &lnet_chapter } };
static struct index of_lustre = { .chapters = { &lustre_chapter } };
static struct index of_module = { .chapters = { &module_chapter } };
static struct index of_kernel = { .chapters = { &kernel_chapter } };

static enum clue_kind kind_of_status(long long status, enum clue_kind shape)
{
	if (status == O2IB_WC_WR_FLUSH_ERR)
		return CLUE_FLUSH;
	switch (status) {
	case O2IB_WC_RETRY_EXC_ERR:
	case O2IB_WC_RESP_TIMEOUT_ERR:
		return CLUE_RETRIES;
	case O2IB_WC_RNR_RETRY_EXC_ERR:
		return CLUE_NOT_READY;
	case O2IB_WC_MW_BIND_ERR:
		return CLUE_REGISTRATION;
	case O2IB_WC_BAD_RESP_ERR:
	case O2IB_WC_REM_INV_REQ_ERR:
	case O2IB_WC_REM_ACCESS_ERR:
	case O2IB_WC_REM_OP_ERR:
	case O2IB_WC_REM_ABORT_ERR:
		return CLUE_REMOTE_ERROR;
	default:
		return shape == CLUE_REGISTRATION ? shape : CLUE_LOCAL_ERROR;
	}
}

/* Stock writes -1 for what it was not told. */
static __u32 amount(long long number)
{
	return number > 0 && number <= 0x7fffffff ? number : 0;
}

static void read_numbers(const struct shape *shape, const struct match *match,
			 struct reading *reading)
{
	struct clue *clue = reading->clues;
	long long first = match->numbers[0];

	if (shape->flags & STATUS) {
		clue->kind = kind_of_status(first, shape->kind);
		reading->may_be_longer = first == 1 || first == 2;
	} else if (shape->flags & SECONDS) {
		clue->seconds = amount(first);
	} else if (shape->flags & SILENT) {
		clue->silent = amount(first);
	} else if (shape->flags & BYTES) {
		clue->bytes = amount(first);
	} else if (shape->flags & STAMP) {
		clue->stamp = first;
	} else if (shape->flags & COUNT) {
		clue->count = amount(first) ?: 1;
		clue->kind = amount(first) ? clue->kind : CLUE_NOTE;
	} else if (shape->flags & SKIPPED) {
		reading->skipped = amount(first);
		reading->count = 0;
	} else {
		clue->offered = amount(first);
		clue->allowed = amount(match->numbers[1]);
	}
}

static void read_shape(const struct shape *shape, const struct match *match,
		       const struct message *message, struct reading *reading)
{
	reading->clues[0] = (struct clue) {
		.kind = shape->kind,
		.local = nid_is_loopback(match->local) ? 0 : match->local,
		.peer = match->peer,
		.count = 1,
		.sent = shape->flags & SENT,
		.stock = true,
		.cookie = match->cookie,
	};
	reading->count = !(shape->flags & ROUTINE);
	reading->role = shape->flags & ROLE_MASK;
	if (shape->flags & NAMED || reading->role == ROLE_NAMES_TARGET ||
	    reading->role == ROLE_NEEDS_TARGET)
		snprintf(reading->name, sizeof(reading->name), "%s", match->words[0]);
	/* The line has only an address, so the network is taken from the node later. */
	if (shape->kind == CLUE_REJECT_PORT)
		reading->clues[0].peer = parse_nid(format_text("%s@o2ib", match->words[0]).s);
	read_numbers(shape, match, reading);
	for (size_t i = 1; shape->flags & EACH_PEER && i < message->nid_count &&
			   i < ARRAY_SIZE(reading->clues); i++) {
		reading->clues[reading->count] = reading->clues[0];
		reading->clues[reading->count++].peer = message->nids[i];
	}
}

/*
 * A client calls a target "fs-OST0002-osc-ffff9a00", and the MGS "MGC" with a NID.
 * Returns whether @text is such a name.
 */
static bool read_target(const char *text, struct reading *reading)
{
	size_t length = strcspn(text, " :@");
	const char *kind = memmem(text, length, "-OST", 4) ?: memmem(text, length, "-MDT", 4);

	if (!strncmp(text, "MGC", 3) || !strncmp(text, "MGS:", 4)) {
		snprintf(reading->name, sizeof(reading->name), "MGS");
		return text[2] == 'C';
	}
	if (!kind)
		return false;
	kind += 4 + strspn(kind + 4, "0123456789abcdef");
	snprintf(reading->name, sizeof(reading->name), "%.*s", (int)(kind - text), text);
	make_printable(reading->name);
	return *kind == '-';
}

/* A kernel thread's requests are of no job. */
static void read_job(const char *job, struct reading *reading)
{
	static const char *const threads[] = {
		"kworker", "ptlrpcd", "ldlm_", "ll_", "lfsck", "osp-",
	};

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		if (!strncmp(job, threads[i], strlen(threads[i])))
			return;
	snprintf(reading->job, sizeof(reading->job), "%.*s", (int)strcspn(job, "'"), job);
	make_printable(reading->job);
}

/* "req@ffff9a00 x18/t0(0) o4->TARGET@NID:6/4 lens 488/448 ... job:'dd.0'" */
static void read_request(const struct message *message, struct reading *reading)
{
	const char *request = strstr(message->text, "req@");
	const char *to = request ? strstr(request, "->") : NULL;
	const char *job = to ? strstr(to, " job:'") : NULL;
	struct match match;

	if (!to)
		return;
	if (!reading->clues[0].peer && message_matches(message, "*req@*->*@%p", &match))
		reading->clues[0].peer = match.peer;
	if (!reading->name[0])
		read_target(to + 2, reading);
	if (job)
		read_job(job + strlen(" job:'"), reading);
}

/* Steps over an error's code, as "105-4: ", and the like. */
static const char *skip_prefix(const char *text)
{
	static const char *const prefixes[] = {
		"@@@ ", "### ", "ko2iblnd: ", "lnet: ", "NMI watchdog: ", "watchdog: ", "rcu: ",
	};
	size_t code = isxdigit(*text) ? strspn(text, "0123456789abcdef") : 0;

	if (code && code <= 3 && text[code] == '-' && isxdigit(text[code + 1]) &&
	    text[code + 2] == ':')
		text += code + 3;
	while (*text == ' ')
		text++;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (*text == *prefixes[i] && !strncmp(text, prefixes[i], strlen(prefixes[i])))
			text += strlen(prefixes[i]);
	return *text == ' ' ? text + strspn(text, " ") : text;
}

static bool read_lustre(enum speaker speaker, const char *text, struct reading *reading)
{
	struct index *index = speaker == SPEAKER_LNET || speaker == SPEAKER_UNSITED ? &of_lnet :
										  &of_lustre;
	struct clue *clue = reading->clues;
	const struct shape *shape;
	struct message message;
	struct match match;

	message_prepare(&message, skip_prefix(text));
	shape = index_find(index, &message, speaker == SPEAKER_LNET ? 0 : LOOSE, &match);
	if (!shape) {
		reading->nid = message.nid_count ? message.nids[0] : 0;
		return false;
	}
	read_shape(shape, &match, &message, reading);
	if (clue->kind < CLUE_RPC_TIMEOUT && clue->kind != CLUE_SLOW_SERVICE)
		return true;
	/* Older servers say that a connection is restored too, and mean a client's. */
	if (!reading->name[0] && !read_target(message.text, reading) &&
	    clue->kind == CLUE_TARGET_RESTORED)
		reading->name[0] = '\0';
	read_request(&message, reading);
	if (nid_is_loopback(clue->peer))
		clue->peer = 0;
	return true;
}

static bool read_by(struct index *index, const char *text, struct reading *reading)
{
	const struct shape *shape;
	struct message message;
	struct match match;

	message_prepare(&message, text);
	shape = index_find(index, &message, 0, &match);
	if (!shape || ((shape->flags & ROLE_MASK) == ROLE_OF_MODULE &&
		       !module_is_ours(match.words[0])))
		return false;
	read_shape(shape, &match, &message, reading);
	return true;
}

static bool is_alarming(const char *text)
{
	static const char *const words[] = { "fail", "error", "timeout", "timed out", "fatal" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasestr(text, words[i]))
			return true;
	return false;
}

static bool read_kernel(const char *text, struct reading *reading)
{
	struct device_line line;

	if (!device_line_open(text, &line))
		return read_by(&of_kernel, text, reading) ||
		       (skip_prefix(text) != text &&
			read_by(&of_kernel, skip_prefix(text), reading));
	if (read_by(line.index, line.message, reading)) {
		snprintf(reading->name, sizeof(reading->name), "%s", line.device);
		return true;
	}
	/* A module has the name of its devices. */
	if (read_by(&of_kernel, text, reading))
		return true;
	reading->alarming = line.rdma && is_alarming(line.message);
	return false;
}

bool catalogue_read(enum speaker speaker, const char *text, struct reading *reading)
{
	struct message message;

	reading->count = 0;
	reading->role = ROLE_NONE;
	reading->name[0] = '\0';
	reading->job[0] = '\0';
	reading->skipped = 0;
	reading->may_be_longer = false;
	reading->nid = 0;
	reading->alarming = false;
	if (speaker == SPEAKER_KERNEL)
		return read_kernel(text, reading);
	if (speaker != SPEAKER_DRIVER)
		return read_lustre(speaker, text, reading);
	message_prepare(&message, text);
	return driver_line_read(&message, reading) || read_by(&of_module, text, reading);
}

bool catalogue_is_kernels(const char *text)
{
	struct reading reading;

	return catalogue_read(SPEAKER_KERNEL, text, &reading) || reading.alarming ||
	       frame_begins(text);
}
