/* SPDX-License-Identifier: GPL-2.0 */
/* Folders and archives, whose members are inputs of their own and may hold others. */
#ifndef POSTMORTEM_INPUT_CONTAINER_H
#define POSTMORTEM_INPUT_CONTAINER_H

#include "common/archive/file.h"
#include "feed.h"
#include "postmortem/hosts/hosts.h"

/* Archives and compression, one within another. */
#define LAYERS_MAX	8
#define MEMBERS_MAX	2000000

/* The reading of one argument. */
struct walk {
	struct evidence *evidence;
	struct hosts *hosts;
	struct allowance allowance;
	unsigned int layers;
	size_t members;
	bool within;		/* a folder or an archive, where most files are no logs */
	size_t undecoded;	/* files there that need another program first */
	const char *first_undecoded, *advice;
};

/* One that is being read. */
struct bundle {
	struct evidence *evidence;
	struct input *input;
	size_t members;
	bool lacks_recording, lacks_debug_log;
	bool has_driver, has_stock;
};

void container_read_folder(struct walk *walk, struct input *input, const char *path);
void container_read_archive(struct walk *walk, struct input *input, struct source *source);

/* These are in input.c. */
bool input_open(struct input *input, struct file *file, const char *path,
		struct allowance *allowance);
void input_take(struct walk *walk, struct input *input, struct source *source);
void input_take_bundled(struct bundle *bundle, const char *name, struct source *source);

#endif
