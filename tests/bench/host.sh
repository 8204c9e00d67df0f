#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The steps of the comparison on one real host. remote.py sends this whole file
# with each step, so nothing has to be installed there.
set -euo pipefail
shopt -s nullglob
export LC_ALL=C PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin LST_SESSION=1

# How the host was, and a copy of this script to put it back by hand.
saved=/run/o2ib-bench
modules=/lib/modules/$(uname -r)

# The mark tells an answer from whatever a login prints.
answer() { echo "o2ib-bench: $1=$2"; }
die() { echo "$*" >&2; exit 1; }
unfit() { answer unfit "$*"; }
has() { command -v "$1" > /dev/null; }
is_loaded() { [ -e "/sys/module/$1/initstate" ]; }
unload() { ! is_loaded "$1" || rmmod "$1"; }
contents() { cat "$1" 2> /dev/null || true; }

interface_of() { ip -o -4 address show to "$1" | awk 'NR == 1 { print $2 }'; }
chosen() { if [ -e /var/lib/ko2iblnd/stock ]; then echo stock; else echo o2ib; fi; }
choose() { [ "$(chosen)" = "$1" ] || o2ib-switch "$1" > /dev/null; }
lnet_is_up() { is_loaded lnet && lnetctl net show > /dev/null 2>&1; }

# With a vendor's OFED, stock has the second name and the first is a shell.
driver_folder() {
	if is_loaded in_kernel_ko2iblnd; then
		echo /sys/module/in_kernel_ko2iblnd
	else
		echo /sys/module/ko2iblnd
	fi
}

# Stock has no such parameter.
loaded() {
	if [ -e /sys/module/ko2iblnd/parameters/pool_idle ]; then
		echo o2ib
	elif [ -e "$(driver_folder)/initstate" ]; then
		echo stock
	else
		echo none
	fi
}

check_drivers() {
	local ours stock said

	ours=$(find "$modules/" -name 'o2ib-ko2iblnd.ko*' -print -quit)
	stock=$(find "$modules/" -name 'ko2iblnd.ko*' ! -path '*/updates/o2ib/*' -xtype f -print -quit)
	[ -n "$stock" ] || unfit "Lustre's own ko2iblnd is not installed for this kernel"
	if [ -z "$ours" ]; then
		unfit "this driver is not installed for this kernel; see docs/install.md"
	elif [[ $(loaded) = o2ib &&
		$(modinfo -F srcversion "$ours") != "$(contents /sys/module/ko2iblnd/srcversion)" ]]; then
		unfit "the loaded driver is not the installed one; run 'o2ib-switch --reload'"
	fi
	! has o2ib-switch || said=$(o2ib-switch 2>&1 > /dev/null) || unfit "${said//$'\n'/ }"
	modinfo lnet_selftest > /dev/null 2>&1 || unfit "the module lnet_selftest is not installed"
}

check_idle() {
	! grep -qE '^\S+ \S+ lustre(_tgt)? ' /proc/mounts || unfit "Lustre is mounted; unmount it"
	! is_loaded ko2iblnd_load || unfit "'o2ibctl load' has been used; run 'rmmod ko2iblnd_load'"
	if [ -e $saved ]; then
		unfit "another comparison is running, or was cut off. If that, run 'bash $saved/host.sh restore'"
	elif is_loaded lnet_selftest && lst show_session > /dev/null 2>&1; then
		unfit "lst has a session; end it"
	fi
	if lnet_is_up && [[ $(lnetctl routing show) = *"enable: 1"* ]]; then
		unfit "it is an LNet router, which others depend on"
	fi
}

describe_adapter() {
	local net=/sys/class/net/$1 device port

	port=$(($(contents "$net/dev_port") + 1))
	for device in "$net"/device/infiniband/* /sys/class/infiniband/*; do
		[[ $device = "$net"/* ]] || grep -qsx "$1" "$device"/ports/*/gid_attrs/ndevs/* || continue
		[ -d "$device/ports/$port" ] || port=1
		answer adapter "${device##*/} $(contents "$device/hca_type") $(contents "$device/board_id")"
		answer firmware "$(contents "$device/fw_ver")"
		answer link "$(contents "$device/ports/$port/link_layer") $(contents "$device/ports/$port/rate")"
		break
	done
	answer mtu "$(contents "$net/mtu")"
}

# check ADDRESS: changes nothing.
step_check() {
	local program interface

	if [ "$(id -u)" != 0 ]; then
		unfit "the remote shell does not log in as root"
		return
	fi
	for program in o2ib-switch lnetctl lst ip flock; do
		has $program || unfit "$program is not installed"
	done
	[ -w / ] || unfit "its root is read-only, so o2ib-switch cannot change the driver"
	! is_loaded ptlrpc || has lustre_rmmod || unfit "lustre_rmmod is not installed"
	check_drivers
	check_idle
	interface=$(interface_of "$1") || true
	[ -n "$interface" ] || unfit "no interface has the address $1"

	answer boot "$(contents /proc/sys/kernel/random/boot_id)"
	answer kernel "$(uname -rm)"
	answer lustre "$(lctl --version 2> /dev/null || modinfo -F version lnet)"
	answer rdma_stack "$(modinfo -F version mlx_compat 2> /dev/null || echo "the kernel's")"
	answer cpu "$(sed -nE '/^(model name|cpu|CPU part)\s*: /{s///p;q}' /proc/cpuinfo)"
	answer cpus "$(grep -c '^cpu[0-9]' /proc/stat)"
	answer governor "$(contents /sys/devices/system/cpu/cpu0/cpufreq/scaling_governor)"
	describe_adapter "$interface"
}

# A peer that was only discovered is left out: importing it would fix its NIDs for good.
lnet_settings() {
	local discovered

	discovered=$(lnetctl peer show -v 3 |
		awk '/primary nid:/ { nid = $NF } /peer state:/ && $NF % 16 < 8 { printf " %s ", nid }')
	lnetctl export --backup | awk -v discovered="$discovered" '
		/^[a-z]/ { skip = 0; head = "" }
		/^peer:/ { head = $0; next }
		/primary nid:/ { skip = index(discovered, " " $NF " ") }
		!skip { if (head) print head; head = ""; print }'
}

# As NAME=VALUE. With an argument, only those that can be written.
parameters() {
	find "$(driver_folder)/parameters" -type f ${1:+-perm -u+w} | sort | while read -r file; do
		echo "${file##*/}=$(contents "$file")"
	done
}

step_save() {
	mkdir $saved
	trap 'rm -r $saved' EXIT
	echo "$BASH_EXECUTION_STRING" > $saved/host.sh
	chosen > $saved/chosen
	loaded > $saved/loaded
	cut -d ' ' -f 1 /proc/modules > $saved/modules
	[ "$(loaded)" = none ] || parameters writable > $saved/parameters
	if lnet_is_up; then
		lnet_settings > $saved/lnet.yaml
	fi
	trap - EXIT
}

await_quiet() {
	local before

	for _ in {1..30}; do
		before=$(lnetctl stats show)
		sleep 1
		[ "$(lnetctl stats show)" != "$before" ] || return 0
	done
	die "lst's traffic does not stop; restore the client first"
}

# Lustre 2.17's lst never unloads if the end of its session catches a reply on its way.
unload_lst() {
	[ ! -e $saved/batch ] || lst stop "$(< $saved/batch)" > /dev/null 2>&1 || true
	await_quiet
	! lst end_session > /dev/null 2>&1 || await_quiet
	rmmod lnet_selftest
}

# LNet itself stays loaded, and so keeps its own parameters.
unload_driver() {
	! is_loaded lnet_selftest || unload_lst
	! is_loaded ptlrpc || lustre_rmmod ptlrpc
	! is_loaded lnet || lnetctl lnet unconfigure
	unload ko2iblnd
	unload in_kernel_ko2iblnd
}

# The choice goes back at once, so that a host that crashes boots as it would have.
load_driver() {
	local status=0

	choose "$1" && modprobe ko2iblnd || status=$?
	choose "$(< $saved/chosen)"
	[ $status = 0 ] || die "cannot load $1's ko2iblnd; see dmesg"
	[ "$(loaded)" = "$1" ] || die "$1 was chosen, but $(loaded) is loaded; see 'o2ib-switch'"
}

# load o2ib|stock ADDRESS
step_load() {
	unload_driver
	load_driver "$1"
	lnetctl lnet configure
	lnetctl net add --net o2ib --if "$(interface_of "$2")"
	[[ $(lnetctl net show) = *"nid: $2@o2ib"* ]] || die "LNet did not take the address $2"
	modprobe lnet_selftest
	answer version "$(contents "$(driver_folder)/version")"
	answer parameters "$(parameters | paste -sd ' ')"
}

# session CLIENT SERVER
step_session() {
	lst new_session --timeout 3600 bench
	lst add_group clients "$1@o2ib"
	lst add_group servers "$2@o2ib"
}

# start NAME CONCURRENCY TEST...
step_start() {
	lst add_batch "$1"
	lst add_test --batch "$1" --from clients --to servers --concurrency "${@:2}"
	echo "$1" > $saved/batch
	lst run "$1"
	sleep 1
}

# stop NAME
step_stop() {
	lst stop "$1"
	for _ in {1..300}; do
		if [[ $(lst query "$1") = *"is stopped"* ]]; then
			answer errors "$(lst show_error --session clients servers |
				awk '/^Total/ { printf "%s ", $2 }')"
			return
		fi
		sleep 0.2
	done
	die "lst does not stop"
}

step_end() { lst end_session; }

# lnetctl is slow to start, so the clock and the CPUs are read the moment that it ends.
reading() {
	local counters now cpu

	counters=$(lnetctl stats show)
	read -r now _ < /proc/uptime
	read -r _ cpu < /proc/stat
	answer seconds "$now"
	answer ticks "$cpu"
	answer lnet "${counters//$'\n'/ }"
}

window() { reading; sleep "$1"; reading; }

# sample SECONDS
step_sample() {
	local count=(perf stat -a -x ';' -e instructions -o "$saved/perf" --)

	answer tick_rate "$(getconf CLK_TCK)"
	if has perf && "${count[@]}" true > /dev/null 2>&1; then
		"${count[@]}" bash -ec "$(declare -f answer reading window); window $1"
		answer perf "$(paste -sd '|' $saved/perf)"
	else
		window "$1"
	fi
}

restore_driver() {
	local name value file

	load_driver "$(< $saved/loaded)"
	while IFS='=' read -r name value; do
		file=$(driver_folder)/parameters/$name
		[ "$(contents "$file")" = "$value" ] || echo "$value" > "$file"
	done < $saved/parameters
}

# It can be run again after a failure.
step_restore() {
	local name

	choose "$(< $saved/chosen)"
	unload_driver
	[ "$(< $saved/loaded)" = none ] || restore_driver
	if [ -e $saved/lnet.yaml ]; then
		lnetctl lnet configure
		# Some versions cannot import the map_on_demand that they export. All fail
		# for a setting that is already so. The result decides.
		grep -v map_on_demand $saved/lnet.yaml | lnetctl import > $saved/import.log 2>&1 || true
	fi
	for name in ko2iblnd_trace lnet libcfs; do
		grep -qx $name $saved/modules || unload $name
	done
	for name in $(tac $saved/modules); do
		is_loaded "$name" || modprobe "$name"
	done
	if [ -e $saved/lnet.yaml ] && ! lnet_settings | sort | diff <(sort $saved/lnet.yaml) - >&2; then
		head -n 20 $saved/import.log >&2
		die "LNet's settings are not as in $saved/lnet.yaml"
	fi
	rm -r $saved
}

# A step whose connection was lost may still be running.
if [[ $1 != check && $1 != save ]]; then
	exec 9< $saved/host.sh
	flock 9
fi
"step_$1" "${@:2}"
