/* SPDX-License-Identifier: GPL-2.0 */
/* What an event or a log line says, in terms that both drivers share. */
#ifndef DIAGNOSIS_CLUE_H
#define DIAGNOSIS_CLUE_H

#include "common/base.h"

struct json_object;

/* As X(SYMBOL, "name"). The names are released. */
#define CLUE_KINDS(X)								\
	/* Of the node itself; these need no peer */				\
	X(CLUE_STARTED,		"interface_started")				\
	X(CLUE_STOPPED,		"interface_stopped")				\
	X(CLUE_STOP_WAITING,	"stop_waiting")					\
	X(CLUE_LINK_DOWN,	"link_down")					\
	X(CLUE_LINK_UP,		"link_up")					\
	X(CLUE_DEVICE_GONE,	"device_removed")				\
	X(CLUE_POOL_FAILED,	"pool_growth_failed")				\
	X(CLUE_NO_RESOURCES,	"no_resources")					\
	X(CLUE_CRASH,		"crash")					\
	/* The same, and only logs have them */					\
	X(CLUE_ADAPTER_FAULT,	"adapter_failed")				\
	X(CLUE_ADAPTER_ERROR,	"adapter_error")				\
	X(CLUE_COMPLETION_ERROR, "completion_error")				\
	X(CLUE_PCI_ERROR,	"pci_error")					\
	X(CLUE_LEG_DOWN,	"bond_leg_down")				\
	X(CLUE_NO_SUBNET,	"subnet_query_failed")				\
	X(CLUE_MODULE_MISMATCH,	"module_mismatch")				\
	X(CLUE_MODULE_REFUSED,	"module_refused")				\
	X(CLUE_LOAD_FAILED,	"module_not_loaded")				\
	X(CLUE_NO_INTERFACE,	"interface_missing")				\
	X(CLUE_BAD_SETTING,	"bad_setting")					\
	X(CLUE_START_FAILED,	"start_failed")					\
	X(CLUE_LOCKUP,		"lockup")					\
	X(CLUE_CPU_STALL,	"cpu_stalled")					\
	X(CLUE_HUNG_TASK,	"task_hung")					\
	X(CLUE_NO_MEMORY,	"out_of_memory")				\
	X(CLUE_KERNEL_WARNING,	"kernel_warning")				\
	X(CLUE_SLOW_SERVICE,	"service_slow")					\
	X(CLUE_SELF_PING,	"own_interface_unanswered")			\
	X(CLUE_IN_RECOVERY,	"interface_in_recovery")			\
	/* Connecting */							\
	X(CLUE_NO_ADDRESS,	"address_unresolved")				\
	X(CLUE_NO_ROUTE,	"route_unresolved")				\
	X(CLUE_NO_HANDSHAKE,	"handshake_unanswered")				\
	X(CLUE_ATTEMPT_FAILED,	"attempt_failed")				\
	X(CLUE_OPENED,		"connection_opened")				\
	X(CLUE_RESTARTED,	"peer_restarted")				\
	/* Rejects; @sent says by which end */					\
	X(CLUE_NO_LISTENER,	"rejected_no_listener")				\
	X(CLUE_REJECT_DEPTH,	"rejected_queue_depth")				\
	X(CLUE_REJECT_TERMS,	"rejected_terms")				\
	X(CLUE_REJECT_PORT,	"rejected_unprivileged_port")			\
	X(CLUE_REJECT_NID,	"rejected_wrong_nid")				\
	X(CLUE_REJECT_EARLY,	"rejected_too_early")				\
	X(CLUE_REJECT_RESOURCES, "rejected_no_resources")			\
	X(CLUE_REJECT_RACE,	"rejected_race")				\
	X(CLUE_REJECT_STALE,	"rejected_stale")				\
	X(CLUE_REJECT_FATAL,	"rejected_fatal")				\
	X(CLUE_REJECT_OTHER,	"rejected")					\
	/* Errors on a connection; stock names no peer in some */		\
	X(CLUE_RETRIES,		"retries_exceeded")				\
	X(CLUE_NOT_READY,	"receiver_not_ready")				\
	X(CLUE_REMOTE_ERROR,	"remote_error")					\
	X(CLUE_LOCAL_ERROR,	"local_error")					\
	X(CLUE_REGISTRATION,	"registration_failed")				\
	X(CLUE_BAD_MESSAGE,	"bad_message")					\
	X(CLUE_FLUSH,		"flushed")					\
	/* Timeouts, by what was waited for */					\
	X(CLUE_WAIT_CONNECTION,	"timeout_connection")				\
	X(CLUE_WAIT_CREDIT,	"timeout_credit")				\
	X(CLUE_WAIT_REGION,	"timeout_region")				\
	X(CLUE_WAIT_WIRE,	"timeout_wire")					\
	X(CLUE_WAIT_PEER,	"timeout_peer")					\
	X(CLUE_WAIT_UNKNOWN,	"timeout")					\
	/* Ends */								\
	X(CLUE_CLOSED_HERE,	"closed_on_request")				\
	X(CLUE_CLOSED_BY_PEER,	"closed_by_peer")				\
	X(CLUE_CLOSED,		"closed_by_error")				\
	X(CLUE_MESSAGES_FAILED,	"messages_failed")				\
	/* The pace of a connection that works */				\
	X(CLUE_STARVED,		"node_starved")					\
	X(CLUE_SLOW_PATH,	"slow_path")					\
	X(CLUE_STALLS,		"sends_stalled")				\
	X(CLUE_LATE_ANSWERS,	"answers_stalled")				\
	X(CLUE_STEADY,		"steady")					\
	/* Seen only on a live node */						\
	X(CLUE_HELD,		"receives_held")				\
	X(CLUE_SLOW_WIRE,	"slow_wire")					\
	X(CLUE_PORT_LOSS,	"port_losing_packets")				\
	X(CLUE_PORT_MTU,	"port_mtu_too_low")				\
	/* Traffic that got through */						\
	X(CLUE_DELIVERED,	"delivered")					\
	/* From the layers above */						\
	X(CLUE_RPC_TIMEOUT,	"request_failed")				\
	X(CLUE_TARGET_LOST,	"target_lost")					\
	X(CLUE_TARGET_RESTORED,	"target_restored")				\
	X(CLUE_EVICTED,		"evicted")					\
	X(CLUE_RPC_UNSENT,	"request_not_sent")				\
	X(CLUE_RPC_NET_ERROR,	"request_network_error")			\
	X(CLUE_RPC_REFUSED,	"request_refused")				\
	X(CLUE_BULK_FAILED,	"bulk_failed")					\
	X(CLUE_BAD_CHECKSUM,	"bad_checksum")					\
	X(CLUE_NO_TARGET,	"target_unavailable")				\
	X(CLUE_TARGET_RECOVERY,	"target_in_recovery")				\
	X(CLUE_TARGET_READY,	"target_recovered")				\
	/* From LNet */								\
	X(CLUE_NO_PING,		"recovery_ping_failed")				\
	X(CLUE_PEER_IN_RECOVERY, "peer_in_recovery")				\
	X(CLUE_MESSAGE_DROPPED,	"message_dropped")				\
	X(CLUE_ROUTE_DOWN,	"route_down")					\
	X(CLUE_ROUTE_UP,	"route_up")					\
	X(CLUE_NO_PATH,		"no_route")					\
	/* A message from the peer arrived */					\
	X(CLUE_HEARD,		"peer_heard")					\
	/* An error whose words are not known */				\
	X(CLUE_UNEXPLAINED,	"unknown_error")				\
	/* Amiss, and it fails nothing by itself */				\
	X(CLUE_WARNING,		"warning")					\
	/* Worth showing, and no evidence of anything */			\
	X(CLUE_NOTE,		"note")

