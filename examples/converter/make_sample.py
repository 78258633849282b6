"""Writes the synthetic CSV files in data/."""

import random
from datetime import datetime, timedelta
from pathlib import Path

ROWS = 1000
chance = random.Random(2024)


def moment() -> datetime:
    return datetime(2024, 1, 1) + timedelta(seconds=chance.randrange(90 * 86400))


def reading(id: int) -> str:
    model = chance.choice(["A10", "a10 ", "B20", " b20", "C30"])
    level = chance.randint(0, 100) if chance.random() < 0.98 else -1
    return f"{id};{model};{moment()};{level};{chance.randint(40, 90) / 2};synthetic"


def session(id: int) -> str:
    start = moment()
    end = start + timedelta(seconds=chance.randrange(30, 7200, 30))
    return f"{id},{chance.choice(['maps', 'mail', 'music'])},{start},{end}"


def write(name: str, lines: list[str]) -> None:
    (Path(__file__).parent / "data" / name).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    write("readings.csv", ["id;model;taken_at;battery_level;temperature;origin", *map(reading, range(ROWS))])
    write("sessions.csv", ["id,app,started_at,ended_at", *map(session, range(ROWS))])
