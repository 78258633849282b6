from: ${var:data}/trips.parquet
select: SELECT *, CAST(tpep_pickup_datetime AS DATE) AS pickup_date FROM input
partitionBy: [pickup_date]
checks:
  - {name: fare, expect: "fare_amount >= 0", tolerate: 10%}
  - {name: times, expect: "tpep_dropoff_datetime >= tpep_pickup_datetime", tolerate: 10%}
  - {name: distance, expect: "trip_distance <= 200", tolerate: 10%}
  - {name: passengers, expect: "passenger_count BETWEEN 1 AND 8", tolerate: 10%}
