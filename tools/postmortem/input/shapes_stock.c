// SPDX-License-Identifier: GPL-2.0
/* The lines of stock ko2iblnd, and of the layers above it, in Lustre 2.10 to 2.17. */
#include <string.h>

#include "shapes.h"

/* Flags. Unless the first number is a STATUS, the two are what was offered and allowed. */
#define ROLE_MASK	0x0f
#define SENT		0x10
#define STATUS		0x20	/* of a completion, which decides the kind */
#define SECONDS		0x40
#define BYTES		0x80
#define STAMP		0x100
#define SKIPPED		0x200
#define SILENT		0x400
#define NO_PEER		ROLE_NEEDS_PEER

/* The first that fits is taken. */
static const struct shape {
	const char *text;
	enum clue_kind kind;
	unsigned int flags;
} shapes[] = {
	{ "Skipped %1 previous similar message", CLUE_NOTE, SKIPPED },

	/* Completions */
	{ "Tx -> %p cookie %c sending %d waiting %d: failed %1", CLUE_FLUSH, STATUS },
	{ "Rx from %p failed: %1", CLUE_FLUSH, STATUS },
	{ "RDMA (tx: *) failed: %1", CLUE_FLUSH, STATUS | NO_PEER },
	{ "FastReg failed: %1", CLUE_REGISTRATION, STATUS | NO_PEER },
	{ "Closing conn *to %p: error 0", CLUE_NOTE, 0 },
	{ "Closing conn *to %p: error %d", CLUE_CLOSED, 0 },
	{ "Closing conn *to %p", CLUE_NOTE, 0 },

	/* Timeouts. Only 2.15 says whether an active message was still being sent. */
	{ "Timed out tx: active_txs(WSQ:10*), %1 s", CLUE_WAIT_PEER, SECONDS | NO_PEER },
	{ "Timed out tx: active_txs(WSQ:*), %1 s", CLUE_WAIT_WIRE, SECONDS | NO_PEER },
	{ "Timed out tx: active_txs, %1 s", CLUE_WAIT_UNKNOWN, SECONDS | NO_PEER },
	{ "Timed out tx: tx_queue_nocred*, %1 s", CLUE_WAIT_WIRE, SECONDS | NO_PEER },
	{ "Timed out tx: tx_*, %1 s", CLUE_WAIT_CREDIT, SECONDS | NO_PEER },
	{ "Timed out RDMA with %p (%1", CLUE_WAIT_UNKNOWN, SILENT | ROLE_TIMEOUT_PEER },
	{ "Timed out tx for %p: %1 s", CLUE_WAIT_CONNECTION, SECONDS },
	{ "Timed out for RDMA connect request with %p", CLUE_NO_HANDSHAKE, 0 },

	/* Connecting */
	{ "%p: ADDR ERROR", CLUE_NO_ADDRESS, 0 },
	{ "%p: ROUTE ERROR", CLUE_NO_ROUTE, 0 },
	{ "%p: UNREACHABLE", CLUE_NO_HANDSHAKE, 0 },
	{ "%p: CONNECT ERROR", CLUE_NO_HANDSHAKE, 0 },
	{ "Can't resolve addr* for %p", CLUE_NO_ADDRESS, 0 },
	{ "Can't resolve route for %p", CLUE_NO_ROUTE, 0 },
	{ "Can't connect to %p", CLUE_LOCAL_ERROR, 0 },
	{ "Deleting messages for %p: connection failed", CLUE_ATTEMPT_FAILED, 0 },
	{ "ESTABLISHED*: %p", CLUE_OPENED, 0 },
	{ "%p DISCONNECTED", CLUE_NO_HANDSHAKE, 0 },
	{ "%p: ESTABLISHED (ignored)", CLUE_NOTE, 0 },
	{ "Abort reconnection of %p", CLUE_NOTE, 0 },
	{ "Detecting race between accepting and reconnecting", CLUE_NOTE, 0 },
	{ "peer %p - queue depth reduced", CLUE_NOTE, 0 },

	/* Rejects received. The line after the first of these gives the reason. */
	{ "%p: REJECTED %d cm_id * conn ", CLUE_NOTE, 0 },
	{ "%p: REJECTED %d", CLUE_REJECT_OTHER, 0 },
	{ "%p rejected: no listener at", CLUE_NO_LISTENER, 0 },
	{ "%p rejected: consumer defined fatal error", CLUE_REJECT_FATAL, 0 },
	{ "%p rejected: o2iblnd fatal error", CLUE_REJECT_FATAL, 0 },
	{ "%p rejected: o2iblnd no resources", CLUE_REJECT_RESOURCES, 0 },
	{ "%p rejected: o2iblnd version", CLUE_REJECT_TERMS, 0 },
	{ "%p rejected: o2iblnd reason 9", CLUE_REJECT_EARLY, 0 },
	{ "%p rejected: o2iblnd reason %d", CLUE_REJECT_OTHER, 0 },
	{ "%p rejected: tried too early", CLUE_REJECT_EARLY, 0 },
	{ "%p rejected: reason %d", CLUE_REJECT_OTHER, 0 },
	{ "%p: reconnect (queue depth)*queue_depth: %1/%2", CLUE_REJECT_DEPTH, 0 },
	{ "%p: *reconnect (*queue depth)*queue_depth: %1/%2", CLUE_REJECT_TERMS, 0 },
	{ "%p: *reconnect (*frag*max_frags: %1/%2", CLUE_REJECT_TERMS, 0 },
	{ "%p: *reconnect (conn race)", CLUE_REJECT_RACE, 0 },
	{ "%p: *reconnect (stale)", CLUE_REJECT_STALE, 0 },
	{ "%p: *reconnect (version negotiation)", CLUE_REJECT_TERMS, 0 },
	{ "%p: *reconnect (map_on_demand", CLUE_REJECT_TERMS, 0 },
	{ "%p: *reconnect (", CLUE_NOTE, 0 },

	/* Rejects sent */
	{ "Can't accept conn from %p, queue depth too large: %1 (<=%2", CLUE_REJECT_DEPTH, SENT },
	{ "Can't accept conn from %p (version %x): max_frags %1 *(%2", CLUE_REJECT_TERMS, SENT },
	{ "Can't accept conn from %p on *bad dst nid %l", CLUE_REJECT_NID, SENT },
	{ "Can't accept conn from %p on *bad dst nid", CLUE_REJECT_NID, SENT },
	{ "Can't accept conn from %p *nid %l not added yet", CLUE_REJECT_EARLY, SENT },
	{ "Can't accept conn from %p *nid %l not ready", CLUE_REJECT_EARLY, SENT },
	{ "Can't accept %p: message size %1 too big (%2", CLUE_REJECT_TERMS, SENT },
	{ "Can't accept %p: %d", CLUE_REJECT_RESOURCES, SENT },
	{ "%p: Can't accept: ", CLUE_REJECT_RESOURCES, SENT },
	{ "%p has incompatible *%1 (<=%2", CLUE_REJECT_TERMS, SENT },
	{ "%p max message size %1 too big (%2", CLUE_REJECT_TERMS, SENT },
	{ "%p replied version", CLUE_REJECT_TERMS, SENT },
	{ "peer_ni's port (%w:%d) is not privileged", CLUE_REJECT_PORT, SENT },
	{ "Peer's port (%w:%d) is not privileged", CLUE_REJECT_PORT, SENT },
	{ "Conn stale %p version %x/%x incarnation %d/%1", CLUE_RESTARTED, STAMP },
	{ "Stale connection request", CLUE_REJECT_STALE, SENT },
	{ "Conn race %p", CLUE_REJECT_RACE, SENT },
	{ "Short connection request", CLUE_REJECT_FATAL, SENT },
	{ "Can't parse connection request", CLUE_REJECT_FATAL, SENT },
	{ "Unexpected connreq msg type: %x from %p", CLUE_REJECT_FATAL, SENT },
	{ "Error *sending reject", CLUE_NOTE, 0 },

	/* Registration */
	{ "Failed to map mr %d/%d", CLUE_REGISTRATION, NO_PEER },
	{ "Can't map %1 bytes", CLUE_REGISTRATION, BYTES | NO_PEER },
	{ "Can't map %d pages", CLUE_REGISTRATION, NO_PEER },
	{ "Using FastReg with no GAPS support", CLUE_REGISTRATION, NO_PEER },
	{ "TX number of frags", CLUE_REGISTRATION, NO_PEER },
	{ "lacking enough sg entries", CLUE_REGISTRATION, NO_PEER },
	{ "Can't setup rdma for *%p", CLUE_LOCAL_ERROR, 0 },
	{ "Can't setup *%p", CLUE_REGISTRATION, 0 },
	{ "RDMA has too many fragments for peer* %p", CLUE_REGISTRATION, 0 },
	{ "Src buffer exhausted", CLUE_LOCAL_ERROR, NO_PEER },
	{ "Dst buffer exhausted", CLUE_LOCAL_ERROR, NO_PEER },
	{ "Using F* for registration", CLUE_NOTE, 0 },
	{ "using IB_MR_TYPE_SG_GAPS", CLUE_NOTE, 0 },

	/* Other errors on a connection */
	{ "Error %d posting transmit to %p", CLUE_LOCAL_ERROR, 0 },
	{ "posting transmit to %p", CLUE_LOCAL_ERROR, 0 },
	{ "Can't post rx for %p", CLUE_LOCAL_ERROR, 0 },
	{ "%p: ib_* failed", CLUE_LOCAL_ERROR, 0 },
	{ "%p: async CQ event type", CLUE_LOCAL_ERROR, 0 },
	{ "%p: Async QP event type 1", CLUE_LOCAL_ERROR, 0 },
	{ "%p: Async QP event type %d", CLUE_BAD_MESSAGE, 0 },
	{ "PUT_NACK from %p", CLUE_NOTE, 0 },
	{ "Bad credits from %p", CLUE_BAD_MESSAGE, 0 },
	{ "Unmatched completion type %x cookie %c from %p", CLUE_BAD_MESSAGE, 0 },
	{ "Unmatched PUT_ACK from %p", CLUE_BAD_MESSAGE, 0 },
	{ "Matching PUT_ACK from %p", CLUE_BAD_MESSAGE, 0 },
	{ "Error *unpacking rx from %p", CLUE_BAD_MESSAGE, 0 },
	{ "Stale rx from %p", CLUE_BAD_MESSAGE, 0 },
	{ "Bad IBLND message type %x from %p", CLUE_BAD_MESSAGE, 0 },
	{ "Bad connection reply from %p", CLUE_BAD_MESSAGE, 0 },
	{ "Can't unpack connack from %p", CLUE_BAD_MESSAGE, 0 },
	{ "Unexpected message %d from %p", CLUE_BAD_MESSAGE, 0 },
	{ "Immediate message from %p too big", CLUE_BAD_MESSAGE, 0 },
	/* These give the detail of one of the above, which follows. */
	{ "Bad checksum", CLUE_NOTE, NO_PEER },
	{ "Bad magic: ", CLUE_NOTE, NO_PEER },
	{ "Bad version: ", CLUE_NOTE, NO_PEER },
	{ "Bad nfrags: ", CLUE_NOTE, NO_PEER },
	{ "Bad src nid: ", CLUE_NOTE, NO_PEER },
	{ "Bad completion: ", CLUE_NOTE, NO_PEER },
	{ "Short message: ", CLUE_NOTE, NO_PEER },
	{ "Unknown message type %x", CLUE_NOTE, NO_PEER },

	/* The node itself */
	{ "Added LNI %l", CLUE_STARTED, 0 },
	{ "Removed LNI %l", CLUE_STOPPED, 0 },
	{ "%l: waiting for %d peers to disconnect", CLUE_STOP_WAITING, 0 },
	{ "Fatal device error for NI %l", CLUE_LINK_DOWN, 0 },
	{ "Port reactivated for NI %l", CLUE_LINK_UP, 0 },
	{ "Physical link changed", CLUE_NOTE, 0 },
	{ "%d local NIs in recovery (*): %l", CLUE_IN_RECOVERY, 0 },
	{ "Can't create QP: ", CLUE_NO_RESOURCES, 0 },
	{ "Failed to create CQ with", CLUE_NO_RESOURCES, 0 },
	{ "Can't create CMID for %n", CLUE_NO_RESOURCES, 0 },
	{ "Can't allocate new * pool", CLUE_POOL_FAILED, 0 },
	{ "Failed to allocate ib_fast_reg", CLUE_POOL_FAILED, 0 },
	{ "Failed to create FMR pool", CLUE_POOL_FAILED, 0 },
	{ "Can't allocate *for %n", CLUE_NO_RESOURCES, 0 },
	{ "Can't allocate tx pages", CLUE_NO_RESOURCES, 0 },
	{ "Can't get tx for *%n", CLUE_NO_RESOURCES, 0 },
	{ "Cannot allocate RX buffers", CLUE_NO_RESOURCES, 0 },
	{ "Kernel panic - ", CLUE_CRASH, 0 },
	{ "LBUG", CLUE_CRASH, 0 },
	{ "ASSERTION(*) failed", CLUE_CRASH, 0 },

	/* These follow an error code, a name or a time. */
	{ "*Received notification of device removal", CLUE_DEVICE_GONE, 0 },
	{ "*Request sent has *@%p:", CLUE_RPC_TIMEOUT, 0 },
	{ "*Connection to %w (at %p) was lost", CLUE_TARGET_LOST, ROLE_NAMES_TARGET },
	{ "*Connection restored to *(at %p)", CLUE_TARGET_RESTORED, 0 },
	{ "*evicting client at %p", CLUE_EVICTED, 0 },
	{ "*haven't heard from client *(at %p)", CLUE_EVICTED, 0 },
	{ "*A client on nid %p was evicted", CLUE_EVICTED, 0 },
	{ "*This client was evicted by %w", CLUE_EVICTED, ROLE_NEEDS_TARGET },
};

