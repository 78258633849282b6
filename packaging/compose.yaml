# docker compose up                    converts each dataset in ./data that ./config describes
# docker compose --profile serve up    also serves ./project, beside MinIO
# Copy .env.example to .env first. docs/deploy.md has the rest.
name: tarn

x-tarn: &tarn
  build: ..
  image: tarn
  user: ${TARN_USER:-1000:1000}

services:
  convert:
    <<: *tarn
    command: [convert, config]
    volumes:
      - ./config:/project/config:ro
      - ./plugins:/project/plugins:ro
      - ./data:/project/data
      # Keeps what pip has installed from plugins/requirements.txt.
      - convert:/project/.tarn

  serve:
    <<: *tarn
    profiles: [serve]
    # Without a TLS proxy tarn listens only on loopback, so it needs the host's.
    network_mode: host
    command: [serve, --port, "${TARN_PORT:-8276}"]
    environment:
      AWS_ENDPOINT_URL: http://127.0.0.1:${MINIO_PORT:-9000}
      AWS_ACCESS_KEY_ID: tarn
      AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:-}
      TARN_TOKEN:
    volumes: ["./project:/project"]
    depends_on:
      minio: {condition: service_healthy}
    init: true
    restart: unless-stopped
    stop_grace_period: 20s

  minio:
    image: minio/minio:RELEASE.2025-01-20T14-49-07Z
    profiles: [serve]
    # A folder at the top of its disk is a bucket. Without a password it would take a well-known one.
    entrypoint: [sh, -c, ': "$${MINIO_ROOT_PASSWORD:?set MINIO_PASSWORD in .env}" && mkdir -p /data/lake && exec minio server /data']
    environment:
      MINIO_ROOT_USER: tarn
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:-}
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
    ports: ["127.0.0.1:${MINIO_PORT:-9000}:9000"]
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s
      retries: 30
    volumes: ["minio:/data"]
    restart: unless-stopped

volumes:
  convert:
  minio:
