// SPDX-License-Identifier: GPL-2.0
/* Names are released: add to a list, never change it. */
#include "page.h"

const struct column iface_values[] = {
	{ O2IB_IFACE_LINK_AGE, { "ni_link_age_seconds", "Time since the link last changed." } },
	{ O2IB_IFACE_PEERS, { "ni_peers", "Peers that the interface knows." } },
	{}
};

const struct column iface_counters[] = {
	{ O2IB_COUNT_SENT, { "sent_messages_total", "Messages sent." } },
	{ O2IB_COUNT_SENT_BYTES, { "sent_bytes_total", "Payload sent." } },
	{ O2IB_COUNT_RECEIVED, { "received_messages_total", "Messages received." } },
	{ O2IB_COUNT_RECEIVED_BYTES, { "received_bytes_total", "Payload received." } },
	{ O2IB_COUNT_FAILED, { "failed_messages_total", "Messages that failed." } },
	{ O2IB_COUNT_BAD_MESSAGES,
	  { "bad_messages_total", "Messages from peers that broke the protocol." } },
	{ O2IB_COUNT_TIMEOUTS, { "timeouts_total", "Messages that ran out of time." } },
	{ O2IB_COUNT_ATTEMPTS, { "connect_attempts_total", "Attempts to connect." } },
	{ O2IB_COUNT_FAILED_ATTEMPTS,
	  { "connect_failures_total", "Attempts to connect that failed." } },
	{ O2IB_COUNT_CONNECTIONS,
	  { "connections_opened_total", "Connections opened, by either end." } },
	{ O2IB_COUNT_LOST,
	  { "connections_lost_total", "Open connections that ended in a fault." } },
	{ O2IB_COUNT_REJECTS_SENT,
	  { "rejects_sent_total", "Requests to connect that this node rejected." } },
	{ O2IB_COUNT_REJECTS_RECEIVED,
	  { "rejects_received_total", "Requests to connect that peers rejected." } },
	{ O2IB_COUNT_RACES, { "connect_races_total", "Times that both ends dialled at once." } },
	{ O2IB_COUNT_RESTARTS,
	  { "peer_restarts_total", "Peers that came back with a new stamp." } },
	{ O2IB_COUNT_LINK_DOWNS, { "link_downs_total", "Times that the link went down." } },
	{ O2IB_COUNT_CREDIT_WAITS, { "credit_waits_total", "Waits for a credit." } },
	{ O2IB_COUNT_CREDIT_WAIT_NS,
	  { "credit_wait_seconds_total", "Time that connections waited for credits." } },
	{ O2IB_COUNT_REGION_WAITS, { "region_waits_total", "Waits for a memory region." } },
	{ O2IB_COUNT_REGION_WAIT_NS,
	  { "region_wait_seconds_total", "Time that connections waited for regions." } },
	{ O2IB_COUNT_FAILED_COMPLETIONS,
	  { "failed_completions_total", "Work requests that failed, without flushes." } },
	{ O2IB_COUNT_FLUSHES,
	  { "flushed_completions_total", "Work requests flushed by a close." } },
	{ O2IB_COUNT_NOT_READY,
	  { "receiver_not_ready_total", "Sends that failed for want of a receive at the peer." } },
	{ O2IB_COUNT_ACKED_SMALL,
	  { "small_sends_acked_total", "Sends of up to 1 KiB that arrived." } },
	{ O2IB_COUNT_ACKED_LARGE, { "large_sends_acked_total", "Larger sends that arrived." } },
	{ O2IB_COUNT_UNACKED_SMALL,
	  { "small_sends_lost_total", "Sends of up to 1 KiB that were never acknowledged." } },
	{ O2IB_COUNT_UNACKED_LARGE,
	  { "large_sends_lost_total", "Larger sends that were never acknowledged." } },
	{ O2IB_COUNT_REGISTRATIONS, { "registrations_total", "Sinks registered." } },
	{ O2IB_COUNT_REGISTRATION_FAILURES,
	  { "registration_failures_total", "Sinks that could not be registered." } },
	{ O2IB_COUNT_INVALIDATED_HERE,
	  { "local_invalidations_total", "Keys that this node invalidated." } },
	{ O2IB_COUNT_INVALIDATED_BY_PEER,
	  { "remote_invalidations_total", "Keys that peers invalidated." } },
	{ O2IB_COUNT_COPIES, { "sink_copies_total", "Sinks that were filled by copying." } },
	{ O2IB_COUNT_COPIED_BYTES, { "sink_copy_bytes_total", "Payload that was so copied." } },
	{ O2IB_COUNT_WRITTEN_RW, { "sources_rw_total", "Sources written through the RDMA core." } },
	{ O2IB_COUNT_WRITTEN_DIRECT, { "sources_direct_total", "Sources written directly." } },
	{}
};

