/* SPDX-License-Identifier: GPL-2.0 */
/* What dmesg, syslog, journalctl, lctl dk and the tools that gather them put around a message. */
#ifndef POSTMORTEM_INPUT_ENVELOPE_H
#define POSTMORTEM_INPUT_ENVELOPE_H

#include "postmortem/stamp.h"

#define HOST_SIZE	128

enum author {
	AUTHOR_STOCK,		/* a function of stock ko2iblnd */
	AUTHOR_LUSTRE,		/* the rest of it, or a line that names no function */
	AUTHOR_DRIVER,		/* this driver */
	AUTHOR_KERNEL,
};

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_ERROR };

struct envelope {
	struct stamp stamp;
	char host[HOST_SIZE];	/* or "" */
	bool labelled;		/* @host is a prefix, as from pdsh or grep */
	bool of_kernel;		/* syslog says so */
	__u64 copy;		/* differs where one file may hold a line twice */
	unsigned int words;	/* that are not understood, before the time or the message */
	const char *time;	/* where that begins in the line, or NULL */
	const char *rest;	/* what follows all that is understood */

	enum author author;
	bool guessed;		/* it may be prose, and is Lustre's only if it is understood */
	enum severity severity;
	bool of_lnet;		/* or of an LND */
	bool debugging;		/* of a class that is logged only on request */
	__u32 pid;
	__u64 site;		/* a hash of the place in the source, or 0 */
	const char *site_text;	/* that place, in the line, or NULL */
	const char *message;	/* points into the line */
};

/* Returns false, with no message, unless it is Lustre's, the driver's or a kernel line of note. */
bool envelope_open(const char *line, struct calendar *calendar, struct envelope *envelope);

#endif
