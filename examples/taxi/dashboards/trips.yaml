title: Taxi trips
description: Trips that passed every check. Click a zone to filter the other tiles.

filters:
  period: {type: dateRange, sql: "SELECT min(pickup_date), max(pickup_date) FROM gold.daily"}
  zone: {type: select, sql: SELECT DISTINCT zone FROM gold.daily ORDER BY 1}

tiles:
  - title: Revenue
    chart: number
    x: month
    y: revenue
    format: usd
    sql: &months |
      SELECT
        strftime(pickup_date, '%b %Y') AS month,
        sum(total_amount) AS revenue,
        count(*) AS trips,
        avg(fare_amount) AS fare,
        sum(tip_amount) / sum(fare_amount) AS tips
      FROM silver.trips
      WHERE pickup_date BETWEEN coalesce($period_from, '-infinity') AND coalesce($period_to, 'infinity')
        AND ($zone IS NULL OR pulocationid = $zone)
      GROUP BY month
      ORDER BY min(pickup_date)
  - {title: Trips, chart: number, x: month, y: trips, sql: *months}
  - {title: Average fare, chart: number, x: month, y: fare, format: usd, sql: *months}
  - {title: Tips over fares, chart: number, x: month, y: tips, format: percent, sql: *months}

  - title: Revenue by day
    chart: area
    x: day
    y: [fares, tips, fees]
    stack: true
    format: usd
    width: 8
    sql: |
      SELECT
        pickup_date AS day,
        sum(fare_amount) AS fares,
        sum(tip_amount) AS tips,
        sum(total_amount - fare_amount - tip_amount) AS fees
      FROM silver.trips
      WHERE pickup_date BETWEEN coalesce($period_from, '-infinity') AND coalesce($period_to, 'infinity')
        AND ($zone IS NULL OR pulocationid = $zone)
      GROUP BY day

  - title: Busiest pick-up zones
    chart: bar
    horizontal: true
    x: zone
    y: trips
    width: 4
    sql: |
      SELECT pulocationid AS zone, count(*) AS trips
      FROM silver.trips
      WHERE pickup_date BETWEEN coalesce($period_from, '-infinity') AND coalesce($period_to, 'infinity')
        AND ($zone IS NULL OR pulocationid = $zone)
      GROUP BY zone
      ORDER BY trips DESC, zone
      LIMIT 10

  - title: Trips by hour
    chart: heatmap
    x: hour
    y: day
    value: trips
    width: 8
    sql: |
      SELECT hour(pickup_at) AS hour, strftime(pickup_date, '%a') AS day, count(*) AS trips
      FROM silver.trips
      WHERE pickup_date BETWEEN coalesce($period_from, '-infinity') AND coalesce($period_to, 'infinity')
        AND ($zone IS NULL OR pulocationid = $zone)
      GROUP BY hour, day
      ORDER BY min(isodow(pickup_date))

  - title: Ways of paying
    chart: pie
    x: payment
    y: trips
    width: 4
    sql: |
      SELECT coalesce(['Card', 'Cash'][payment_type], 'Other') AS payment, count(*) AS trips
      FROM silver.trips
      WHERE pickup_date BETWEEN coalesce($period_from, '-infinity') AND coalesce($period_to, 'infinity')
        AND ($zone IS NULL OR pulocationid = $zone)
      GROUP BY payment
      ORDER BY payment

  - title: Length of trips
    description: In miles, up to 20
    chart: histogram
    x: miles
    y: trips
    bins: 40
    width: 4
    sql: |
      SELECT floor(trip_distance * 10) / 10 AS miles, count(*) AS trips
      FROM silver.trips
      WHERE trip_distance < 20
        AND pickup_date BETWEEN coalesce($period_from, '-infinity') AND coalesce($period_to, 'infinity')
        AND ($zone IS NULL OR pulocationid = $zone)
      GROUP BY miles

  - title: Fare and distance
    description: Averages for each zone, sized by its trips
    chart: scatter
    x: miles
    y: fare
    size: trips
    label: zone
    format: usd
    formats: {miles: decimal}
    width: 4
    sql: |
      SELECT
        'Zone ' || pulocationid AS zone,
        avg(trip_distance) AS miles,
        avg(fare_amount) AS fare,
        count(*) AS trips
      FROM silver.trips
      WHERE pickup_date BETWEEN coalesce($period_from, '-infinity') AND coalesce($period_to, 'infinity')
        AND ($zone IS NULL OR pulocationid = $zone)
      GROUP BY zone

  - title: Trips set aside
    description: All of the quarantine, by the rule that was broken
    chart: table
    format: number
    width: 4
    sql: |
      SELECT rule, count(*) AS trips
      FROM (SELECT unnest(_failed_checks) AS rule FROM silver.trips_quarantine)
      GROUP BY rule
      ORDER BY trips DESC, rule
