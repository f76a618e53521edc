# The production configuration on one machine. docs/reference/install.md lists what to set first.
name: nsdash

x-settings: &settings
  DATABASE_URL: postgres://nsdash:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres/nsdash
  REDIS_URL: redis://valkey:6379/0
  NSDASH_SECRET_KEY: ${NSDASH_SECRET_KEY:?set NSDASH_SECRET_KEY}
  NSDASH_ADMIN_PASSWORD: ${NSDASH_ADMIN_PASSWORD:-}
  NSDASH_ALLOWED_HOSTS: ${NSDASH_ALLOWED_HOSTS:-}

x-nsdash: &nsdash
  build: {context: .., dockerfile: docker/Dockerfile}
  environment: *settings
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    valkey: {condition: service_healthy}

services:
  migrate:
    <<: *nsdash
    command: [migrate]
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *nsdash
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *nsdash
    command: [worker, --kubeconfig, /run/secrets/kubeconfig, --health-port, "8000"]
    secrets: [kubeconfig]
    deploy: {replicas: 2}

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: nsdash
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, nsdash], interval: 2s, retries: 30}

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    # It holds only hints, so nothing is saved.
    command: [valkey-server, --save, ""]
    healthcheck: {test: [CMD, valkey-cli, ping], interval: 2s, retries: 30}

secrets:
  kubeconfig:
    file: ${NSDASH_KUBECONFIG:?set NSDASH_KUBECONFIG to a kubeconfig that user 10001 can read}

volumes:
  postgres:
