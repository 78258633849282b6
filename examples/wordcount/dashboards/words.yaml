title: Words
description: Live while the stream runs. Click a word to follow it.
staleAfter: 1m

filters:
  word: {type: select, sql: "SELECT word FROM gold.totals ORDER BY n DESC, word LIMIT 200"}

tiles:
  - title: Words in all
    chart: number
    y: words
    width: 4
    sql: &totals |
      SELECT sum(n) AS words, count(*) AS different
      FROM gold.totals
      WHERE $word IS NULL OR word = $word
  - {title: Different words, chart: number, y: different, width: 4, sql: *totals}
  - title: Words in the last batch
    chart: number
    y: words
    previous: before
    width: 4
    sql: |
      SELECT batch_time, words, lead(words) OVER (ORDER BY batch_time DESC) AS before
      FROM (
        SELECT batch_time, sum(n) AS words
        FROM silver.counts
        WHERE $word IS NULL OR word = $word
        GROUP BY batch_time
      )
      ORDER BY batch_time DESC
      LIMIT 1

  - title: Commonest words
    chart: bar
    horizontal: true
    x: word
    y: count
    width: 4
    height: 360
    sql: SELECT word, n AS count FROM gold.totals ORDER BY n DESC, word LIMIT 15

  - title: By the minute
    description: The five commonest words, over the stream's last hour
    chart: line
    x: minute
    y: count
    series: word
    width: 8
    sql: |
      SELECT minute, word, n AS count
      FROM gold.per_minute
      WHERE minute > (SELECT max(minute) FROM gold.per_minute) - INTERVAL 1 HOUR
        AND word IN (
          SELECT word FROM gold.totals WHERE $word IS NULL OR word = $word ORDER BY n DESC, word LIMIT 5
        )
      ORDER BY word, minute