const struct column peer_values[] = {
	{ O2IB_PEER_OPEN, { "peer_connections", "Open connections to the peer." } },
	{ O2IB_PEER_WAITING,
	  { "peer_waiting_messages", "Messages that wait for a connection to the peer." } },
	{ O2IB_PEER_SILENT, { "peer_silent_seconds", "Time since the peer was last heard." } },
	{}
};

const struct column peer_counters[] = {
	{ O2IB_COUNT_SENT, { "peer_sent_messages_total", "Messages sent to the peer." } },
	{ O2IB_COUNT_SENT_BYTES, { "peer_sent_bytes_total", "Payload sent to the peer." } },
	{ O2IB_COUNT_RECEIVED,
	  { "peer_received_messages_total", "Messages received from the peer." } },
	{ O2IB_COUNT_RECEIVED_BYTES,
	  { "peer_received_bytes_total", "Payload received from the peer." } },
	{ O2IB_COUNT_FAILED,
	  { "peer_failed_messages_total", "Messages to or from the peer that failed." } },
	{ O2IB_COUNT_TIMEOUTS,
	  { "peer_timeouts_total", "Messages to or from the peer that ran out of time." } },
	{ O2IB_COUNT_FAILED_ATTEMPTS,
	  { "peer_connect_failures_total", "Attempts to connect to the peer that failed." } },
	{ O2IB_COUNT_LOST,
	  { "peer_connections_lost_total", "Connections to the peer that ended in a fault." } },
	{ O2IB_COUNT_REJECTS_SENT,
	  { "peer_rejects_sent_total", "Requests of the peer that this node rejected." } },
	{ O2IB_COUNT_REJECTS_RECEIVED,
	  { "peer_rejects_received_total", "Requests that the peer rejected." } },
	{ O2IB_COUNT_CREDIT_WAIT_NS,
	  { "peer_credit_wait_seconds_total", "Time spent waiting for the peer's credits." } },
	{}
};

const struct column pool_values[] = {
	{ O2IB_POOL_SIZE, { "pool_regions", "Memory regions in the pool." } },
	{ O2IB_POOL_IN_USE, { "pool_regions_in_use", "Regions in use." } },
	{ O2IB_POOL_PEAK,
	  { "pool_peak_regions_in_use", "The most regions that were in use at once." } },
	{ O2IB_POOL_WAITERS,
	  { "pool_waiting_connections", "Connections that wait for a region." } },
	{ O2IB_POOL_WAITS, { "pool_waits_total", "Times that the pool was empty." } },
	{ O2IB_POOL_GROWN, { "pool_regions_added_total", "Regions added." } },
	{ O2IB_POOL_SHRUNK, { "pool_regions_removed_total", "Regions given back." } },
	{ O2IB_POOL_FAILURES,
	  { "pool_growth_failures_total", "Times that the pool could not grow." } },
	{ O2IB_POOL_BYTES, { "pool_memory_bytes", "An estimate of the pool's memory." } },
	{ O2IB_POOL_SENDS, { "pool_send_buffers", "Shared send buffers." } },
	{ O2IB_POOL_SENDS_IN_USE, { "pool_send_buffers_in_use", "Send buffers in use." } },
	{ O2IB_POOL_SEND_WAITS,
	  { "pool_send_buffer_waits_total", "Times that a connection found no send buffer." } },
	{ O2IB_POOL_RECEIVES, { "pool_receive_buffers", "Shared receive buffers." } },
	{ O2IB_POOL_RECEIVES_POSTED,
	  { "pool_receive_buffers_posted", "Receive buffers that wait for a message." } },
	{ O2IB_POOL_RECEIVES_IN_USE,
	  { "pool_receive_buffers_in_use", "Receive buffers that hold a message." } },
	{ O2IB_POOL_RECEIVE_WAITS,
	  { "pool_receive_buffer_waits_total", "Times that a shared queue found no buffer." } },
	{ O2IB_POOL_RECEIVE_SHORTAGES,
	  { "pool_receive_shortages_total", "Times that a shared queue ran low." } },
	{ O2IB_POOL_BUFFER_FAILURES,
	  { "pool_buffer_growth_failures_total", "Times that buffers could not be added." } },
	{}
};

const struct column device_values[] = {
	{ O2IB_DEVICE_CONNS,
	  { "device_connections", "Connections on the device. Each has a queue pair." } },
	{ O2IB_DEVICE_MAX_QPS,
	  { "device_max_queue_pairs", "Queue pairs that the device allows." } },
	{ O2IB_DEVICE_REGIONS, { "device_regions", "The driver's memory regions on the device." } },
	{ O2IB_DEVICE_MAX_REGIONS, { "device_max_regions", "Regions that the device allows." } },
	{}
};
