#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What is installed for the kernel $release under $root. For its neighbours to source.
# shellcheck disable=SC2154
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

# The file that modprobe would load for a name, if any.
installed() {
	local file

	file=$(modinfo -b "$root/" -k "$release" -n "$1" 2> /dev/null) || true
	[ ! -f "$file" ] || realpath -s "$file"
}

# The kernel that a module was built for. By weak modules, it serves later ones too.
built_for() { modinfo -F vermagic "$1" | cut -d' ' -f1; }

# LNet's own version never changes, so the file system's is asked, if it is there.
installed_lustre_version() {
	local file

	file=$(installed obdclass)
	[ -z "$file" ] || modinfo -F version "$file"
}

# The version of Lustre that the config.h in a folder is for.
configured_version() { sed -n 's/^#define LUSTRE_VERSION_STRING "\(.*\)"/\1/p' "$1/config.h"; }

# The lnet.ko that was built with the config.h in a folder: in a tree, or by DKMS.
lnet_built_in() {
	local file

	for file in "$1"/lnet/lnet/lnet.ko "$1"/module/lnet.ko*; do
		[ ! -f "$file" ] || { echo "$file"; return; }
	done
}

# A module's exports, as lines of "VERSION SYMBOL".
exports() {
	local plain

	if [[ $(modprobe --help) = *--show-exports* ]]; then
		modprobe --show-exports "$1" 2> /dev/null || true
		return
	fi
	# Before kmod 26. In the kernels of that age, a version is a symbol's value.
	plain=$(mktemp)
	xz -dcf "$1" > "$plain"
	nm "$plain" | sed -n 's/^[0-9a-f]*\([0-9a-f]\{8\}\) A __crc_/0x\1 /p'
	rm "$plain"
}
