# Needs a file .env beside it: see docs/how-to/operator.md.
name: skill-console

x-product: &product
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file: .env
  environment:
    DATABASE_URL: postgres://skills:${POSTGRES_PASSWORD:?set it in .env}@postgres/skills
    REDIS_URL: redis://redis:6379/0
    # Left out, each container would make its own, and lose it when replaced.
    SKILL_CONSOLE_SECRET_KEY: ${SKILL_CONSOLE_SECRET_KEY:?set it in .env}
    SKILL_CONSOLE_ENCRYPTION_KEYS: ${SKILL_CONSOLE_ENCRYPTION_KEYS:?set it in .env}
    # The port is open on loopback alone, so whoever connects is the proxy, which names the client.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-*}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-lasting: &lasting
  <<: *product
  restart: unless-stopped
  # Longer than SKILL_CONSOLE_DRAIN_SECONDS.
  stop_grace_period: 50s
  # Only a cache, which spares each container the download.
  volumes: ["model:/var/cache/skill-console"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  migrate:
    <<: *product
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *lasting
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    # Each waiting agent holds a socket.
    ulimits: {nofile: 65536}
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - import http.client as h; c = h.HTTPConnection("127.0.0.1", 8000); c.request("GET", "/readyz"); assert c.getresponse().status == 200
      interval: 10s
      timeout: 5s
      # The first start downloads the routing model.
      start_period: 10m

  worker:
    <<: *lasting
    command: [worker]

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=200]
    restart: unless-stopped
    environment:
      POSTGRES_USER: skills
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which is shut while the image first sets the database up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, skills]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:7
    # It only wakes workers, so nothing in it needs saving.
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  database:
  model:
