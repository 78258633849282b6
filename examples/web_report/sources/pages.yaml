description: One row for each page that the monthly crawl loaded, on each kind of device.
from: data/crawl/*.jsonl
sampleBy: origin
tags: [crawl_complete]
checks:
  - notNull: [month, origin]
  - accepted: {column: client, values: [desktop, mobile]}
