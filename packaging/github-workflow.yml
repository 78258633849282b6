# For a tarn project: copy to .github/workflows/tarn.yml. It compiles and tests each pull request, and
# deploys the Airflow DAGs on each merge. Set these in the repository's settings:
#   TARN_ARCHIVE_URL     variable: where you keep the archive that `make package` wrote
#   TARN_ARCHIVE_SHA256  variable: its checksum
#   DAG_TARGET           variable: such as deploy@airflow.example.com:dags/tarn/; unset, nothing is deployed
#   DAG_KNOWN_HOSTS      variable: that host's line for known_hosts
#   DAG_SSH_KEY          secret: the private key of that user
name: tarn

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: tarn-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  tarn:
    runs-on: ubuntu-24.04
    # Every ${env:NAME} of the project must be set, but need not be real: nothing here connects.
    # env: {ALERT_WEBHOOK: "https://example.invalid"}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install tarn
        env:
          URL: ${{ vars.TARN_ARCHIVE_URL }}
          SHA256: ${{ vars.TARN_ARCHIVE_SHA256 }}
        run: |
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --output tarn.tar.gz "$URL"
          echo "$SHA256  tarn.tar.gz" | sha256sum --check
          mkdir tarn && tar -xzf tarn.tar.gz -C tarn --strip-components=1
          echo "$PWD/tarn/bin" >> "$GITHUB_PATH"

      - name: Compile
        run: |
          tarn compile
          tarn workflows

      - name: Test
        run: |
          # A project with no unit tests would fail `tarn test`.
          tests=$(tarn compile --json | node -p 'JSON.parse(fs.readFileSync(0)).tests?.length ?? 0')
          if [ "$tests" != 0 ]; then tarn test; fi

      - name: Deploy the DAGs
        if: github.event_name == 'push' && vars.DAG_TARGET != ''
        env:
          TARGET: ${{ vars.DAG_TARGET }}
          KNOWN_HOSTS: ${{ vars.DAG_KNOWN_HOSTS }}
          SSH_KEY: ${{ secrets.DAG_SSH_KEY }}
        run: |
          # Add --env for an environment other than the default.
          tarn airflow -o "$RUNNER_TEMP/dags"
          cd "$RUNNER_TEMP"
          (umask 077 && echo "$SSH_KEY" > key)
          echo "$KNOWN_HOSTS" > known_hosts
          rsync --recursive --rsh "ssh -i key -o UserKnownHostsFile=known_hosts" dags/ "$TARGET"