#define CLUE_AS_SYMBOL(symbol, name) symbol,
enum clue_kind { CLUE_KINDS(CLUE_AS_SYMBOL) CLUE_KIND_COUNT };

/* A field that is not known is 0. */
struct clue {
	double time;		/* in seconds; clues that are judged together share a clock */
	__u64 local;		/* the NID of the end that saw it */
	__u64 peer;
	enum clue_kind kind;
	__u32 count;		/* how many times it happened, or messages failed; at least 1 */
	__u32 offered;		/* a reject's depth or other term */
	__u32 allowed;
	__u32 bytes;		/* that a delivery, error or timeout had on the wire */
	__u32 mtu;		/* of the path, where a connection opens or fails */
	__u32 port_mtu;		/* and of @local's port then */
	float seconds;		/* how long a delivery was on the wire, or a timeout waited */
	float silent;		/* at a timeout, how long since the peer's last message */
	__u64 stamp;		/* the peer's; of CLUE_STARTED, the interface's own */
	__u32 conn;		/* a serial number on that node */
	__u32 qp, peer_qp;
	bool sent;		/* a reject or a refusal that @local sent */
	bool stock;		/* stock logs no connection that opens, and no traffic */
	bool dialled;		/* @local began the connection that opened */
	bool alone;		/* the pace of @local's other peers was good */
	__u64 fits;		/* the causes that a pace leaves open */
	__u64 cookie;
	char *text;		/* what was seen, printable; the clue's owner frees it */
};

const char *clue_kind_name(enum clue_kind kind);

/* How directly a kind of clue points to a cause. From WEIGHT_NEGOTIATION on, it is trouble. */
enum clue_weight {
	WEIGHT_NONE,
	WEIGHT_ORDERLY,		/* somebody asked for it */
	WEIGHT_NEGOTIATION,	/* a reject that a retry gets round */
	WEIGHT_CONSEQUENCE,	/* any fault leads to it */
	WEIGHT_HINT,
	WEIGHT_TIMEOUT,
	WEIGHT_SYMPTOM,
	WEIGHT_ERROR,		/* from here on, the clue names the fault */
	WEIGHT_FAULT,
	WEIGHT_LINK,
	WEIGHT_DEVICE,
	WEIGHT_CRASH,
};

extern const enum clue_weight clue_weights[];

static inline enum clue_weight clue_weight(const struct clue *clue)
{
	return clue_weights[clue->kind];
}

/* Whether it is a pace other than steady. */
static inline bool clue_is_pace(const struct clue *clue)
{
	return clue->kind >= CLUE_STARVED && clue->kind < CLUE_STEADY;
}

/* Whether it shows no more than that an answer did not come. These take turns in one fault. */
bool clue_is_silence(const struct clue *clue);

/*
 * Whether it is a fault of a node that may have silenced it, and may as well have nothing
 * to do with the network.
 */
bool clue_is_doubt(const struct clue *clue);

/* Whether it needed more than a small frame; and whether a delivery must have been resent. */
bool clue_is_large(const struct clue *clue);
bool clue_is_slow(const struct clue *clue);

/* By the names of trace/o2ib_names.h: a received reject, and a wait in a stage. */
enum clue_kind clue_kind_of_reject(const char *reason);
enum clue_kind clue_kind_of_stage(const char *stage);

/*
 * Reads an event of common/recorder/event.h, timed by its "unix_ns". Returns how many
 * clues it gave: a close also gives its flushes and the messages that it failed.
 */
#define CLUES_PER_EVENT 3
size_t clues_from_event(struct json_object *event, struct clue clues[CLUES_PER_EVENT]);

/* An event in plain words, printable and without its NIDs. The caller frees it. */
char *event_sentence(struct json_object *event);

#endif
