/* SPDX-License-Identifier: GPL-2.0 */
/* The parameters' defaults and limits that the tools also go by. See docs/parameters.md. */
#ifndef O2IB_DEFAULTS_H
#define O2IB_DEFAULTS_H

#define O2IB_DEFAULT_SERVICE		987
#define O2IB_DEFAULT_CREDITS		256
#define O2IB_DEFAULT_PEER_CREDITS	8
#define O2IB_DEFAULT_RETRY_COUNT	5
#define O2IB_DEFAULT_RNR_RETRY_COUNT	6

#define O2IB_PEER_CREDITS_MIN		8
#define O2IB_MTU_MIN			256
#define O2IB_MTU_MAX			4096

#endif
