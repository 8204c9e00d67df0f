# SPDX-License-Identifier: GPL-2.0
"""What "o2ibctl postmortem" concludes. These need no lab."""
import json
from pathlib import Path

import pytest

from helpers.logs import (A, B, C, SAMPLES, T0, added, causes, central,
                          cluster, costs, event, eviction, incident, log,
                          loses, recording, report, run, save, stock)

FORMS = pytest.mark.parametrize("form", ["dk", "dmesg", "*"])


def samples(name: str, form: str) -> list[Path]:
    return sorted(SAMPLES.glob(f"{name}-?.{form}"))


def clocks(whole: dict) -> dict[str, dict]:
    return {node["name"]: node["clocks"][0] for node in whole["nodes"]}


@FORMS
def test_peer_killed(form):
    found = incident(*samples("peer-killed", form))
    assert (causes(found), found["suspect"]) == (["peer_unreachable"], B)
    first = found["first"]
    assert (first["kind"], first["peer"]) == ("retries_exceeded", B)
    assert first["text"].endswith("failed: 12") and first["peer_inferred"]
    assert (found["healthy"], found["recovered"]) == ([A], False)
    assert f"No fault is seen in {A}" in found["text"]["affected"]
    if form == "dmesg":
        # The console left out a flush and the last attempt.
        assert first["time"] == 98.934022
        assert costs(found) == {"connections_closed": 1, "flushes": 1,
                                "failed_attempts": 8}
    else:
        assert first["time"] == 1798172611.524874
        assert costs(found) == {"connections_closed": 1, "flushes": 2,
                                "failed_attempts": 9}
    assert found["consequences"]["may_be_more"] == (form == "dmesg")


@FORMS
def test_depth_mismatch(form):
    whole = report(*samples("depth-mismatch", form))
    [found] = whole["incidents"]
    assert causes(found) == ["depth_mismatch"] and found["harmless"]
    assert costs(found) == {"rejects": 2}
    assert (found["first"]["offered"], found["first"]["allowed"]) == (32, 8)
    assert found["first"]["also_on"] == B
    assert "peer_credits" in found["text"]["next_step"]
    clock = clocks(whole)[B]
    assert (clock["fit"], clock["shared_events"]) == ("measured", 2)
    assert clock["offset_seconds"] == pytest.approx(
        -3.695 if form == "dmesg" else -0.481, abs=.002)


@FORMS
def test_no_listener(form):
    found = incident(*samples("no-listener", form))
    assert (causes(found), found["suspect"]) == (["no_listener"], B)
    assert costs(found) == {"rejects": 3, "failed_attempts": 3}
    assert found["healthy"] == [A]
    # Two uptimes do not say whether B's net came before or after.
    assert (f"03:58:15.474208: interface started on {B}"
            in found["text"]["outcome"]) == (form != "dmesg")


def test_samples_together_stay_three_incidents():
    found = report(*SAMPLES.glob("*.dk"))["incidents"]
    assert [causes(each) for each in found] == [
        ["no_listener"], ["depth_mismatch"], ["peer_unreachable"]]


def test_text_gives_the_reading():
    text = " ".join(run(*samples("peer-killed", "*")).stdout.split())
    for part in (f"Incident 1: {B}: peer unreachable",
                 "First error 2026-12-25 04:23:31.524874",
                 "peer-killed-a.dk, line 12",
                 "1 connection closed, 2 flushes, 9 failed attempts",
                 "No recovery is recorded", f"Next step Look at {B}."):
        assert part in text


def test_fastreg_failure_is_one_with_its_flushes():
    texts = ["FastReg failed: 6",
             "RDMA (tx: ffff8801) failed: 5",
             f"Tx -> {B} cookie 0x11 sending 1 waiting 1: failed 5",
             f"Closing conn to {B}: error -5(waiting)",
             "FastReg failed: 5", *[f"Rx from {B} failed: 5"] * 3]
    lines = [(T0, added(A))] + [(T0 + 9 + n / 1e4, stock(text))
                                for n, text in enumerate(texts)]
    found = incident("-", stdin=log(lines, envelope="dk").encode())
    assert (causes(found), found["suspect"]) == (["registration_failure"], A)
    assert (found["first"]["text"], found["first"]["peer"]) == (texts[0], B)
    assert costs(found) == {"registration_failures": 1, "flushes": 6,
                            "connections_closed": 1}


def test_three_lines_of_one_failure_to_map_count_once():
    texts = ["Failed to map mr 1/25 elements",
             "Can't map 8192 bytes (2/2)s: -22",
             f"Can't setup GET sink for {B}: -22"] * 2
    found = incident("-", stdin=log((T0, stock(t)) for t in texts).encode())
    assert costs(found) == {"registration_failures": 2}


def test_a_line_takes_the_peer_of_its_own_thread():
    lines = [stock("RDMA (tx: ffff8801) failed: 12", pid=1),
             stock(f"Rx from {C} failed: 5", pid=2),
             stock(f"Rx from {B} failed: 5", pid=1)]
    whole = report("--timeline", "-",
                   stdin=log((T0, line) for line in lines).encode())
    assert [each["peer"] for each in whole["timeline"]] == [B, C, B]


def test_a_line_takes_no_peer_from_afar():
    lines = [(T0, stock("RDMA (tx: ffff8801) failed: 12")),
             (T0 + 30, stock(f"Rx from {B} failed: 5"))]
    whole = report("--timeline", "-", stdin=log(lines).encode())
    assert whole["timeline"][0]["peer"] is None


def test_skipped_lines_are_not_put_on_one_of_several_peers():
    lines = [(T0, stock(f"PUT_NACK from {C}")),
             (T0 + 1, stock(f"{B}: ADDR ERROR -110")),
             (T0 + 1, stock("Skipped 40 previous similar messages"))]
    assert costs(incident("-", stdin=log(lines).encode())) == {
        "failed_attempts": 1, "skipped_lines_of_unknown_peers": 40}
    assert costs(incident("-", stdin=log(lines[1:]).encode())) == {
        "failed_attempts": 41}


def test_undecided_evidence_names_each_cause():
    stdin = log(loses(B, T0)[:3]).encode()
    found = incident("-", stdin=stdin)
    assert {"peer_unreachable", "packet_loss"} <= set(causes(found))
    assert found["suspect"] is None
    assert "does not decide" in run("-", stdin=stdin).stdout


@pytest.mark.parametrize("losing, scope",
                         [(1, "one"), (12, "some"), (300, "everybody")])
def test_many_nodes_that_lose_one_peer(losing, scope):
    """One node, one rack, or everybody?"""
    found = incident("-", stdin=cluster(300, losing))
    assert (found["suspect_node"], found["scope"]) == ("oss1", scope)
    assert found["affected"] == [f"c{n + 1}" for n in range(losing)]
    assert costs(found)["connections_closed"] == losing


def test_two_servers_lost_together_are_one_incident():
    found = incident("-", stdin=cluster(20, 20, servers=2))
    assert (found["centres"], found["suspect"]) == (["oss1", "oss2"], None)
    assert found["scope"] == "everybody"
    assert "what they share" in found["text"]["next_step"]


def test_one_node_that_loses_all_its_peers_is_the_suspect():
    """The other way round."""
    found = incident("-", stdin=cluster(20, 1, servers=4))
    assert (found["suspect_node"], found["scope"]) == ("c1", "one")
    assert found["text"]["next_step"].startswith("Look at c1 ")


def test_a_node_that_still_talks_to_others_is_not_the_suspect(tmp_path):
    failures = [event("conn_step", T0 + n, A, peer, cause="address_unresolved")
                for n, peer in ((0, B), (9, C))]
    spared = event("msg_done", T0 + 5, A, "192.0.2.9@o2ib")
    alone, talking = save(tmp_path, alone=recording("a", failures),
                          talking=recording("a", [*failures, spared]))
    assert incident(alone)["suspect"] == A
    assert incident(talking)["suspect"] is None


def test_unlike_troubles_at_one_time_stay_apart():
    lines = [(T0 - 99, added(A)), *loses(B, T0), (T0 + 11, stock(
        f"Can't accept conn from {C}, queue depth too large:  32 (<=8 "
        "wanted)"))]
    found = report("-", stdin=log(lines).encode())["incidents"]
    assert [causes(each) for each in found] == [["peer_unreachable"],
                                                ["depth_mismatch"]]


FLAP = [event("link_change", T0, A, change="no_carrier"),
        event("conn_close", T0, A, B, cause="link_down", was_open=1),
        event("link_change", T0 + .5, A, change="up")]


def refused(at: float, peer: str) -> dict:
    return event("conn_reject", at, A, peer, reason="NO_LISTENER")


def unanswered(at: float, peer: str) -> dict:
    return event("conn_step", at, A, peer, cause="address_unresolved")


@pytest.mark.parametrize("events, expected", [
    ([*FLAP, refused(T0 + 60, B)], ["link_down", "no_listener"]),
    ([*FLAP, refused(T0 + 20, C)], ["link_down", "no_listener"]),
    ([*FLAP, unanswered(T0 + 90, C)], ["link_down", "peer_unreachable"]),
    ([*FLAP, event("conn_open", T0 + 5, A, B), unanswered(T0 + 30, B)],
     ["link_down", "peer_unreachable"]),
    ([unanswered(T0 - 60, C), *FLAP], ["peer_unreachable", "link_down"]),
    ([refused(T0, B), unanswered(T0 + 5, C)],
     ["no_listener", "peer_unreachable"]),
    ([*FLAP, unanswered(T0 + 8, C)], ["link_down"]),
    ([FLAP[0], unanswered(T0 + 3000, C)], ["link_down"]),
])
def test_a_cause_explains_only_what_it_can(events, expected):
    found = report("-", stdin=recording("a", events).encode())["incidents"]
    assert [name for each in found for name in causes(each)] == expected


def test_quiet_ends_an_incident():
    stdin = log(loses(B, T0) + loses(B, T0 + 1000)).encode()
    assert len(report("-", stdin=stdin)["incidents"]) == 2
    assert len(report("--gap", 2000, "-", stdin=stdin)["incidents"]) == 1


def test_uptimes_of_many_nodes_are_grouped_and_flagged(tmp_path):
    files = save(tmp_path, **{
        f"c{n}": log([(T0 - 99, added(f"10.1.0.{n}@o2ib")),
                      *loses(B, T0 + 999 * n)], envelope="dmesg")
        for n in (1, 2, 3)})
    found = incident(*files)
    assert (found["suspect"], len(found["affected"])) == (B, 3)
    assert found["clocks_unrelated"]
    assert "may not have been at one time" in found["text"]["affected"]


def test_an_eviction_is_traced_to_the_link():
    found = incident("-", stdin=eviction())
    assert (causes(found), found["suspect_node"]) == (["link_down"], "client7")
    assert costs(found) == {"timeouts": 1, "connections_closed": 1,
                            "failed_attempts": 1, "evictions": 1}
    assert found["recovered"]


def test_the_seconds_before_an_eviction():
    """What happened in the 30 s before the eviction?"""
    def seen(*args):
        whole = report("--before-eviction", 30, "--until", T0 + 30, *args,
                       "-", stdin=eviction())
        return [(each["time"] - T0, each["node"], each["kind"])
                for each in whole["timeline"]]

    expected = [(2, "oss1", "timeout_wire"), (2, "oss1", "closed_by_error"),
                (5, "client7", "target_lost"),
                (14, "oss1", "address_unresolved"), (25, "oss1", "evicted")]
    assert seen() == expected
    assert seen("--nid", A) == expected and seen("--nid", C) == []


@pytest.mark.parametrize("args, numbers", [
    (["--nid", "192.0.2.[3-9]"], [2]),
    (["--nid", "192.0.2.*@o2ib1"], []),
    (["--since", "2026-12-25 04:10"], [2]),
    (["--since", "2026-12-25"], [1, 2]),
    (["--until", "2026-12-25T06:10:00+02:00"], [1]),
    (["--until", "2026-12-25 06:10", "--zone", "+02:00"], [1]),
    (["--since", T0 + 5, "--until", f"@{T0 + 6}"], [1]),
])
def test_filters(args, numbers):
    whole = report(*args, "-",
                   stdin=log(loses(B, T0) + loses(C, T0 + 999)).encode())
    assert [each["number"] for each in whole["incidents"]] == numbers
    assert whole["incidents_found"] == 2


def test_a_filter_changes_no_verdict():
    found = incident("--since", 150, SAMPLES / "peer-killed-a.dmesg")
    assert found["first"]["kind"] == "retries_exceeded"


def test_a_time_of_day_says_that_it_cannot_bound_an_uptime():
    done = run("--since", "2026-12-25", SAMPLES / "peer-killed-a.dmesg")
    assert "Incident 1" in done.stdout and "does not apply" in done.stderr


def connection(local: str, peer: str, at: float, qps: tuple[int, int]):
    numbers = {"qp_num": qps[0], "peer_qp_num": qps[1]}
    return [event("conn_open", at, local, peer, **numbers),
            *(event("msg_done", at + n * n, local, peer, cookie=n)
              for n in (1, 2, 3))]


def test_recordings_are_paired_and_the_odd_clock_is_moved(tmp_path):
    ahead = 3600.25
    whole = report("--timeline", *save(
        tmp_path,
        a=recording("a", connection(A, B, T0 + ahead, (17, 30))),
        b=recording("b", connection(B, A, T0, (30, 17))
                    + connection(B, C, T0 + 20, (31, 40))),
        c=recording("c", connection(C, B, T0 + 20.01, (40, 31)))))
    offsets = {name: clock["offset_seconds"]
               for name, clock in clocks(whole).items()}
    assert offsets == pytest.approx({"a": -ahead, "b": 0, "c": 0}, abs=.02)
    assert clocks(whole)["a"]["fit"] == "measured"
    assert all(each["also_on"] for each in whole["timeline"])


def test_other_queue_pairs_are_another_connection(tmp_path):
    whole = report(*save(
        tmp_path, a=recording("a", connection(A, B, T0, (17, 30))[:1]),
        b=recording("b", connection(B, A, T0 + 9, (31, 18))[:1])))
    assert [clock["fit"] for clock in clocks(whole).values()] == [
        "assumed"] * 2


@pytest.mark.parametrize("apart, fit", [(20, "estimated"), (9999, "assumed")])
def test_one_reject_moves_a_clock_only_so_far(apart, fit):
    whole = report("-", stdin=central({
        "a": [(T0 - 9, added(A)),
              (T0, stock(f"{B} rejected: o2iblnd fatal error"))],
        "b": [(T0 - 9, added(B)), (T0 + apart, stock(
            "peer_ni's port (192.0.2.1:54526) is not privileged"))]}))
    assert clocks(whole)["b"]["fit"] == fit


def test_a_recorder_and_its_kernel_log_count_once(tmp_path):
    close = {"cause": "transport_error", "first_status": "RETRY_EXC_ERR",
             "was_open": 1, "flushes": 7, "aborted": 3}
    failed = {"cause": "address_unresolved", "first_status": "SUCCESS"}
    events = [event("link_change", T0 - 99, A, change="started"),
              event("conn_error", T0, A, B, status="RETRY_EXC_ERR"),
              event("conn_close", T0 + .01, A, B, **close),
              event("conn_step", T0 + 9, A, B, **failed),
              event("conn_close", T0 + 9, A, B, **failed),
              event("conn_open", T0 + 30, A, B)]
    lines = [(T0 - 99, added(A)),
             (T0 + .01, f"ko2iblnd: {A}: lost connection with {B}: "
              "transport_error RETRY_EXC_ERR (-5); check"),
             (T0 + 9, f"ko2iblnd: {A}: could not connect with {B}: "
              "address_unresolved (-110); check")]
    files = save(tmp_path, rec=recording("a", events),
                 dmesg=log(lines, envelope="dmesg"))
    whole = report(*files)
    [found] = whole["incidents"]
    assert (len(whole["nodes"]), whole["duplicates"]) == (1, 5)
    assert costs(found) == {"connections_closed": 1, "flushes": 7,
                            "failed_attempts": 1, "messages_failed": 3}
    assert found["recovered"]
    assert causes(incident(files[1])) == ["peer_unreachable"]


@pytest.mark.parametrize("ring, words", [
    ("errors", "A first cause may be among them"),
    ("traffic", "No first error is among them")])
def test_what_the_recorder_overwrote_is_said(ring, words):
    stdin = recording("a", connection(A, B, T0, (1, 2)), **{ring: 77})
    whole = report("-", stdin=stdin.encode())
    assert whole["inputs"][0]["overwritten"][ring] == 77
    assert f"77 of {ring}. {words}" in whole["caveats"][-1]


def test_a_dump_of_the_same_recorder_twice_counts_once(tmp_path):
    events = connection(A, B, T0, (1, 2))
    whole = report(*save(tmp_path, early=recording("a", events[:3]),
                         late=recording("a", events[1:])))
    assert (whole["events"], whole["duplicates"]) == (4, 2)


def test_logs_of_different_days_are_not_laid_on_each_other(tmp_path):
    day = [(T0 - 99, added(A)), *loses(B, T0)]
    whole = report(*save(
        tmp_path, old=log(day, envelope="syslog"),
        new=log([(t + 86400, s) for t, s in day], envelope="syslog")))
    assert (len(whole["incidents"]), whole["duplicates"]) == (2, 0)


def test_a_syslog_in_another_zone_is_set_by_the_debug_log(tmp_path):
    lines = [(T0 - 99, added(A)), *loses(B, T0)]
    found = incident(*save(
        tmp_path, dk=log(lines, envelope="dk"),
        messages=log([(t + 7200, s) for t, s in lines], envelope="syslog")))
    assert costs(found)["connections_closed"] == 1


def test_an_uptime_does_not_drag_a_log_of_another_boot_along():
    whole = report("-", *samples("peer-killed", "*"), stdin=eviction())
    assert [causes(each) for each in whole["incidents"]] == [
        ["link_down"], ["peer_unreachable"]]


def test_a_chance_fit_of_rejects_moves_no_clock():
    """Each console kept other rejects. Two of them are as far apart."""
    def rejects(times, text):
        return [(T0 + time, stock(text)) for time in times]

    whole = report("-", stdin=central({
        "a": [(T0 - 9, added(A)), *rejects(
            [2 ** n for n in range(4, 14)],
            f"{B} rejected: o2iblnd fatal error")],
        "b": [(T0 - 9, added(B)), *rejects(
            [20016, 20032, *(21000 + 7 * 3 ** n for n in range(2, 10))],
            "peer_ni's port (192.0.2.1:54526) is not privileged")]}))
    assert clocks(whole)["b"]["offset_seconds"] == 0


def test_a_name_tells_whose_a_log_is(tmp_path):
    def cut(node):
        text = (SAMPLES / f"depth-mismatch-{node}.dk").read_text()
        return text.split("180]\n")[1]

    a, b = save(tmp_path, a=cut("a"), b=cut("b"))
    assert "NID=FILE" in " ".join(report(a, b)["caveats"])
    assert incident(f"{A}={a}", f"{B}={b}")["first"]["also_on"] == B
    assert list(clocks(report(f"oss={a}", f"oss={b}"))) == ["oss"]


def test_perfetto_has_a_process_for_each_node(tmp_path):
    trace = tmp_path / "trace.json"
    assert run("--perfetto", trace, "-", stdin=eviction()).returncode == 0
    whole = json.loads(trace.read_text())
    events = whole["traceEvents"]
    names = {each["pid"]: each["args"]["name"] for each in events
             if each["name"] == "process_name"}
    assert sorted(names.values()) == ["Incidents", "client7", "oss1"]
    origin = whole["otherData"]["origin_unix_seconds"]
    assert [(names[each["pid"]], origin + each["ts"] / 1e6 - T0)
            for each in events if each["name"] == "evicted"] == [
        ("oss1", 25), ("client7", 70)]
    [span] = [each for each in events if each["ph"] == "X"]
    assert (origin + span["ts"] / 1e6 - T0, span["dur"]) == (-50, 120e6)
