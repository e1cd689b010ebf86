image: ghcr.io/acme/web:1.0.0
replicas: 1
