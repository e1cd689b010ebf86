# What synth has to remember. Commit this file with the output.
apiVersion: cdk8s-rollouts/v1
kind: Lock
metadata:
  name: rollouts
  annotations:
    config.kubernetes.io/local-config: "true"
environments:
  default:
    images:
      ghcr.io/acme/ranker:
        image: ghcr.io/acme/ranker:1.0.0 # {"$imagepolicy": "flux-system:models-ranker-image"}
