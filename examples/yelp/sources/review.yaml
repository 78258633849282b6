from: data/raw/*_review.json
mode: overwrite # each release of the data replaces the last
checks:
  - notEmpty
  - unique: [review_id]
