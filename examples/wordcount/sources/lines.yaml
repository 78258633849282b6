from: tcp://localhost:9999
format: text
every: 5s
retain: 1d
