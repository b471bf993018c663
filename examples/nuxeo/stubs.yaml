apiVersion: v1
kind: ServiceAccount
metadata:
  name: nuxeo
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: docs-binaries
spec:
  accessModes:
  - ReadWriteMany
  resources:
    requests:
      storage: 100Gi
  volumeMode: Filesystem
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: docs-nginx-config
data:
  nginx.conf: |
    # Writes only to the pod's two empty volumes, so it runs as any user.
    worker_processes 1;
    pid /var/tmp/nginx.pid;
    error_log stderr warn;

    events {
        worker_connections 1024;
    }

    http {
        access_log off;
        server_tokens off;
        client_body_temp_path /var/cache/nginx/client;
        proxy_temp_path /var/cache/nginx/proxy;
        fastcgi_temp_path /var/cache/nginx/fastcgi;
        uwsgi_temp_path /var/cache/nginx/uwsgi;
        scgi_temp_path /var/cache/nginx/scgi;

        server {
            listen 8443 ssl;
            ssl_certificate /etc/secrets/tls.crt;
            ssl_certificate_key /etc/secrets/tls.key;
            ssl_dhparam /etc/secrets/dhparam;
            ssl_protocols TLSv1.2 TLSv1.3;
            ssl_session_cache shared:tls:4m;

            location / {
                proxy_pass http://localhost:8080;
                include proxy.conf;
            }
        }
    }
  proxy.conf: |
    proxy_http_version 1.1;
    proxy_set_header Host $http_host;
    proxy_set_header X-Real-IP $remote_addr;
    proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
    proxy_set_header X-Forwarded-Proto $scheme;
    # Nuxeo builds its links from this.
    proxy_set_header Nuxeo-Virtual-Host $scheme://$http_host/;

    # Documents can be large, and slow to convert.
    client_max_body_size 0;
    proxy_request_buffering off;
    proxy_read_timeout 300s;
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: docs-web-nuxeo-conf-60e3acf7
  annotations:
    argocd.argoproj.io/sync-options: Prune=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
data:
  nuxeo.conf: |
    repository.binary.store=${env:NUXEO_BINARY_STORE}
    nuxeo.cluster.enabled=true
    nuxeo.cluster.nodeid=${env:POD_UID}
    nuxeo.db.host=postgres
    nuxeo.db.user=${env:PGUSER}
    nuxeo.db.password=${env:PGPASSWORD}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: docs-worker-nuxeo-conf-60e3acf7
  annotations:
    argocd.argoproj.io/sync-options: Prune=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
data:
  nuxeo.conf: |
    repository.binary.store=${env:NUXEO_BINARY_STORE}
    nuxeo.cluster.enabled=true
    nuxeo.cluster.nodeid=${env:POD_UID}
    nuxeo.db.host=postgres
    nuxeo.db.user=${env:PGUSER}
    nuxeo.db.password=${env:PGPASSWORD}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: docs-web
  annotations:
    fitout.dev/use: docs
    fitout.dev/part: web
spec:
  replicas: 2
  selector:
    matchLabels:
      app: nuxeo
      interactive: "true"
      nuxeoCr: docs
      nuxeoNodeSet: web
  progressDeadlineSeconds: 600
  revisionHistoryLimit: 10
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
  template:
    metadata:
      labels:
        app: nuxeo
        interactive: "true"
        nuxeoCr: docs
        nuxeoNodeSet: web
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: docs-worker
  annotations:
    fitout.dev/use: docs
    fitout.dev/part: worker
spec:
  replicas: 1
  selector:
    matchLabels:
      app: nuxeo
      nuxeoCr: docs
      nuxeoNodeSet: worker
  progressDeadlineSeconds: 600
  revisionHistoryLimit: 10
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
  template:
    metadata:
      labels:
        app: nuxeo
        nuxeoCr: docs
        nuxeoNodeSet: worker
