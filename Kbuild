# SPDX-License-Identifier: GPL-2.0
subdir-ccflags-y := -I$(src) -Werror

obj-m += trace/ lnd/
obj-$(if $(CONFIG_KUNIT),m) += tests/kunit/
