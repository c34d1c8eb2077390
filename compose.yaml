# MSOD for a team: the site, a worker, PostgreSQL, Redis and S3. See docs/deployment.md.
name: msod

x-msod: &msod
  build:
    context: .
    args:
      TORCH_INDEX: ${TORCH_INDEX:-https://pypi.org/simple}
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  shm_size: 1gb
  environment:
    MSOD_DATABASE_URL: postgresql://msod:${DATABASE_PASSWORD:?put it in .env}@postgresql/msod
    MSOD_REDIS_URL: redis://:${REDIS_PASSWORD:?put it in .env}@redis:6379/0
    MSOD_STORAGE_URL: s3://msod:${STORAGE_SECRET:?put it in .env}@msod?endpoint=http://storage:8333
    MSOD_URL: ${MSOD_URL:-http://localhost:8000}
  depends_on:
    postgresql: { condition: service_healthy }
    redis: { condition: service_healthy }
    storage: { condition: service_healthy }

x-often: &often
  interval: 5s
  timeout: 5s
  retries: 24

services:
  site:
    <<: *msod
    command: [serve, --host, 0.0.0.0, --queues, short]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["site:/data"]
    healthcheck:
      <<: *often
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')

  worker:
    <<: *msod
    command: [worker]

  gpu-worker:
    <<: *msod
    profiles: [gpu]
    command: [worker, --queues, gpu]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  https:
    image: caddy:2
    profiles: [https]
    restart: unless-stopped
    command: [caddy, reverse-proxy, --from, "${MSOD_URL:-}", --to, "site:8000"]
    ports: ["80:80", "443:443"]
    volumes: ["certificates:/data"]

  # Workers on other machines reach these three at LAB_ADDRESS.
  postgresql:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: msod
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    ports: ["${LAB_ADDRESS:-127.0.0.1}:5432:5432"]
    volumes: ["postgresql:/var/lib/postgresql/data"]
    healthcheck:
      <<: *often
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, msod]

  redis:
    image: redis:7
    restart: unless-stopped
    # It keeps nothing: the database knows every job.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    ports: ["${LAB_ADDRESS:-127.0.0.1}:6379:6379"]
    healthcheck:
      <<: *often
      test: [CMD, redis-cli, ping]

  storage:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port asks for keys, so the others stay inside the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
      -master.volumeSizeLimitMB=1024 -volume.max=0 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: msod
      AWS_SECRET_ACCESS_KEY: ${STORAGE_SECRET}
    ports: ["${LAB_ADDRESS:-127.0.0.1}:8333:8333"]
    volumes: ["storage:/data"]
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

volumes:
  site:
  certificates:
  postgresql:
  storage:
