/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of a log's host from outside the log: file names, a sosreport, a list of NIDs. */
#ifndef POSTMORTEM_HOSTS_H
#define POSTMORTEM_HOSTS_H

#include "postmortem/evidence.h"

struct hosts {
	struct table sites;	/* by folder */
	struct table named;	/* the addresses of each host, by its short name */
};

/* File names. A trail is a path in which archives count as folders. */

/* The file's name without words such as "dmesg" and without a rotation's number; maybe "". */
struct text name_in_file(const char *trail);
/* In lower case, and without its domain. */
struct text short_name(const char *host);
/* The length of the folder above var/log or the like, or else of the file's own. */
size_t site_length(const char *trail);
/* That, unless the file is in a folder of another node's below it. */
size_t node_folder_length(const char *trail);

/* Sosreports, and folders that are like one. */

/* Whether a sosreport's file is one in which no kernel message is to be expected. */
bool sos_is_no_log(const char *trail);
/* The end of the day in a sosreport's name, or 0. */
double sos_date(const char *trail);
/* Whether the file tells its node's name, zone or NIDs. */
bool sos_is_fact(const char *trail);
/* @text is its content, or where it points if it is a @link. */
void sos_add_fact(struct hosts *hosts, const char *trail, const char *text, size_t size, bool link);
/* Gives the logs of each sosreport its host and its zone. */
void sos_apply(struct hosts *hosts, struct evidence *evidence);

/* NIDs for hosts. */

/*
 * Reads lines that have names and NIDs or addresses. With @host, all are that one's.
 * Returns how many it found. Lines that it cannot use give @input a warning, if that is not NULL.
 */
size_t nids_read(struct hosts *hosts, const char *text, const char *host, struct input *input);
/* The name under which @host is listed, or NULL. */
const char *nids_host(const struct hosts *hosts, const char *host);
void nids_apply(const struct hosts *hosts, struct evidence *evidence);

/* Once all inputs are read, adds all this to their streams. */
void hosts_apply(struct hosts *hosts, struct evidence *evidence);

#endif
