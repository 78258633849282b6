from: data/raw/*_user.json
mode: overwrite # each release of the data replaces the last
checks:
  - notEmpty
  - unique: [user_id]
