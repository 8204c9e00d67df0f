/* SPDX-License-Identifier: GPL-2.0 */
/* page.css, page.html and page.js, which report_html.c builds into the program. */
#ifndef POSTMORTEM_PAGE_H
#define POSTMORTEM_PAGE_H

#include "common/base.h"

extern const char page_style[] ATTRIBUTE(visibility("hidden"));
extern const char page_body[] ATTRIBUTE(visibility("hidden"));
extern const char page_script[] ATTRIBUTE(visibility("hidden"));

#endif
