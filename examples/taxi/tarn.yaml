lake: lake
defaultEnv: local
environments:
  local: {}
  # SPARK_REMOTE=sc://host:15002 tarn run --env cluster
  cluster:
    engine: spark
    spark: {remote: "${env:SPARK_REMOTE}"}
    schemaSuffix: cluster
