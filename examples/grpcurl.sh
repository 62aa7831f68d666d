#!/usr/bin/env bash
# Calls onlevel with no proto files, through reflection: grpcurl.sh [HOST:PORT]
set -euo pipefail
address="${1:-127.0.0.1:50051}"

grpcurl -plaintext "$address" grpc.health.v1.Health/Check

grpcurl -plaintext -d '{
  "level": "A2",
  "messages": [{"role": "user", "content": "Why does it rain?"}],
  "max_tokens": 20
}' "$address" onlevel.v1.OrchestratorService/Generate

grpcurl -plaintext -d '{"level": "N5", "text": "庭に薔薇があります。"}' \
  "$address" onlevel.v1.OrchestratorService/Score
