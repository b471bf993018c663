# Four MinIO servers over TLS. Before applying this, create the Secret store-config with a key config.env:
#   export MINIO_ROOT_USER=...
#   export MINIO_ROOT_PASSWORD=...
# The certificate comes from `fitout serve --companions`.
# Give it a namespace of its own, since one of its Services is simply called minio.
apiVersion: fitout.dev/v1alpha1
kind: WorkloadPolicy
metadata:
  name: store
spec:
  blueprint:
    minio:
      image: quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
      configuration: {name: store-config}
      readiness:
        httpGet: {path: /minio/health/ready, port: 9000, scheme: HTTPS}
        periodSeconds: 5
      pools:
      - name: main
        servers: 4
        volumesPerServer: 1
        volumeClaimTemplate:
          metadata: {name: data}
          spec:
            accessModes: [ReadWriteOnce]
            resources: {requests: {storage: 10Gi}}
        resources:
          requests: {cpu: 100m, memory: 256Mi}
