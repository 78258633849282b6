"""Against librdkafka's mock cluster."""

import json
import random
import time

import pytest

from support.streams import Running, source, wait_for


def catch_up(project, *flags, **options):
    return project.tarn("stream", "--until-closed", *flags, **options).stderr


def test_each_message_is_one_row_with_its_key_and_place(project, kafka):
    source(project, **{"from": kafka.topic("t", 2)}, format="json")
    odd = [None, "", "{broken", b"\0\0\0\0\7avro", '{"s": "a\nb"}']
    kafka.send("t", ['{"n": 1}', *odd, '{\n  "n": 2\n}\n'], key="k")
    kafka.send("t", ['{"n": 3}'], partition=1)
    catch_up(project)
    assert project.rows("bronze.events", "n", "_key", "_partition", "_offset") == [
        (1, "k", 0, 0),
        (2, "k", 0, 6),
        (3, None, 1, 0),
    ]
    assert all(abs(t.timestamp() - time.time()) < 600 for (t,) in project.rows("bronze.events", "_timestamp"))
    aside = dict(project.rows("bronze.events_quarantine", "_offset", "_failed_checks"))
    assert list(aside) == [1, 2, 3, 4, 5] and "Avro" in aside[4][0]


def test_json_in_a_schema_registrys_framing_is_read(project, kafka):
    source(project, **{"from": kafka.topic("t")}, columns={"n": "BIGINT"})
    ids = [1, 0x0A0D, 200, 0x01FF7B00]
    kafka.send("t", [b'\0%b{"n": %d}\n' % (id.to_bytes(4), id) for id in ids])
    kafka.send("t", [b"\0\0\0\0\7{\4avro", b'\0\0\0\0\7{"n": "many"}'])
    catch_up(project)
    assert project.rows("bronze.events", "n") == [(id,) for id in sorted(ids)]
    avro, misfit = project.rows("bronze.events_quarantine", "_offset", "_raw", "_failed_checks")
    assert avro[1].startswith(r"\x00") and "Avro" in avro[2][0] and misfit[1] == '{"n": "many"}'


def test_headers_are_kept_also_through_the_quarantine(project, kafka):
    address = {"from": kafka.topic("t"), "format": "json"}
    source(project, **address, columns={"n": "INT"})
    headers = [("op", 'é"'), ("hop", "a"), ("raw", b"\xff\0"), ("hop", None), ("hop", "")]
    kafka.send("t", ['{"n": 1}'])
    kafka.send("t", ['{"n": 2}', '{"n": 2.5}'], headers=headers)
    catch_up(project)
    source(project, **address, columns={"n": "DOUBLE"})
    project.tarn("release", "bronze.events")
    kept = {"op": 'é"', "hop": ["a", None, ""], "raw": r"\xFF\x00"}
    rows = project.rows("bronze.events", "n", "_headers")
    assert [(n, text and json.loads(text)) for n, text in rows] == [(1, None), (2, kept), (2.5, kept)]
    assert project.query("SELECT max(_headers ->> 'op') FROM bronze.events") == [('é"',)]


def test_a_user_without_rights_on_the_group_reads_and_ends_at_once(project, kafka):
    """A client that waited for the group would do so for the session's timeout, here an hour."""
    settings = {"session.timeout.ms": "3600000", "max.poll.interval.ms": "3600000"}
    source(project, **{"from": kafka.topic("t")}, kafka=settings)
    kafka.send("t", ["a"])
    kafka.ask("refuse", 10, 30)  # FindCoordinator, with GROUP_AUTHORIZATION_FAILED
    env = {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}  # librdkafka leaks the request that was refused
    with Running(project, "--until-closed", env=env) as tarn:
        tarn.finish()
    assert project.rows("bronze.events", "line") == [("a",)] and "trying again" not in tarn.said


def test_csv_messages_never_run_into_each_other(project, kafka):
    source(project, **{"from": kafka.topic("t")}, format="csv", columns={"id": "INT", "note": "VARCHAR"})
    kafka.send("t", ["0,a", '1,"open', '2,b"', '3,"two\nlines"', "4,x\n5,y", "x,5", "6,z\n"])
    catch_up(project)
    assert project.rows("bronze.events", "id", "_offset", "note") == [
        (0, 0, "a"),
        (2, 2, 'b"'),
        (3, 3, "two\nlines"),
        (6, 6, "z"),
    ]
    assert project.rows("bronze.events_quarantine", "_offset") == [(1,), (4,), (5,)]


@pytest.mark.long
def test_kills_at_random_moments_leave_each_message_exactly_once(project, kafka):
    source(project, **{"from": kafka.topic("t", 3)}, format="json", checks=[{"expect": "n % 10 <> 0"}])
    project.model("copy", 'SELECT n FROM ${newRows("events")}', type="incremental")
    rng, sent = random.Random(6), 0
    for _ in range(10):
        fault = rng.choice([None, f"kill:*:{rng.randrange(1, 60)}"])
        with Running(project, fault=fault) as tarn:
            tarn.wait_said("reading 3 partitions|fault")
            deadline = time.monotonic() + rng.uniform(0.05, 0.6)
            while time.monotonic() < deadline:
                kafka.send("t", [json.dumps({"n": sent + i}) for i in range(20)], rng.randrange(3))
                sent += 20
    catch_up(project)
    good = [(n,) for n in range(sent) if n % 10]
    assert project.rows("bronze.events", "n") == project.rows("silver.copy") == good
    assert project.rows("bronze.events_quarantine", "n") == [(n,) for n in range(0, sent, 10)]


