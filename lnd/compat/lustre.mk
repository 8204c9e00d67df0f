# SPDX-License-Identifier: GPL-2.0
# How to compile against the built Lustre tree $(LUSTRE), of any version. Its
# headers are system headers, so that their warnings are not ours.
LUSTRE_FLAGS := \
	$(if $(wildcard $(LUSTRE)/include/linux/libcfs/libcfs.h),-DO2IB_LIBCFS_UNDER_LINUX) \
	$(if $(wildcard $(LUSTRE)/include/linux/lnet/lib-lnet.h),-DO2IB_LNET_UNDER_LINUX) \
	$(addprefix -include ,$(wildcard $(LUSTRE)/undef.h) $(LUSTRE)/config.h) \
	$(addprefix -isystem ,$(wildcard $(addprefix $(LUSTRE)/, \
		include include/uapi libcfs/include libcfs/include/libcfs \
		lnet/include lnet/include/uapi lustre/include lustre/include/uapi)))
