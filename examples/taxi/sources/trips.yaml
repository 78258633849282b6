# bronze.trips: every trip as it was delivered, in a folder per day.
from: data/raw/*_tripdata_*.parquet
# Yellow files call their times tpep_*, and green ones lpep_*.
select:
  duckdb: |
    SELECT
      COLUMNS('^[tl]pep_pickup_datetime$') AS pickup_at,
      COLUMNS('^[tl]pep_dropoff_datetime$') AS dropoff_at,
      COLUMNS(name -> name NOT SIMILAR TO '[tl]pep_.*'),
      CAST(pickup_at AS DATE) AS pickup_date
    FROM input
  # Spark has no COLUMNS. The join adds, as nulls, the two times that the file lacks.
  spark: |
    SELECT
      coalesce(tpep_pickup_datetime, lpep_pickup_datetime) AS pickup_at,
      coalesce(tpep_dropoff_datetime, lpep_dropoff_datetime) AS dropoff_at,
      * EXCEPT (tpep_pickup_datetime, tpep_dropoff_datetime, lpep_pickup_datetime, lpep_dropoff_datetime),
      CAST(pickup_at AS DATE) AS pickup_date
    FROM input NATURAL LEFT JOIN VALUES (NULL, NULL, NULL, NULL)
      AS absent(tpep_pickup_datetime, tpep_dropoff_datetime, lpep_pickup_datetime, lpep_dropoff_datetime)
partitionBy: [pickup_date]
maxRecordsPerFile: 1000000
checks:
  - notEmpty
  - columns: [pickup_at, dropoff_at, fare_amount, trip_distance, passenger_count]
  # Every real file has some bad trips, which silver sets aside. Many more means a bad file.
  - {name: fare_not_negative, expect: "fare_amount >= 0", tolerate: 10%}
  - {name: dropoff_after_pickup, expect: "dropoff_at >= pickup_at", tolerate: 1%}
  - {name: real_distance, expect: "trip_distance <= 200", tolerate: 1%}
  - {name: real_passengers, expect: "passenger_count IS NULL OR passenger_count BETWEEN 1 AND 8", tolerate: 5%}
  - {name: passengers_known, notNull: [passenger_count], onFail: warn}
