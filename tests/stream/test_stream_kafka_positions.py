"""Topics whose offsets come to mean other messages. A second mock plays each one's later state."""

import re

import pytest

from support.kafka_front import Front
from support.streams import Kafka, Running, source

SAME = ["cluster", "topic"]


@pytest.fixture
def later():
    with Kafka() as cluster:
        yield cluster


@pytest.fixture
def front(project, kafka):
    kafka.topic("t")
    with Front(kafka) as front:
        read_from(project, front)
        yield front


def read_from(project, front, **settings):
    source(project, **{"from": f"kafka://127.0.0.1:{front.port}/t"}, format="text", **settings)


def catch_up(project, *flags, **options):
    return project.tarn("stream", "--until-closed", *flags, **options).stderr


def lines(project):
    return "".join(line for (line,) in project.rows("bronze.events", "line"))


@pytest.mark.parametrize(("keeping", "change"), [(["cluster"], "made again"), ([], "in another cluster")])
def test_another_topic_of_the_same_name_is_not_read_from_the_old_offset(
    project, kafka, later, front, keeping, change
):
    kafka.send("t", "ab")
    catch_up(project)
    later.topic("t")
    later.send("t", "xyz")
    front.switch_to(later, keeping)
    said = catch_up(project, status=1)
    assert change in said and "--skip-expired" in said and lines(project) == "ab"
    catch_up(project, "--skip-expired")
    catch_up(project)
    assert lines(project) == "abxyz"


def test_a_topic_that_is_made_again_under_a_running_stream_stops_it(project, kafka, later, front):
    kafka.send("t", "ab")
    later.topic("t")
    later.send("t", "xyz")
    with Running(project) as tarn:
        tarn.wait_rows(2)
        front.switch_to(later, ["cluster"])
        tarn.finish(1)
    assert "made again" in tarn.said and lines(project) == "ab"


@pytest.mark.long
def test_latest_is_remembered_with_its_topic(project, kafka, later, front):
    read_from(project, front, startAt="latest")
    kafka.send("t", "ab")
    catch_up(project)
    later.topic("t")
    later.send("t", "xyz")
    front.switch_to(later, ["cluster"])
    assert "made again" in catch_up(project, status=1)
    catch_up(project, "--skip-expired")
    assert lines(project) == "xyz"


def lose_all_but_a(later, then):
    later.topic("t")
    later.send("t", "a")
    later.ask("elect", "t", 0)
    later.send("t", then)


@pytest.mark.parametrize(
    "then", [*(pytest.param(then, marks=pytest.mark.long) for then in ("x", "xy")), "xyz"]
)
def test_a_truncated_log_is_read_on_from_where_it_differs(project, kafka, later, front, then):
    """Whether it is now shorter than what was read, as long, or longer."""
    kafka.send("t", "abc")
    catch_up(project)
    lose_all_but_a(later, then)
    front.switch_to(later, SAME)
    assert "up to offset 3, but has been truncated at offset 1" in catch_up(project, status=1)
    catch_up(project, "--skip-expired")
    assert lines(project) == "abc" + then


@pytest.mark.long
def test_a_new_leader_stops_a_running_stream_only_if_it_lacks_messages(project, kafka, later, front):
    kafka.send("t", "ab")
    catch_up(project)
    kafka.ask("elect", "t", 0)
    kafka.send("t", "c")
    later.topic("t")
    for values in ("ab", "c", "wxyz"):
        later.send("t", values)
        later.ask("elect", "t", 0)
    with Running(project) as tarn:
        tarn.wait_rows(1)
        kafka.send("t", "d")
        tarn.wait_rows(2)
        front.switch_to(later, SAME)
        tarn.finish(1)
    assert "truncated at offset 3" in tarn.said and lines(project) == "abcd"


def test_a_stream_of_the_first_release_goes_on_and_is_guarded_afterwards(project, kafka, later, front):
    """That release stored no IDs, epochs or headers, and "latest" as a list of offsets."""
    read_from(project, front, startAt="latest")
    kafka.send("t", "ab")
    catch_up(project)
    next(project.folder.rglob("start-*.json")).write_text("[1]")
    catch_up(project)
    [state] = project.path("bronze.events").glob("_delta_log/_tarn/state-*.json")
    text, count = re.subn(r',"cluster_id":.*?\}\]|,"keeps_headers":true', "", state.read_text())
    assert count == 2
    state.write_text(text)
    kafka.send("t", "c", headers=[("op", "add")])
    catch_up(project)
    assert project.rows("bronze.events", "line", "_headers") == [("b", None), ("c", '{"op":"add"}')]
    later.topic("t")
    later.send("t", "wxyz")
    front.switch_to(later, ["cluster"])
    assert "made again" in catch_up(project, status=1)


def test_partitions_that_are_added_later_are_read_whole_or_the_loss_is_named(project, later, front):
    read_from(project, front, startAt="latest")
    catch_up(project)
    later.topic("t", 2)
    later.send("t", ["added"], 1)
    front.switch_to(later, SAME)
    catch_up(project)
    assert lines(project) == "added"
    with Kafka() as grown:
        grown.topic("t", 3)
        grown.send("t", ["added"], 1)
        for _ in range(14):  # the mock keeps about 5 MB
            grown.send("t", ["x" * 500_000], 2)
        front.switch_to(grown, SAME)
        assert re.search("offsets 0 to .* of partition 2 .* expired", catch_up(project, status=1))
