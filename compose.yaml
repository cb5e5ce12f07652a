# PostgreSQL, a web server and two workers on one machine. They share the stored files and the secret in a volume.
# Put DATABASE_PASSWORD=... (letters and digits) in a file .env, then: docker compose up --build

x-assay: &assay
  build: .
  init: true
  environment:
    DATABASE_URL: postgresql://assay:${DATABASE_PASSWORD:?set it in .env}@database/assay
    ASSAY_URL: ${ASSAY_URL:-http://localhost:8000}
  volumes: [home:/data]
  # No service waits for `migrate`: `docker compose run web restore` needs the database empty.
  # During an upgrade, the servers refuse the old database and are restarted until `migrate` has ended.
  depends_on:
    database: { condition: service_healthy }

services:
  database:
    image: postgres:17
    command: >-
      -c shared_buffers=512MB -c max_wal_size=8GB -c max_connections=200 -c max_locks_per_transaction=1024
      -c log_error_verbosity=terse -c log_min_error_statement=panic
    shm_size: 1gb
    restart: unless-stopped
    environment:
      POSTGRES_USER: assay
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=assay]
      interval: 2s
      retries: 30

  migrate:
    <<: *assay
    command: [migrate]

  web:
    <<: *assay
    restart: unless-stopped
    command: [web, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *assay
    restart: unless-stopped
    command: [worker]
    deploy: { replicas: 2 }

volumes:
  database:
  home:
