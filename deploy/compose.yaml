# DLRCE_TOKEN=$(openssl rand -hex 24) docker compose -f deploy/compose.yaml up
services:
  dlrce:
    build: ..
    environment:
      DLRCE_TOKEN: ${DLRCE_TOKEN:?Set DLRCE_TOKEN to the secret that clients will send}
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - data:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 30s

volumes:
  data:
