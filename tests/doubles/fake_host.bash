# SPDX-License-Identifier: GPL-2.0
# A remote shell for tests/bench/host.sh: "bash fake_host.bash FOLDER TARGET COMMAND".
# The host is FOLDER/TARGET, and these functions are its programs. A line of its
# file "faults" is run before each of them, with the call in $call.
# shellcheck shell=bash disable=SC2317,SC1091

called() {
	local call="$*"

	echo "$call" >> "$root/calls"
	. "$root/faults"
}

# Stock's module is told by its lack of pool_idle.
insert() {
	mkdir -p "$root/sys/module/$1/parameters"
	echo live > "$root/sys/module/$1/initstate"
	grep -q "^$1 " "$root/proc/modules" || echo "$1 0" >> "$root/proc/modules"
}

modprobe() {
	local folder=$root/sys/module/ko2iblnd

	called modprobe "$@" || return
	insert lnet
	insert "$1"
	[ "$1" = ko2iblnd ] || return 0
	echo 50 > "$folder/parameters/timeout"
	echo ib7 > "$folder/parameters/ipif_name"
	[ ! -e "$root/var/lib/ko2iblnd/stock" ] || return 0
	insert ko2iblnd_trace
	echo 30 > "$folder/parameters/pool_idle"
	echo ABC > "$folder/srcversion"
}

rmmod() {
	called rmmod "$@" || return
	[[ $1 != ko2iblnd || ! -e $root/nets ]] || return
	rm -r "${root:?}/sys/module/$1"
	sed -i "/^$1 /d" "$root/proc/modules"
}

lustre_rmmod() { rmmod "$1"; }

o2ib-switch() {
	called o2ib-switch "$@" || return
	case ${1-} in
	stock) mkdir -p "$root/var/lib/ko2iblnd" && : > "$root/var/lib/ko2iblnd/stock" ;;
	o2ib) rm -rf "$root/var/lib/ko2iblnd" ;;
	esac
}

lnetctl() {
	called lnetctl "$@" || return
	case $1-${2-} in
	lnet-configure) : > "$root/nets" ;;
	lnet-unconfigure) [ ! -e "$root/sys/module/ptlrpc" ] && rm -f "$root/nets" ;;
	net-add) echo "nid: $(< "$root/address")@o2ib" > "$root/nets" ;;
	net-show|export-*) cat "$root/nets" ;;
	import-) cat > "$root/nets" ;;
	routing-show) cat "$root/routing" ;;
	stats-show) cat "$root/stats" ;;
	esac
}

lst() {
	called lst "$@" || return
	case $1 in
	run) echo "$2" > "$root/../running" ;;
	stop|end_session) rm -f "$root/../running" ;;
	query) echo "Batch is stopped" ;;
	show_error) echo "Total 0 error nodes"; echo "Total $(< "$root/errors") error nodes" ;;
	esac
}

# Each second: stock does 1,000 RPCs on half a CPU, and the other 2,000 on a quarter.
sleep() {
	local now ticks count bytes rate=1000 busy=50 size=320

	called sleep "$@"
	[ ! -e "$root/sys/module/ko2iblnd/parameters/pool_idle" ] || rate=2000 busy=25
	[ -e "$root/../running" ] || rate=0 busy=1
	! grep -qs 4K "$root/../running" || size=4416
	read -r now _ < "$root/proc/uptime"
	read -r _ _ _ ticks _ < "$root/proc/stat"
	read -r _ count _ bytes _ < "$root/stats"
	echo "$((now + $1)) 0" > "$root/proc/uptime"
	printf 'cpu 0 0 %d %d 0 0 0 0\ncpu0\n' $((ticks + $1 * busy)) $((now * 7)) > "$root/proc/stat"
	echo "recv_count: $(((count + $1 * rate) % 2 ** 32))" \
		"send_length: $((bytes + $1 * rate * size)) recv_length: 0" > "$root/stats"
}

perf() {
	called perf || return
	cp "$root/perf" "$8" && "${@:10}"
}

id() { called id && echo 0 || echo 1000; }
ip() { [ "${*: -1}" != "$(< "$root/address")" ] || echo "2: ib7 inet"; }
uname() { echo 1.0; }
modinfo() { called modinfo "$@" && echo ABC; }
lctl() { echo lctl 2.17.0; }

export root=$1/$2
mapfile -t functions < <(compgen -A function)
export -f "${functions[@]?}"
echo "Welcome to $2"
# Every path leads into the folder. The test's PATH has no program that changes a machine.
exec bash -c "$(sed -E "s#([ =\"])/(sys|proc|run|var|lib)/#\1$root/\2/#g; s#-w / #-w $root #; s#PATH=[^ ]*##" <<< "$3")"
