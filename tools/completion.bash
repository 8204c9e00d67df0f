# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for o2ibctl and o2ibtop. Commands and flags come from --help.

_o2ib_words() {
	local program=$1 command=$2 previous=$3 current=$4

	case $command:$previous in
	trace:--kind) "$program" trace --list ;;
	peers:--view) echo traffic connects restarts sizes pace ;;
	conns:--view) echo terms credits messages cq fabric ;;
	cluster:cluster)
		echo why bundle
		[[ $current != -* ]] || _o2ib_words "$program" "$command" '' "$current"
		;;
	load:--op) echo put get ;;
	load:--listen) ls /sys/class/net ;;
	*)
		if [[ $current = -* ]]; then
			"$program" ${command:+"$command"} --help |
				sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p'
			echo --help
		elif [[ $previous = --peer || $command =~ ^(why|ping|peers|conns)$ ]]; then
			o2ibctl peers | awk '/@/ { print $1 }'
		fi
	esac
}

_o2ib() {
	local program=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]} command='' words

	if [[ $program = *o2ibctl && $COMP_CWORD = 1 ]]; then
		words=$("$program" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p')
	else
		[[ $program != *o2ibctl ]] || command=${COMP_WORDS[1]}
		words=$(_o2ib_words "$program" "$command" "${COMP_WORDS[COMP_CWORD - 1]}" \
			"$current" 2> /dev/null)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _o2ib o2ibctl o2ibtop
