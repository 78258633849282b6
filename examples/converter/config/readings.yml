name: readings.csv
usecols: [id, model, taken_at, battery_level, temperature]
parse_dates: [taken_at]
plugins:
  before: [tidy_models]
