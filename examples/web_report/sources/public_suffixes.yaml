description: The suffixes under which names can be registered, such as com and co.uk.
from: ${var:suffix_list}
format: text
mode: overwrite
select: SELECT line AS suffix FROM input WHERE line <> '' AND NOT starts_with(line, '//')
tags: [crawl_complete]
checks:
  - notEmpty
