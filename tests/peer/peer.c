// SPDX-License-Identifier: GPL-2.0
/*
 * An RDMA endpoint that knows no protocol and does as its input says. It reads
 * one command a line: see commands[]. Bytes are in hex, with "-" for none.
 *
 * Lines of output are empty or "MILLISECONDS ID WORD...". ID 0 is the answer to a
 * command, "ok" and any result. Other IDs are connections, and their news:
 *
 *   request PARAMETERS HEX    a listener was called
 *   response PARAMETERS HEX   a call was accepted; "establish" confirms it
 *   rejected STATUS HEX
 *   established, disconnected, failed EVENT
 *   message HEX               the receive has been posted again
 *   sent STATUS, written STATUS
 *
 * A command that cannot be carried out ends the program.
 */
#include <arpa/inet.h>
#include <err.h>
#include <linux/types.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CONNS		4096	/* in all: an ID is never used again */
#define RECV_SIZE	4096
#define SEND_SIZE	8192
#define SENDS		32
#define ARENA_SIZE	(2 << 20)
#define LINE_SIZE	(2 * ARENA_SIZE + 256)
#define PRIVATE_MAX	196
#define CQ_SIZE		8192

#define ACCESS		(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

/* A work request's id is its connection's, over one of these or a receive's index. */
#define WORK_SEND	0xffffffffU
#define WORK_WRITE	0xfffffffeU

/* The QP is not the CM's, so that a call can be used before it is confirmed. */
struct conn {
	unsigned int id;
	struct rdma_cm_id *cm;
	struct ibv_qp *qp;
	struct ibv_mr *mr;	/* the send buffers, then the receives */
	unsigned int sends;
};

static struct rdma_event_channel *cm_channel;
static struct ibv_comp_channel *cq_channel;
static struct rdma_cm_id *listener;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_mr *arena;	/* what is written from, and to */
static struct conn conns[CONNS];
static unsigned int last_id;
static char *words;		/* what is left of the command */

static void check(int failed, const char *what)
{
	if (failed > 0)
		errno = failed;
	if (failed)
		err(EXIT_FAILURE, "%s", what);
}

static void *need(void *made, const char *what)
{
	check(made ? 0 : -1, what);
	return made;
}

static void say(unsigned int id, const char *word)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("\n%ld %u %s", now.tv_sec * 1000 + now.tv_nsec / 1000000, id, word);
}

static void say_bytes(const void *data, size_t len)
{
	const unsigned char *byte = data;

	fputs(len ? " " : " -", stdout);
	for (; len; len--, byte++) {
		putchar_unlocked("0123456789abcdef"[*byte >> 4]);
		putchar_unlocked("0123456789abcdef"[*byte & 15]);
	}
}

static char *take_word(void)
{
	char *word = strsep(&words, " ");

	if (!word)
		errx(EXIT_FAILURE, "too few words");
	return word;
}

static __u64 take_number(__u64 max)
{
	char *word = take_word(), *end;
	__u64 number = strtoull(word, &end, 0);

	if (end == word || *end || number > max)
		errx(EXIT_FAILURE, "bad number %s", word);
	return number;
}

