import pytest

from support.streams import Kafka


@pytest.fixture
def kafka():
    with Kafka() as cluster:
        yield cluster
