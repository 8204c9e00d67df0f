# SPDX-License-Identifier: GPL-2.0
# How to compile against the headers in $(LUSTRE), of any version, with the
# config.h in $(LUSTRE_OBJ). A development package has them all in one folder.
# They are system headers, so that their warnings are not ours.
LUSTRE_PATH := $(wildcard $(addprefix $(LUSTRE)/, \
	$(if $(wildcard $(LUSTRE)/uapi),. libcfs uapi, \
	     include include/uapi libcfs/include libcfs/include/libcfs \
	     lnet/include lnet/include/uapi lustre/include lustre/include/uapi)))
LUSTRE_FLAGS := \
	$(if $(wildcard $(LUSTRE_PATH:=/linux/libcfs/libcfs.h)),-DO2IB_LIBCFS_UNDER_LINUX) \
	$(if $(wildcard $(LUSTRE_PATH:=/linux/lnet/lib-lnet.h)),-DO2IB_LNET_UNDER_LINUX) \
	$(addprefix -include ,$(wildcard $(LUSTRE)/undef.h) $(LUSTRE_OBJ)/config.h) \
	$(addprefix -isystem ,$(LUSTRE_PATH))
