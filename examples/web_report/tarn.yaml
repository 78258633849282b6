vars:
  current_month: "2025-03-01"   # the month to add; for another: tarn run --vars current_month=2025-04-01

defaultEnv: prod
environments:
  prod:
  dev: {schemaSuffix: dev, sample: 25%, defer: prod}
