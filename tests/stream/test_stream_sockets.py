"""Real sockets, signals and kills."""

import contextlib
import os
import random
import re
import shutil
import signal
import socket
import time

import pytest

from support import STOP
from support.streams import PATIENCE, Running, feed, source, wait_for

LISTEN = {"from": "tcp://127.0.0.1:0", "listen": True}


@pytest.fixture
def server():
    """Bound, so that the port is ours, but refusing connections until `listen` is called."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        bound.settimeout(PATIENCE)
        yield bound


def address(server):
    return {"from": f"tcp://127.0.0.1:{server.getsockname()[1]}"}


def lines(project):
    return [line for (line,) in project.rows("bronze.events", "line")]


def spooled(project):
    return sorted(project.path("bronze.events").glob("_spool/*.spool"))


def test_it_waits_for_the_server_and_connects_again(project, server):
    source(project, **address(server))
    with Running(project) as tarn:
        tarn.wait_said("could not connect.*trying again")
        server.listen()
        for line in (b"first\n", b"second"):
            with server.accept()[0] as client:
                client.sendall(line)
        tarn.wait_rows(2)
        tarn.stop()
    assert lines(project) == ["first", "second"] and not spooled(project)


def test_lines_and_characters_split_across_reads_come_out_whole(project, server):
    source(project, **address(server), format="text")
    rng = random.Random(1)
    sent = [f"{i} " + "".join(rng.choices("aé€😀 ", k=rng.randrange(12))) for i in range(40)]
    data = "".join(line + rng.choice(["\n", "\r\n"]) for line in sent).encode()
    server.listen()
    with Running(project, "--until-closed") as tarn:
        with server.accept()[0] as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            for at in range(0, len(data), 3):
                client.sendall(data[at : at + 3])
                time.sleep(0.001)
        tarn.finish()
    assert lines(project) == sorted(sent)


def test_senders_do_not_mix_and_each_may_bring_its_own_header(project):
    source(project, **LISTEN, format="csv")
    with Running(project, "--until-closed") as tarn:
        with tarn.connect() as first, tarn.connect() as second, tarn.connect() as third:
            first.sendall(b"id,name\n1,a\n2,")
            tarn.wait_rows(1)
            second.sendall(b"name,id\nc,3\nd,")
            third.sendall(b"5,e\n")
            tarn.wait_rows(3)
            first.sendall(b"b\n")
            second.sendall(b"4\n")
        tarn.finish()
    assert project.rows("bronze.events", "id", "name") == list(enumerate("abcde", 1))


@pytest.mark.parametrize("how", sorted({signal.SIGINT, STOP}))
def test_a_signal_commits_what_has_been_received(project, how):
    source(project, **LISTEN, every="1h")
    project.model("total", 'SELECT count(*) AS n FROM ${ref("events")}')
    with Running(project) as tarn, tarn.connect() as sender:
        sender.sendall(b"a\nb\nhalf a li")
        tarn.stop(how)
    assert lines(project) == ["a", "b"] and project.rows("silver.total") == [(2,)]
    assert project.rows("bronze.events_quarantine", "_raw") == [("half a li",)]


def test_a_signal_in_the_middle_of_a_batch_commits_it_once(project):
    source(project, **LISTEN)
    with Running(project, fault="pause:stream.before_batch:1") as tarn, tarn.connect() as sender:
        sender.sendall(b"a\n")
        tarn.wait_said("fault")
        tarn.process.send_signal(STOP)
        wait_for(lambda: tarn.process.send_signal(signal.SIGCONT) or tarn.process.poll() is not None)
        tarn.finish()
    assert lines(project) == ["a"]


def test_the_spool_outlives_a_kill_and_the_projects_own_state(project):
    source(project, **LISTEN, every="1h")
    with Running(project) as tarn, tarn.connect() as sender:
        sender.sendall(b"kept\n")
        wait_for(lambda: spooled(project))
    shutil.rmtree(project.folder / ".tarn")
    source(project)
    assert "recovered 1 line" in feed(project, "new\n")
    assert lines(project) == ["kept", "new"]


@pytest.mark.parametrize(
    "fault",
    [
        f"{action}:{point}:1"
        for action in ("kill", "fail")
        for point in ("publish.before_commit", "publish.after_commit", "spool.before_remove")
    ]
    + ["fail:spool.before_write:1"],
)
def test_a_fault_leaves_each_spooled_line_once(project, fault):
    source(project, format="json")
    killed = fault.startswith("kill")
    assert "fault " in feed(project, '{"n": 1}\nbad\n', fault=fault, status=-signal.SIGKILL if killed else 0)
    if killed:
        feed(project, "")
    assert project.rows("bronze.events", "n") == [(1,)] and not spooled(project)
    assert project.rows("bronze.events_quarantine", "_raw") == [("bad",)]


def test_a_stream_has_one_owner(project):
    source(project, **LISTEN)
    with Running(project) as tarn:
        tarn.wait_said("listening")
        assert "already running" in project.tarn("stream", status=2).stderr


def test_an_owner_whose_table_was_restored_stops_and_loses_nothing(project):
    source(project)
    with Running(project) as tarn:
        for count, line in enumerate(["a\n", "b\n"], 1):
            tarn.send(line)
            tarn.wait_rows(count)
        project.tarn("restore", "bronze.events", "--version", "0")
        tarn.send("c\n")
        tarn.finish(1)
        assert "restored" in tarn.said
    feed(project, "")
    assert lines(project) == ["a", "c"]


def test_a_stalled_stream_pushes_back_on_its_sender(project):
    """The first batch never ends, since `select` has an endless sum to do."""
    source(
        project,
        **LISTEN,
        format="text",
        select="FROM input WHERE (FROM range(1e15::BIGINT) SELECT sum(range)) > 0",
    )
    block, sent = (b"x" * 999 + b"\n") * 1000, 0
    with Running(project, "--threads", "1") as tarn, tarn.connect() as sender:
        sender.settimeout(1)
        with pytest.raises(TimeoutError):
            while sent < 200:
                sender.sendall(block)
                sent += 1
    assert sum(path.stat().st_size for path in spooled(project)) < 80e6


def test_a_clean_stop_keeps_all_that_has_reached_the_machine(project):
    """One sender has filled every buffer, and more are waiting than tarn takes at once."""
    source(project, **LISTEN, format="text", every="1h")
    with Running(project) as tarn, contextlib.ExitStack() as senders:
        flood = senders.enter_context(tarn.connect())
        tarn.process.send_signal(signal.SIGSTOP)
        os.waitpid(tarn.process.pid, os.WUNTRACED)
        flood.setblocking(False)
        sent = 0
        with contextlib.suppress(BlockingIOError):
            while True:
                sent += flood.send((b"x" * 999 + b"\n")[sent % 1000 :])
        for number in range(520):
            senders.enter_context(tarn.connect()).sendall(b"%d\n" % number)
        tarn.process.send_signal(STOP)
        tarn.stop(signal.SIGCONT)
    counts = "SELECT count(*) FILTER (len(line) = 999), count(*) FILTER (len(line) < 999) FROM bronze.events"
    assert project.query(counts) == [(sent // 1000, 520)]


@pytest.mark.parametrize("watched", [False, True])
def test_a_clock_that_was_ahead_leaves_later_batches_their_own_time(project, watched):
    def deliver(number):
        project.write(f"drop/{number}.jsonl", f'{{"n": {number}}}\n')
        feed(project, f'{{"n": {number}}}\n', "--until-closed")

    source(project, **({"from": "drop"} if watched else {}))
    deliver(1)
    [state] = project.path("bronze.events").glob("_delta_log/_tarn/state-*.json")
    ahead = f'"batch_time":{int(time.time()) + 864000}000000'
    text, count = re.subn(r'"batch_time":\d+', ahead, state.read_text())
    state.write_text(text)
    deliver(2)
    deliver(3)
    times = [at for _, at in project.rows("bronze.events", "n", "_batch_time")]
    assert count == 1 and times[0] < times[1] < times[2] and times[2].timestamp() <= time.time()
    # When the clock gets to the times that it has given out already, it cannot give them again.
    assert [at.microsecond % 1000 for at in times] == [0, 1, 1]


@pytest.mark.parametrize("action, status", [("kill", -signal.SIGKILL), ("fail", 0)])
def test_a_fault_between_widening_and_the_batch_leaves_each_line_once(project, action, status):
    source(project, format="json")
    feed(project, '{"n": 1}\n')
    assert "fault " in feed(project, '{"n": 2.5}\n', fault=f"{action}:publish.after_commit:1", status=status)
    feed(project, '{"n": 3}\n')
    assert project.rows("bronze.events", "n") == [(1,), (2.5,), (3,)] and not spooled(project)


def in_scratch(project):
    """Bytes of unfinished lines that are waiting on disk."""
    return sum(file.stat().st_size for file in project.folder.glob(".tarn/scratch/*/*/[0-9]*"))


@pytest.mark.long
@pytest.mark.parametrize("form", ["text", "csv"])
def test_long_unfinished_lines_of_many_senders_wait_on_disk(project, form):
    count, size = 30, 1_000_000
    source(
        project,
        **LISTEN,
        **({"format": "csv", "header": False, "columns": {"line": "text"}} if form == "csv" else {}),
    )
    texts = [random.Random(number).randbytes(size // 2).hex() for number in range(count)]
    # A quoted value that has a line end is held as a row, and the rest of it as a line.
    values = [f"{text[:500_000]}\n{text[500_000:]}" if form == "csv" else text for text in texts]
    quote = b'"' if form == "csv" else b""
    with Running(project) as tarn:
        senders = [tarn.connect() for _ in values]
        for sender, value in zip(senders, values, strict=True):
            sender.sendall(quote + value.encode())
        wait_for(lambda: in_scratch(project) >= count * size - (17 << 20), "all but the allowance")
        with tarn.connect() as other:
            other.sendall(b"short\n")
        tarn.wait_rows(1)
        for sender in senders:
            with sender:
                sender.sendall(b"!" + quote + b"\n")
        tarn.wait_rows(count + 1)
        assert in_scratch(project) == 0
        tarn.stop()
    assert lines(project) == sorted([f"{value}!" for value in values] + ["short"])


@pytest.mark.long
def test_a_line_whose_start_is_lost_from_the_disk_is_not_published(project):
    source(project, **LISTEN)
    with Running(project) as tarn, contextlib.ExitStack() as stack:
        senders = [stack.enter_context(tarn.connect()) for _ in range(4)]
        for sender in senders:
            sender.sendall(b"x" * 6_000_000)
        wait_for(lambda: in_scratch(project) > 6_000_000)
        for file in project.folder.glob(".tarn/scratch/*/*/[0-9]*"):
            os.truncate(file, 0)
        for sender in senders:
            with contextlib.suppress(OSError):
                sender.sendall(b"\n")
        tarn.finish(1)
    assert "could not finish a long line" in tarn.said
    stored = lines(project) if project.path("bronze.events/_delta_log").exists() else []
    assert set(stored) <= {"x" * 6_000_000}
