# SPDX-License-Identifier: GPL-2.0
# How to compile against the vendor's RDMA stack in $(OFED), if one is named.
# Only NOSTDINC_FLAGS comes before the kernel's own include path. The vendor's
# headers cannot be system headers there, so warnings stop being errors.
# Their prefix needs the configuration, and their compiler_attributes.h draws
# warnings unless types.h has begun.
ifneq ($(OFED),)
OFED_INCLUDES := -I$(OFED)/include -I$(OFED)/include/uapi \
		 $(addprefix -include ,$(addprefix $(srctree)/include/linux/,kconfig.h types.h) \
			$(wildcard $(OFED)/include/linux/compat-2.6.h))
NOSTDINC_FLAGS += $(OFED_INCLUDES)
subdir-ccflags-y += -Wno-error
endif
