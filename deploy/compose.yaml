# Sayso's three processes, each with only its own secrets and keys. See docs/deploy.md.
name: sayso

x-config: &config
  type: bind
  source: ./sayso.yaml # The file alone, since the .env beside it holds everyone's secrets.
  target: /sayso/sayso.yaml
  read_only: true
  bind: {create_host_path: false}

x-confined: &confined
  image: sayso
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # It rotates.

x-process: &process
  <<: *confined
  restart: unless-stopped
  stop_grace_period: 30s # A send that is under way gets 20.
  depends_on:
    keys: {condition: service_completed_successfully}

services:
  # Makes the keys at the first start, so that the server need not see the courier's folder.
  keys:
    <<: *confined
    command: [keys, create]
    network_mode: none
    healthcheck: {disable: true}
    volumes:
      - *config
      - server-keys:/sayso/state/keys/server
      - courier-keys:/sayso/state/keys/courier

  server:
    <<: *process
    build: ..
    command: [run, server]
    env_file: [{path: server.env, format: raw}]
    ports: ["127.0.0.1:8470:8470"]
    networks: [api]
    volumes:
      - *config
      - ./files:/sayso/files:ro
      - state:/sayso/state
      - server-keys:/sayso/state/keys/server
      - agent-keys:/sayso/state/keys/agent # It issues the agent's tokens.
      - courier-state:/sayso/state/courier:ro

  agent:
    <<: *process
    command: [run, agent]
    env_file: [{path: agent.env, format: raw}]
    environment: {SAYSO_URL: "http://server:8470"}
    networks: [api]
    healthcheck: {disable: true} # The server's covers all three.
    volumes:
      - *config
      - agent-keys:/sayso/state/keys/agent:ro
      - models:/cache

  courier:
    <<: *process
    command: [run, courier]
    env_file: [{path: courier.env, format: raw}]
    networks: [mail]
    healthcheck: {disable: true}
    volumes:
      - *config
      - ./files:/sayso/files:ro
      - state:/sayso/state
      - courier-keys:/sayso/state/keys/courier:ro
      - courier-state:/sayso/state/courier # Apart from the database, whose rollback it shows.

  # For your own commands, as in `docker compose run --rm console doctor`. It holds everything,
  # and runs only for as long as the command does.
  console:
    <<: *confined
    profiles: [console]
    command: [--help]
    env_file:
      - {path: server.env, format: raw}
      - {path: agent.env, format: raw}
      - {path: courier.env, format: raw}
    environment: {SAYSO_URL: "http://server:8470"}
    networks: [api]
    healthcheck: {disable: true}
    volumes:
      - *config
      - ./files:/sayso/files:ro
      - state:/sayso/state
      - server-keys:/sayso/state/keys/server
      - agent-keys:/sayso/state/keys/agent
      - courier-keys:/sayso/state/keys/courier
      - courier-state:/sayso/state/courier
      - old-keys:/sayso/state/old-keys # Those that a restore replaces, which no process may read.
      - models:/cache:ro

networks:
  api:
  mail:

volumes:
  state:
  server-keys:
  agent-keys:
  courier-keys:
  courier-state:
  old-keys:
  models:
