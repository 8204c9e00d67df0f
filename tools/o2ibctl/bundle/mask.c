// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include "bundle.h"
#include "common/cli.h"
#include "common/library.h"

#define KEY_MIN		16
#define KEY_MAX		4096
#define TOKEN_MAX	64
#define CACHE_SLOTS	1024

static typeof(&SHA256) digest_of;
static unsigned char key[SHA256_DIGEST_LENGTH];
static struct utsname host;

struct digest {
	unsigned char bytes[SHA256_DIGEST_LENGTH];
};

/* @size is at most TOKEN_MAX. */
static struct digest keyed(const void *data, size_t size)
{
	unsigned char input[sizeof(key) + TOKEN_MAX];
	struct digest digest;

	memcpy(input, key, sizeof(key));
	memcpy(input + sizeof(key), data, size);
	digest_of(input, sizeof(key) + size, digest.bytes);
	return digest;
}

int mask_begin(const char *key_path)
{
	static const char *const sonames[] = { "libcrypto.so.3", "libcrypto.so.1.1", NULL };
	unsigned char secret[KEY_MAX];
	size_t size = KEY_MIN;

	if (key_path) {
		FILE *file = fopen(key_path, "re");

		if (!file)
			return cli_fail("cannot read %s: %s", key_path, strerror(errno));
		size = fread(secret, 1, sizeof(secret), file);
		fclose(file);
	} else if (getrandom(secret, size, 0) != (ssize_t)size) {
		return cli_fail("cannot make a key: %s", strerror(errno));
	}
	if (size < KEY_MIN)
		return cli_fail("%s is too short to be a key; make one with 'head -c 32 /dev/urandom'",
				key_path);

	digest_of = LIBRARY_CALL(library_open(sonames, "OpenSSL's libcrypto"), SHA256);
	digest_of(secret, size, key);
	uname(&host);
	host.nodename[strcspn(host.nodename, ".")] = '\0';
	return EXIT_SUCCESS;
}

/* Each bit is flipped by those before it. So no two addresses merge, and subnets stay subnets. */
static __u32 mask_address(__u32 address)
{
	static struct { __u32 from, to; bool known; } cache[CACHE_SLOTS];
	size_t slot = address % CACHE_SLOTS;

	if (cache[slot].known && cache[slot].from == address)
		return cache[slot].to;
	cache[slot].known = true;
	cache[slot].from = address;
	cache[slot].to = address;
	for (unsigned int bit = 0; bit < 32; bit++) {
		__u32 prefix = address & ~(~0U >> bit);
		const __u8 input[] = { bit, prefix >> 24, prefix >> 16, prefix >> 8, prefix };

		cache[slot].to ^= (keyed(input, sizeof(input)).bytes[0] & 1U) << (31 - bit);
	}
	return cache[slot].to;
}

/* These return how much of @text they replaced. This also takes the start of 10.1.[2-5].*. */
static size_t copy_ipv4(const char *text, FILE *to)
{
	const char *at = text;
	__u32 address = 0;
	int octets = 0;

	while (octets < 4) {
		char *end;
		unsigned long octet = strtoul(at + (octets > 0), &end, 10);

		if (octet > 255)
			return 0;
		address |= octet << (24 - 8 * octets++);
		at = end;
		if (at[0] != '.' || !isdigit((unsigned char)at[1]))
			break;
	}
	if (octets < 4 && !(at[0] == '.' && (at[1] == '[' || at[1] == '*')))
		return 0;
	address = mask_address(address);
	for (int i = 0; i < octets; i++)
		fprintf(to, "%s%u", i ? "." : "", (address >> (24 - 8 * i)) & 255);
	return at - text;
}

/* A MAC address, a GID or an IPv6 address. */
static size_t copy_hex(const char *text, FILE *to)
{
	size_t length = strspn(text, "0123456789abcdefABCDEF:"), colons = 0;
	struct digest digest;

	if (length > TOKEN_MAX)
		length = TOKEN_MAX;
	/* In ::ffff:192.0.2.1, the last digits belong to the IPv4 address. */
	if (text[length] == '.' && isdigit((unsigned char)text[length + 1]))
		while (length && text[length - 1] != ':')
			length--;
	for (size_t i = 0; i < length; i++)
		colons += text[i] == ':';
	if (colons < 3 && !memmem(text, length, "::", 2))
		return 0;

	digest = keyed(text, length);
	for (size_t i = 0; i < length; i++)
		fputc(text[i] == ':' ? ':' : "0123456789abcdef"[(digest.bytes[i / 2] >> (i % 2 * 4)) & 15],
		      to);
	return length;
}

static size_t copy_host(const char *text, FILE *to)
{
	size_t length = strlen(host.nodename);
	struct digest digest;

	if (!length || strncmp(text, host.nodename, length) || isalnum((unsigned char)text[length]) ||
	    text[length] == '_')
		return 0;
	digest = keyed(text, length);
	fputs("host-", to);
	for (int i = 0; i < 4; i++)
		fprintf(to, "%02x", digest.bytes[i]);
	/* Its domain goes too. */
	while (text[length] == '.' && isalpha((unsigned char)text[length + 1]))
		for (length++; isalnum((unsigned char)text[length]) || text[length] == '-';)
			length++;
	return length;
}

void mask_copy(const char *text, size_t size, FILE *to)
{
	for (const char *at = text; at < text + size;) {
		/* The kernel's log writes a tab as \x09. */
		bool escape = at - text >= 4 && !strncmp(at - 4, "\\x", 2);
		unsigned char before = at > text && !escape ? at[-1] : ' ';
		size_t length = 0;

		if (isdigit((unsigned char)*at) && !isdigit(before) && before != '.')
			length = copy_ipv4(at, to);
		if (!length && !isalnum(before) && before != '_')
			length = copy_host(at, to) ?: copy_hex(at, to);
		if (!length)
			fputc(*at, to);
		at += length ?: 1;
	}
}