static unsigned int nibble(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static size_t take_bytes(void *to, size_t room)
{
	const char *hex = take_word();
	size_t i, len = strlen(hex) / 2;
	unsigned char *bytes = to;

	if (len > room)
		errx(EXIT_FAILURE, "%zu bytes do not fit in %zu", len, room);
	for (i = 0; i < len; i++)
		bytes[i] = nibble(hex[2 * i]) << 4 | nibble(hex[2 * i + 1]);
	return len;
}

static struct sockaddr *take_address(struct sockaddr_in *addr)
{
	*addr = (struct sockaddr_in) { .sin_family = AF_INET };
	if (!inet_aton(take_word(), &addr->sin_addr))
		errx(EXIT_FAILURE, "bad address");
	addr->sin_port = htons(take_number(UINT16_MAX));
	return (struct sockaddr *)addr;
}

static struct conn *take_conn(void)
{
	struct conn *conn = &conns[take_number(last_id)];

	if (!conn->cm)
		errx(EXIT_FAILURE, "no such connection");
	return conn;
}

/* OFFSET LENGTH */
static char *take_range(size_t *len)
{
	size_t offset = take_number(ARENA_SIZE);

	*len = take_number(ARENA_SIZE - offset);
	return (char *)arena->addr + offset;
}

static struct ibv_mr *create_region(size_t size)
{
	void *bytes = need(aligned_alloc(sysconf(_SC_PAGESIZE), size), "aligned_alloc");

	return need(ibv_reg_mr(pd, bytes, size, IBV_ACCESS_LOCAL_WRITE), "ibv_reg_mr");
}

static struct conn *create_conn(struct rdma_cm_id *cm)
{
	if (++last_id == CONNS)
		errx(EXIT_FAILURE, "too many connections");
	conns[last_id] = (struct conn) { .id = last_id, .cm = cm };
	cm->context = &conns[last_id];
	return cm->context;
}

static char *receive_buffer(const struct conn *conn, size_t index)
{
	return (char *)conn->mr->addr + (size_t)SENDS * SEND_SIZE + index * RECV_SIZE;
}

static void post_receive(struct conn *conn, __u32 index)
{
	struct ibv_sge sge = { (uintptr_t)receive_buffer(conn, index), RECV_SIZE, conn->mr->lkey };
	struct ibv_recv_wr *bad, wr = {
		.wr_id = (__u64)conn->id << 32 | index,
		.sg_list = &sge,
		.num_sge = 1,
	};

	check(ibv_post_recv(conn->qp, &wr, &bad), "ibv_post_recv");
}

static void move_qp(struct conn *conn, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	check(rdma_init_qp_attr(conn->cm, &attr, &mask), "rdma_init_qp_attr");
	check(ibv_modify_qp(conn->qp, &attr, mask), "ibv_modify_qp");
}

static void start_qp(struct conn *conn)
{
	move_qp(conn, IBV_QPS_INIT);
	move_qp(conn, IBV_QPS_RTR);
	move_qp(conn, IBV_QPS_RTS);
}

/* RECEIVES RNR_RETRIES HEX: make the QP, and what to tell the other end. */
static struct rdma_conn_param take_terms(struct conn *conn)
{
	static char private_data[PRIVATE_MAX];
	__u32 i, receives = take_number(CQ_SIZE);
	struct rdma_conn_param param = { .flow_control = 1, .retry_count = 7 };
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { SENDS, receives + 1, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};

	conn->mr = create_region((size_t)SENDS * SEND_SIZE + (size_t)receives * RECV_SIZE);
	conn->qp = need(ibv_create_qp(pd, &attr), "ibv_create_qp");
	move_qp(conn, IBV_QPS_INIT);
	for (i = 0; i < receives; i++)
		post_receive(conn, i);

	param.qp_num = conn->qp->qp_num;
	param.rnr_retry_count = take_number(7);
	param.private_data = private_data;
	param.private_data_len = take_bytes(private_data, sizeof(private_data));
	return param;
}

/* An id with no channel does each step within the call. */
static void do_connect(void)
{
	struct rdma_conn_param param;
	struct sockaddr_in addr;
	struct rdma_cm_id *cm;
	int on = 1;

	check(rdma_create_id(NULL, &cm, NULL, RDMA_PS_TCP), "rdma_create_id");
	check(rdma_set_option(cm, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &on, sizeof(on)),
	      "rdma_set_option");
	check(rdma_bind_addr(cm, take_address(&addr)), "rdma_bind_addr");
	check(rdma_resolve_addr(cm, NULL, take_address(&addr), 10000), "rdma_resolve_addr");
	check(rdma_resolve_route(cm, 10000), "rdma_resolve_route");
	check(rdma_migrate_id(cm, cm_channel), "rdma_migrate_id");
	param = take_terms(create_conn(cm));
	check(rdma_connect(cm, &param), "rdma_connect");
	printf(" %u", last_id);
}

static void do_establish(void)
{
	check(rdma_establish(take_conn()->cm), "rdma_establish");
}

/* The QP falls silent, as if its disconnect had been lost. */
static void do_forget(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };

	check(ibv_modify_qp(take_conn()->qp, &attr, IBV_QP_STATE), "ibv_modify_qp");
}

static void do_listen(void)
{
	struct sockaddr_in addr;

	check(rdma_create_id(cm_channel, &listener, NULL, RDMA_PS_TCP), "rdma_create_id");
	check(rdma_bind_addr(listener, take_address(&addr)), "rdma_bind_addr");
	check(rdma_listen(listener, 0), "rdma_listen");
}

