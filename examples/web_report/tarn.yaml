vars:
  current_month: "2025-03-01"   # the month to add; for another: tarn run --vars current_month=2025-04-01
  suffix_list: data/sample_suffixes.txt   # so that a first run needs no network
  suffix_list_url: https://publicsuffix.org/list/public_suffix_list.dat

defaultEnv: prod
environments:
  prod:
  dev: {schemaSuffix: dev, sample: 25%, defer: prod}
