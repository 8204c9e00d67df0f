#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# For get-kernel and get-root to source: Debian's packages, unpacked in the
# cache and never installed.

# shellcheck disable=SC2034 # for those that source this
cache=${O2IB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ko2iblnd}
apt=(-o APT::Sandbox::User="$(id -un)")

say() { echo "${0##*/}: $*" >&2; }
die() { say "$*"; exit 1; }

# The host's Debian sources, as lines of a sources.list.
sources() {
	# shellcheck disable=SC2016 # for apt to expand
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' \
		'Origin: Debian' 'Identifier: Packages' | sort -u
}

mirror() { sources | awk '$3 !~ /-/ && !seen++ { print $2 }'; }

# foreign ARCHITECTURE [SUITE]...: from here on, apt is that of an empty machine
# of that kind. It has the host's Debian mirrors, and its state in the current
# folder. Its suites are the host's, unless some are named.
foreign() {
	local suite

	mkdir -p apt/lists/partial apt/archives/partial
	if [ $# = 1 ]; then
		sources
	else
		for suite in "${@:2}"; do
			echo "deb $(mirror) $suite main"
		done
	fi > apt/sources.list
	[ -s apt/sources.list ] || die "apt knows no Debian mirror; run 'apt-get update'"
	# The host's hooks would act on the host.
	cat > apt/config <<-END
		#clear APT::Update;
		#clear APT::Architectures;
		APT::Architecture "$1";
		APT::Architectures { "$1"; "$(dpkg --print-architecture)"; };
		Dir::State "$PWD/apt";
		Dir::State::status "/dev/null";
		Dir::Cache "$PWD/apt";
		Dir::Cache::pkgcache "pkgcache.bin";
		Dir::Log "$PWD/apt";
		Dir::Etc::sourcelist "$PWD/apt/sources.list";
		Dir::Etc::sourceparts "/dev/null";
		Acquire::Languages "none";
	END
	apt+=(-c "$PWD/apt/config")
	say "reading the package lists for $1"
	apt-get "${apt[@]}" -qq --error-on=any update >&2
}

# closure PACKAGE...: print those, and all that they need.
closure() {
	apt-get "${apt[@]}" --simulate --no-install-recommends install "$@" |
		awk '$1 == "Inst" { print $2 }'
}

# unpack PACKAGE...: into root/.
unpack() {
	local deb

	say "downloading $*"
	apt-get "${apt[@]}" -qq download "$@" >&2
	say "unpacking"
	for deb in *.deb; do
		dpkg-deb -x "$deb" root
		rm "$deb"
	done
}

# once FOLDER MARK COMMAND...: fill the folder, unless that is done, and print
# it. COMMAND writes the file MARK last, so a folder without it is an
# interrupted attempt.
once() {
	mkdir -p "${1%/*}"
	exec 9> "$1.lock"
	flock 9
	if [ ! -s "$1/$2" ]; then
		rm -rf "$1"
		mkdir "$1"
		cd "$1" || exit
		"${@:3}"
		rm -rf apt
	fi
	echo "$1"
}
