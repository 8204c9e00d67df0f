// SPDX-License-Identifier: GPL-2.0
/* What the drivers of adapters, and of the interfaces on them, say after a device's name. */
#include <ctype.h>
#include <string.h>

#include "shapes.h"

static const struct shape mlx5[] = {
	{ "Link down", CLUE_LINK_DOWN, PORT },
	{ "Link up", CLUE_LINK_UP, PORT },
	{ "Port module event: *Cable unplugged", CLUE_LINK_DOWN, PORT },
	{ "Port module event: *Cable disabled", CLUE_LINK_DOWN, PORT },
	{ "Port module event: *Cable plugged", CLUE_LINK_UP, PORT },
	{ "Port module event[error]", CLUE_LINK_DOWN, PORT },
	{ "device's health compromised", CLUE_ADAPTER_FAULT, 0 },
	{ "Health issue observed*severity(3)", CLUE_ADAPTER_FAULT, 0 },
	{ "Health issue observed*) CRITICAL", CLUE_ADAPTER_FAULT, 0 },
	{ "Health issue observed*) ALERT", CLUE_ADAPTER_FAULT, 0 },
	{ "Health issue observed*) EMERGENCY", CLUE_ADAPTER_FAULT, 0 },
	{ "Health issue observed", CLUE_WARNING, 0 },
	{ "synd 0x%x: ", CLUE_ADAPTER_FAULT, ROLE_SYNDROME },
	{ "Fatal error %d detected", CLUE_ADAPTER_FAULT, 0 },
	{ "PCI slot is unavailable", CLUE_ADAPTER_FAULT, 0 },
	{ "PCI channel offline", CLUE_ADAPTER_FAULT, 0 },
	{ "handling bad device", CLUE_ADAPTER_FAULT, 0 },
	{ "Driver is in error state", CLUE_ADAPTER_FAULT, 0 },
	{ "starting health recovery", CLUE_ADAPTER_FAULT, 0 },
	{ "health recovery succeeded", CLUE_LINK_UP, PORT },
	{ "health recovery f", CLUE_ADAPTER_FAULT, 0 },
	{ "NIC IFC still", CLUE_ADAPTER_FAULT, 0 },
	{ "Issuing FW Reset", CLUE_ADAPTER_FAULT, 0 },
	{ "Sync Reset now", CLUE_DEVICE_GONE, 0 },
	{ "Sync Reset Unload", CLUE_DEVICE_GONE, 0 },
	{ "*timeout. Will cause a leak", CLUE_ADAPTER_FAULT, 0 },
	{ "*No done completion", CLUE_ADAPTER_FAULT, 0 },
	{ "*Firmware over %d MS in", CLUE_ADAPTER_FAULT, 0 },
	{ "*mlx5_pci_err_detected", CLUE_ADAPTER_FAULT, 0 },
	{ "*_one failed with error code", CLUE_ADAPTER_FAULT, 0 },
	{ "*recovered after timeout", CLUE_WARNING, 0 },
	{ "Waiting for FW ", CLUE_WARNING, 0 },
	{ "*op_mod(*) failed, status limits exceeded", CLUE_NO_RESOURCES, 0 },
	{ "*op_mod(*) failed, status no resources", CLUE_NO_RESOURCES, 0 },
	{ "*op_mod(*) failed, status", CLUE_WARNING, 0 },
	{ "WC error: %1", CLUE_FLUSH, STATUS | NO_PEER },
	{ "dump error cqe", CLUE_COMPLETION_ERROR, 0 },
	{ "Error cqe on cqn", CLUE_COMPLETION_ERROR, 0 },
	{ "CQ error on CQN", CLUE_ADAPTER_ERROR, 0 },
	{ "TX timeout ", CLUE_ADAPTER_ERROR, 0 },
	{ "High temperature on", CLUE_WARNING, 0 },
	{ "Detected insufficient power", CLUE_WARNING, 0 },
	{ "assert_", CLUE_NOTE, ROUTINE },
	{ "ext_synd ", CLUE_NOTE, ROUTINE },
	{ "severity %d", CLUE_NOTE, ROUTINE },
	{ "firmware version: ", CLUE_NOTE, ROLE_PROBE },
};

static const struct shape mlx4[] = {
	{ "*Link Down", CLUE_LINK_DOWN, PORT },
	{ "*Link Up", CLUE_LINK_UP, PORT },
	{ "Bad cable detected", CLUE_LINK_DOWN, PORT },
	{ "Unsupported cable detected", CLUE_LINK_DOWN, PORT },
	{ "Internal error ", CLUE_ADAPTER_FAULT, 0 },
	{ "device is going to be reset", CLUE_ADAPTER_FAULT, 0 },
	{ "device was reset successfully", CLUE_NOTE, 0 },
	{ "mlx4_restart_one was ended, ret=0", CLUE_LINK_UP, PORT },
	{ "Fail*to reset HCA", CLUE_ADAPTER_FAULT, 0 },
	{ "PCI can't be accessed", CLUE_ADAPTER_FAULT, 0 },
	{ "mlx4_pci_err_detected", CLUE_ADAPTER_FAULT, 0 },
	{ "*command 0x%x *timed out", CLUE_ADAPTER_FAULT, 0 },
	{ "command 0x%x failed", CLUE_WARNING, 0 },
	{ "%w failed (%d)", CLUE_ADAPTER_ERROR, 0 },
	{ "CQ * on CQN", CLUE_ADAPTER_ERROR, 0 },
	{ "EQ overrun on", CLUE_ADAPTER_ERROR, 0 },
	{ "*CQE completed in error", CLUE_COMPLETION_ERROR, 0 },
	{ "*TX timeout on queue", CLUE_ADAPTER_ERROR, 0 },
	{ "Temperature Threshold was", CLUE_WARNING, 0 },
	{ "Initializing 0", CLUE_NOTE, ROLE_PROBE },
};

static const struct shape hfi1[] = {
	{ "*QSFP module removed", CLUE_LINK_DOWN, PORT },
	{ "*8051: Link down", CLUE_LINK_DOWN, PORT },
	{ "*Unexpected link down", CLUE_LINK_DOWN, PORT },
	{ "*Neighbor link down message", CLUE_LINK_DOWN, PORT },
	{ "*downing link", CLUE_LINK_DOWN, PORT },
	{ "Link error: ", CLUE_LINK_DOWN, PORT },
	{ "logical state changed to PORT_DOWN", CLUE_LINK_DOWN, PORT },
	{ "logical state changed to PORT_ACTIVE", CLUE_LINK_UP, PORT },
	{ "*current ACTIVE, new OFFLINE", CLUE_LINK_DOWN, PORT },
	{ "*current ARMED, new ACTIVE", CLUE_LINK_UP, PORT },
	{ "8051: Link up", CLUE_LINK_UP, PORT },
	{ "QSFP not responding, giving up", CLUE_LINK_DOWN, PORT },
	{ "8051: Link width downgrade", CLUE_WARNING, 0 },
	{ "*QSFP *too ", CLUE_WARNING, 0 },
	{ "8051 host command %d timeout", CLUE_ADAPTER_FAULT, 0 },
	{ "Previous 8051 host command timed", CLUE_ADAPTER_FAULT, 0 },
	{ "*timeout starting 8051", CLUE_ADAPTER_FAULT, 0 },
	{ "Aborted freeze recovery", CLUE_ADAPTER_FAULT, 0 },
	{ "Time out waiting for SPC", CLUE_ADAPTER_FAULT, 0 },
	{ "Critical temperature reached", CLUE_ADAPTER_FAULT, 0 },
	{ "State Frozen", CLUE_ADAPTER_FAULT, 0 },
	{ "State Permanent Failure", CLUE_ADAPTER_FAULT, 0 },
	{ "CCE Error: ", CLUE_ADAPTER_ERROR, 0 },
	{ "Receive Error: ", CLUE_ADAPTER_ERROR, 0 },
	{ "PIO Error: ", CLUE_ADAPTER_ERROR, 0 },
	{ "SDMA *rror", CLUE_ADAPTER_ERROR, 0 },
	{ "Egress Error: ", CLUE_ADAPTER_ERROR, 0 },
	{ "8051 error: ", CLUE_ADAPTER_ERROR, 0 },
	{ "DCC Error: ", CLUE_WARNING, 0 },
	{ "timeout waiting for *link", CLUE_WARNING, 0 },
	{ "*Implementation: RTL", CLUE_NOTE, ROLE_PROBE },
};

/* bnxt_re, and bnxt_en under it */
static const struct shape bnxt[] = {
	{ "NIC Link is Down", CLUE_LINK_DOWN, PORT },
	{ "NIC Link is Up", CLUE_LINK_UP, PORT },
	{ "SFP+ module is shutdown", CLUE_LINK_DOWN, PORT },
	{ "*FW STALL Detected", CLUE_ADAPTER_FAULT, 0 },
	{ "*cmdq[*]=* timedout", CLUE_ADAPTER_FAULT, 0 },
	{ "*cmdq[*]=* status", CLUE_WARNING, 0 },
	{ "Detected firmware fatal", CLUE_ADAPTER_FAULT, 0 },
	{ "*irmware reset event", CLUE_ADAPTER_FAULT, 0 },
	{ "Firmware reset aborted", CLUE_ADAPTER_FAULT, 0 },
	{ "Unable to reset FW", CLUE_ADAPTER_FAULT, 0 },
	{ "PCI I/O error detected", CLUE_ADAPTER_FAULT, 0 },
	{ "Error (timeout: %d) msg", CLUE_ADAPTER_FAULT, 0 },
	{ "TX timeout detected", CLUE_ADAPTER_ERROR, 0 },
	{ "*CQ Process* Error", CLUE_COMPLETION_ERROR, 0 },
	{ "*CQ Processed Req", CLUE_COMPLETION_ERROR, 0 },
	{ "process_cqe error", CLUE_COMPLETION_ERROR, 0 },
	{ "Failed to create HW ", CLUE_NO_RESOURCES, 0 },
	{ "Failed to %w HW ", CLUE_ADAPTER_ERROR, 0 },
	{ "Chip temperature has gone", CLUE_WARNING, 0 },
	{ "Broadcom * found at mem", CLUE_NOTE, ROLE_PROBE },
};

/* irdma, and ice or i40e under it */
static const struct shape intel[] = {
	{ "NIC Link is Down", CLUE_LINK_DOWN, PORT },
	{ "NIC Link is Up", CLUE_LINK_UP, PORT },
	{ "NIC Link is up", CLUE_LINK_UP, PORT },
	{ "*Cannot start link", CLUE_LINK_DOWN, PORT },
	{ "Rx/Tx is disabled on this", CLUE_LINK_DOWN, PORT },
	{ "critical PE Error", CLUE_ADAPTER_FAULT, 0 },
	{ "HMC Error", CLUE_ADAPTER_FAULT, 0 },
	{ "*Request* reset", CLUE_ADAPTER_FAULT, 0 },
	{ "*Request Reset", CLUE_ADAPTER_FAULT, 0 },
	{ "reset %d failed", CLUE_ADAPTER_FAULT, 0 },
	{ "*unrecoverable", CLUE_ADAPTER_FAULT, 0 },
	{ "Firmware recovery mode", CLUE_ADAPTER_FAULT, 0 },
	{ "tx_timeout", CLUE_ADAPTER_ERROR, 0 },
	{ "Fake Tx hang detected", CLUE_WARNING, 0 },
	{ "abnormal ae_id", CLUE_COMPLETION_ERROR, 0 },
	{ "fatal QP event", CLUE_COMPLETION_ERROR, 0 },
	{ "*maj_err_code = ", CLUE_WARNING, 0 },
	{ "*[op_code=%d] status=", CLUE_WARNING, 0 },
	{ "modify_qp timed out", CLUE_ADAPTER_ERROR, 0 },
	{ "The DDP package was succ", CLUE_NOTE, ROLE_PROBE },
};