static void do_accept(void)
{
	struct conn *conn = take_conn();
	struct rdma_conn_param param = take_terms(conn);

	start_qp(conn);
	check(rdma_accept(conn->cm, &param), "rdma_accept");
}

static void do_reject(void)
{
	struct conn *conn = take_conn();
	char record[PRIVATE_MAX];

	check(rdma_reject(conn->cm, record, take_bytes(record, sizeof(record))), "rdma_reject");
}

/* The CM disconnects, or rejects, whatever the id still has. */
static void do_close(void)
{
	struct conn *conn = take_conn();

	check(rdma_destroy_id(conn->cm), "rdma_destroy_id");
	if (conn->qp) {
		void *bytes = conn->mr->addr;

		check(ibv_destroy_qp(conn->qp), "ibv_destroy_qp");
		check(ibv_dereg_mr(conn->mr), "ibv_dereg_mr");
		free(bytes);
	}
	*conn = (struct conn) {};
}

static void post(struct conn *conn, __u32 work, struct ibv_send_wr *wr, struct ibv_sge sge)
{
	struct ibv_send_wr *bad;

	wr->wr_id = (__u64)conn->id << 32 | work;
	wr->sg_list = &sge;
	wr->num_sge = !!sge.length;
	check(ibv_post_send(conn->qp, wr, &bad), "ibv_post_send");
}

static void do_send(void)
{
	struct conn *conn = take_conn();
	char *bytes = (char *)conn->mr->addr + (size_t)(conn->sends++ % SENDS) * SEND_SIZE;
	struct ibv_send_wr wr = { .invalidate_rkey = take_number(UINT32_MAX) };
	size_t len = take_bytes(bytes, SEND_SIZE);

	wr.opcode = wr.invalidate_rkey ? IBV_WR_SEND_WITH_INV : IBV_WR_SEND;
	post(conn, WORK_SEND, &wr, (struct ibv_sge) { (uintptr_t)bytes, len, conn->mr->lkey });
}

static void do_write(void)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_RDMA_WRITE };
	struct conn *conn = take_conn();
	size_t len;
	char *bytes = take_range(&len);

	wr.wr.rdma.rkey = take_number(UINT32_MAX);
	wr.wr.rdma.remote_addr = take_number(UINT64_MAX);
	post(conn, WORK_WRITE, &wr, (struct ibv_sge) { (uintptr_t)bytes, len, arena->lkey });
}

static void do_expose(void)
{
	__u64 address = take_number(UINT64_MAX);
	struct ibv_mr *mr = ibv_reg_mr_iova2(pd, arena->addr, ARENA_SIZE, address, ACCESS);

	need(mr, "ibv_reg_mr_iova2");
	printf(" %u", mr->rkey);
}

static void do_store(void)
{
	take_bytes(arena->addr, ARENA_SIZE);
}

static void do_fill(void)
{
	size_t len;
	char *bytes = take_range(&len);

	memset(bytes, (int)take_number(UINT8_MAX), len);
}

static void do_load(void)
{
	size_t len;
	char *bytes = take_range(&len);

	say_bytes(bytes, len);
}

static const struct command {
	const char *name;
	void (*run)(void);
} commands[] = {
	{ "connect", do_connect },	/* FROM PORT TO PORT RECEIVES RNR_RETRIES HEX: ID */
	{ "establish", do_establish },	/* ID */
	{ "listen", do_listen },	/* ADDRESS PORT */
	{ "accept", do_accept },	/* ID RECEIVES RNR_RETRIES HEX */
	{ "reject", do_reject },	/* ID HEX */
	{ "close", do_close },		/* ID */
	{ "forget", do_forget },	/* ID */
	{ "send", do_send },		/* ID KEY HEX; a KEY other than 0 is invalidated */
	{ "write", do_write },		/* ID OFFSET LENGTH KEY ADDRESS */
	{ "expose", do_expose },	/* ADDRESS that the arena is to have: KEY */
	{ "store", do_store },		/* HEX for the start of the arena */
	{ "fill", do_fill },		/* OFFSET LENGTH BYTE */
	{ "load", do_load },		/* OFFSET LENGTH: HEX */
	{}
};

static void obey(char *line)
{
	const struct command *command = commands;
	const char *name;

	words = line;
	name = take_word();
	while (command->name && strcmp(command->name, name))
		command++;
	if (!command->name)
		errx(EXIT_FAILURE, "unknown command %s", name);
	say(0, "ok");
	command->run();
}

