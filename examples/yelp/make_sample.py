"""Writes synthetic files in the shape of the Yelp Open Dataset to data/raw. No value is Yelp's.

Usage: python3 make_sample.py [SCALE]      Scale 1 is 80 businesses, 100 users and 500 reviews.
"""

import json
import random
import string
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

chance = random.Random(2024)

CITIES = [("Alder", "PA", 40.0, -75.2), ("Birch Bay", "FL", 27.9, -82.5), ("Cedar", "AZ", 32.2, -110.9)]
CATEGORIES = ["Restaurants", "Bars", "Coffee & Tea", "Pizza", "Shopping", "Beauty & Spas", "Bakeries"]
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
WORDS = ["good", "slow", "fresh", "café", '"cosy"', "loud,", "again\n", "friendly", "pricey"]
FLAGS = ["BikeParking", "BusinessAcceptsCreditCards", "GoodForKids", "OutdoorSeating", "RestaurantsTakeOut"]
CHOICES = {"WiFi": ["free", "no", "paid"], "Alcohol": ["none", "full_bar"], "NoiseLevel": ["quiet", "loud"]}
DICTS = {"BusinessParking": ["garage", "street", "lot", "valet"], "Ambience": ["casual", "classy", "trendy"]}
COMPLIMENTS = ["hot", "more", "profile", "cute", "list", "note", "plain", "cool", "funny", "writer", "photos"]


def new_id() -> str:
    return "".join(chance.choices(string.ascii_letters + string.digits + "-_", k=22))


def moment() -> str:
    day = f"{chance.randint(2012, 2021)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
    return f"{day} {chance.randrange(24):02}:{chance.randrange(60):02}:{chance.randrange(60):02}"


def literal(text: str) -> str:
    """As Python 2 or Python 3 would print it."""
    return chance.choice(["u", ""]) + repr(text)


def attributes() -> dict[str, str]:
    values = {name: str(chance.random() < 0.6) for name in FLAGS}
    values["RestaurantsPriceRange2"] = str(chance.randint(1, 4))
    values |= {name: literal(chance.choice(options)) for name, options in CHOICES.items()}
    for name, flags in DICTS.items():
        pairs = [f"{literal(flag)}: {chance.choice([True, False, False, None])}" for flag in flags]
        values[name] = "{" + ", ".join(pairs) + "}"
    return {
        name: value if chance.random() < 0.9 else "None"
        for name, value in values.items()
        if chance.random() < 0.7
    }


def business(id: str, number: int) -> dict[str, Any]:
    city, state, latitude, longitude = chance.choice(CITIES)
    hours = {
        day: f"{chance.randint(6, 11)}:0-{chance.randint(17, 23)}:30" for day in DAYS if chance.random() < 0.8
    }
    return {
        "business_id": id,
        "name": f"Sample Business {number}",
        "address": f"{chance.randint(1, 999)} Sample St",
        "city": city,
        "state": state,
        "postal_code": f"{chance.randrange(30000):05}",
        "latitude": round(latitude + chance.uniform(-0.2, 0.2), 7),
        "longitude": round(longitude + chance.uniform(-0.2, 0.2), 7),
        "stars": chance.randint(2, 10) / 2,
        "review_count": chance.randint(5, 400),
        "is_open": int(chance.random() < 0.8),
        "attributes": attributes() if chance.random() < 0.9 else None,
        "categories": ", ".join(chance.sample(CATEGORIES, chance.randint(1, 3)))
        if chance.random() < 0.95
        else None,
        "hours": hours if chance.random() < 0.85 else None,
    }


def user(id: str, number: int, users: list[str]) -> dict[str, Any]:
    years = sorted(chance.sample(range(2016, 2022), chance.choice([0, 0, 1, 3])))
    return {
        "user_id": id,
        "name": f"User {number}",
        "review_count": chance.randint(1, 300),
        "yelping_since": moment(),
        **{vote: chance.randrange(500) for vote in ("useful", "funny", "cool")},
        "elite": ",".join("20,20" if year == 2020 else str(year) for year in years),
        "friends": ", ".join(chance.sample(users, chance.randrange(4))) or "None",
        "fans": chance.randrange(40),
        "average_stars": round(chance.uniform(1, 5), 2),
        **{f"compliment_{kind}": chance.randrange(20) for kind in COMPLIMENTS},
    }


def review(users: list[str], businesses: list[str]) -> dict[str, Any]:
    return {
        "review_id": new_id(),
        "user_id": chance.choice(users),
        "business_id": chance.choice(businesses),
        "stars": float(chance.randint(1, 5)),
        **{vote: chance.randrange(6) for vote in ("useful", "funny", "cool")},
        "text": " ".join(chance.choices(WORDS, k=chance.randint(3, 12))),
        "date": moment(),
    }


def write(kind: str, records: Iterable[dict[str, Any]]) -> None:
    path = Path(__file__).parent / f"data/raw/synthetic_{kind}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        for record in records:
            print(json.dumps(record, separators=(",", ":"), ensure_ascii=False), file=file)


def main() -> None:
    scale = int(sys.argv[1]) if len(sys.argv) > 1 else 1
    businesses = [new_id() for _ in range(80 * scale)]
    users = [new_id() for _ in range(100 * scale)]
    write("business", (business(id, number) for number, id in enumerate(businesses, 1)))
    write("user", (user(id, number, users) for number, id in enumerate(users, 1)))
    write("review", (review(users, businesses) for _ in range(500 * scale)))


if __name__ == "__main__":
    main()
