name: sessions.csv
sep: ","
compression: false
chunksize: 400
partition: true
parse_dates: [started_at, ended_at]
plugins:
  after: [add_minutes]
