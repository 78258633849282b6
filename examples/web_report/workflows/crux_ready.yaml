description: Waits for last month's field data, which comes between the 8th and the 14th.
on:
  - cron: "0 8,12,16 8-14 * *"
waitFor:
  sql: SELECT count(*) > 0 FROM bronze.crux WHERE month = date_trunc('month', today() - INTERVAL 1 MONTH)
  every: 5m
  timeout: 3h
oncePer: month
run:
  tags: [crux_ready, crux_ready_reports]
retries: 2
