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
      ghcr.io/acme/web:
        image: ghcr.io/acme/web:1.4.0 # {"$imagepolicy": "flux-system:staging-web"}
      registry.acme.example:5000/search:
        image: registry.acme.example:5000/search:main-1767225600 # {"$imagepolicy": "flux-system:staging-search"}
  production:
    images:
      ghcr.io/acme/web:
        image: ghcr.io/acme/web:1.4.0 # {"$imagepolicy": "flux-system:production-web"}
      registry.acme.example:5000/search:
        image: registry.acme.example:5000/search:main-1767225600 # {"$imagepolicy": "flux-system:production-search"}
