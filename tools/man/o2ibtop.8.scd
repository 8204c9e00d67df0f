o2ibtop(8) "ko2iblnd"

# NAME

o2ibtop - watch ko2iblnd's traffic, latency and errors

# SYNOPSIS

*o2ibtop* [*--view* _NAME_] [*--sort* _KEY_] [*--filter* _PATTERN_] [_OPTIONS_]

*o2ibtop* *--peer* _NID_ [_OPTIONS_]

# DESCRIPTION

*o2ibtop* shows the peers, connections, completion queues, pools of regions and
buffers, and recent errors of ko2iblnd, the RDMA driver of Lustre's LNet. It
fills a terminal, and prints the same tables as plain text into a pipe. It keeps
running while the driver is reloaded.

It adds up the driver's trace events with BPF, which needs root. Where BPF is
not allowed it says why, and runs on the driver's counters, without latencies.

On a terminal, *?* lists the keys and *q* quits.

# OPTIONS

*--view* _NAME_
	overview (the default), peers, conns, cqs, pools, errors or rejects.

*--peer* _NID_
	One peer's latency by stage, and whether the wait is here, in the fabric or
	at the peer.

*--sort* _KEY_, *--reverse*
	The order of the rows. A wrong key lists the keys.

*--filter* _PATTERN_
	Only the peers that match, as in 10.1.[2-5].\*@o2ib1.

*--json*
	One JSON object on a line for each interval.

*--interval* _SECONDS_
	The time between updates, from 0.01. The default is 1.

*--count* _N_
	Stop after this many updates.

*--max-peers* _N_
	Room for this many peers, up to 1048576. The default is 16384 more than the
	driver knows at the start; without BPF, the room grows.

*--no-bpf*
	Run on the counters.

# ENVIRONMENT

*NO_COLOR*
	If not empty, no colour is used.

*O2IBTOP_DEBUG*
	If set, libbpf's log is shown.

# EXIT STATUS

0 for success, 2 for wrong usage, and otherwise 1.

# EXAMPLES

```
o2ibtop --view peers --sort p99 --count 1
o2ibtop --peer 192.0.2.2@o2ib --count 1
```

# SEE ALSO

*o2ibctl*(8), *lnetctl*(8)
