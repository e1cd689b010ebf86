apiVersion: machinelearning.seldon.io/v1
kind: SeldonDeployment
metadata:
  name: ranker
spec:
  predictors:
    - name: default
      replicas: 2
      graph:
        name: classifier
        type: MODEL
      componentSpecs:
        - spec:
            containers:
              - name: classifier
                image: ghcr.io/acme/ranker:0.9.0
