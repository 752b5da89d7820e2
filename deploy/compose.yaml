# Coil Sync with a PostgreSQL store and two workers, on one Linux machine.
# From the folder that holds your config/ and .env, with STORE_PASSWORD and BROKER_PASSWORD in .env:
#   COIL_SYNC_HOME=$PWD docker compose --env-file .env -f <checkout>/deploy/compose.yaml up -d
name: coil-sync

x-coil-sync: &coil-sync
  build: {context: .., dockerfile: deploy/Dockerfile}
  # Dagster's UI has no sign-in and listens only on loopback, so the container shares the host's.
  network_mode: host
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  env_file: ${COIL_SYNC_HOME:?name the folder that holds config/}/.env
  environment:
    # Coil Sync fills these in itself, escaping whatever the passwords hold.
    COIL_SYNC_STORE: postgresql://coil_sync:$${STORE_PASSWORD}@127.0.0.1:5433/coil_sync
    COIL_SYNC_BROKER: redis://:$${BROKER_PASSWORD}@127.0.0.1:6380/0
  depends_on:
    store: {condition: service_healthy}
    broker: {condition: service_started}

services:
  up:
    <<: *coil-sync
    volumes:
      - ${COIL_SYNC_HOME}/config:/var/lib/coil-sync/config
      - data:/var/lib/coil-sync/data

  worker:
    <<: *coil-sync
    command: [worker]
    deploy: {replicas: 2}
    volumes:
      - ${COIL_SYNC_HOME}/config:/var/lib/coil-sync/config:ro

  store:
    image: postgres:15
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    environment:
      POSTGRES_USER: coil_sync
      POSTGRES_PASSWORD: ${STORE_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:5433:5432"]
    volumes: ["store:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=coil_sync]
      interval: 5s
      retries: 20

  broker:
    image: redis:7
    command: [redis-server, --requirepass, "${BROKER_PASSWORD:?set it in .env}"]
    restart: unless-stopped
    ports: ["127.0.0.1:6380:6379"]

volumes:
  data:
  store:
