description: Refreshes the public suffixes, adds the month's crawl and reports on it.
on:
  - event: crawl-complete
  # - pubsub: projects/PROJECT/subscriptions/crawl-complete
run:
  tags: [crawl_complete, crawl_complete_reports]
  vars:
    suffix_list: ${var:suffix_list_url}
retries: 2
