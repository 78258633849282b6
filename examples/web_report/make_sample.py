"""Usage: make_sample.py MONTH...      Writes a synthetic crawl and its field data, such as for 2025-04."""

import csv
import json
import random
import sys
from pathlib import Path

DATA = Path(__file__).parent / "data"
# Made-up products, each with the kilobytes of JavaScript that it adds to a page.
TECHNOLOGIES = {"Blogkit": 60, "Shopfront": 380, "Tagalong": 150, "Widgetry": 240}


def write_month(month: str) -> None:
    rng = random.Random(month)
    with (
        open(DATA / f"crawl/synthetic_{month}.jsonl", "w") as crawl,
        open(DATA / f"crux/synthetic_{month}.csv", "w") as crux,
    ):
        vitals = csv.writer(crux, lineterminator="\n")
        vitals.writerow(["month", "origin", "client", "lcp_ms", "inp_ms", "cls"])
        for site in range(30):
            used = sorted(random.Random(site).sample(list(TECHNOLOGIES), 1 + site % 3))
            for client, slowness in [("desktop", 1.0), ("mobile", 1.5)]:
                key = {"month": f"{month}-01", "origin": f"https://site{site}.example", "client": client}
                script_kb = sum(TECHNOLOGIES[name] for name in used) * rng.uniform(0.7, 1.4)
                page = {
                    "status": 200 if rng.random() < 0.95 else 503,
                    "bytes_total": round(1000 * (script_kb + rng.lognormvariate(7, 0.6))),
                    "bytes_js": round(1000 * script_kb),
                    "requests": rng.randint(20, 120),
                    "technologies": used,
                }
                print(json.dumps(key | page), file=crawl)
                lcp = round(slowness * (rng.uniform(700, 1500) + script_kb))
                inp = round(slowness * (rng.uniform(30, 90) + script_kb / 8))
                vitals.writerow([*key.values(), lcp, inp, round(rng.uniform(0, 0.12), 2)])


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        write_month(argument)