static const struct shape ipoib[] = {
	{ "transmit timeout", CLUE_ADAPTER_ERROR, 0 },
	{ "queue stopped %d", CLUE_NOTE, 0 },
	{ "*multicast join failed for", CLUE_NO_SUBNET, 0 },
	{ "ib_sa_%w failed", CLUE_NO_SUBNET, 0 },
	{ "P_Key 0x%x is not found", CLUE_NO_SUBNET, 0 },
	{ "*failed *event (status=", CLUE_COMPLETION_ERROR, 0 },
	{ "*post_send failed", CLUE_COMPLETION_ERROR, 0 },
	{ "*ailed to modify *QP to", CLUE_COMPLETION_ERROR, 0 },
	{ "packet len %d (> %d) too long", CLUE_WARNING, 0 },
	{ "mtu > %d will cause", CLUE_WARNING, 0 },
	{ "enabling connected mode will", CLUE_WARNING, 0 },
	{ "Link down", CLUE_LINK_DOWN, PORT },
	{ "Link up", CLUE_LINK_UP, PORT },
	{ "link becomes ready", CLUE_LINK_UP, PORT },
};

static const struct shape bond[] = {
	{ "now running without any active", CLUE_LINK_DOWN, PORT },
	{ "*making interface*the new active one", CLUE_LINK_UP, ROLE_FAILOVER },
	{ "*active interface up", CLUE_LINK_UP, ROLE_FAILOVER },
	{ "*link status definitely up", CLUE_LINK_UP, ROLE_FAILOVER },
	{ "*link status definitely down", CLUE_LEG_DOWN, 0 },
	{ "*link status ", CLUE_NOTE, 0 },
	{ "*No 802.3ad response", CLUE_WARNING, 0 },
};

/* A port speaks for any device under it. */
static const struct shape pci_port[] = {
	{ "*Uncorrect", CLUE_PCI_ERROR, 0 },
	{ "*containment event", CLUE_PCI_ERROR, 0 },
	{ "*device recovery failed", CLUE_PCI_ERROR, 0 },
	{ "*Slot(*): Link Down", CLUE_PCI_ERROR, 0 },
	{ "*Correct* error *received", CLUE_WARNING, 0 },
	{ "*PCIe Bus Error", CLUE_WARNING, 0 },
};

/* The RDMA core, the PCI core and the IOMMU speak in the adapter's name. */
static const struct shape core[] = {
	{ "*Port: %d Link DOWN", CLUE_LINK_DOWN, PORT },
	{ "*Port: %d Link ACTIVE", CLUE_LINK_UP, PORT },
	{ "*Port: %d Link ", CLUE_NOTE, 0 },
	{ "*PCIe Bus Error: severity=Uncorrect", CLUE_ADAPTER_FAULT, 0 },
	{ "*PCIe Bus Error", CLUE_WARNING, 0 },
	{ "*can't recover (", CLUE_ADAPTER_FAULT, 0 },
	{ "*error status/mask=", CLUE_NOTE, ROUTINE },
	{ "*Error of this Agent", CLUE_NOTE, ROUTINE },
	{ "*IO_PAGE_FAULT", CLUE_ADAPTER_ERROR, 0 },
	{ "*swiotlb buffer is full", CLUE_NO_RESOURCES, 0 },
	{ "*NETDEV WATCHDOG", CLUE_ADAPTER_ERROR, 0 },
	{ "probe *failed with error", CLUE_ADAPTER_FAULT, 0 },
};

static const struct chapter core_chapter = CHAPTER(core);

#define INDEX(name, ...)						\
	static const struct chapter name##_chapter = CHAPTER(name);	\
	static struct index name##_index = { .chapters = { &name##_chapter, __VA_ARGS__ } }

