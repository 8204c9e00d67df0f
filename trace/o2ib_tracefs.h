/* SPDX-License-Identifier: GPL-2.0 */
/* How each kind of field in o2ib_fields.h is stored in a trace buffer, and printed. */
#ifndef O2IB_TRACEFS_H
#define O2IB_TRACEFS_H

#define O2IB_LIST_msg_type		O2IB_MSG_TYPES
#define O2IB_LIST_reject		O2IB_REJECT_REASONS
#define O2IB_LIST_fault			O2IB_FAULTS
#define O2IB_LIST_opcode		O2IB_OPCODES
#define O2IB_LIST_wc_status		O2IB_WC_STATUSES
#define O2IB_LIST_cause			O2IB_CAUSES
#define O2IB_LIST_misfit		O2IB_MISFITS
#define O2IB_LIST_stage			O2IB_STAGES
#define O2IB_LIST_shortage		O2IB_SHORTAGES
#define O2IB_LIST_state			O2IB_STATES
#define O2IB_LIST_closer		O2IB_CLOSERS
#define O2IB_LIST_blame			O2IB_BLAMES
#define O2IB_LIST_link			O2IB_LINKS
#define O2IB_LIST_device_change		O2IB_DEVICE_CHANGES
#define O2IB_LIST_pace			O2IB_PACES
#define O2IB_AS_PAIR(symbol, value, name) { value, name },

#define O2IB_DECLARE(kind, name, ...)	O2IB_DECLARE_##kind(name)
#define O2IB_DECLARE_NID(name)		__field(u64, name)
#define O2IB_DECLARE_U64(name)		__field(u64, name)
#define O2IB_DECLARE_U32(name)		__field(u32, name)
#define O2IB_DECLARE_X32(name)		__field(u32, name)
#define O2IB_DECLARE_S32(name)		__field(s32, name)
#define O2IB_DECLARE_DEVICE(name)	__array(char, name, O2IB_DEVICE_NAME_SIZE)
/* bpftrace has no other way to a code's name. */
#define O2IB_DECLARE_CODE(name)		__field(u32, name) __array(char, name##_name, O2IB_NAME_SIZE)

#define O2IB_ASSIGN(kind, ...)		(void)O2IB_ASSIGN_##kind(__VA_ARGS__),
#define O2IB_ASSIGN_NID(name, member)	(__entry->name = rec->member)
#define O2IB_ASSIGN_U64			O2IB_ASSIGN_NID
#define O2IB_ASSIGN_U32			O2IB_ASSIGN_NID
#define O2IB_ASSIGN_X32			O2IB_ASSIGN_NID
#define O2IB_ASSIGN_S32			O2IB_ASSIGN_NID
#define O2IB_ASSIGN_DEVICE(name, member) \
	memcpy(__entry->name, rec->member, O2IB_DEVICE_NAME_SIZE)
#define O2IB_ASSIGN_CODE(name, member, list) \
	strscpy_pad(__entry->name##_name, o2ib_##list##_name(O2IB_ASSIGN_NID(name, member)), \
		    O2IB_NAME_SIZE)

#define O2IB_FORMAT(kind, name, ...)	" " #name "=" O2IB_FORMAT_##kind
#define O2IB_FORMAT_NID			"%llu.%llu.%llu.%llu@o2ib%llu"
#define O2IB_FORMAT_U64			"%llu"
#define O2IB_FORMAT_U32			"%u"
#define O2IB_FORMAT_X32			"0x%x"
#define O2IB_FORMAT_S32			"%d"
#define O2IB_FORMAT_DEVICE		"%s"
#define O2IB_FORMAT_CODE		"%s"

#define O2IB_PRINT(kind, ...)		O2IB_PRINT_##kind(__VA_ARGS__),
#define O2IB_PRINT_U64(name, member)	__entry->name
#define O2IB_PRINT_U32			O2IB_PRINT_U64
#define O2IB_PRINT_X32			O2IB_PRINT_U64
#define O2IB_PRINT_S32			O2IB_PRINT_U64
#define O2IB_PRINT_DEVICE		O2IB_PRINT_U64
/* A code with no name, which a peer may send, prints as its number. */
#define O2IB_PRINT_CODE(name, member, list) \
	__print_symbolic(__entry->name, O2IB_LIST_##list(O2IB_AS_PAIR) { 0xffff, "unknown" })
#define O2IB_PRINT_NID(name, member)					\
	(__entry->name >> 24) & 255, (__entry->name >> 16) & 255,	\
	(__entry->name >> 8) & 255, __entry->name & 255, (__entry->name >> 32) & 65535

/*
 * A reject also prints each term as offered/allowed. Other records define no
 * O2IB_MORE_*, and get the defaults. The last argument is always an empty string.
 */
#define O2IB_PAIR(term)			__entry->offered_##term, __entry->allowed_##term
#define O2IB_MORE_reject		0, " version=0x%x/0x%x depth=%u/%u frags=%u/%u msg_size=%u/%u%s", \
	(O2IB_PAIR(version), O2IB_PAIR(depth), O2IB_PAIR(frags), O2IB_PAIR(msg_size), "")
#define O2IB_SECOND(first, second, ...)		second
#define O2IB_THIRD(first, second, third, ...)	third
#define O2IB_APPLY(macro, ...)		macro(__VA_ARGS__)
#define O2IB_UNWRAP(...)		__VA_ARGS__
#define O2IB_UNWRAPPED(list)		O2IB_UNWRAP list
#define O2IB_MORE_FORMAT(record)	O2IB_APPLY(O2IB_SECOND, O2IB_MORE_##record, "%s")
#define O2IB_MORE_PRINT(record) \
	O2IB_UNWRAPPED(O2IB_APPLY(O2IB_THIRD, O2IB_MORE_##record, 0, ("")))

#define O2IB_PRINTK(...)		TP_printk(__VA_ARGS__)

/* The arguments: see o2ib_records.h. Here too the other records get the defaults. */
#define O2IB_CALL_completion		0,						\
	(const struct o2ib_rec_completion *rec, u64 peer, u64 latency_ns, u32 bytes, u32 codes), \
	(rec, peer, latency_ns, bytes, codes)
#define O2IB_CALL_PROTO(record)		O2IB_UNWRAPPED(O2IB_APPLY(O2IB_SECOND,		\
	O2IB_CALL_##record, (const struct o2ib_rec_##record *rec)))
#define O2IB_CALL_ARGS(record) \
	O2IB_UNWRAPPED(O2IB_APPLY(O2IB_THIRD, O2IB_CALL_##record, 0, (rec)))

#define O2IB_TRACE_EVENT(number, event, record, ring)					\
	TRACE_EVENT(event,								\
		TP_PROTO(O2IB_CALL_PROTO(record)),					\
		TP_ARGS(O2IB_CALL_ARGS(record)),					\
		TP_STRUCT__entry(O2IB_FIELDS_##record(O2IB_DECLARE)),			\
		TP_fast_assign(O2IB_FIELDS_##record(O2IB_ASSIGN) (void)0),		\
		O2IB_PRINTK(O2IB_FIELDS_##record(O2IB_FORMAT) O2IB_MORE_FORMAT(record),	\
			    O2IB_FIELDS_##record(O2IB_PRINT) O2IB_MORE_PRINT(record))	\
	);

#endif
