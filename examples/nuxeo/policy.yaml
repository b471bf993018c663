# A Nuxeo cluster: two interactive nodes behind nginx and one worker, sharing their binaries and a database.
# It needs the Secrets docs-tls (tls.crt, tls.key, dhparam) and docs-db (username, password),
# a PostgreSQL server behind the Service postgres, and a storage class that offers ReadWriteMany.
apiVersion: fitout.dev/v1alpha1
kind: WorkloadPolicy
metadata:
  name: docs
spec:
  blueprint:
    nuxeo:
      nuxeoImage: nuxeo:10.10
      revProxy:
        nginx: {image: "nginx:1.27", secret: docs-tls}
      backingServices:
      - name: postgres
        template: postgresql
        nuxeoConf: |
          nuxeo.db.host=postgres
          nuxeo.db.user=${env:PGUSER}
          nuxeo.db.password=${env:PGPASSWORD}
        resources:
        - version: v1
          kind: Secret
          name: docs-db
          projections:
          - {from: username, env: PGUSER}
          - {from: password, env: PGPASSWORD}
      nodeSets:
      - name: web
        replicas: 2
        interactive: true
        clusterEnabled: true
        resources: &resources
          requests: {cpu: "1", memory: 4Gi}
          limits: {memory: 4Gi}
        # A first start installs packages, and takes longer than the default probe waits.
        livenessProbe: &patience {initialDelaySeconds: 600}
        storage: &storage
        - storageType: Binaries
          volumeClaimTemplate:
            metadata: {name: docs-binaries}
            spec:
              accessModes: [ReadWriteMany]
              resources: {requests: {storage: 100Gi}}
        nuxeoConfig:
          javaOpts: -XX:MaxRAMPercentage=70.0
          nuxeoPackages: [nuxeo-web-ui]
      - name: worker
        clusterEnabled: true
        resources: *resources
        livenessProbe: *patience
        storage: *storage
        nuxeoConfig:
          javaOpts: -XX:MaxRAMPercentage=70.0