static enum clue_kind kind_of_status(long long status, enum clue_kind shape)
{
	if (status == O2IB_WC_WR_FLUSH_ERR)
		return CLUE_FLUSH;
	switch (status) {
	case O2IB_WC_RETRY_EXC_ERR:
	case O2IB_WC_RESP_TIMEOUT_ERR:
		return CLUE_RETRIES;
	case O2IB_WC_RNR_RETRY_EXC_ERR:
		return CLUE_NOT_READY;
	case O2IB_WC_MW_BIND_ERR:
		return CLUE_REGISTRATION;
	case O2IB_WC_BAD_RESP_ERR:
	case O2IB_WC_REM_INV_REQ_ERR:
	case O2IB_WC_REM_ACCESS_ERR:
	case O2IB_WC_REM_OP_ERR:
	case O2IB_WC_REM_ABORT_ERR:
		return CLUE_REMOTE_ERROR;
	default:
		return shape == CLUE_REGISTRATION ? shape : CLUE_LOCAL_ERROR;
	}
}

/* Stock writes -1 for what it was not told. */
static __u32 amount(long long number)
{
	return number > 0 && number <= 0x7fffffff ? number : 0;
}

static void read_numbers(const struct shape *shape, const struct match *match,
			 struct reading *reading)
{
	struct clue *clue = reading->clues;
	long long first = match->numbers[0];

