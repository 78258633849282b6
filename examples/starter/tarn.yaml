# Where the tables go: a folder, or s3://bucket/prefix.
lake: lake
