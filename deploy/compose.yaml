# ONLEVEL_API_KEY=... docker compose --file deploy/compose.yaml up gpu   (or: up cpu)
name: onlevel

x-onlevel: &onlevel
  image: onlevel:0.1.0
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  # Longer than the drain, so that replies in progress finish.
  stop_grace_period: 90s
  shm_size: 16gb
  environment:
    ONLEVEL_API_KEY: ${ONLEVEL_API_KEY:?choose a key that clients will present}
    HF_TOKEN:
  # On this machine only. Turn on TLS before you publish them further.
  ports: ["127.0.0.1:50051:50051", "127.0.0.1:8000:8000"]
  volumes: ["cache:/home/onlevel/.cache"]

services:
  gpu:
    <<: *onlevel
    profiles: [gpu]
    command: [onlevel, cluster, start, "${PROFILE:-six-gpu}", --foreground]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]
  cpu:
    <<: *onlevel
    profiles: [cpu]
    command: [onlevel, cluster, start, cpu, --foreground]

volumes:
  cache:
