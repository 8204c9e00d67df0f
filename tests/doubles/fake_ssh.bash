#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Stands in for ssh: "NODE COMMAND" runs here, where o2ibctl is the script $NODES/NODE.
NODE=${*: -2:1}
if [ ! -e "${NODES:?}/$NODE" ]; then
	printf 'ssh: connect to host %s port 22: No route to host\r\n' "$NODE" >&2
	exit 255
fi
cd "$NODES" || exit
# shellcheck disable=SC1090,SC2317 # the test writes it, and COMMAND calls it
o2ibctl() { . "./$NODE"; }
eval "${*: -1}"
