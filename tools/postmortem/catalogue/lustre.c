// SPDX-License-Identifier: GPL-2.0
/*
 * What the layers above LNet say of the network, from Lustre 2.10 to master. A line that
 * ends in a request's description takes its peer, target and job from that.
 */
#include "shapes.h"

#define SERVER	ROLE_OF_SERVER
/* The client may say the same, so this tells which end has the target. */
#define SERVES	(SERVER | SENT)

static const struct shape shapes[] = {
	{ "Skipped %1 previous similar message", CLUE_NOTE, SKIPPED },
	{ "LBUG", CLUE_CRASH, TRACE },
	{ "ASSERTION(*) failed", CLUE_CRASH, TRACE },
	{ "dumping log to ", CLUE_NOTE, ROUTINE },
	{ "network initialisation failed", CLUE_START_FAILED, 0 },
	{ "Can't load module '", CLUE_LOAD_FAILED, 0 },

	/* Requests */
	{ "Request sent has timed out for sent delay", CLUE_RPC_UNSENT, 0 },
	{ "Request sent has failed due to network error", CLUE_RPC_NET_ERROR, 0 },
	{ "Request sent has ", CLUE_RPC_TIMEOUT, 0 },
	{ "request replay timed out", CLUE_RPC_TIMEOUT, 0 },
	{ "lock timed out (enqueued at", CLUE_RPC_TIMEOUT, 0 },
	{ "LNetPut(%p, *) failed", CLUE_RPC_NET_ERROR, 0 },
	{ "cannot find peer ", CLUE_NO_PATH, 0 },
	{ "No NID found for ", CLUE_NO_PATH, 0 },
	{ "*LNetM%w failed", CLUE_NO_RESOURCES, 0 },
	{ "*: operation %w to node %p failed: rc = -107", CLUE_RPC_REFUSED, 0 },
	{ "*: operation *_connect to node %p failed: rc = -19", CLUE_NO_TARGET, 0 },
	{ "*: operation *_connect to node %p failed", CLUE_RPC_REFUSED, 0 },
	{ "*: operation %w to node %p failed: rc = -19", CLUE_NO_TARGET, 0 },
	{ "*: operation %w to node * failed", CLUE_WARNING, 0 },
	{ "send limit expired", CLUE_RPC_UNSENT, 0 },
	{ "IMP_CLOSED", CLUE_NOTE, 0 },
	{ "IMP_INVALID", CLUE_NOTE, 0 },
	{ "invalidate in flight", CLUE_NOTE, 0 },
	{ "still on %w list", CLUE_NOTE, 0 },
	{ "Unexpectedly long timeout", CLUE_WARNING, 0 },
	{ "*: Unregistering RPCs found", CLUE_WARNING, 0 },
	{ "* waiting for callback (", CLUE_WARNING, 0 },
	{ "*: ping failed: ", CLUE_WARNING, 0 },
	{ "Got rc %d from cancel RPC", CLUE_WARNING, 0 },
	{ "ldlm_cli_cancel_list: ", CLUE_WARNING, 0 },
	{ "*: no connections available", CLUE_WARNING, 0 },

	/* Bulk transfers */
	{ "event type %d, status 0", CLUE_NOTE, ROUTINE },
	{ "event type %d, status %d, service", CLUE_WARNING, 0 },
	{ "event type %d, status %d, ", CLUE_BULK_FAILED, NO_PEER },
	{ "network error on bulk", CLUE_BULK_FAILED, 0 },
	{ "timeout on bulk", CLUE_BULK_FAILED, 0 },
	{ "truncated bulk", CLUE_BULK_FAILED, 0 },
	{ "bulk * failed", CLUE_BULK_FAILED, 0 },
	{ "Reconnect on bulk", CLUE_BULK_FAILED, 0 },
	{ "Eviction on bulk", CLUE_BULK_FAILED, 0 },
	{ "*: failed bulk transfer with %p", CLUE_BULK_FAILED, 0 },
	{ "*: Bulk IO %w error with *(at %p)", CLUE_BULK_FAILED, 0 },
	{ "*BAD %w CHECKSUM*from %p", CLUE_BAD_CHECKSUM, 0 },
	{ "dumping checksum data to", CLUE_NOTE, 0 },
	{ "redo for recoverable error", CLUE_WARNING, 0 },
	{ "*dirty page discard: ", CLUE_WARNING, 0 },

	/* LNet's self-test, which stands where Lustre does */
	{ "LNet event status %d type", CLUE_NOTE, 0 },
	{ "Client RPC done: *peer %p, status", CLUE_NOTE, 0 },
	{ "Server RPC * done: *peer %p, status", CLUE_NOTE, 0 },
	{ "Client RPC expired: *peer %p", CLUE_MESSAGE_DROPPED, 0 },
	{ "BRW RPC to %p f", CLUE_MESSAGE_DROPPED, 0 },
	{ "BRW bulk %w failed for RPC from %p", CLUE_MESSAGE_DROPPED, 0 },
	{ "Bulk transfer *%p", CLUE_MESSAGE_DROPPED, 0 },
	{ "Unable to ping %p", CLUE_MESSAGE_DROPPED, 0 },
	{ "Bulk data from %p is corrupted", CLUE_BAD_CHECKSUM, 0 },
	{ "Bad data in page", CLUE_WARNING, 0 },
	{ "%d pings have failed", CLUE_WARNING, 0 },
	{ "Session expired! ", CLUE_WARNING, 0 },

	/* A client and its targets */
	{ "*Connection to %w (at %p) was lost", CLUE_TARGET_LOST, ROLE_NAMES_TARGET },
	{ "*Connection restored to *(at %p)", CLUE_TARGET_RESTORED, 0 },
	{ "*This client was evicted by %w", CLUE_EVICTED, ROLE_NEEDS_TARGET },
	{ "Evicted from %w (at *) after server handle", CLUE_TARGET_RECOVERY, ROLE_NEEDS_TARGET },
	{ "*changed server handle from", CLUE_NOTE, 0 },
	{ "Reconnect to * failed due bad handle", CLUE_WARNING, 0 },
	{ "*: connection denied by", CLUE_WARNING, 0 },
	{ "*went back in time (transno", CLUE_WARNING, 0 },
	{ "*version recovery fails", CLUE_WARNING, 0 },
	{ "Version mismatch during replay", CLUE_WARNING, 0 },
	{ "*dump the log upon eviction", CLUE_NOTE, 0 },
	{ "*: namespace resource * refcount nonzero", CLUE_NOTE, ROUTINE },
	{ "setting import * INACTIVE by admin", CLUE_NOTE, 0 },

	/* A server and its clients */
	{ "*evicting client at %p", CLUE_EVICTED, SERVER },
	{ "*haven't heard from client *(at %p)", CLUE_EVICTED, SERVER },
	{ "*A client on nid %p was evicted", CLUE_EVICTED, SERVER },
	{ "client (nid %p) * AST *evict it", CLUE_EVICTED, SERVER },
	{ "*: evicting * admin", CLUE_WARNING, SERVER },
	{ "*ot available for connect from %p", CLUE_NO_TARGET, SERVES },
	{ "*: Client *(at %p) reconnect", CLUE_HEARD, SERVER },
	{ "*: Client *(at %p) refused conn", CLUE_HEARD, SERVER },
	{ "*: Denying connection for new client *(at %p)", CLUE_HEARD, SERVER },
	{ "*: Rejecting reconnect from *(at %p)", CLUE_HEARD, SERVER },
	{ "*: already connected client *(at %p)", CLUE_HEARD, SERVER },
	{ "*: Export * already connecting from %p", CLUE_HEARD, SERVER },
	{ "*: Received * connection from %p", CLUE_HEARD, SERVER },
	{ "ldlm_cancel from %p arrived at", CLUE_HEARD, SERVER },
	{ "*: Client * seen on new nid", CLUE_WARNING, SERVER },
	{ "lock on d%w export", CLUE_NOTE, SERVER },
	{ "dropping reply", CLUE_WARNING, SERVER },
	{ "*end reply failed, maybe", CLUE_WARNING, SERVER },

	/* A server that is slow */
	{ "Request took longer than estimated", CLUE_SLOW_SERVICE, SERVER },
	{ "Dropping timed-out request from %p", CLUE_SLOW_SERVICE, SERVER },
	{ "*Dropping timed-out %w from %p", CLUE_SLOW_SERVICE, SERVER },
	{ "Could*add any time", CLUE_SLOW_SERVICE, SERVER },
	{ "Already past deadline", CLUE_SLOW_SERVICE, SERVER },
	{ "Slow req_in handling", CLUE_SLOW_SERVICE, SERVER },
	{ "*is not able to keep up with request", CLUE_SLOW_SERVICE, SERVER },
	{ "*is processing requests too slowly", CLUE_SLOW_SERVICE, SERVER },
	{ "*unhealthy - request has been waiting", CLUE_SLOW_SERVICE, SERVER },
	{ "*ervice thread pid %d was inactive", CLUE_SLOW_SERVICE, TRACE },
	{ "*ervice thread pid %d %w after", CLUE_NOTE, SERVER },
	{ "earlyQ=%d reqQ=", CLUE_NOTE, SERVER },
	{ "All * request buffers busy", CLUE_WARNING, SERVER },
	{ "Can't allocate incoming request", CLUE_NO_RESOURCES, SERVER },

	/* A target that was started again */
	{ "*: Will be in recovery for", CLUE_TARGET_RECOVERY, SERVES },
	{ "*: in recovery but waiting for the first", CLUE_TARGET_RECOVERY, SERVES },
	{ "*: Recovery already passed deadline", CLUE_TARGET_RECOVERY, SERVES },
	{ "*: recovery is timed out", CLUE_TARGET_RECOVERY, SERVES },
	{ "*recovery is aborted", CLUE_TARGET_RECOVERY, SERVES },
	{ "*: Aborting recovery", CLUE_TARGET_RECOVERY, SERVES },
	{ "*: extended recovery timer reach", CLUE_TARGET_RECOVERY, SERVES },
	{ "*: disconnecting %1 stale clients", CLUE_EVICTED, COUNT | SERVER },
	{ "*: disconnect stale client", CLUE_NOTE, SERVER },
	{ "*: Recovery over after", CLUE_TARGET_READY, SERVER },
	{ "not permitted during recovery", CLUE_NOTE, SERVER },
	{ "*: Imperative Recovery ", CLUE_NOTE, SERVER },
	{ "Failing over ", CLUE_NOTE, SERVER },
	{ "server umount * complete", CLUE_NOTE, SERVER },
};

const struct chapter lustre_chapter = CHAPTER(shapes);