	if (shape->flags & STATUS) {
		clue->kind = kind_of_status(first, shape->kind);
		reading->may_be_longer = first == 1 || first == 2;
	} else if (shape->flags & SECONDS) {
		clue->seconds = amount(first);
	} else if (shape->flags & SILENT) {
		clue->silent = amount(first);
	} else if (shape->flags & BYTES) {
		clue->bytes = amount(first);
	} else if (shape->flags & STAMP) {
		clue->stamp = first;
	} else if (shape->flags & SKIPPED) {
		reading->skipped = amount(first);
		reading->count = 0;
	} else {
		clue->offered = amount(first);
		clue->allowed = amount(match->numbers[1]);
	}
}

bool shapes_read_stock(const struct message *message, struct reading *reading)
{
	const struct shape *shape = shapes;
	struct match match;

	while (!message_matches(message, shape->text, &match))
		if (++shape == shapes + ARRAY_SIZE(shapes))
			return false;
	*reading = (struct reading) {
		.clues[0] = {
			.kind = shape->kind,
			.local = match.local,
			.peer = match.peer,
			.count = 1,
			.sent = shape->flags & SENT,
			.stock = true,
			.cookie = match.cookie,
		},
		.count = 1,
		.role = shape->flags & ROLE_MASK,
		.target = hash_string(0, match.words[0]),
	};
	/* The line has only an address, so the network is taken from the node later. */
	if (shape->kind == CLUE_REJECT_PORT)
		reading->clues[0].peer = parse_nid(format_text("%s@o2ib", match.words[0]).s);
	read_numbers(shape, &match, reading);
	return true;
}
