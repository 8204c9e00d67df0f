// SPDX-License-Identifier: GPL-2.0
/* The causes in words. "The node" is a verdict's suspect. docs/why.md lists the names. */
#include "common/jsonout.h"
#include "verdict.h"

const struct cause all_causes[CAUSE_COUNT] = {
	[CAUSE_CRASH] = {
		"crash", "The node's kernel crashed, or failed an assertion.",
		"Keep its console log and crash dump, and restart it.", false },
	[CAUSE_DEVICE_REMOVED] = {
		"device_removed", "The node's RDMA device was removed, or has failed.",
		"Look at 'rdma link' and the kernel log on that node for a reset or an unloaded adapter driver.",
		false },
	[CAUSE_LINK_DOWN] = {
		"link_down", "The node's own link went down.",
		"Check its cable, switch port and address, with 'rdma link' and 'ip address'.",
		false },
	[CAUSE_POOL_EXHAUSTED] = {
		"pool_exhausted",
		"The node ran out of memory regions for bulk transfers, and its pool could not grow.",
		"Check its free memory, and compare 'o2ibctl pools' there with the adapter's limit on regions.",
		false },
	[CAUSE_NO_RESOURCES] = {
		"out_of_resources",
		"The node could not get the memory or the adapter queues that a connection needs.",
		"Check its free memory; lower peer_credits or conns_per_peer if the adapter's limits are the cause.",
		false },
	[CAUSE_REGISTRATION] = {
		"registration_failure",
		"The node's adapter could not register a buffer. Flushes after that are only its consequence.",
		"Look at the buffer's layout in the first error, and at the adapter's messages in that node's kernel log.",
		false },
	[CAUSE_LOCAL_ERROR] = {
		"local_error", "The node's own adapter refused or failed a request.",
		"Look for adapter, firmware or IOMMU errors in that node's kernel log.", false },
	[CAUSE_REMOTE_ERROR] = {
		"remote_error", "The peer's adapter received a request and refused it.",
		"Look at the peer's record of that moment: it may have withdrawn the buffer, or failed to register it.",
		false },
	[CAUSE_NO_LISTENER] = {
		"no_listener", "The peer is reachable, but nothing listens on the service port.",
		"Bring its net up ('lnetctl net show' there), and check that both ends have the same 'service' port, "
		TEXT_OF(O2IB_DEFAULT_SERVICE) " by default.",
		false },
	[CAUSE_PEER_STARTING] = {
		"peer_starting", "The peer listens, but its net is not ready for connections yet.",
		"Try again. If it lasts, see whether 'lnetctl net add' hangs on the peer.", false },
	[CAUSE_REFUSED_PORT] = {
		"refused_port",
		"The connection was refused because it came from an unprivileged port.",
		"Set use_privileged_port=1 on the node that connects, or require_privileged_port=0 on the one that refuses, which lets any user in.",
		false },
	[CAUSE_WRONG_NID] = {
		"wrong_nid", "The request reached an interface that does not have the NID asked for.",
		"Compare the net number and address with 'lnetctl list_nids' there. With several rails, check ARP with 'o2ibctl doctor'.",
		false },
	[CAUSE_INCOMPATIBLE] = {
		"incompatible_terms",
		"The two ends could not agree on a version, queue depth, fragment count or message size.",
		"Compare what was offered with what is allowed, and give both ends the same settings.",
		false },
	[CAUSE_PROTOCOL] = {
		"protocol_error", "A message broke the o2ib protocol.",
		"Compare the two ends' versions. Set cksum=1 on both to see whether data is damaged on the way.",
		false },
	[CAUSE_LOCAL_STALL] = {
		"local_stall",
		"The layers above the driver on this node are not taking the peer's messages.",
		"Look here for hung tasks, exhausted router buffers ('lnetctl routing show') and LNet delay rules.",
		false },
	[CAUSE_NOT_READY] = {
		"receiver_not_ready",
		"The peer's adapter answers, but had no receive buffer. No packets were lost.",
		"Look on the peer for starved CPUs or a hung driver; the fabric is not at fault.",
		false },
	[CAUSE_PEER_STALLED] = {
		"peer_stalled",
		"The peer's adapter takes messages, but the software above it does not answer.",
		"Look on the peer for hung tasks, a lack of memory or router buffers, and LNet delay rules.",
		false },
	[CAUSE_UNREACHABLE] = {
		"peer_unreachable", "The peer does not answer at all: it is down, or cut off.",
		"Check its power, console and link. If other peers are silent too, check the switch and the subnet manager.",
		false },
	[CAUSE_PACKET_LOSS] = {
		"packet_loss", "The peer is there, but the fabric loses packets.",
		"Read the error and discard counters of the ports on the path. On RoCE, check PFC and ECN.",
		false },
	[CAUSE_LARGE_FRAMES] = {
		"large_frames_dropped", "Small packets get through, and large ones do not.",
		"Compare the MTU of both ends and of every switch port between; 'ping -M do -s SIZE' finds the limit.",
		false },
	[CAUSE_CONGESTION] = {
		"congestion", "Packets arrive, but are held up on the way.",
		"Read the pause and wait counters of the ports on the path, and the CPU load of both ends.",
		false },
	[CAUSE_RESTARTED] = {
		"peer_restarted",
		"One end restarted, or its net did, so the connections of its earlier life are void.",
		"If that was not planned, read that node's uptime and its log from before.", false },
	[CAUSE_PEER_ERROR] = {
		"error_at_peer", "The peer ended the connection for an error that only it has seen.",
		"Run 'o2ibctl why' on the peer, or give its log to 'o2ibctl postmortem'.", false },
	[CAUSE_DEPTH] = {
		"depth_mismatch",
		"The two ends have different queue depths. A first attempt is rejected, and the retry at the lower depth connects.",
		"Nothing fails. To be rid of the rejects, give both ends the same peer_credits.",
		true },
	[CAUSE_TERMS] = {
		"terms_mismatch",
		"The two ends differ in version or fragment count. A first attempt is rejected, and the retry connects.",
		"Nothing fails. To be rid of the rejects, give both ends the same map_on_demand and version.",
		true },
	[CAUSE_STOPPED] = {
		"peer_stopped", "One end's net was stopped in good order.",
		"If that was not planned, find out who removed the net or unloaded the driver.",
		true },
	[CAUSE_REQUESTED] = {
		"closed_on_request", "The connection was closed because somebody asked for that.",
		"Nothing: the next message connects again.", true },
	[CAUSE_PEER_CLOSED] = {
		"closed_by_peer", "The peer closed the connection, and no message was lost.",
		"Nothing: the next message connects again. The peer's own record says why it closed.",
		true },
	[CAUSE_ABOVE] = {
		"above_the_driver", "A request failed above the driver, as when a server is slow.",
		"Read the Lustre messages of the server from that time.", false },
	[CAUSE_UNRECORDED] = {
		"not_recorded", "The first error is not in the evidence, only its consequences.",
		"Add the other end's record. On stock, use 'lctl dk', or set printk=+neterror for next time.",
		false },
};

struct json_object *cause_append_json(struct json_object *array, const struct cause *cause)
{
	struct json_object *object = jsonout_append(array);

	jsonout_string(object, "name", cause->name);
	jsonout_string(object, "meaning", cause->meaning);
	jsonout_string(object, "next_step", cause->next_step);
	return object;
}
