# SPDX-License-Identifier: GPL-2.0
"""A copy of the driver with bugs that Soft-RoCE alone would let pass.

All are in the one module, whose parameter "bug" picks one by its number.
"""
import os
from typing import NamedTuple

from labkit import modules
from labkit.host import CHECKOUT, call
from labkit.kernel import get_kernel


class Bug(NamedTuple):
    """Each edit is a file of lnd/engine, a text, and its replacement, in
    which ON is true for this bug and @ is that text. With no verdict, the bug
    breaks no rule of the device's, and shows as failed traffic."""
    name: str
    verdict: str | None
    edits: list[tuple[str, str, str]]
    traffic: str = "get"


def either(file, right, wrong):
    return file, right, f"(ON ? {wrong} : @)"


def omit(file, call):
    return file, call, "if (!ON) @"


BUGS = [
    Bug("no sync for the device", "without a sync for the device",
        [omit("mem/dma.h", "ib_dma_sync_single_for_device(")]),
    Bug("no sync for the CPU", None,
        [omit("mem/dma.h", "ib_dma_sync_single_for_cpu(")]),
    Bug("no unmap", "never unmapped", [omit("mem/dma.c", "ib_dma_unmap_sg(")]),
    Bug("wrong direction", "against the direction",
        [("mem/dma.c", "ib_dma_map_sg(dev->ib, table->sgl, count, dir)",
          "ib_dma_map_sg(dev->ib, table->sgl, count, "
          "ON ? DMA_TO_DEVICE : dir)")]),
    Bug("a failed mapping is used", "are not mapped",
        [("mem/dma.c", "msg->bytes = bytes;",
          "@ if (ON) msg->addr = DMA_MAPPING_ERROR;")]),
    Bug("the original count is registered", "are not mapped",
        [("mem/dma.c", "table->nents = count;",
          "table->nents = ON ? table->orig_nents : count;")]),
    Bug("the mapped count is unmapped", "entries were mapped",
        [("mem/dma.c", "ib_dma_unmap_sg(dev->ib, table->sgl, (int)",
          "@ON ? table->nents : ")]),
    Bug("a pointer for a DMA address", "pointer is used as a DMA address",
        [either("conn/recv.c", "rx->buf.dma.addr",
                "(u64)rx->buf.dma.bytes")]),
    Bug("a DMA address is sent inline", "DMA address is used as a pointer",
        [("conn/send.c", "*tail = &slot->wr;",
          "@ if (ON) slot->wr.send_flags |= IB_SEND_INLINE;")]),
    Bug("the send queue overruns", "overflows",
        [("conn/queues.c", ".cap.max_send_wr = ", "@ON ? 16 : ")], "put"),
    Bug("the CQ is too small", "overflow the CQ",
        [either("conn/cq.c", "(int)size", "(int)conn->queues.send")]),
    Bug("too many gather entries", "gather entries are beyond",
        [either("mem/device.c", "attr->max_send_sge", "16")]),
    Bug("too long a page list", "pages is beyond",
        [either("mem/device.c", "attr->max_fast_reg_page_list_len",
                "512U")]),
    Bug("a send relies on a region's key", "relies on a region's key",
        [("conn/send.c", "*tail = &slot->wr;",
          "@ if (ON && op && op->sink.region) "
          "slot->sge.lkey = op->sink.region->mr->lkey;")]),
    Bug("an early receive is lost", None,
        [omit("conn/recv.c", "o2ib_jobs_add(&conn->rq.early, &rx->job);")],
        "accept"),
    Bug("a reply must follow its send's completion", None,
        [("conn/recv.c", "if (!op || ", "@(ON && op->completions) || ")]),
    Bug("a flushed region is reused", "a live key can reach it",
        [("conn/sink.c", "o2ib_pool_discard(conn->pool, sink->region);",
          "{ if (ON) o2ib_pool_return(conn->pool, sink->region); else @ }")],
        "cut"),
    Bug("a key dies only at its next use", "reused while its key may be live",
        [either("conn/handshake.c", "O2IB_FEATURES", "0"),
         ("conn/recv.c", "\tif (rx->killed)\n",
          "if (rx->killed || (ON && op->sink.region))\n")]),
    Bug("a write may recurse into the file system", "may recurse",
        [("conn/source.c", "err = map_source(",
          "if (ON) memalloc_noio_restore(noio); @")], "put"),
    Bug("pages are mapped under the lock", "under a connection's lock",
        [("conn/send.c", "o2ib_sink_map(conn, op);", "if (ON) mutex_lock("
          "&conn->lock); @ if (ON) mutex_unlock(&conn->lock);")], "one"),
    Bug("a message ends twice", "ends twice",
        [("conn/op.h", "iface->config.ops->done(iface->config.owner, token, "
          "result);", "{ @ if (ON) @ }")], "one"),
]


def _sources(built):
    files = {path.relative_to(CHECKOUT).as_posix(): path.read_text()
             for pattern in ("Kbuild", "lnd/**/*", "trace/*", "tests/strict/*")
             for path in CHECKOUT.glob(pattern) if path.is_file()}
    for name in "inputs.h", "probes.h":
        files[name] = (built / name).read_text()
    files["probes.h"] += "extern int o2ib_bug;\n"
    for path in CHECKOUT.glob("tests/*/Kbuild"):
        files.setdefault(path.relative_to(CHECKOUT).as_posix(), "")
    files["lnd/main.c"] += \
        "int o2ib_bug;\nmodule_param_named(bug, o2ib_bug, int, 0444);\n"
    for number, bug in enumerate(BUGS, 1):
        for name, right, wrong in bug.edits:
            text = files[f"lnd/engine/{name}"]
            assert text.count(right) == 1, \
                f"{name} must have {right!r} once, to plant '{bug.name}'"
            wrong = wrong.replace("ON", f"(o2ib_bug == {number})")
            files[f"lnd/engine/{name}"] = \
                text.replace(right, wrong.replace("@", right))
    return files


def build(target):
    """Returns the module. Only what has changed is compiled again."""
    folder = CHECKOUT / "build/planted" / target.kernel
    built, _ = modules.locate(target)
    for name, text in _sources(built).items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
    call("make", "-s", f"-j{len(os.sched_getaffinity(0))}", "-C",
         get_kernel(target.kernel).kdir, f"M={folder}", "O2IB_TEST_MODULES=1",
         "O2IB_COVERAGE=", "LUSTRE=", "KCFLAGS=-Wno-misleading-indentation",
         "modules")
    call("strip", "--strip-debug", "-o", folder / "planted.ko",
         folder / "lnd/ko2iblnd.ko")
    return folder / "planted.ko"
