# Every kind of default at once. Real policies are shorter.
# It names images, Secrets and a proxy that must exist, so only namespaces that ask for it get it.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: everything}
spec:
  match:
    namespaceSelector:
      matchLabels: {example.com/defaults: everything}
  defaults:
    security: {profile: Restricted}
    sidecars:
    - name: log-shipper
      image: example.com/shipper:1
      ports: [{name: metrics, containerPort: 9090}]
      resources: {requests: {cpu: 0.05}, limits: {memory: 64Mi}}
      volumeMounts: [{name: log-buffer, mountPath: /buffer}]
    - name: mesh
      image: example.com/mesh:1
      restartPolicy: Always # a native sidecar
      startupProbe: {httpGet: {port: 15021}}
    initContainers:
    - {name: fetch-settings, image: "example.com/fetch:1"}
    volumes:
    - {name: log-buffer, emptyDir: {sizeLimit: 1Gi}}
    certificates:
      mountPath: /etc/certs
      server: [{secret: web-tls, type: kubernetes.io/tls}]
      client: [{secret: web-client, type: cert-manager.io/v1}]
      authorities: [{configMap: company-ca, key: ca.crt}]
    containers:
    - fill:
        resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 512Mi}}
        env:
        - {name: REGION, value: eu}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        volumeMounts: [{name: log-buffer, mountPath: /var/log/app}]
        terminationMessagePolicy: FallbackToLogsOnError
        lifecycle: {preStop: {sleep: {seconds: 5}}}
    template:
      metadata:
        labels: {example.com/fitted: "true"}
      spec:
        priorityClassName: standard
        terminationGracePeriodSeconds: 45
        imagePullSecrets: [{name: registry}]
        tolerations: [{key: example.com/spot, operator: Exists, effect: NoSchedule}]
    probes:
      readiness: {path: /, port: http}
    jvm: {containers: [kafka, broker, zookeeper], heap: 256Mi}
    proxy: {http: "http://proxy:3128", https: "http://proxy:3128", noProxy: [.corp]}
    featureGates: {enabled: [Beta]}
    spread: [topology.kubernetes.io/zone]
    ownership: {managedBy: platform}
    restartOnChange: {minInterval: 1m}
