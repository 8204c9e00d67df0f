o2ibctl(8) "ko2iblnd"

# NAME

o2ibctl - inspect, test and explain ko2iblnd

# SYNOPSIS

*o2ibctl* _COMMAND_ [_ARGUMENTS_]

# DESCRIPTION

*o2ibctl* answers questions about ko2iblnd, the RDMA driver of Lustre's LNet.
Each command has *--help*, with examples.

A _NID_ is written as 192.0.2.7@o2ib1. A _PATTERN_ is a NID or an address in
which \* stands for any text, and a number may be a list of ranges, as in
10.1.[2-5,9].\*.

# COMMANDS

## status [--json]

Each local interface with its counters, what keeps it from stopping, and who is
using the modules. For root also link changes, and the causes of failed messages.

## peers [PATTERN] [--view VIEW] [--json]

Each peer, with counters that last across reconnects. The views are traffic,
connects, restarts, sizes and pace.

## conns [PATTERN] [--view VIEW] [--json]

Each connection. The views are terms, credits, messages, cq and fabric. The last
takes a second, and shows how the ports' counters change.

## pools [--clients N] [--json]

Pools of regions and of shared message buffers, with their size, use and
shortages; what is used of each device's limits; and the memory of the present
connections and of _N_ like them, with the most that their buffers can grow to.

## why [PEER] [--since SECONDS] [--recording FILE] [--json]

A verdict on the latest trouble with a peer, its evidence, and the next step.
It sends nothing. When the evidence does not decide, it says so. It can judge a
saved recording in place of this node. _PEER_ is a NID, an address or a host's
name. With none, it lists the peers that are sick, the worst first.

## trace [OPTIONS]

The driver's events as they happen, filtered in the kernel. Needs root.

*--peer* _PATTERN_, *--kind* _KIND_,..., *--slower* _TIME_
	Only these peers; these events; or what took this long, as in 20ms.

*--recorded*
	What the flight recorder holds instead. This needs no BPF.

*--seconds* _N_, *--count* _N_
	Stop after this long, or go back this far; stop after this many events.

*--list*, *--json*
	Print the kinds of event; print each event as a JSON object.

## cluster why|bundle [FOLDER] [NODES]... [OPTIONS]

*cluster why* asks each node for its verdicts through ssh, and merges them: who is
sick, worst first. *cluster bundle* saves each node's bundle in _FOLDER_. _NODES_
are written as in cn[001-100],oss[1-4]. Nodes that do not answer are named. The
status is 0 only if all are healthy, or all bundles are saved.

*--nodes* _FILE_
	More nodes; - is standard input.

*--ssh* _COMMAND_, *--program* _COMMAND_
	What to run in place of ssh; and on the nodes, in place of o2ibctl.

*--fanout* _N_, *--timeout* _SECONDS_
	Nodes at a time, besides those that are silent; the time for each.

*--answers* _FILE_, *--since* _SECONDS_
	For why: merge what clush or pdsh printed, and ask nobody; leave out what is
	older than this.

*--mask-key* _KEYFILE_
	For bundle: mask them with this file, which each node has.

*--all*, *--json*
	Leave nothing out to fit one screen; print one JSON object.

## ping NID [OPTIONS]

The o2ib handshake and an LNet ping, from user space. It needs no module, and
leaves this node's connections alone. A peer with this driver answers only root,
unless it has *require_privileged_port=0*.

*--source* _ADDRESS_, *--port* _N_, *--depth* _N_
	The local address, the peer's port, and the queue depth to offer. That is by
	default the depth of this node's net.

*--timeout* _SECONDS_, *--json*
	The time for each step; print one JSON object.

## doctor [--json]

Checks this node's modules, ports, MTUs, ARP settings and parameters, and says
what to change. It changes nothing. The status is 1 if it finds a problem.

## export [OPTIONS]

Gives the counters to Prometheus.

*--listen* [_ADDRESS_:]_PORT_
	Serve /metrics there. The default is 127.0.0.1:9987.

*--textfile* _FILE_, *--interval* _SECONDS_
	Write a file instead; and write it again this often.

*--peers* _N_, *--match* _PATTERN_
	Add series for up to _N_ peers, at most 250000: those in trouble, and then the
	busiest. And only for these.

## load ADDRESS [OPTIONS]

Test traffic through the driver, with or without Lustre. Needs root.

*--listen* _IFACE_, *--stop*
	In place of an _ADDRESS_: answer on this interface; stop answering.

*--op* put|get, *--size* _N_, *--offset* _N_, *--gap*, *--random* _SEED_
	The operation, and the shape of its buffers.

*--concurrency* _N_, *--seconds* _N_, *--count* _N_
	How many are in flight, and when to stop.

*--verify*, *--no-verify*
	Check every byte, which is the default; check none, to measure speed.

*--net* _N_, *--json*
	Use the network o2ibN; print one JSON object.

## dump FILE [--vmcore VMCORE] [--json]

Saves the flight recorder of this node, which needs root, or that in a crash
dump. The file appears only once it is whole.

## bundle [FILE] [--mask] [--mask-key KEYFILE] [--json]

One archive for support. Needs root. It moves Lustre's debug log from memory to
_/var/tmp/o2ib-lustre-log_, where later bundles and *lctl debug_file* find it.

Masking replaces addresses, paths, the names of hosts, file systems and jobs, and
every word that it does not know. Nodes that share a _KEYFILE_ mask alike.

## postmortem [OPTIONS] [NAME=]FILE...

Merges recordings, bundles, crash dumps and the logs of either driver into one
timeline, and explains each incident. It needs neither root nor the driver.
A _FILE_ may be compressed, or a folder, an archive or a sosreport.

*--nid* _PATTERN_, *--since* _TIME_, *--until* _TIME_
	Only what involves these NIDs, or lies between these times.

*--timeline*, *--before-eviction* _N_
	List the events; or only those of the _N_ seconds before each eviction.

*--gap* _N_
	The seconds of quiet that end an incident.

*--host-nids* _FILE_
	Each host's NIDs, for logs that do not say: _/etc/hosts_, or the output of
	*clush -a lctl list_nids*.

*--year* _YEAR_, *--zone* _ZONE_
	For times that do not say.

*--json*, *--html* _FILE_, *--perfetto* _FILE_
	Print one JSON object; also write a page; also write trace events.

# EXIT STATUS

0 for success, 2 for wrong usage, and otherwise 1.

# FILES

_/proc/driver/o2iblnd_recorder_
	The flight recorder's memory.

_/etc/o2ib/hosts_, _/etc/hosts_
	Addresses or NIDs, with their hosts' names. *O2IB_HOSTS* names a file in
	place of both.

_/etc/o2ib/groups_
	On each line a _PATTERN_, and the rack or switch of those nodes.
	*O2IB_GROUPS* names another file.

# EXAMPLES

```
o2ibctl why 192.0.2.7@o2ib
o2ibctl conns --view credits
dmesg | o2ibctl postmortem -
```

# NOTES

A read that stays blocked in the kernel for 3 s is given up, and the message names
the function that it waits in. Its process stays until the lock is free.

# SEE ALSO

*o2ibtop*(8), *lnetctl*(8)
