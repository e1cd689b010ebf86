# What synth has to remember. Commit this file with the output.
apiVersion: cdk8s-rollouts/v1
kind: Lock
metadata:
  name: rollouts
  annotations:
    config.kubernetes.io/local-config: "true"
environments:
  staging:
    images:
      ghcr.io/acme/api:
        image: ghcr.io/acme/api:2.1.0 # {"$imagepolicy": "flux-system:staging-api"}
  prod-eu:
    follows: [staging]
  prod-us:
    follows: [prod-eu]
  prod-ap:
    follows: [prod-eu]
