from: data/raw/*_business.json
mode: overwrite # each release of the data replaces the last
checks:
  - notEmpty
  - unique: [business_id]
