from: ${var:data}/reviews.parquet
select: SELECT *, CAST(written_at AS DATE) AS day FROM input
partitionBy: [day]
checks:
  - {name: score, expect: "score > -2000", tolerate: 10%}
