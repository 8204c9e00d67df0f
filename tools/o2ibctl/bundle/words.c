// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "mask.h"

#define WORD_MAX	64

#define EMBED(symbol, path) extern const char symbol[];	\
	asm(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection")

EMBED(common_words, "tools/o2ibctl/bundle/words.txt");
/* The project's string literals, so a message that postmortem learns survives by itself. */
EMBED(own_strings, "own_strings.txt");

static const char *const threads[] = {
	"kworker", "ksoftirqd", "swapper", "migration", "kswapd0", "kcompactd0", "khungtaskd",
	"rcu_sched", "rcu_preempt", "kiblnd_sd_0_0", "kiblnd_connd", "kiblnd_failover",
	"socknal_sd0_0", "socknal_cd0", "socknal_reaper", "o2ib_sd_0_0", "lnet_discovery",
	"monitor_thread", "router_checker", "ptlrpcd_0_0", "ptlrpcd_rcv", "ptlrpc_hr0_0",
	"ldlm_bl_0", "ldlm_cb0_0", "ldlm_cn0_0", "ldlm_elt", "ll_ost0_0", "ll_ost_io0_0",
	"ll_ost_out0_0", "ll_mgs_0", "ll_evictor", "ll_imp_inval", "mdt0_0", "mdt_io0_0",
	"mdt_rdpg0_0", "mdt_out0_0", "lst_t_0_0", "lnetctl", "lctl", "modprobe", "insmod", "rmmod",
	"mount.lustre", "umount", "o2ibctl", "o2ibtop",
};

/* Names that the kernel and its modules chose. */
static const char kernel_names[] =
	"/sys/{module/{*,{*o2iblnd*,lnet,ib_core}/parameters/*},class/infiniband/*/ports/*/{counters,hw_counters}/*}";

struct known {
	char text[WORD_MAX];
	enum word_kind kind;
};

static void *vocabulary, *names;

static int by_text(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* In lower case. With @any_number, each number becomes one 0. */
static bool make_key(struct span word, bool any_number, char *key)
{
	if (word.length >= WORD_MAX)
		return false;
	for (size_t i = 0; i < word.length; i++) {
		unsigned char each = word.start[i];

		if (!any_number || !isdigit(each))
			*key++ = (char)tolower(each);
		else if (!i || !isdigit((unsigned char)word.start[i - 1]))
			*key++ = '0';
	}
	*key = '\0';
	return true;
}

static struct known *look_up(void **tree, struct span word)
{
	char key[WORD_MAX];
	struct known **found;

	if (!make_key(word, tree == &vocabulary, key))
		return NULL;
	found = tfind(key, tree, by_text);
	return found ? *found : NULL;
}

static void add(void **tree, struct span word, enum word_kind kind)
{
	struct known *known = look_up(tree, word);

	if (!known && word.length < WORD_MAX) {
		known = cli_need(calloc(1, sizeof(*known)));
		make_key(word, tree == &vocabulary, known->text);
		cli_need(tsearch(known, tree, by_text));
	}
	if (known && kind > known->kind)
		known->kind = kind;
}

/* The kernel's log writes a byte outside ASCII as \xc3. */
static size_t letter_length(const char *text)
{
	if (isalnum((unsigned char)*text) || *text & 0x80)
		return 1;
	return text[0] == '\\' && text[1] == 'x' && text[2] && strchr("89abcdef", text[2]) &&
	       isxdigit((unsigned char)text[3]) ? 4 : 0;
}

size_t word_length(const char *text)
{
	size_t length = 0;

	for (;;) {
		size_t joint = length ? strspn(text + length, "-_.") : 0;
		size_t letter = letter_length(text + length + joint);

		if (!letter || (joint > 1 && text[length] == '.'))
			return length;
		length += joint + letter;
	}
}

/* A message may give "oss1" as an example. */
static bool could_be_host(struct span word)
{
	bool numbered = false;

	for (size_t i = 1; i < word.length; i++)
		numbered |= isdigit((unsigned char)word.start[i]);
	return numbered && isalpha((unsigned char)*word.start) &&
	       !memchr(word.start, '_', word.length) && !memmem(word.start, word.length, "o2ib", 4);
}

static void add_words(const char *text, enum word_kind kind)
{
	while (*text) {
		struct span word = { text, word_length(text) };

		if (word.length && (kind != WORD_OWN || !could_be_host(word)))
			add(&vocabulary, word, kind);
		text += *text == '#' && kind == WORD_COMMON ? strcspn(text, "\n") : word.length ?: 1;
	}
}

/* A conversion, of printf or of a shape, ends a word. One for a number may also be in it. */
static void add_own_words(char for_number)
{
	char *text = cli_need(strdup(own_strings)), *to = text;

	for (const char *at = own_strings; *at; at++) {
		if (*at == '%') {
			size_t flags = strspn(at + 1, DIGITS "-.*#lzh");

			at += flags + !!isalpha((unsigned char)at[flags + 1]);
			*to++ = strchr("du12", *at) ? for_number : ' ';
		} else if (*at == '\\') {
			at += at[1] == 'x' ? 1 + strspn(at + 2, HEX_DIGITS) : 1;
			*to++ = ' ';
		} else {
			*to++ = *at;
		}
	}
	*to = '\0';
	add_words(text, WORD_OWN);
	free(text);
}

void words_begin(void)
{
	glob_t found;

	add_words(common_words, WORD_COMMON);
	add_own_words('0');
	add_own_words(' ');
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		add_words(threads[i], WORD_THREAD);
	if (glob(kernel_names, GLOB_BRACE | GLOB_NOSORT, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_words(strrchr(found.gl_pathv[i], '/'), WORD_COMMON);
	globfree(&found);
}

enum word_kind words_find(struct span word)
{
	const struct known *known = look_up(&vocabulary, word);

	if (!known || (known->kind == WORD_COMMON && look_up(&names, word)))
		return WORD_UNKNOWN;
	return known->kind;
}

void words_add_name(struct span name)
{
	if (look_up(&vocabulary, name))
		add(&names, name, WORD_UNKNOWN);
}

bool words_is_name(struct span word)
{
	return look_up(&names, word);
}
