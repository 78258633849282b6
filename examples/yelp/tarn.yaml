# The lake is the folder lake/, and the engine is DuckDB: both are the defaults.
