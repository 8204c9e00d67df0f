// SPDX-License-Identifier: GPL-2.0
/* The causes in words. "The node" is a verdict's suspect. docs/why.md lists the names. */
#include "common/jsonout.h"
#include "verdict.h"

const struct cause all_causes[CAUSE_COUNT] = {
	[CAUSE_CRASH] = {
		"crash", "The node's kernel crashed, or failed an assertion.",
		"Keep its console log and crash dump, and restart it.", false },
	[CAUSE_ADAPTER] = {
		"adapter_failed",
		"The node's own adapter, its firmware or its PCI link failed.",
		"Keep the adapter's lines for its vendor, check its firmware and temperature, and reset it or restart the node.",
		false },
	[CAUSE_DEVICE_REMOVED] = {
		"device_removed", "The node's RDMA device was removed, or has failed.",
		"Look at 'rdma link' and the kernel log on that node for a reset or an unloaded adapter driver.",
		false },
	[CAUSE_LINK_DOWN] = {
		"link_down", "The node's own link went down.",
		"Check its cable, switch port and address, with 'rdma link' and 'ip address'.",
		false },
	[CAUSE_MODULE_MISMATCH] = {
		"module_mismatch",
		"A module did not load, because it was built for another RDMA stack or kernel than the one that runs.",
		"Build it against the stack in use, whether the kernel's own, MOFED or DOCA. 'o2ibctl doctor' compares them.",
		false },
	[CAUSE_NOT_LOADED] = {
		"module_not_loaded",
		"LNet could not load the driver: it is not installed for this kernel, or the kernel refused it.",
		"Run 'modprobe ko2iblnd' there to see why. With Secure Boot it needs a signature.",
		false },
	[CAUSE_NO_INTERFACE] = {
		"interface_missing",
		"The net did not start: its interface was missing or down, had no address, or had no RDMA device.",
		"Compare the net's interface with 'ip address' and 'rdma link' there, and start LNet only once it is up.",
		false },
	[CAUSE_BAD_SETTING] = {
		"bad_setting",
		"LNet or the driver refused a setting.",
		"Correct what the first error names, in /etc/modprobe.d or /etc/lnet.conf.",
		false },
	[CAUSE_START_FAILED] = {
		"start_failed",
		"The net did not start, and the evidence does not say why.",
		"See that its interface is up and has an address, and run 'o2ibctl doctor' there.",
		false },
	[CAUSE_LOCKUP] = {
		"cpu_lockup",
		"A CPU of the node was stuck in the kernel.",
		"Read the stack trace after that line, which shows where.",
		false },
	[CAUSE_NO_MEMORY] = {
		"out_of_memory",
		"The node ran out of memory.",
		"See in the kernel's report what held the memory, and limit jobs with cgroups.",
		false },
	[CAUSE_KERNEL_WARNING] = {
		"kernel_warning",
		"Lustre, the driver or the RDMA stack found a fault in its own workings, and went on.",
		"Keep the lines and any stack trace for a bug report.",
		false },
	[CAUSE_PCI] = {
		"pci_error",
		"A PCI device of the node had an error that was not corrected. It may not be the adapter.",
		"Find the device with 'lspci -s ADDRESS' there.",
		false },
	[CAUSE_NO_SUBNET] = {
		"subnet_manager",
		"The subnet manager did not answer the node, or refused it.",
		"Check the port with 'ibstat', the subnet manager with 'sminfo', and the partition's key.",
		false },
	[CAUSE_UNHEALTHY] = {
		"interface_unhealthy",
		"LNet doubts the node's own interface: sends from it fail.",
		"Check its port and address, and its health in 'lnetctl net show -v 4'.",
		false },
	[CAUSE_MTU] = {
		"mtu_mismatch",
		"One end's MTU fell below that of the connection, so large packets were dropped.",
		"Give both interfaces the same MTU, and find out what changed it.",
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
	[CAUSE_STARVED] = {
		"node_starved",
		"The node's CPUs are taken, so the driver and its interrupts run late.",
		"Look on that node for real-time tasks and busy CPUs, with 'top' and 'ps -eo cls,pcpu,comm'; in a guest, for steal time.",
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
	[CAUSE_SLOW_PATH] = {
		"slow_path", "Every message is acknowledged late, even the smallest.",
		"Read the rate and the pause and wait counters of the ports on the path. If the path is a long one, raise slow_path_ms.",
		false },
	[CAUSE_PEER_SLOW] = {
		"peer_slow", "The peer answers, but stands still again and again.",
		"Run 'o2ibctl why' on the peer: it knows whether its CPUs are taken.", false },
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
	[CAUSE_BROKE] = {
		"connection_broke",
		"The connection broke. Nobody asked for that, and neither end recorded an error first.",
		"Read the error counters of the ports on the path, and the adapters' lines in both kernel logs.",
		false },
	[CAUSE_CHECKSUM] = {
		"bad_checksum",
		"The data of a bulk transfer did not match its checksum.",
		"Read the rest of that line, which may say where it changed. A file that is written through mmap can cause it.",
		false },
	[CAUSE_ROUTER] = {
		"router_down",
		"The route through this router went down: the router does not answer, or has lost its other net.",
		"Look at the router's console, and at 'lnetctl net show' there.",
		false },
	[CAUSE_NO_PATH] = {
		"no_route",
		"LNet had no usable route for a message: the routers are down, or the routes or nets are not set up for it.",
		"Compare 'lnetctl route show -v' and 'lnetctl net show' at both ends and on the routers.",
		false },
	[CAUSE_NOT_SENT] = {
		"request_not_sent",
		"A request did not leave the node in time: it waited for a connection or for credits. That does not show a slow server.",
		"Look at that node's link and at 'lnetctl peer show -v' there, and ping the peer. On stock, 'lctl dk' has the attempts to connect.",
		false },
	[CAUSE_TRANSFER] = {
		"transfer_failed",
		"A transfer between the two failed in the network. The evidence does not say at which end, or why.",
		"Add the other end's log. On stock, 'lctl dk' has the driver's error, or set printk=+neterror for next time.",
		false },
	[CAUSE_NO_TARGET] = {
		"target_unavailable",
		"The server answers, but the target was not mounted there, as during a failover.",
		"See which server has the target, and why it left this one.",
		false },
	[CAUSE_TARGET_RESTARTED] = {
		"target_restarted",
		"A target was started again, and its clients had to recover.",
		"If that was not planned, read the earlier log of the server that had it.",
		false },
	[CAUSE_SLOW_SERVER] = {
		"server_slow",
		"The server had the requests, and was too slow to answer them. The network is not shown to be at fault.",
		"Check its storage, its load and the stack traces of its threads. They may wait for a lock that a lost client holds.",
		false },
	[CAUSE_HUNG_TASK] = {
		"task_hung",
		"A task was blocked for minutes, and the evidence does not say on what.",
		"Read its stack trace. If it waits for a server, add that server's log.",
		false },
	[CAUSE_UNEXPLAINED] = {
		"unexplained",
		"The driver, LNet or the adapter logged an error that this tool cannot explain.",
		"Read the first error and the lines around it; --timeline has them all.",
		false },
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