static void read_commands(void)
{
	static char input[LINE_SIZE];
	static size_t held;
	ssize_t got = read(STDIN_FILENO, input + held, sizeof(input) - held);
	char *line = input, *end = input + held;

	if (got <= 0)
		exit(got ? EXIT_FAILURE : EXIT_SUCCESS);
	held += got;
	while ((end = memchr(end, '\n', input + held - end))) {
		*end++ = '\0';
		obey(line);
		line = end;
	}
	held -= line - input;
	if (line != input)
		memmove(input, line, held);
}

static void report_completion(const struct ibv_wc *wc)
{
	struct conn *conn = &conns[wc->wr_id >> 32];
	__u32 work = wc->wr_id;

	if (!conn->qp)
		return;
	if (work == WORK_SEND || work == WORK_WRITE) {
		say(conn->id, work == WORK_SEND ? "sent" : "written");
		printf(" %d", wc->status);
	} else if (wc->status == IBV_WC_SUCCESS) {
		say(conn->id, "message");
		say_bytes(receive_buffer(conn, work), wc->byte_len);
		post_receive(conn, work);
	}
}

static void drain_cq(void)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(cq, 1, &wc) > 0)
		report_completion(&wc);
}

static void read_cq_event(void)
{
	void *context;

	check(ibv_get_cq_event(cq_channel, &cq, &context), "ibv_get_cq_event");
	ibv_ack_cq_events(cq, 1);
	check(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
	drain_cq();
}

static void report_call(struct conn *conn, const char *word, const struct rdma_conn_param *param)
{
	say(conn->id, word);
	printf(" %u %u %u %u %u %u", ntohs(rdma_get_dst_port(conn->cm)),
	       param->responder_resources, param->initiator_depth, param->flow_control,
	       param->retry_count, param->rnr_retry_count);
	say_bytes(param->private_data, param->private_data_len);
}

static void report_cm_event(const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct conn *conn = event->id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		report_call(create_conn(event->id), "request", param);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		start_qp(conn);
		report_call(conn, "response", param);
		break;
	case RDMA_CM_EVENT_REJECTED:
		say(conn->id, "rejected");
		printf(" %d", event->status);
		say_bytes(param->private_data, param->private_data_len);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		say(conn->id, "established");
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		say(conn->id, "disconnected");
		break;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		break;
	default:
		if (!conn)
			errx(EXIT_FAILURE, "listener: %s", rdma_event_str(event->event));
		say(conn->id, "failed");
		printf(" %s", rdma_event_str(event->event));
	}
}

/* What arrived before a disconnect is reported before it. */
static void read_cm_event(void)
{
	struct rdma_cm_event *event;

	check(rdma_get_cm_event(cm_channel, &event), "rdma_get_cm_event");
	drain_cq();
	report_cm_event(event);
	rdma_ack_cm_event(event);
}

static void open_first_device(void)
{
	struct ibv_context **devices = need(rdma_get_devices(NULL), "rdma_get_devices");

	cm_channel = need(rdma_create_event_channel(), "rdma_create_event_channel");
	cq_channel = need(ibv_create_comp_channel(devices[0]), "ibv_create_comp_channel");
	cq = need(ibv_create_cq(devices[0], CQ_SIZE, NULL, cq_channel, 0), "ibv_create_cq");
	check(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
	pd = need(ibv_alloc_pd(devices[0]), "ibv_alloc_pd");
	arena = create_region(ARENA_SIZE);
	rdma_free_devices(devices);
}

/* Commands come last, since a close takes its id's pending events away. */
int main(void)
{
	struct pollfd fds[] = { { .events = POLLIN }, { .events = POLLIN }, { .events = POLLIN } };

	open_first_device();
	fds[0].fd = cq_channel->fd;
	fds[1].fd = cm_channel->fd;
	fds[2].fd = STDIN_FILENO;
	setvbuf(stdout, need(malloc(LINE_SIZE), "malloc"), _IOFBF, LINE_SIZE);

	while (poll(fds, 3, -1) > 0) {
		if (fds[0].revents)
			read_cq_event();
		if (fds[1].revents)
			read_cm_event();
		if (fds[2].revents)
			read_commands();
		putchar('\n');
		fflush(stdout);
	}
	err(EXIT_FAILURE, "poll");
}