def test_latest_holds_for_a_partition_that_was_silent(project, kafka):
    source(project, **{"from": kafka.topic("t", 2)}, startAt="latest")
    for partition in (0, 1):
        kafka.send("t", ["old"], partition)
    with Running(project) as tarn:
        tarn.wait_said("reading 2 partitions")
        kafka.send("t", ["two\nlines"])
        tarn.wait_rows(1)
    kafka.send("t", ["while away"], 1)
    catch_up(project)
    assert project.rows("bronze.events", "line") == [("two\nlines",), ("while away",)]


def test_latest_is_decided_once_although_no_batch_came(project, kafka):
    source(project, **{"from": kafka.topic("t", 2)}, startAt="latest")
    kafka.send("t", ["old"])
    with Running(project, fault="fail:kafka.before_start:1") as tarn:
        tarn.wait_said("reading 2 partitions")
    for partition in (0, 1):
        kafka.send("t", [f"while away {partition}"], partition)
    catch_up(project)
    assert project.rows("bronze.events", "line") == [("while away 0",), ("while away 1",)]
    project.tarn("drop", "bronze.events", "--yes")
    assert "0 rows" in catch_up(project)


def test_another_start_can_be_chosen_until_the_first_batch(project, kafka):
    address = {"from": kafka.topic("t")}
    kafka.send("t", ["old"])
    source(project, **address, startAt="latest")
    assert "0 rows" in catch_up(project)
    source(project, **address, startAt="earliest")
    catch_up(project)
    assert project.rows("bronze.events", "line") == [("old",)]


def test_latest_takes_all_of_a_topic_that_is_made_later(project, kafka):
    source(project, **{"from": f"kafka://{kafka.address}/t"}, startAt="latest")
    with Running(project) as tarn:
        tarn.wait_said("Unknown topic")
    kafka.topic("t")
    kafka.send("t", ["first"])
    catch_up(project)
    assert project.rows("bronze.events", "line") == [("first",)]


def test_a_topic_that_may_not_be_read_stops_the_stream(project, kafka):
    source(project, **{"from": kafka.topic("t")})
    kafka.ask("error", "t", 29)  # TOPIC_AUTHORIZATION_FAILED
    assert "may not read it" in project.tarn("stream", status=1).stderr


def test_expired_offsets_stop_the_stream_until_the_loss_is_accepted(project, kafka):
    source(project, **{"from": kafka.topic("t")}, format="text")
    kafka.send("t", ["first"])
    catch_up(project)
    for _ in range(14):  # the mock keeps about 5 MB
        kafka.send("t", ["x" * 500_000])
    said = catch_up(project, status=1)
    assert "offsets 1 to" in said and "expired" in said and "--skip-expired" in said
    assert project.rows("bronze.events", "_offset") == [(0,)]
    catch_up(project, "--skip-expired")
    offsets = [offset for (offset,) in project.rows("bronze.events", "_offset")]
    assert offsets[1] > 1 and offsets[1:] == list(range(offsets[1], 15))


def test_it_rides_out_an_outage_and_tells_its_environments_group(project, kafka):
    project.write("tarn.yaml", {"defaultEnv": "dev", "environments": {"dev": {}}})
    source(project, **{"from": kafka.topic("t")}, kafka={"group.id": "ours"})
    with Running(project) as tarn:
        kafka.send("t", ["before"])
        tarn.wait_rows(1)
        kafka.ask("down")
        tarn.wait_said("trying again")
        kafka.ask("up")
        kafka.send("t", ["after"])
        tarn.wait_rows(2)
        wait_for(lambda: kafka.ask("committed", "ours.dev", "t", 0) == 2)
        tarn.stop()
    assert project.rows("bronze.events", "line") == [("after",), ("before",)]


def test_another_topic_is_refused(project, kafka):
    source(project, **{"from": kafka.topic("t")})
    kafka.send("t", ["a"])
    catch_up(project)
    assert kafka.ask("committed", "tarn.bronze.events", "t", 0) == 1
    source(project, **{"from": kafka.topic("u")})
    assert "another topic" in catch_up(project, status=2)


@pytest.mark.parametrize("setting", ["auto.offset.reset", "sasl.pasword", "security.protocol"])
def test_settings_go_to_librdkafka_and_secrets_stay_hidden(project, kafka, setting):
    source(project, **{"from": kafka.topic("t")}, kafka={setting: "${env:WORD}"})
    said = catch_up(project, status=2, env={"WORD": "very-secret"})
    assert setting in said and "very-secret" not in said
