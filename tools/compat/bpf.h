/* SPDX-License-Identifier: GPL-2.0 */
/* libbpf from 0.5 on, which is what EL8 and Ubuntu 22.04 have. */
#ifndef TOOLS_COMPAT_BPF_H
#define TOOLS_COMPAT_BPF_H

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

/* Call this first. Before 1.0, a failure is otherwise -1, or a pointer that is not NULL. */
static inline void libbpf_return_errors(void)
{
#if !defined(LIBBPF_MAJOR_VERSION) || LIBBPF_MAJOR_VERSION < 1
	libbpf_set_strict_mode(LIBBPF_STRICT_CLEAN_PTRS | LIBBPF_STRICT_DIRECT_ERRS);
#endif
}

#endif
