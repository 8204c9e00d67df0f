// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "common/cli.h"
#include "common/library.h"
#include "mask.h"

#define KEY_MIN		16
#define KEY_MAX		4096
#define TOKEN_MAX	256
#define ALIAS_SIZE	8
#define CACHE_SLOTS	1024

static typeof(&SHA256) digest_of;
static unsigned char key[SHA256_DIGEST_LENGTH];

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

int alias_begin(const char *key_path)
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

/* This also takes the start of 10.1.[2-5].*. */
size_t alias_ipv4(const char *text, FILE *to)
{
	const char *at = text;
	__u32 address = 0;
	int octets = 0;

	if (!isdigit((unsigned char)*text))
		return 0;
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
	if (!to)
		return at - text;
	address = mask_address(address);
	for (int i = 0; i < octets; i++)
		fprintf(to, "%s%u", i ? "." : "", (address >> (24 - 8 * i)) & 255);
	return at - text;
}

static struct digest keyed_text(struct span text)
{
	size_t size = text.length < TOKEN_MAX ? text.length : TOKEN_MAX;
	char lower[TOKEN_MAX] = "";

	for (size_t i = 0; i < size; i++)
		lower[i] = (char)tolower((unsigned char)text.start[i]);
	return keyed(lower, size);
}

/* It passes for a host's name, and for a file system's, which has at most 8 characters. */
void alias_name(struct span name, FILE *to)
{
	struct digest digest;

	if (!to)
		return;
	digest = keyed_text(name);
	fputc('z', to);
	for (int i = 1; i < ALIAS_SIZE; i++)
		fputc((DIGITS "abcdefghijklmnopqrstuvwxyz")[digest.bytes[i] % 36], to);
}

void alias_hex(struct span digits, FILE *to)
{
	struct digest digest;

	if (!to)
		return;
	digest = keyed_text(digits);
	for (size_t i = 0; i < digits.length; i++) {
		unsigned int byte = digest.bytes[i / 2 % sizeof(digest.bytes)];

		fputc(isxdigit((unsigned char)digits.start[i]) ? HEX_DIGITS[(byte >> (i % 2 * 4)) & 15] :
								 digits.start[i], to);
	}
}

/* By its value, so that a GID and its short form get one alias. */
static bool alias_ipv6(struct span text, FILE *to)
{
	char form[INET6_ADDRSTRLEN];
	struct in6_addr address;

	if (text.length >= sizeof(form))
		return false;
	snprintf(form, sizeof(form), "%.*s", (int)text.length, text.start);
	if (inet_pton(AF_INET6, form, &address) != 1)
		return false;
	if (IN6_IS_ADDR_V4MAPPED(&address))
		address.s6_addr32[3] = htonl(mask_address(ntohl(address.s6_addr32[3])));
	else
		memcpy(&address, keyed(&address, sizeof(address)).bytes, sizeof(address));
	if (to)
		fputs(inet_ntop(AF_INET6, &address, form, sizeof(form)), to);
	return true;
}

static bool is_guid(struct span text)
{
	return text.length == strlen("0002:c903:00a1:b2c3") && text.start[4] == ':' &&
	       text.start[9] == ':' && text.start[14] == ':';
}

/* A MAC address, a GUID, a GID or an IPv6 address. */
size_t alias_colons(const char *text, FILE *to)
{
	struct span found = { text, 0 };
	size_t colons = 0;

	while (found.length < TOKEN_MAX &&
	       (text[found.length] == ':' || isxdigit((unsigned char)text[found.length])))
		found.length++;
	/* The last digits may begin a word, or the IPv4 address of ::ffff:192.0.2.1. */
	if (isalpha((unsigned char)text[found.length]) ||
	    (text[found.length] == '.' && isdigit((unsigned char)text[found.length + 1])))
		while (found.length && text[found.length - 1] != ':')
			found.length--;
	if (found.length > 2 && text[found.length - 1] == ':' && text[found.length - 2] != ':')
		found.length--;
	for (size_t i = 0; i < found.length; i++)
		colons += text[i] == ':';
	if (colons < 2 || colons == found.length || (text[0] == ':' && text[1] != ':'))
		return 0;
	if (!strncasecmp(text, "::ffff:", 7) && alias_ipv4(text + 7, NULL))
		return 0;
	if (alias_ipv6(found, to))
		return found.length;
	if (colons < 5 && !memmem(text, found.length, "::", 2) && !is_guid(found))
		return 0;
	alias_hex(found, to);
	return found.length;
}