INDEX(mlx5, &core_chapter);
INDEX(mlx4, &core_chapter);
INDEX(hfi1, &core_chapter);
INDEX(bnxt, &core_chapter);
INDEX(intel, &core_chapter);
INDEX(ipoib);
INDEX(bond);
INDEX(pci_port);

/* How the first word of a line begins. In these, '#' is a digit. */
static const struct family {
	const char *start;
	struct index *index;
	bool rdma;
} families[] = {
	{ "mlx5", &mlx5_index, true },
	{ "mlx4", &mlx4_index, true },
	{ "hfi1", &hfi1_index, true },
	{ "bnxt_re", &bnxt_index, true },
	{ "bnxt_en", &bnxt_index, false },
	{ "irdma", &intel_index, true },
	{ "ice ", &intel_index, false },
	{ "i40e ", &intel_index, false },
	{ "ib#", &ipoib_index, true },
	{ "ibs#", &ipoib_index, true },
	{ "ibp#", &ipoib_index, true },
	{ "ibP#", &ipoib_index, true },
	{ "ibo#", &ipoib_index, true },
	{ "bond", &bond_index, false },
	{ "pcieport ", &pci_port_index, false },
};

/* udev names an RDMA device after its slot, which does not tell its driver. */
static struct index any_index = {
	.chapters = { &mlx5_chapter, &bnxt_chapter, &intel_chapter, &core_chapter },
};

const char *const device_marks[] = {
	"mlx5_core", "mlx4_core", "mlx4_en ", "mlx4_en:", "dump_cqe", "infiniband ", "hfi1 000",
	"bnxt_en ", "bnxt_re ", "ice 0000", "i40e 000", "pcieport", ": abnormal ae_id",
	"FW STALL", "critical PE Error", "transmit timeout", "multicast join", "_rec_get failed",
	" event (status=", "post_send failed", "to modify QP", "too long to send", "will cause mu",
	"is not found", "without any active", "active one", "interface up", "link status",
	"802.3ad response", ": NIC Link is", ": Link down",
	": Link up", "link becomes ready", NULL
};

static const struct family *family_of(const char *text)
{
	for (const struct family *family = families; family < families + ARRAY_SIZE(families);
	     family++) {
		size_t i = 0;

		while (family->start[i] &&
		       (family->start[i] == '#' ? isdigit(text[i]) : text[i] == family->start[i]))
			i++;
		if (!family->start[i])
			return family;
	}
	return NULL;
}

/* Steps over "hfi1_0: ", "poll_health:801:(pid 0): " and the like. */
static const char *skip_labels(const char *text)
{
	const char *pid = strstr(text, ":(pid ");

	if (pid && strstr(pid, "): "))
		return strstr(pid, "): ") + strlen("): ");
	for (;;) {
		size_t length = strcspn(text, " :");

		if (text[length] != ':' ||
		    !(family_of(text) || !strncmp(text, "QPLIB:", length + 1)))
			return text;
		text += length + 1 + strspn(text + length + 1, " ");
	}
}

bool device_line_open(const char *text, struct device_line *line)
{
	bool of_core = !strncmp(text, "infiniband ", strlen("infiniband "));
	const char *name = of_core ? text + strlen("infiniband ") : text;
	const struct family *family = family_of(name);
	const char *end = family || of_core ? strstr(name, ": ") : NULL;
	size_t first = strcspn(name, " :");

	if (!end)
		return false;
	line->index = family ? family->index : &any_index;
	line->rdma = !family || family->rdma;
	/* The driver's name is followed by the device's address, and perhaps by its interface. */
	if (name[first] == ' ' && name + first < end) {
		name += first + 1;
		first = strcspn(name, " ");
		first -= name + first > end;
	}
	snprintf(line->device, sizeof(line->device), "%.*s", (int)first, name);
	line->message = skip_labels(end + 2 + strspn(end + 2, " "));
	return true;
}
