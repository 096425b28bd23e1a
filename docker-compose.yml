# Postgres with the demo shop, and the service beside it:  POSTGRES_PASSWORD=... docker compose up
x-dbsample: &dbsample
  build: .
  environment:
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in the environment or in .env}

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_DB: shop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in the environment or in .env}
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5432}:5432
    volumes:
      - ./dbsample/demo.sql:/docker-entrypoint-initdb.d/demo.sql:ro
      - data:/var/lib/postgresql/data
    shm_size: 256mb
    healthcheck:
      # Over TCP, which is closed until the demo data has loaded.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres, --dbname=shop]
      interval: 2s
      retries: 60

  init:
    <<: *dbsample
    command: [init, "postgresql://postgres@postgres/shop"]
    depends_on:
      postgres:
        condition: service_healthy

  service:
    <<: *dbsample
    command: [serve, "postgresql://postgres@postgres/shop"]
    restart: unless-stopped
    depends_on:
      init:
        condition: service_completed_successfully

volumes:
  data:
