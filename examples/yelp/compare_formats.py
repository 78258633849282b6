"""Times a dozen BI queries on the exports in out/, in each format, and checks that the answers agree.

Usage: python3 compare_formats.py [TARN]      Run `tarn run` first.

Each figure is one `tarn query`, start-up included. Bytes are what it read from files, less what a
query of no file reads.
"""

import subprocess
import sys
import time
from pathlib import Path

TARN = str(Path(sys.argv[1]).resolve()) if len(sys.argv) > 1 else "tarn"
FORMATS = ["jsonl", "csv", "parquet"]

QUERIES = {
    "businesses by state": "SELECT state, count(*) FROM {businesses} GROUP BY 1",
    "best rated cities": "SELECT city, round(avg(stars), 3) FROM {businesses} GROUP BY 1",
    "top categories": "SELECT category, count(*) FROM {businesses}, unnest({categories}) t(category) GROUP BY 1",
    "stars by Wi-Fi": "SELECT {wifi}, round(avg(stars), 3) FROM {businesses} GROUP BY 1",
    "parking by price": "SELECT {price}, count(*) FILTER ({parking_lot}) FROM {businesses} GROUP BY 1",
    "open on Sundays": "SELECT state, count(*) FROM {businesses} WHERE 'Sunday' IN {days_open} GROUP BY 1",
    "reviews by year": "SELECT year(date), count(*) FROM {reviews} GROUP BY 1",
    "stars by month": "SELECT month(date), round(avg(stars), 3) FROM {reviews} WHERE date >= '2020-01-01' GROUP BY 1",
    "useful votes by stars": "SELECT stars, sum(useful) FROM {reviews} GROUP BY 1",
    "reviews by city": "SELECT city, count(*) FROM {reviews} JOIN {businesses} USING (business_id) GROUP BY 1",
    "elite users by year": "SELECT year, count(*) FROM {users}, unnest({elite}) t(year) GROUP BY 1",
    "stars of elite users": "SELECT len({elite}) > 0, round(avg(stars), 3) FROM {reviews} JOIN {users} USING (user_id) GROUP BY 1",
}


def names_in(format: str) -> dict[str, str]:
    """CSV has dotted names in place of nested fields, and JSON text in place of lists."""
    is_flat = format == "csv"
    names = {table: f"'out/{table}.{format}'" for table in ("businesses", "reviews", "users")}
    for name, path in {
        "wifi": "WiFi",
        "price": "RestaurantsPriceRange2",
        "parking_lot": "BusinessParking.lot",
    }.items():
        names[name] = f'"attributes.{path}"' if is_flat else f"attributes.{path}"
    for name, item in {"categories": "VARCHAR", "days_open": "VARCHAR", "elite": "BIGINT"}.items():
        names[name] = f"CAST(CAST({name} AS JSON) AS {item}[])" if is_flat else name
    return names


def bytes_read() -> int:
    """By this process and the children that it has waited for."""
    return int(Path("/proc/self/io").read_text().split()[1])


def measure(sql: str) -> tuple[float, int, list[str]]:
    before, start = bytes_read(), time.perf_counter()
    command = [TARN, "-C", str(Path(__file__).parent), "query", "--format", "csv", sql]
    answer = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - start, bytes_read() - before, sorted(answer.splitlines()[1:])


def show(title: str, figures: list[tuple[float, int]]) -> None:
    print(
        f"{title:24}"
        + "".join(f"{seconds * 1000:9,.0f} ms{size / 1000:11,.0f} kB" for seconds, size in figures)
    )


def main() -> None:
    overhead = measure("SELECT 1")[1]
    print(" " * 24 + "".join(f"{format:>26}" for format in FORMATS))
    rows = []
    for title, query in QUERIES.items():
        results = [measure(query.format(**names_in(format))) for format in FORMATS]
        if any(answer != results[0][2] for _, _, answer in results):
            sys.exit(f'the formats give different answers to "{title}"')
        rows.append([(seconds, max(size - overhead, 0)) for seconds, size, _ in results])
        show(title, rows[-1])
    columns = zip(*rows, strict=True)
    show(
        "total",
        [(sum(seconds for seconds, _ in column), sum(size for _, size in column)) for column in columns],
    )


if __name__ == "__main__":
    main()
