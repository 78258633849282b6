description: How fast each origin was for its real visitors. It arrives some days after the crawl.
from: data/crux/*.csv
sampleBy: origin
tags: [crux_ready]
checks:
  - unique: [month, origin, client]
