image:
  # Where you pushed the image; see docs/install.md.
  repository: localhost/fitout
  # Empty: the chart's appVersion.
  tag: ""
  # Such as sha256:...; it wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# The webhooks fail closed, so run at least two.
replicas: 2

# ClusterWorkloadPolicy specs by name. Helm never deletes one: remove it here, then kubectl delete it.
#   policies:
#     platform:
#       defaults:
#         security: {}
policies: {}

# Custom kinds that fitout may list, such as rollouts.argoproj.io, so that they count as waiting or violating. A
# policy binds a custom kind with or without this.
customResources: []

webhook:
  # Beside kube-system and the release's own namespace, which are always excluded.
  excludedNamespaces: []
  # Ignore admits workloads without defaults or rules while no replica answers.
  failurePolicy: Fail
  timeoutSeconds: 5

certificates:
  # managed: fitout issues and renews them. certManager: cert-manager does. existing: you do.
  source: managed
  # For managed and certManager.
  lifetime: 720h
  caLifetime: 8760h
  certManager:
    # Such as {kind: ClusterIssuer, name: company}. Empty: the chart makes a CA of its own.
    issuerRef: {}
  existing:
    # A kubernetes.io/tls Secret in the release's namespace, for SERVICE.NAMESPACE.svc.
    secret: ""
    # Its authority, in PEM.
    caBundle: ""
  # A ConfigMap whose ca.crt must have signed every client's certificate. The API server needs setting up to send one.
  clientCAConfigMap: ""

companions:
  # Where fitout keeps the Services, ConfigMaps, Secrets and claims that blueprints need. It gets rights over all
  # objects of those kinds in these namespaces, which must exist.
  namespaces: []

restartOnChange:
  # Lets policies use restartOnChange. fitout can then read every Secret and ConfigMap, and patch every workload.
  enabled: false

envFrom:
  # With this, fitout looks at the key names of the Secrets in a container's envFrom, so that it fills no variable
  # that one of them sets. It can then read every Secret.
  readSecrets: false

registries:
  # The only registries that fitout asks about images, such as [docker.io, registry.example.com]; see docs/registries.md.
  hosts: []
  # A ConfigMap in the release's namespace whose ca.crt has authorities to trust, beside the public ones.
  caConfigMap: ""
  # A kubernetes.io/dockerconfigjson Secret in the release's namespace. It is used for the images of every namespace.
  configSecret: ""
  # Where fitout also uses a workload's own pull secrets; ["*"] means everywhere. It can then read every Secret there.
  pullSecretNamespaces: []
  # An HTTP proxy, such as http://proxy.example.com:3128, and the hosts that are reached without it.
  proxy: ""
  noProxy: []

log:
  format: json
  level: info

# How long a replica keeps serving after SIGTERM, while the Service stops sending to it.
shutdownDelaySeconds: 5

ports:
  webhook: 8443
  admin: 8080
# For control planes that cannot reach pod addresses. The ports must then be free on the nodes.
hostNetwork: false

resources:
  requests: {cpu: 50m, memory: 32Mi}
  limits: {memory: 128Mi}

# Such as system-cluster-critical, so that other pods make room for fitout.
priorityClassName: ""
# Replicas keep apart across these node labels where they can.
spread: [kubernetes.io/hostname, topology.kubernetes.io/zone]
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}

disruptionBudget:
  enabled: true

# These two need the Prometheus Operator's CRDs; the alerts also need the ServiceMonitor.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}

networkPolicy:
  # Closes every other port.
  enabled: false
  # NetworkPolicy peers that may reach each port. Empty: anyone.
  webhookFrom: []
  adminFrom: []
