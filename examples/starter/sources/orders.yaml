# Becomes the table bronze.orders. New and changed files are loaded by each run.
from: data/orders*.csv
checks:
  - notEmpty
  - unique: [order_id]
