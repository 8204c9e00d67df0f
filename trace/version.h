/* SPDX-License-Identifier: GPL-2.0 */
/* The release of the modules and the tools. */
#ifndef O2IB_RELEASE
#define O2IB_RELEASE "0.2.0"
#endif
