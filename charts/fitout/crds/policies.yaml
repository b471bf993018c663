apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterworkloadpolicies.fitout.dev
spec:
  group: fitout.dev
  scope: Cluster
  names:
    kind: ClusterWorkloadPolicy
    plural: clusterworkloadpolicies
    singular: clusterworkloadpolicy
    shortNames:
    - cwp
    categories:
    - fitout
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Mode
      type: string
      jsonPath: ".status.mode"
    - name: Ready
      type: string
      jsonPath: '.status.conditions[?(@.type=="Ready")].status'
    - name: Waiting
      type: integer
      jsonPath: ".status.waiting"
    - name: Violating
      type: integer
      jsonPath: ".status.violating"
    - name: Age
      type: date
      jsonPath: ".metadata.creationTimestamp"
    - name: Message
      type: string
      jsonPath: '.status.conditions[?(@.type=="Ready")].message'
      priority: 1
    schema:
      openAPIV3Schema:
        description: Defaults and rules for workloads in any namespace.
        type: object
        properties:
          spec:
            description: Which workloads a policy is for, what it fills in and what it requires.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              adopt:
                description: "Takes over from another engine: containers with this policy's names, and values that it would fill and that a visible manifest lacks, count as its own earlier additions."
                type: boolean
              blueprint:
                description: A whole application, for stub workloads that name this policy in fitout.dev/use.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  minio:
                    description: "A MinIO tenant, named after the policy: a StatefulSet for each pool."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      additionalVolumeMounts:
                        description: Mounts for every container of the blueprint.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      additionalVolumes:
                        description: More volumes.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      clusterDomain:
                        description: cluster.local by default.
                        type: string
                      configuration:
                        description: The Secret whose key config.env holds MinIO's root credentials and settings. Required.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name:
                            description: Its name.
                            type: string
                      env:
                        description: Variables for the minio container.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      exposeServices:
                        description: "Which Services are load balancers. Omitted: their type is left as it is, ClusterIP at first."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          console:
                            description: The console Service, NAME-console.
                            type: boolean
                          minio:
                            description: The client Service, minio.
                            type: boolean
                      externalCaCertSecret:
                        description: CAs that MinIO is to trust.
                        type: array
                        items:
                          description: A Secret with a certificate.
                          type: object
                          required:
                          - name
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: The Secret's name.
                              type: string
                            type:
                              description: "Tells the keys: kubernetes.io/tls, cert-manager.io/v1, or else public.crt and private.key."
                              type: string
                      externalCertSecret:
                        description: Server certificates of your own. The first is the default one.
                        type: array
                        items:
                          description: A Secret with a certificate.
                          type: object
                          required:
                          - name
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: The Secret's name.
                              type: string
                            type:
                              description: "Tells the keys: kubernetes.io/tls, cert-manager.io/v1, or else public.crt and private.key."
                              type: string
                      externalClientCertSecret:
                        description: The client certificate for KES; the Secret NAME-client-tls by default.
                        type: object
                        required:
                        - name
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name:
                            description: The Secret's name.
                            type: string
                          type:
                            description: "Tells the keys: kubernetes.io/tls, cert-manager.io/v1, or else public.crt and private.key."
                            type: string
                      externalClientCertSecrets:
                        description: Client certificates for services that MinIO calls.
                        type: array
                        items:
                          description: A Secret with a certificate.
                          type: object
                          required:
                          - name
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: The Secret's name.
                              type: string
                            type:
                              description: "Tells the keys: kubernetes.io/tls, cert-manager.io/v1, or else public.crt and private.key."
                              type: string
                      features:
                        description: Optional features.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          enableSFTP:
                            description: Serve SFTP on port 8022. Needs TLS, whose key is the host key.
                            type: boolean
                      hostsTemplate:
                        description: The servers' host name, made of {{.StatefulSet}}, {{.Ellipsis}}, {{.CIService}}, {{.HLService}} and {{.Domain}}.
                        type: string
                      image:
                        description: MinIO's image. Required.
                        type: string
                      imagePullPolicy:
                        description: IfNotPresent by default.
                        type: string
                      imagePullSecret:
                        description: A Secret to pull images with.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name:
                            description: Its name.
                            type: string
                      initContainers:
                        description: More init containers.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      kes:
                        description: Mounts the certificates for a KES that you run.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          externalCertSecret:
                            description: KES's server certificate; the Secret NAME-kes-tls by default.
                            type: object
                            required:
                            - name
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              name:
                                description: The Secret's name.
                                type: string
                              type:
                                description: "Tells the keys: kubernetes.io/tls, cert-manager.io/v1, or else public.crt and private.key."
                                type: string
                      lifecycle:
                        description: The minio container's Lifecycle.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      liveness:
                        description: The minio container's liveness Probe.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      logging:
                        description: How MinIO logs.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          anonymous:
                            description: Without sensitive details.
                            type: boolean
                          json:
                            description: As JSON.
                            type: boolean
                          quiet:
                            description: Without the start-up messages.
                            type: boolean
                      mountPath:
                        description: Where data is mounted, followed by the volume's number if a server has several; /export by default.
                        type: string
                      operatorSidecar:
                        description: Adds the operator's sidecar and validate-arguments containers, which need its Tenant resource.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          image:
                            description: quay.io/minio/operator-sidecar:v6.0.0 by default.
                            type: string
                      podManagementPolicy:
                        description: OrderedReady, or else Parallel.
                        type: string
                      pools:
                        description: The server pools. Add new ones at the end.
                        type: array
                        items:
                          description: A set of equal servers, which is one StatefulSet.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            affinity:
                              description: The pods' Affinity.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            annotations:
                              description: Annotations for the StatefulSet and its pods.
                              type: object
                              additionalProperties:
                                type: string
                            containerSecurityContext:
                              description: The whole security context of the built-in containers. By default non-root, with the pod's user and group.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            labels:
                              description: Labels for the StatefulSet and its pods.
                              type: object
                              additionalProperties:
                                type: string
                            legacySecurityContext:
                              description: No security context by default, for data that was written as root.
                              type: boolean
                            name:
                              description: ss-0, ss-1 and so on by default.
                              type: string
                            nodeSelector:
                              description: The pods' node selector.
                              type: object
                              additionalProperties:
                                type: string
                            resources:
                              description: The minio container's resources.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            runtimeClassName:
                              description: The pods' runtime class.
                              type: string
                            securityContext:
                              description: The pods' whole security context. By default non-root, with user, group and fsGroup 1000.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            servers:
                              description: How many servers, from 1 to 1024.
                              type: integer
                            tolerations:
                              description: The pods' tolerations.
                              type: array
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            topologySpreadConstraints:
                              description: The pods' topology spread constraints.
                              type: array
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            volumeClaimTemplate:
                              description: The PersistentVolumeClaim for each data volume. Without it, additionalVolumes must have export0 and so on.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            volumesPerServer:
                              description: How many data volumes each has, from 1 to 256.
                              type: integer
                      priorityClassName:
                        description: The pods' priority class.
                        type: string
                      readiness:
                        description: The minio container's readiness Probe.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requestAutoCert:
                        description: Serve TLS from the Secret NAME-tls, which the server's --companions issues. True by default.
                        type: boolean
                      scheduler:
                        description: The pods' scheduler.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name:
                            description: Its name.
                            type: string
                      serviceAccountName:
                        description: The pods' service account; by default NAME-sa, which is then a companion.
                        type: string
                      serviceMetadata:
                        description: Labels and annotations for the Services.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          consoleServiceAnnotations:
                            description: Annotations for the console Service.
                            type: object
                            additionalProperties:
                              type: string
                          consoleServiceLabels:
                            description: Labels for the console Service.
                            type: object
                            additionalProperties:
                              type: string
                          minioServiceAnnotations:
                            description: Annotations for the client Service.
                            type: object
                            additionalProperties:
                              type: string
                          minioServiceLabels:
                            description: Labels for the client Service.
                            type: object
                            additionalProperties:
                              type: string
                      sideCars:
                        description: More containers, and their volumes.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          containers:
                            description: Containers.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          resources:
                            description: Resources for the containers of operatorSidecar.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          volumeClaimTemplates:
                            description: PersistentVolumeClaims, one of each for every server.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          volumes:
                            description: Volumes.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                      startup:
                        description: The minio container's startup Probe.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      subPath:
                        description: A folder within each data volume to use.
                        type: string
                  nuxeo:
                    description: "A Nuxeo cluster, named after the policy: a Deployment for each node set."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      backingServices:
                        description: The databases, brokers and search clusters that Nuxeo connects to.
                        type: array
                        items:
                          description: A service that Nuxeo connects to.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: Its files are mounted at /etc/nuxeo-operator/binding/NAME. Required without preConfigured.
                              type: string
                            nuxeoConf:
                              description: Lines for nuxeo.conf.
                              type: string
                            preConfigured:
                              description: The resources and lines for a service that a well-known operator runs.
                              type: object
                              required:
                              - type
                              - resource
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                resource:
                                  description: The name of its Kafka, Elasticsearch or Pgcluster resource.
                                  type: string
                                settings:
                                  description: Strimzi takes auth and user, ECK takes user, and Crunchy takes user, ca and tls. All but auth name Secrets.
                                  type: object
                                  additionalProperties:
                                    type: string
                                type:
                                  description: Which operator.
                                  type: string
                                  enum:
                                  - Strimzi
                                  - ECK
                                  - Crunchy
                            resources:
                              description: The objects that describe it.
                              type: array
                              items:
                                description: A Secret, ConfigMap or Service.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  group:
                                    description: Empty, for the core API.
                                    type: string
                                  kind:
                                    description: Secret, ConfigMap or Service.
                                    type: string
                                  name:
                                    description: Its name.
                                    type: string
                                  projections:
                                    description: The keys to pass on.
                                    type: array
                                    items:
                                      description: A key, passed on as a variable or else as a file; or a transform.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                      properties:
                                        env:
                                          description: The variable's name.
                                          type: string
                                        from:
                                          description: "The key. Of a Service: {.spec.ports[0].port} or {.spec.clusterIP}."
                                          type: string
                                        mount:
                                          description: The file's name.
                                          type: string
                                        transform:
                                          description: A Java store to make from PEM. It excludes from, env and mount.
                                          type: object
                                          required:
                                          - type
                                          - cert
                                          - store
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            cert:
                                              description: The key that has the certificates.
                                              type: string
                                            passEnv:
                                              description: The name of a variable for the store's password.
                                              type: string
                                            password:
                                              description: The name of a file for the store's password.
                                              type: string
                                            privateKey:
                                              description: The key that has the private key, for a KeyStore.
                                              type: string
                                            store:
                                              description: The store's file name. The format is PKCS12 if that ends in .p12 or .pfx, and otherwise JKS.
                                              type: string
                                            type:
                                              description: Which kind of store.
                                              type: string
                                              enum:
                                              - TrustStore
                                              - KeyStore
                                        value:
                                          description: Required for a Service. A key is passed by reference either way, so that its value is never in a workload.
                                          type: boolean
                                  version:
                                    description: v1.
                                    type: string
                            template:
                              description: A Nuxeo template to add, such as postgresql.
                              type: string
                      clid:
                        description: The content of instance.clid, which goes into a ConfigMap.
                        type: string
                      containers:
                        description: More containers.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      imagePullPolicy:
                        description: By default Always for the tag latest or no tag, and otherwise IfNotPresent.
                        type: string
                      initContainers:
                        description: Init containers.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      nodeSets:
                        description: Sets of equal nodes. At most one is interactive.
                        type: array
                        items:
                          description: A set of equal nodes, which is one Deployment.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            clusterEnabled:
                              description: Turns on Nuxeo's clustering. Needs Binaries storage that all nodes share.
                              type: boolean
                            contribs:
                              description: Nuxeo templates of your own.
                              type: array
                              items:
                                description: One template from a ConfigMap or Secret, or several from any other volume.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  keys:
                                    description: The keys of a ConfigMap or Secret, unless its items name them. All but nuxeo.defaults go to nxserver/config.
                                    type: array
                                    items:
                                      type: string
                                  templates:
                                    description: The templates' names.
                                    type: array
                                    items:
                                      type: string
                                  volumeSource:
                                    description: Any volume source.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                            env:
                              description: Variables for the nuxeo container.
                              type: array
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            interactive:
                              description: Serves users, and so gets TLS and the label interactive=true.
                              type: boolean
                            livenessProbe:
                              description: Replaces fields of the default Probe, a GET of /nuxeo/runningstatus.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            name:
                              description: Required.
                              type: string
                            nuxeoConfig:
                              description: Nuxeo's own settings.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                javaOpts:
                                  description: Added to JAVA_OPTS. With neither, the heap may take all of the container's memory.
                                  type: string
                                jvmPKI:
                                  description: What that Secret holds, since fitout does not read it.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    keyStoreType:
                                      description: The key store's type, such as PKCS12, in place of the Secret's key. It gives the file its extension.
                                      type: string
                                    keys:
                                      description: Its keys; by default keyStoreType, keyStore, keyStorePassword, trustStoreType, trustStore and trustStorePassword.
                                      type: array
                                      items:
                                        type: string
                                    trustStoreType:
                                      description: The trust store's type, likewise.
                                      type: string
                                jvmPKISecret:
                                  description: A Secret with the JVM's key store and trust store.
                                  type: string
                                nuxeoConf:
                                  description: Additions to nuxeo.conf.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    inline:
                                      description: Lines for the companion ConfigMap that holds nuxeo.conf.
                                      type: string
                                    valueFrom:
                                      description: A configMap or secret volume source with the whole file, if no other setting adds lines.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                nuxeoName:
                                  description: NUXEO_ENV_NAME.
                                  type: string
                                nuxeoPackages:
                                  description: Added to NUXEO_PACKAGES.
                                  type: array
                                  items:
                                    type: string
                                nuxeoTemplates:
                                  description: Added to NUXEO_TEMPLATES.
                                  type: array
                                  items:
                                    type: string
                                nuxeoUrl:
                                  description: NUXEO_URL.
                                  type: string
                                offlinePackages:
                                  description: Packages to install at start-up.
                                  type: array
                                  items:
                                    description: A package to install at start-up.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties:
                                      packageName:
                                        description: The file's name, which is also its key.
                                        type: string
                                      valueFrom:
                                        description: A configMap or secret volume source.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                tlsSecret:
                                  description: A Secret with keystore.jks and keystorePass, for an interactive node set that serves TLS without nginx.
                                  type: string
                            readinessProbe:
                              description: Replaces fields of the default Probe, a GET of /nuxeo/runningstatus.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            replicas:
                              description: How many nodes the stub starts with; 1 by default.
                              type: integer
                            resources:
                              description: The nuxeo container's resources.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            storage:
                              description: Volumes for Nuxeo's folders.
                              type: array
                              items:
                                description: A volume for one of Nuxeo's folders, from the first of volumeClaimTemplate, volumeSource and size.
                                type: object
                                required:
                                - storageType
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  size:
                                    description: The size of a ReadWriteOnce companion claim, NAME-VOLUME-pvc.
                                    x-kubernetes-preserve-unknown-fields: true
                                  storageType:
                                    description: Which folder.
                                    type: string
                                    enum:
                                    - Binaries
                                    - TransientStore
                                    - Connect
                                    - Data
                                    - NuxeoTmp
                                  volumeClaimTemplate:
                                    description: A named PersistentVolumeClaim, which becomes a companion.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  volumeSource:
                                    description: Any volume source.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                      nuxeoImage:
                        description: nuxeo:latest by default.
                        type: string
                      revProxy:
                        description: A TLS proxy for the interactive node set.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          nginx:
                            description: Any setting here adds an nginx container on port 8443.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              configMap:
                                description: "A ConfigMap with your own nginx.conf. Omitted: the companion NAME-nginx-config."
                                type: string
                              image:
                                description: nginx:latest by default.
                                type: string
                              imagePullPolicy:
                                description: By default Always for the tag latest or no tag, and otherwise IfNotPresent.
                                type: string
                              secret:
                                description: A Secret with tls.crt, tls.key and dhparam, mounted at /etc/secrets.
                                type: string
                      storeImage:
                        description: The image that makes Java stores from PEM, with sh, keytool and for key stores openssl; Nuxeo's own by default.
                        type: string
                      volumes:
                        description: More volumes.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                  stargate:
                    description: "Stargate nodes for a Cassandra datacenter: a Deployment for each rack."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      affinity:
                        description: An Affinity, in place of the one that keeps a pod in its rack and off Cassandra's nodes.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      allowStargateOnDataNodes:
                        description: Only prefer nodes without Cassandra, instead of requiring them.
                        type: boolean
                      auth:
                        description: Whether clients must authenticate; true by default.
                        type: boolean
                      authOptions:
                        description: How clients of the REST, GraphQL and gRPC APIs authenticate.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          apiAuthMethod:
                            description: Table (the default) or JWT.
                            type: string
                          providerUrl:
                            description: Where the keys for JWT are published.
                            type: string
                          tokenTtlSeconds:
                            description: How long a token lasts, for Table.
                            type: integer
                      cassandraEncryption:
                        description: The key stores and trust stores to mount.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          clientEncryptionStores:
                            description: For traffic with clients.
                            type: object
                            required:
                            - keystoreSecretRef
                            - truststoreSecretRef
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              keystoreSecretRef:
                                description: The key store.
                                type: object
                                required:
                                - name
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  key:
                                    description: keystore or truststore by default.
                                    type: string
                                  name:
                                    description: The Secret's name.
                                    type: string
                              truststoreSecretRef:
                                description: The trust store.
                                type: object
                                required:
                                - name
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  key:
                                    description: keystore or truststore by default.
                                    type: string
                                  name:
                                    description: The Secret's name.
                                    type: string
                          serverEncryptionStores:
                            description: For traffic between nodes.
                            type: object
                            required:
                            - keystoreSecretRef
                            - truststoreSecretRef
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              keystoreSecretRef:
                                description: The key store.
                                type: object
                                required:
                                - name
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  key:
                                    description: keystore or truststore by default.
                                    type: string
                                  name:
                                    description: The Secret's name.
                                    type: string
                              truststoreSecretRef:
                                description: The trust store.
                                type: object
                                required:
                                - name
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  key:
                                    description: keystore or truststore by default.
                                    type: string
                                  name:
                                    description: The Secret's name.
                                    type: string
                      containerImage:
                        description: Stargate's image.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name:
                            description: By default the one for the datacenter's server type and version.
                            type: string
                          pullPolicy:
                            description: By default Always for the tag latest, and otherwise IfNotPresent.
                            type: string
                          pullSecretRef:
                            description: A Secret to pull it with.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              name:
                                description: Its name.
                                type: string
                          registry:
                            description: docker.io by default.
                            type: string
                          repository:
                            description: stargateio by default.
                            type: string
                          tag:
                            description: v1.0.77 by default.
                            type: string
                      datacenter:
                        description: The Cassandra datacenter to join. Required.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          clusterName:
                            description: The cluster's name in Cassandra. Required.
                            type: string
                          datacenterName:
                            description: The datacenter's name in Cassandra, if it differs from the object's.
                            type: string
                          hostNetwork:
                            description: Whether its pods, and so Stargate's, use the host's network.
                            type: boolean
                          name:
                            description: The object's name. Required.
                            type: string
                          namespace:
                            description: The object's namespace; the stub's by default.
                            type: string
                          nodeAffinityLabels:
                            description: Labels that all of its nodes have.
                            type: object
                            additionalProperties:
                              type: string
                          nodeSelector:
                            description: Its pods' node selector.
                            type: object
                            additionalProperties:
                              type: string
                          racks:
                            description: Its racks; by default one, named default.
                            type: array
                            items:
                              description: A rack of the datacenter.
                              type: object
                              required:
                              - name
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                name:
                                  description: Its name.
                                  type: string
                                nodeAffinityLabels:
                                  description: Labels that its nodes have. They win over the datacenter's.
                                  type: object
                                  additionalProperties:
                                    type: string
                          serverType:
                            description: cassandra by default.
                            type: string
                            enum:
                            - cassandra
                            - dse
                          serverVersion:
                            description: Such as 4.1.5. Required for Cassandra, of which Stargate supports 3 and 4.
                            type: string
                      heapSize:
                        description: 256Mi by default.
                        x-kubernetes-preserve-unknown-fields: true
                      livenessProbe:
                        description: The numbers of a Probe; the handler is always a GET of /checker/liveness.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      metadata:
                        description: Labels and annotations.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          commonLabels:
                            description: Labels for the Deployment and its pods.
                            type: object
                            additionalProperties:
                              type: string
                          pods:
                            description: For the pods alone.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              annotations:
                                description: Annotations.
                                type: object
                                additionalProperties:
                                  type: string
                              labels:
                                description: Labels.
                                type: object
                                additionalProperties:
                                  type: string
                      nodeSelector:
                        description: The pods' node selector; the datacenter's by default.
                        type: object
                        additionalProperties:
                          type: string
                      racks:
                        description: Each has a rack's name and any of the settings below, which are merged over the common ones.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      readinessProbe:
                        description: The numbers of a Probe; the handler is always a GET of /checker/readiness.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      resources:
                        description: The container's whole resources. By default it requests 200m and twice the heap, and is limited to one core and four times the heap.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      serviceAccount:
                        description: The pods' service account; default by default.
                        type: string
                      size:
                        description: How many nodes in all, shared out over the racks; 1 by default.
                        type: integer
                      telemetry:
                        description: Agents beside Stargate.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          vector:
                            description: A Vector container, configured by the ConfigMap CLUSTER-DATACENTER-stargate-vector.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              enabled:
                                description: Adds it.
                                type: boolean
                              image:
                                description: timberio/vector:0.26.0-alpine by default.
                                type: string
                              resources:
                                description: By default it requests 100m and 128Mi, and is limited to 2 cores and 2Gi.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                      tolerations:
                        description: The pods' tolerations.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
              defaults:
                description: What to fill in where the author left it out.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  certificates:
                    description: Certificates in one projected volume, mounted read-only in every container, injected ones too.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      authorities:
                        description: Number i goes to CAs/ca-i.crt.
                        type: array
                        items:
                          description: A CA certificate, from either a Secret or a ConfigMap.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            configMap:
                              description: A ConfigMap's name.
                              type: string
                            key:
                              description: The key that holds the certificate. For a ConfigMap it defaults to ca.crt.
                              type: string
                            secret:
                              description: A Secret's name.
                              type: string
                            type:
                              description: A Secret's type, which tells the key as for a server certificate.
                              type: string
                      client:
                        description: Number i goes to client-i/client.crt and client-i/client.key, and a cert-manager CA to CAs/client-ca-i.crt.
                        type: array
                        items:
                          description: A Secret with a certificate and its key.
                          type: object
                          required:
                          - secret
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            secret:
                              description: The Secret's name.
                              type: string
                            type:
                              description: "Tells the keys. kubernetes.io/tls: tls.crt and tls.key. cert-manager.io/v1: those and ca.crt. Any other, or none: public.crt and private.key."
                              type: string
                      mountPath:
                        description: Where the volume is mounted; /etc/certs by default.
                        type: string
                      server:
                        description: The first goes to public.crt, private.key and CAs/public.crt; number i to hostname-i/ and CAs/hostname-i.crt.
                        type: array
                        items:
                          description: A Secret with a certificate and its key.
                          type: object
                          required:
                          - secret
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            secret:
                              description: The Secret's name.
                              type: string
                            type:
                              description: "Tells the keys. kubernetes.io/tls: tls.crt and tls.key. cert-manager.io/v1: those and ca.crt. Any other, or none: public.crt and private.key."
                              type: string
                  containers:
                    description: Defaults for any field of the author's containers.
                    type: array
                    items:
                      description: Defaults for some of the author's containers.
                      type: object
                      required:
                      - fill
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        fill:
                          description: Any Container fields but name and restartPolicy.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        names:
                          description: "The containers' names. Omitted: all of them, init containers too where the field is legal."
                          type: array
                          items:
                            type: string
                  emptyDirSizeLimit:
                    description: A sizeLimit, such as 1Gi, for each of the author's emptyDir volumes that has none. A pod that writes more is evicted.
                    x-kubernetes-preserve-unknown-fields: true
                  featureGates:
                    description: A variable that lists feature gates, as in Alpha=true,Beta=true.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      containers:
                        description: "The containers' names. Omitted: the author's regular containers."
                        type: array
                        items:
                          type: string
                      enabled:
                        description: The gates to turn on.
                        type: array
                        items:
                          type: string
                      env:
                        description: The variable; FEATURE_GATES by default.
                        type: string
                  initContainers:
                    description: Init containers to add, after native sidecars and before the author's.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  jvm:
                    description: Heap flags, and resources for a container that has none.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      containers:
                        description: "The containers' names. Omitted: the author's regular containers."
                        type: array
                        items:
                          type: string
                      env:
                        description: The variable for the flags; JAVA_OPTS by default. The JVM itself reads JAVA_TOOL_OPTIONS.
                        type: string
                      heap:
                        description: The heap's size; 256Mi by default.
                        x-kubernetes-preserve-unknown-fields: true
                  ownership:
                    description: Marks the workload itself, not its pods, as managed.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      deleteWithPolicy:
                        description: Makes the policy the workload's owner, so that deleting the policy deletes the workload.
                        type: boolean
                      managedBy:
                        description: The value for the label app.kubernetes.io/managed-by.
                        type: string
                  probes:
                    description: HTTP probes. Each goes only on a container of the author's that declares its port.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      liveness:
                        description: The liveness probe.
                        type: object
                        required:
                        - port
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          failureThreshold:
                            description: Failures in a row that count as failed.
                            type: integer
                          initialDelaySeconds:
                            description: Seconds before the first try.
                            type: integer
                          path:
                            description: The path to get.
                            type: string
                          periodSeconds:
                            description: Seconds between tries.
                            type: integer
                          port:
                            description: A port's name or number.
                            x-kubernetes-preserve-unknown-fields: true
                          scheme:
                            description: HTTP or HTTPS.
                            type: string
                          timeoutSeconds:
                            description: Seconds that a try may take.
                            type: integer
                      readiness:
                        description: The readiness probe.
                        type: object
                        required:
                        - port
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          failureThreshold:
                            description: Failures in a row that count as failed.
                            type: integer
                          initialDelaySeconds:
                            description: Seconds before the first try.
                            type: integer
                          path:
                            description: The path to get.
                            type: string
                          periodSeconds:
                            description: Seconds between tries.
                            type: integer
                          port:
                            description: A port's name or number.
                            x-kubernetes-preserve-unknown-fields: true
                          scheme:
                            description: HTTP or HTTPS.
                            type: string
                          timeoutSeconds:
                            description: Seconds that a try may take.
                            type: integer
                      startup:
                        description: The startup probe.
                        type: object
                        required:
                        - port
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          failureThreshold:
                            description: Failures in a row that count as failed.
                            type: integer
                          initialDelaySeconds:
                            description: Seconds before the first try.
                            type: integer
                          path:
                            description: The path to get.
                            type: string
                          periodSeconds:
                            description: Seconds between tries.
                            type: integer
                          port:
                            description: A port's name or number.
                            x-kubernetes-preserve-unknown-fields: true
                          scheme:
                            description: HTTP or HTTPS.
                            type: string
                          timeoutSeconds:
                            description: Seconds that a try may take.
                            type: integer
                  proxy:
                    description: Proxy variables in both letter cases, for every container, injected ones too.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      clusterDomain:
                        description: The cluster's DNS domain; cluster.local by default.
                        type: string
                      http:
                        description: The proxy's URL for plain HTTP.
                        type: string
                      https:
                        description: The proxy's URL for HTTPS.
                        type: string
                      noProxy:
                        description: Hosts, suffixes and CIDRs to reach directly, beside loopback, link-local addresses, the cluster's names and the API server.
                        type: array
                        items:
                          type: string
                  restartOnChange:
                    description: Restarts pods when a ConfigMap or Secret that they read changes. The server needs --restart-on-change.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      also:
                        description: Up to 32 objects that count whole, whether or not the pod reads them.
                        type: array
                        items:
                          description: A ConfigMap or a Secret in the workload's namespace.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            configMap:
                              description: The name of a ConfigMap.
                              type: string
                            secret:
                              description: The name of a Secret.
                              type: string
                      ignore:
                        description: Names of ConfigMaps and Secrets whose changes restart nothing.
                        type: array
                        items:
                          type: string
                      minInterval:
                        description: The least time between two restarts of one workload, such as 90s or 5m; 30s by default.
                        type: string
                      only:
                        description: 'Of the ConfigMaps and Secrets that the pod reads, the names of those that count, or "*". Omitted: all, or with reloaderAnnotations none.'
                        type: array
                        items:
                          type: string
                      reloaderAnnotations:
                        description: Lets Stakater Reloader's annotations on workloads, ConfigMaps and Secrets choose what counts.
                        type: boolean
                  security:
                    description: Security contexts. A container that asks for root, privilege or added capabilities is left as it is.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      assignIds:
                        description: Set to false where the platform assigns ids, as OpenShift does. Every container then counts as non-root.
                        type: boolean
                      fsGroup:
                        description: "The group that owns volumes. Omitted: 1000 if runAsUser is named, and otherwise none."
                        type: integer
                      profile:
                        description: NonRoot (the default) turns privilege escalation off, and sets runAsNonRoot where a container's user is known to be a number other than 0. Restricted also sets the RuntimeDefault seccomp profile, and drops all capabilities from a container that is known not to run as root.
                        type: string
                        enum:
                        - NonRoot
                        - Restricted
                      runAsGroup:
                        description: "The group. Omitted: 1000 for the containers that get runAsUser, and none for the others."
                        type: integer
                      runAsUser:
                        description: "The user for containers whose author chose none, in place of their image's. Omitted: no user is given."
                        type: integer
                  sidecars:
                    description: "Containers to add, whose names are thereby reserved. restartPolicy: Always makes a native sidecar."
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  spread:
                    description: Node labels to spread pods across where possible, by the workload's own selector.
                    type: array
                    items:
                      type: string
                  template:
                    description: Defaults for any other field of a PodTemplateSpec.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  volumes:
                    description: Volumes to add. Every volume that an added container mounts must be here; an author's of the same name stands in only for an emptyDir.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
              exceptions:
                description: Workloads that are free from some of this policy's rules or defaults.
                type: array
                items:
                  description: Frees workloads from some of this policy's rules or defaults. All that is given must hold.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    expires:
                      description: "When it ends, such as 2030-01-01T00:00:00Z. What it let in then stays, with a warning. Omitted: never."
                      type: string
                    images:
                      description: Only containers with an image from one of these, written as in allowedRegistries. A field of the pod is excepted only if all of its containers have such an image.
                      type: array
                      items:
                        type: string
                    name:
                      description: "The workload's name. Omitted: every workload in the namespace."
                      type: string
                    namespace:
                      description: The workload's namespace, or "*" for any. A cluster policy needs this or namespaceSelector.
                      type: string
                    namespaceSelector:
                      description: Selects by the labels of the workload's namespace.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        matchExpressions:
                          description: Further requirements on labels.
                          type: array
                          items:
                            description: A requirement on one label.
                            type: object
                            required:
                            - key
                            - operator
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              key:
                                description: The label's key.
                                type: string
                              operator:
                                description: How the label relates to the values.
                                type: string
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                              values:
                                description: The values for In and NotIn.
                                type: array
                                items:
                                  type: string
                        matchLabels:
                          description: Labels that must have exactly these values.
                          type: object
                          additionalProperties:
                            type: string
                    reason:
                      description: "Required: why the exception is made."
                      type: string
                    rules:
                      description: "Required: rules as violations name them, such as podSecurity.hostPorts; settings such as defaults.sidecars; or groups, such as images or defaults."
                      type: array
                      items:
                        type: string
                    values:
                      description: Only these offending values, such as a capability, a host path, a port or the name of a sysctl.
                      type: array
                      items:
                        x-kubernetes-preserve-unknown-fields: true
              match:
                description: "Which workloads the policy is for. Omitted: every one of the usual kinds; see kinds."
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  conditions:
                    description: CEL expressions that must all be true. One that fails is a violation, and the defaults stand back.
                    type: array
                    items:
                      description: A CEL expression with a name.
                      type: object
                      required:
                      - name
                      - expression
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        expression:
                          description: The expression, in Kubernetes' CEL.
                          type: string
                        name:
                          description: No other in the list may have this name.
                          type: string
                  includeOperatorOwned:
                    description: Also change workloads that have a controller. Rules apply to them either way.
                    type: boolean
                  kinds:
                    description: 'Deployment, StatefulSet, DaemonSet, CronJob, Job, ReplicaSet, ReplicationController or Pod; "*" for all of these; or a custom kind as GROUP/KIND. Omitted: Deployment and StatefulSet, but every built-in kind for the podSecurity and images rules.'
                    type: array
                    items:
                      type: string
                  namespaceSelector:
                    description: Selects by the labels of the workload's namespace.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      matchExpressions:
                        description: Further requirements on labels.
                        type: array
                        items:
                          description: A requirement on one label.
                          type: object
                          required:
                          - key
                          - operator
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            key:
                              description: The label's key.
                              type: string
                            operator:
                              description: How the label relates to the values.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: The values for In and NotIn.
                              type: array
                              items:
                                type: string
                      matchLabels:
                        description: Labels that must have exactly these values.
                        type: object
                        additionalProperties:
                          type: string
                  onRequest:
                    description: Only workloads that name the policy in their fitout.dev/use annotation.
                    type: boolean
                  podAnnotations:
                    description: Annotations that the author's pod template must have, with exactly these values.
                    type: object
                    additionalProperties:
                      type: string
                  selector:
                    description: Selects by the workload's own labels.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      matchExpressions:
                        description: Further requirements on labels.
                        type: array
                        items:
                          description: A requirement on one label.
                          type: object
                          required:
                          - key
                          - operator
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            key:
                              description: The label's key.
                              type: string
                            operator:
                              description: How the label relates to the values.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: The values for In and NotIn.
                              type: array
                              items:
                                type: string
                      matchLabels:
                        description: Labels that must have exactly these values.
                        type: object
                        additionalProperties:
                          type: string
                  skippable:
                    description: A workload may opt out, of the rules too, by naming the policy in its fitout.dev/skip annotation.
                    type: boolean
                  templatePaths:
                    description: "Where a custom kind has its pod template, if not at spec.template. Such as {example.com/Worker: spec.worker.template}."
                    type: object
                    additionalProperties:
                      type: string
              mode:
                description: Enforce (the default) acts. Warn adds, withdraws and denies nothing, and says what would happen.
                type: string
                enum:
                - Enforce
                - Warn
              rules:
                description: What a workload must satisfy once its defaults are in.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  expressions:
                    description: Rules of your own, in CEL.
                    type: array
                    items:
                      description: A rule of your own. It is broken where its expression is false or fails.
                      type: object
                      required:
                      - name
                      - expression
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        each:
                          description: Checks each container or each volume by itself, under that name.
                          type: string
                          enum:
                          - container
                          - volume
                        expression:
                          description: A CEL expression that must be true.
                          type: string
                        field:
                          description: The field that the rejection names, such as spec.replicas. With each, it starts at the container or volume.
                          type: string
                        message:
                          description: "What to tell the author. Omitted: the expression."
                          type: string
                        messageExpression:
                          description: A CEL expression that gives the message. If it fails or gives nothing, message is used.
                          type: string
                        name:
                          description: Messages and exceptions call the rule expressions.NAME.
                          type: string
                  images:
                    description: Where images come from, and how they are pinned.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      allowedRegistries:
                        description: "Registries, each with an optional path, such as example.com:5000 or docker.io/library. Only whole hosts and whole path segments match. A * stands for one whole label of the host, as in *.example.com. Omitted or empty: any registry."
                        type: array
                        items:
                          type: string
                      forbidLatest:
                        description: Refuses the tag latest, and an image with neither tag nor digest.
                        type: boolean
                      requireDigest:
                        description: Refuses an image without a digest.
                        type: boolean
                      signatures:
                        description: Refuses an image that lacks a cosign signature. An image must satisfy every entry that covers it.
                        type: array
                        items:
                          description: Images that must be named by digest, and signed with cosign.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            images:
                              description: Registries, each with an optional path, as in allowedRegistries but with no wildcard. They must be among fitout's --registries.
                              type: array
                              items:
                                type: string
                            keys:
                              description: Up to 8 public keys in PEM, such as cosign.pub. One of them must have signed the image.
                              type: array
                              items:
                                type: string
                  podSecurity:
                    description: A level of Kubernetes' Pod Security Standards.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      level:
                        description: baseline (the default) refuses known ways to escalate privilege. restricted also demands hardening.
                        type: string
                        enum:
                        - baseline
                        - restricted
                      only:
                        description: "Only these of the level's checks, such as privileged or hostPorts. Omitted: all of them."
                        type: array
                        items:
                          type: string
                      version:
                        description: "The version of the standards, from v1.25 to v1.37. Omitted or latest: the newest that fitout knows."
                        type: string
                  require:
                    description: Labels, resources, probes and containers that must be there.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      annotations:
                        description: Annotations that the workload must have, with a value that is not empty.
                        type: array
                        items:
                          type: string
                      containers:
                        description: Names of containers or init containers that must be present.
                        type: array
                        items:
                          type: string
                      labels:
                        description: Labels that the workload must have, with a value that is not empty.
                        type: array
                        items:
                          type: string
                      limits:
                        description: Resources that every container, or else the pod's own resources field, must limit.
                        type: array
                        items:
                          type: string
                      podAnnotations:
                        description: Annotations that its pod template must have, with a value that is not empty.
                        type: array
                        items:
                          type: string
                      podLabels:
                        description: Labels that its pod template must have, with a value that is not empty.
                        type: array
                        items:
                          type: string
                      probes:
                        description: Probes that every container and native sidecar must have. A container that a policy injects needs none, nor does a pod that is meant to end, as a Job's is.
                        type: array
                        items:
                          type: string
                          enum:
                          - readiness
                          - liveness
                          - startup
                      requests:
                        description: Resources that every container must request. A limit counts, since Kubernetes then requests the same, and so do the pod's own resources field and a default of the namespace's LimitRange.
                        type: array
                        items:
                          type: string
                  reservedContainerNames:
                    description: Container names that authors may not use.
                    type: array
                    items:
                      type: string
              variables:
                description: CEL expressions that the policy's others can use as variables.NAME. Each can use those before it.
                type: array
                items:
                  description: A CEL expression with a name.
                  type: object
                  required:
                  - name
                  - expression
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    expression:
                      description: The expression, in Kubernetes' CEL.
                      type: string
                    name:
                      description: No other in the list may have this name.
                      type: string
          status:
            description: What fitout makes of the policy.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              conditions:
                description: Ready is True when all of the stored spec is in force.
                type: array
                items:
                  description: One aspect of the policy's state.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    lastTransitionTime:
                      description: When the condition's status last changed.
                      type: string
                    message:
                      description: What is wrong, or what has no effect.
                      type: string
                    observedGeneration:
                      description: The generation that this condition is about.
                      type: integer
                    reason:
                      description: InForce, or the gravest obstacle, such as Invalid, LastGoodInForce or DroppedFields.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Ready.
                      type: string
              dryRun:
                description: What the API server said to a dry run of the policy's defaults.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  complaint:
                    description: Why it refuses that setting.
                    type: string
                  droppedFields:
                    description: The settings that this cluster drops from a pod. The policy acts as if it did not have them.
                    type: array
                    items:
                      type: string
                  generation:
                    description: The generation that was tried.
                    type: integer
                  refusedField:
                    description: The setting that the API server refuses, if any.
                    type: string
              lastGoodSpec:
                description: "While the stored spec is invalid: the earlier one that stays in force, as JSON."
                type: string
              mode:
                description: The mode of the version in force.
                type: string
                enum:
                - Enforce
                - Warn
              observedGeneration:
                description: The generation that this status is about.
                type: integer
              tracksConfig:
                description: Whether the server runs with --restart-on-change.
                type: boolean
              violating:
                description: How many workloads break this policy's rules.
                type: integer
              waiting:
                description: How many workloads get newer defaults from this policy at their next rollout.
                type: integer
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadpolicies.fitout.dev
spec:
  group: fitout.dev
  scope: Namespaced
  names:
    kind: WorkloadPolicy
    plural: workloadpolicies
    singular: workloadpolicy
    shortNames:
    - wp
    categories:
    - fitout
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Mode
      type: string
      jsonPath: ".status.mode"
    - name: Ready
      type: string
      jsonPath: '.status.conditions[?(@.type=="Ready")].status'
    - name: Waiting
      type: integer
      jsonPath: ".status.waiting"
    - name: Violating
      type: integer
      jsonPath: ".status.violating"
    - name: Age
      type: date
      jsonPath: ".metadata.creationTimestamp"
    - name: Message
      type: string
      jsonPath: '.status.conditions[?(@.type=="Ready")].message'
      priority: 1
    schema:
      openAPIV3Schema:
        description: Defaults and rules for the workloads of one namespace. Cluster policies come first.
        type: object
        properties:
          spec:
            description: Which workloads a policy is for, what it fills in and what it requires.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              adopt:
                description: "Takes over from another engine: containers with this policy's names, and values that it would fill and that a visible manifest lacks, count as its own earlier additions."
                type: boolean
              blueprint:
                description: A whole application, for stub workloads that name this policy in fitout.dev/use.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  minio:
                    description: "A MinIO tenant, named after the policy: a StatefulSet for each pool."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      additionalVolumeMounts:
                        description: Mounts for every container of the blueprint.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      additionalVolumes:
                        description: More volumes.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      clusterDomain:
                        description: cluster.local by default.
                        type: string
                      configuration:
                        description: The Secret whose key config.env holds MinIO's root credentials and settings. Required.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name:
                            description: Its name.
                            type: string
                      env:
                        description: Variables for the minio container.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      exposeServices:
                        description: "Which Services are load balancers. Omitted: their type is left as it is, ClusterIP at first."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          console:
                            description: The console Service, NAME-console.
                            type: boolean
                          minio:
                            description: The client Service, minio.
                            type: boolean
                      externalCaCertSecret:
                        description: CAs that MinIO is to trust.
                        type: array
                        items:
                          description: A Secret with a certificate.
                          type: object
                          required:
                          - name
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: The Secret's name.
                              type: string
                            type:
                              description: "Tells the keys: kubernetes.io/tls, cert-manager.io/v1, or else public.crt and private.key."
                              type: string
                      externalCertSecret:
                        description: Server certificates of your own. The first is the default one.
                        type: array
                        items:
                          description: A Secret with a certificate.
                          type: object
                          required:
                          - name
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: The Secret's name.
                              type: string
                            type:
                              description: "Tells the keys: kubernetes.io/tls, cert-manager.io/v1, or else public.crt and private.key."
                              type: string
                      externalClientCertSecret:
                        description: The client certificate for KES; the Secret NAME-client-tls by default.
                        type: object
                        required:
                        - name
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name:
                            description: The Secret's name.
                            type: string
                          type:
                            description: "Tells the keys: kubernetes.io/tls, cert-manager.io/v1, or else public.crt and private.key."
                            type: string
                      externalClientCertSecrets:
                        description: Client certificates for services that MinIO calls.
                        type: array
                        items:
                          description: A Secret with a certificate.
                          type: object
                          required:
                          - name
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: The Secret's name.
                              type: string
                            type:
                              description: "Tells the keys: kubernetes.io/tls, cert-manager.io/v1, or else public.crt and private.key."
                              type: string
                      features:
                        description: Optional features.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          enableSFTP:
                            description: Serve SFTP on port 8022. Needs TLS, whose key is the host key.
                            type: boolean
                      hostsTemplate:
                        description: The servers' host name, made of {{.StatefulSet}}, {{.Ellipsis}}, {{.CIService}}, {{.HLService}} and {{.Domain}}.
                        type: string
                      image:
                        description: MinIO's image. Required.
                        type: string
                      imagePullPolicy:
                        description: IfNotPresent by default.
                        type: string
                      imagePullSecret:
                        description: A Secret to pull images with.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name:
                            description: Its name.
                            type: string
                      initContainers:
                        description: More init containers.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      kes:
                        description: Mounts the certificates for a KES that you run.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          externalCertSecret:
                            description: KES's server certificate; the Secret NAME-kes-tls by default.
                            type: object
                            required:
                            - name
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              name:
                                description: The Secret's name.
                                type: string
                              type:
                                description: "Tells the keys: kubernetes.io/tls, cert-manager.io/v1, or else public.crt and private.key."
                                type: string
                      lifecycle:
                        description: The minio container's Lifecycle.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      liveness:
                        description: The minio container's liveness Probe.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      logging:
                        description: How MinIO logs.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          anonymous:
                            description: Without sensitive details.
                            type: boolean
                          json:
                            description: As JSON.
                            type: boolean
                          quiet:
                            description: Without the start-up messages.
                            type: boolean
                      mountPath:
                        description: Where data is mounted, followed by the volume's number if a server has several; /export by default.
                        type: string
                      operatorSidecar:
                        description: Adds the operator's sidecar and validate-arguments containers, which need its Tenant resource.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          image:
                            description: quay.io/minio/operator-sidecar:v6.0.0 by default.
                            type: string
                      podManagementPolicy:
                        description: OrderedReady, or else Parallel.
                        type: string
                      pools:
                        description: The server pools. Add new ones at the end.
                        type: array
                        items:
                          description: A set of equal servers, which is one StatefulSet.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            affinity:
                              description: The pods' Affinity.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            annotations:
                              description: Annotations for the StatefulSet and its pods.
                              type: object
                              additionalProperties:
                                type: string
                            containerSecurityContext:
                              description: The whole security context of the built-in containers. By default non-root, with the pod's user and group.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            labels:
                              description: Labels for the StatefulSet and its pods.
                              type: object
                              additionalProperties:
                                type: string
                            legacySecurityContext:
                              description: No security context by default, for data that was written as root.
                              type: boolean
                            name:
                              description: ss-0, ss-1 and so on by default.
                              type: string
                            nodeSelector:
                              description: The pods' node selector.
                              type: object
                              additionalProperties:
                                type: string
                            resources:
                              description: The minio container's resources.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            runtimeClassName:
                              description: The pods' runtime class.
                              type: string
                            securityContext:
                              description: The pods' whole security context. By default non-root, with user, group and fsGroup 1000.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            servers:
                              description: How many servers, from 1 to 1024.
                              type: integer
                            tolerations:
                              description: The pods' tolerations.
                              type: array
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            topologySpreadConstraints:
                              description: The pods' topology spread constraints.
                              type: array
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            volumeClaimTemplate:
                              description: The PersistentVolumeClaim for each data volume. Without it, additionalVolumes must have export0 and so on.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            volumesPerServer:
                              description: How many data volumes each has, from 1 to 256.
                              type: integer
                      priorityClassName:
                        description: The pods' priority class.
                        type: string
                      readiness:
                        description: The minio container's readiness Probe.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requestAutoCert:
                        description: Serve TLS from the Secret NAME-tls, which the server's --companions issues. True by default.
                        type: boolean
                      scheduler:
                        description: The pods' scheduler.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name:
                            description: Its name.
                            type: string
                      serviceAccountName:
                        description: The pods' service account; by default NAME-sa, which is then a companion.
                        type: string
                      serviceMetadata:
                        description: Labels and annotations for the Services.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          consoleServiceAnnotations:
                            description: Annotations for the console Service.
                            type: object
                            additionalProperties:
                              type: string
                          consoleServiceLabels:
                            description: Labels for the console Service.
                            type: object
                            additionalProperties:
                              type: string
                          minioServiceAnnotations:
                            description: Annotations for the client Service.
                            type: object
                            additionalProperties:
                              type: string
                          minioServiceLabels:
                            description: Labels for the client Service.
                            type: object
                            additionalProperties:
                              type: string
                      sideCars:
                        description: More containers, and their volumes.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          containers:
                            description: Containers.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          resources:
                            description: Resources for the containers of operatorSidecar.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          volumeClaimTemplates:
                            description: PersistentVolumeClaims, one of each for every server.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          volumes:
                            description: Volumes.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                      startup:
                        description: The minio container's startup Probe.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      subPath:
                        description: A folder within each data volume to use.
                        type: string
                  nuxeo:
                    description: "A Nuxeo cluster, named after the policy: a Deployment for each node set."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      backingServices:
                        description: The databases, brokers and search clusters that Nuxeo connects to.
                        type: array
                        items:
                          description: A service that Nuxeo connects to.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            name:
                              description: Its files are mounted at /etc/nuxeo-operator/binding/NAME. Required without preConfigured.
                              type: string
                            nuxeoConf:
                              description: Lines for nuxeo.conf.
                              type: string
                            preConfigured:
                              description: The resources and lines for a service that a well-known operator runs.
                              type: object
                              required:
                              - type
                              - resource
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                resource:
                                  description: The name of its Kafka, Elasticsearch or Pgcluster resource.
                                  type: string
                                settings:
                                  description: Strimzi takes auth and user, ECK takes user, and Crunchy takes user, ca and tls. All but auth name Secrets.
                                  type: object
                                  additionalProperties:
                                    type: string
                                type:
                                  description: Which operator.
                                  type: string
                                  enum:
                                  - Strimzi
                                  - ECK
                                  - Crunchy
                            resources:
                              description: The objects that describe it.
                              type: array
                              items:
                                description: A Secret, ConfigMap or Service.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  group:
                                    description: Empty, for the core API.
                                    type: string
                                  kind:
                                    description: Secret, ConfigMap or Service.
                                    type: string
                                  name:
                                    description: Its name.
                                    type: string
                                  projections:
                                    description: The keys to pass on.
                                    type: array
                                    items:
                                      description: A key, passed on as a variable or else as a file; or a transform.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                      properties:
                                        env:
                                          description: The variable's name.
                                          type: string
                                        from:
                                          description: "The key. Of a Service: {.spec.ports[0].port} or {.spec.clusterIP}."
                                          type: string
                                        mount:
                                          description: The file's name.
                                          type: string
                                        transform:
                                          description: A Java store to make from PEM. It excludes from, env and mount.
                                          type: object
                                          required:
                                          - type
                                          - cert
                                          - store
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            cert:
                                              description: The key that has the certificates.
                                              type: string
                                            passEnv:
                                              description: The name of a variable for the store's password.
                                              type: string
                                            password:
                                              description: The name of a file for the store's password.
                                              type: string
                                            privateKey:
                                              description: The key that has the private key, for a KeyStore.
                                              type: string
                                            store:
                                              description: The store's file name. The format is PKCS12 if that ends in .p12 or .pfx, and otherwise JKS.
                                              type: string
                                            type:
                                              description: Which kind of store.
                                              type: string
                                              enum:
                                              - TrustStore
                                              - KeyStore
                                        value:
                                          description: Required for a Service. A key is passed by reference either way, so that its value is never in a workload.
                                          type: boolean
                                  version:
                                    description: v1.
                                    type: string
                            template:
                              description: A Nuxeo template to add, such as postgresql.
                              type: string
                      clid:
                        description: The content of instance.clid, which goes into a ConfigMap.
                        type: string
                      containers:
                        description: More containers.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      imagePullPolicy:
                        description: By default Always for the tag latest or no tag, and otherwise IfNotPresent.
                        type: string
                      initContainers:
                        description: Init containers.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      nodeSets:
                        description: Sets of equal nodes. At most one is interactive.
                        type: array
                        items:
                          description: A set of equal nodes, which is one Deployment.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            clusterEnabled:
                              description: Turns on Nuxeo's clustering. Needs Binaries storage that all nodes share.
                              type: boolean
                            contribs:
                              description: Nuxeo templates of your own.
                              type: array
                              items:
                                description: One template from a ConfigMap or Secret, or several from any other volume.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  keys:
                                    description: The keys of a ConfigMap or Secret, unless its items name them. All but nuxeo.defaults go to nxserver/config.
                                    type: array
                                    items:
                                      type: string
                                  templates:
                                    description: The templates' names.
                                    type: array
                                    items:
                                      type: string
                                  volumeSource:
                                    description: Any volume source.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                            env:
                              description: Variables for the nuxeo container.
                              type: array
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            interactive:
                              description: Serves users, and so gets TLS and the label interactive=true.
                              type: boolean
                            livenessProbe:
                              description: Replaces fields of the default Probe, a GET of /nuxeo/runningstatus.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            name:
                              description: Required.
                              type: string
                            nuxeoConfig:
                              description: Nuxeo's own settings.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                javaOpts:
                                  description: Added to JAVA_OPTS. With neither, the heap may take all of the container's memory.
                                  type: string
                                jvmPKI:
                                  description: What that Secret holds, since fitout does not read it.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    keyStoreType:
                                      description: The key store's type, such as PKCS12, in place of the Secret's key. It gives the file its extension.
                                      type: string
                                    keys:
                                      description: Its keys; by default keyStoreType, keyStore, keyStorePassword, trustStoreType, trustStore and trustStorePassword.
                                      type: array
                                      items:
                                        type: string
                                    trustStoreType:
                                      description: The trust store's type, likewise.
                                      type: string
                                jvmPKISecret:
                                  description: A Secret with the JVM's key store and trust store.
                                  type: string
                                nuxeoConf:
                                  description: Additions to nuxeo.conf.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    inline:
                                      description: Lines for the companion ConfigMap that holds nuxeo.conf.
                                      type: string
                                    valueFrom:
                                      description: A configMap or secret volume source with the whole file, if no other setting adds lines.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                nuxeoName:
                                  description: NUXEO_ENV_NAME.
                                  type: string
                                nuxeoPackages:
                                  description: Added to NUXEO_PACKAGES.
                                  type: array
                                  items:
                                    type: string
                                nuxeoTemplates:
                                  description: Added to NUXEO_TEMPLATES.
                                  type: array
                                  items:
                                    type: string
                                nuxeoUrl:
                                  description: NUXEO_URL.
                                  type: string
                                offlinePackages:
                                  description: Packages to install at start-up.
                                  type: array
                                  items:
                                    description: A package to install at start-up.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties:
                                      packageName:
                                        description: The file's name, which is also its key.
                                        type: string
                                      valueFrom:
                                        description: A configMap or secret volume source.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                tlsSecret:
                                  description: A Secret with keystore.jks and keystorePass, for an interactive node set that serves TLS without nginx.
                                  type: string
                            readinessProbe:
                              description: Replaces fields of the default Probe, a GET of /nuxeo/runningstatus.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            replicas:
                              description: How many nodes the stub starts with; 1 by default.
                              type: integer
                            resources:
                              description: The nuxeo container's resources.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            storage:
                              description: Volumes for Nuxeo's folders.
                              type: array
                              items:
                                description: A volume for one of Nuxeo's folders, from the first of volumeClaimTemplate, volumeSource and size.
                                type: object
                                required:
                                - storageType
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  size:
                                    description: The size of a ReadWriteOnce companion claim, NAME-VOLUME-pvc.
                                    x-kubernetes-preserve-unknown-fields: true
                                  storageType:
                                    description: Which folder.
                                    type: string
                                    enum:
                                    - Binaries
                                    - TransientStore
                                    - Connect
                                    - Data
                                    - NuxeoTmp
                                  volumeClaimTemplate:
                                    description: A named PersistentVolumeClaim, which becomes a companion.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  volumeSource:
                                    description: Any volume source.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                      nuxeoImage:
                        description: nuxeo:latest by default.
                        type: string
                      revProxy:
                        description: A TLS proxy for the interactive node set.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          nginx:
                            description: Any setting here adds an nginx container on port 8443.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              configMap:
                                description: "A ConfigMap with your own nginx.conf. Omitted: the companion NAME-nginx-config."
                                type: string
                              image:
                                description: nginx:latest by default.
                                type: string
                              imagePullPolicy:
                                description: By default Always for the tag latest or no tag, and otherwise IfNotPresent.
                                type: string
                              secret:
                                description: A Secret with tls.crt, tls.key and dhparam, mounted at /etc/secrets.
                                type: string
                      storeImage:
                        description: The image that makes Java stores from PEM, with sh, keytool and for key stores openssl; Nuxeo's own by default.
                        type: string
                      volumes:
                        description: More volumes.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                  stargate:
                    description: "Stargate nodes for a Cassandra datacenter: a Deployment for each rack."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      affinity:
                        description: An Affinity, in place of the one that keeps a pod in its rack and off Cassandra's nodes.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      allowStargateOnDataNodes:
                        description: Only prefer nodes without Cassandra, instead of requiring them.
                        type: boolean
                      auth:
                        description: Whether clients must authenticate; true by default.
                        type: boolean
                      authOptions:
                        description: How clients of the REST, GraphQL and gRPC APIs authenticate.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          apiAuthMethod:
                            description: Table (the default) or JWT.
                            type: string
                          providerUrl:
                            description: Where the keys for JWT are published.
                            type: string
                          tokenTtlSeconds:
                            description: How long a token lasts, for Table.
                            type: integer
                      cassandraEncryption:
                        description: The key stores and trust stores to mount.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          clientEncryptionStores:
                            description: For traffic with clients.
                            type: object
                            required:
                            - keystoreSecretRef
                            - truststoreSecretRef
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              keystoreSecretRef:
                                description: The key store.
                                type: object
                                required:
                                - name
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  key:
                                    description: keystore or truststore by default.
                                    type: string
                                  name:
                                    description: The Secret's name.
                                    type: string
                              truststoreSecretRef:
                                description: The trust store.
                                type: object
                                required:
                                - name
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  key:
                                    description: keystore or truststore by default.
                                    type: string
                                  name:
                                    description: The Secret's name.
                                    type: string
                          serverEncryptionStores:
                            description: For traffic between nodes.
                            type: object
                            required:
                            - keystoreSecretRef
                            - truststoreSecretRef
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              keystoreSecretRef:
                                description: The key store.
                                type: object
                                required:
                                - name
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  key:
                                    description: keystore or truststore by default.
                                    type: string
                                  name:
                                    description: The Secret's name.
                                    type: string
                              truststoreSecretRef:
                                description: The trust store.
                                type: object
                                required:
                                - name
                                x-kubernetes-preserve-unknown-fields: true
                                properties:
                                  key:
                                    description: keystore or truststore by default.
                                    type: string
                                  name:
                                    description: The Secret's name.
                                    type: string
                      containerImage:
                        description: Stargate's image.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name:
                            description: By default the one for the datacenter's server type and version.
                            type: string
                          pullPolicy:
                            description: By default Always for the tag latest, and otherwise IfNotPresent.
                            type: string
                          pullSecretRef:
                            description: A Secret to pull it with.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              name:
                                description: Its name.
                                type: string
                          registry:
                            description: docker.io by default.
                            type: string
                          repository:
                            description: stargateio by default.
                            type: string
                          tag:
                            description: v1.0.77 by default.
                            type: string
                      datacenter:
                        description: The Cassandra datacenter to join. Required.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          clusterName:
                            description: The cluster's name in Cassandra. Required.
                            type: string
                          datacenterName:
                            description: The datacenter's name in Cassandra, if it differs from the object's.
                            type: string
                          hostNetwork:
                            description: Whether its pods, and so Stargate's, use the host's network.
                            type: boolean
                          name:
                            description: The object's name. Required.
                            type: string
                          namespace:
                            description: The object's namespace; the stub's by default.
                            type: string
                          nodeAffinityLabels:
                            description: Labels that all of its nodes have.
                            type: object
                            additionalProperties:
                              type: string
                          nodeSelector:
                            description: Its pods' node selector.
                            type: object
                            additionalProperties:
                              type: string
                          racks:
                            description: Its racks; by default one, named default.
                            type: array
                            items:
                              description: A rack of the datacenter.
                              type: object
                              required:
                              - name
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                name:
                                  description: Its name.
                                  type: string
                                nodeAffinityLabels:
                                  description: Labels that its nodes have. They win over the datacenter's.
                                  type: object
                                  additionalProperties:
                                    type: string
                          serverType:
                            description: cassandra by default.
                            type: string
                            enum:
                            - cassandra
                            - dse
                          serverVersion:
                            description: Such as 4.1.5. Required for Cassandra, of which Stargate supports 3 and 4.
                            type: string
                      heapSize:
                        description: 256Mi by default.
                        x-kubernetes-preserve-unknown-fields: true
                      livenessProbe:
                        description: The numbers of a Probe; the handler is always a GET of /checker/liveness.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      metadata:
                        description: Labels and annotations.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          commonLabels:
                            description: Labels for the Deployment and its pods.
                            type: object
                            additionalProperties:
                              type: string
                          pods:
                            description: For the pods alone.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              annotations:
                                description: Annotations.
                                type: object
                                additionalProperties:
                                  type: string
                              labels:
                                description: Labels.
                                type: object
                                additionalProperties:
                                  type: string
                      nodeSelector:
                        description: The pods' node selector; the datacenter's by default.
                        type: object
                        additionalProperties:
                          type: string
                      racks:
                        description: Each has a rack's name and any of the settings below, which are merged over the common ones.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      readinessProbe:
                        description: The numbers of a Probe; the handler is always a GET of /checker/readiness.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      resources:
                        description: The container's whole resources. By default it requests 200m and twice the heap, and is limited to one core and four times the heap.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      serviceAccount:
                        description: The pods' service account; default by default.
                        type: string
                      size:
                        description: How many nodes in all, shared out over the racks; 1 by default.
                        type: integer
                      telemetry:
                        description: Agents beside Stargate.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          vector:
                            description: A Vector container, configured by the ConfigMap CLUSTER-DATACENTER-stargate-vector.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              enabled:
                                description: Adds it.
                                type: boolean
                              image:
                                description: timberio/vector:0.26.0-alpine by default.
                                type: string
                              resources:
                                description: By default it requests 100m and 128Mi, and is limited to 2 cores and 2Gi.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                      tolerations:
                        description: The pods' tolerations.
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
              defaults:
                description: What to fill in where the author left it out.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  certificates:
                    description: Certificates in one projected volume, mounted read-only in every container, injected ones too.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      authorities:
                        description: Number i goes to CAs/ca-i.crt.
                        type: array
                        items:
                          description: A CA certificate, from either a Secret or a ConfigMap.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            configMap:
                              description: A ConfigMap's name.
                              type: string
                            key:
                              description: The key that holds the certificate. For a ConfigMap it defaults to ca.crt.
                              type: string
                            secret:
                              description: A Secret's name.
                              type: string
                            type:
                              description: A Secret's type, which tells the key as for a server certificate.
                              type: string
                      client:
                        description: Number i goes to client-i/client.crt and client-i/client.key, and a cert-manager CA to CAs/client-ca-i.crt.
                        type: array
                        items:
                          description: A Secret with a certificate and its key.
                          type: object
                          required:
                          - secret
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            secret:
                              description: The Secret's name.
                              type: string
                            type:
                              description: "Tells the keys. kubernetes.io/tls: tls.crt and tls.key. cert-manager.io/v1: those and ca.crt. Any other, or none: public.crt and private.key."
                              type: string
                      mountPath:
                        description: Where the volume is mounted; /etc/certs by default.
                        type: string
                      server:
                        description: The first goes to public.crt, private.key and CAs/public.crt; number i to hostname-i/ and CAs/hostname-i.crt.
                        type: array
                        items:
                          description: A Secret with a certificate and its key.
                          type: object
                          required:
                          - secret
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            secret:
                              description: The Secret's name.
                              type: string
                            type:
                              description: "Tells the keys. kubernetes.io/tls: tls.crt and tls.key. cert-manager.io/v1: those and ca.crt. Any other, or none: public.crt and private.key."
                              type: string
                  containers:
                    description: Defaults for any field of the author's containers.
                    type: array
                    items:
                      description: Defaults for some of the author's containers.
                      type: object
                      required:
                      - fill
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        fill:
                          description: Any Container fields but name and restartPolicy.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        names:
                          description: "The containers' names. Omitted: all of them, init containers too where the field is legal."
                          type: array
                          items:
                            type: string
                  emptyDirSizeLimit:
                    description: A sizeLimit, such as 1Gi, for each of the author's emptyDir volumes that has none. A pod that writes more is evicted.
                    x-kubernetes-preserve-unknown-fields: true
                  featureGates:
                    description: A variable that lists feature gates, as in Alpha=true,Beta=true.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      containers:
                        description: "The containers' names. Omitted: the author's regular containers."
                        type: array
                        items:
                          type: string
                      enabled:
                        description: The gates to turn on.
                        type: array
                        items:
                          type: string
                      env:
                        description: The variable; FEATURE_GATES by default.
                        type: string
                  initContainers:
                    description: Init containers to add, after native sidecars and before the author's.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  jvm:
                    description: Heap flags, and resources for a container that has none.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      containers:
                        description: "The containers' names. Omitted: the author's regular containers."
                        type: array
                        items:
                          type: string
                      env:
                        description: The variable for the flags; JAVA_OPTS by default. The JVM itself reads JAVA_TOOL_OPTIONS.
                        type: string
                      heap:
                        description: The heap's size; 256Mi by default.
                        x-kubernetes-preserve-unknown-fields: true
                  ownership:
                    description: Marks the workload itself, not its pods, as managed.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      deleteWithPolicy:
                        description: Makes the policy the workload's owner, so that deleting the policy deletes the workload.
                        type: boolean
                      managedBy:
                        description: The value for the label app.kubernetes.io/managed-by.
                        type: string
                  probes:
                    description: HTTP probes. Each goes only on a container of the author's that declares its port.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      liveness:
                        description: The liveness probe.
                        type: object
                        required:
                        - port
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          failureThreshold:
                            description: Failures in a row that count as failed.
                            type: integer
                          initialDelaySeconds:
                            description: Seconds before the first try.
                            type: integer
                          path:
                            description: The path to get.
                            type: string
                          periodSeconds:
                            description: Seconds between tries.
                            type: integer
                          port:
                            description: A port's name or number.
                            x-kubernetes-preserve-unknown-fields: true
                          scheme:
                            description: HTTP or HTTPS.
                            type: string
                          timeoutSeconds:
                            description: Seconds that a try may take.
                            type: integer
                      readiness:
                        description: The readiness probe.
                        type: object
                        required:
                        - port
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          failureThreshold:
                            description: Failures in a row that count as failed.
                            type: integer
                          initialDelaySeconds:
                            description: Seconds before the first try.
                            type: integer
                          path:
                            description: The path to get.
                            type: string
                          periodSeconds:
                            description: Seconds between tries.
                            type: integer
                          port:
                            description: A port's name or number.
                            x-kubernetes-preserve-unknown-fields: true
                          scheme:
                            description: HTTP or HTTPS.
                            type: string
                          timeoutSeconds:
                            description: Seconds that a try may take.
                            type: integer
                      startup:
                        description: The startup probe.
                        type: object
                        required:
                        - port
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          failureThreshold:
                            description: Failures in a row that count as failed.
                            type: integer
                          initialDelaySeconds:
                            description: Seconds before the first try.
                            type: integer
                          path:
                            description: The path to get.
                            type: string
                          periodSeconds:
                            description: Seconds between tries.
                            type: integer
                          port:
                            description: A port's name or number.
                            x-kubernetes-preserve-unknown-fields: true
                          scheme:
                            description: HTTP or HTTPS.
                            type: string
                          timeoutSeconds:
                            description: Seconds that a try may take.
                            type: integer
                  proxy:
                    description: Proxy variables in both letter cases, for every container, injected ones too.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      clusterDomain:
                        description: The cluster's DNS domain; cluster.local by default.
                        type: string
                      http:
                        description: The proxy's URL for plain HTTP.
                        type: string
                      https:
                        description: The proxy's URL for HTTPS.
                        type: string
                      noProxy:
                        description: Hosts, suffixes and CIDRs to reach directly, beside loopback, link-local addresses, the cluster's names and the API server.
                        type: array
                        items:
                          type: string
                  restartOnChange:
                    description: Restarts pods when a ConfigMap or Secret that they read changes. The server needs --restart-on-change.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      also:
                        description: Up to 32 objects that count whole, whether or not the pod reads them.
                        type: array
                        items:
                          description: A ConfigMap or a Secret in the workload's namespace.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            configMap:
                              description: The name of a ConfigMap.
                              type: string
                            secret:
                              description: The name of a Secret.
                              type: string
                      ignore:
                        description: Names of ConfigMaps and Secrets whose changes restart nothing.
                        type: array
                        items:
                          type: string
                      minInterval:
                        description: The least time between two restarts of one workload, such as 90s or 5m; 30s by default.
                        type: string
                      only:
                        description: 'Of the ConfigMaps and Secrets that the pod reads, the names of those that count, or "*". Omitted: all, or with reloaderAnnotations none.'
                        type: array
                        items:
                          type: string
                      reloaderAnnotations:
                        description: Lets Stakater Reloader's annotations on workloads, ConfigMaps and Secrets choose what counts.
                        type: boolean
                  security:
                    description: Security contexts. A container that asks for root, privilege or added capabilities is left as it is.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      assignIds:
                        description: Set to false where the platform assigns ids, as OpenShift does. Every container then counts as non-root.
                        type: boolean
                      fsGroup:
                        description: "The group that owns volumes. Omitted: 1000 if runAsUser is named, and otherwise none."
                        type: integer
                      profile:
                        description: NonRoot (the default) turns privilege escalation off, and sets runAsNonRoot where a container's user is known to be a number other than 0. Restricted also sets the RuntimeDefault seccomp profile, and drops all capabilities from a container that is known not to run as root.
                        type: string
                        enum:
                        - NonRoot
                        - Restricted
                      runAsGroup:
                        description: "The group. Omitted: 1000 for the containers that get runAsUser, and none for the others."
                        type: integer
                      runAsUser:
                        description: "The user for containers whose author chose none, in place of their image's. Omitted: no user is given."
                        type: integer
                  sidecars:
                    description: "Containers to add, whose names are thereby reserved. restartPolicy: Always makes a native sidecar."
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  spread:
                    description: Node labels to spread pods across where possible, by the workload's own selector.
                    type: array
                    items:
                      type: string
                  template:
                    description: Defaults for any other field of a PodTemplateSpec.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  volumes:
                    description: Volumes to add. Every volume that an added container mounts must be here; an author's of the same name stands in only for an emptyDir.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
              exceptions:
                description: Workloads that are free from some of this policy's rules or defaults.
                type: array
                items:
                  description: Frees workloads from some of this policy's rules or defaults. All that is given must hold.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    expires:
                      description: "When it ends, such as 2030-01-01T00:00:00Z. What it let in then stays, with a warning. Omitted: never."
                      type: string
                    images:
                      description: Only containers with an image from one of these, written as in allowedRegistries. A field of the pod is excepted only if all of its containers have such an image.
                      type: array
                      items:
                        type: string
                    name:
                      description: "The workload's name. Omitted: every workload in the namespace."
                      type: string
                    namespace:
                      description: The workload's namespace, or "*" for any. A cluster policy needs this or namespaceSelector.
                      type: string
                    namespaceSelector:
                      description: Selects by the labels of the workload's namespace.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        matchExpressions:
                          description: Further requirements on labels.
                          type: array
                          items:
                            description: A requirement on one label.
                            type: object
                            required:
                            - key
                            - operator
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              key:
                                description: The label's key.
                                type: string
                              operator:
                                description: How the label relates to the values.
                                type: string
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                              values:
                                description: The values for In and NotIn.
                                type: array
                                items:
                                  type: string
                        matchLabels:
                          description: Labels that must have exactly these values.
                          type: object
                          additionalProperties:
                            type: string
                    reason:
                      description: "Required: why the exception is made."
                      type: string
                    rules:
                      description: "Required: rules as violations name them, such as podSecurity.hostPorts; settings such as defaults.sidecars; or groups, such as images or defaults."
                      type: array
                      items:
                        type: string
                    values:
                      description: Only these offending values, such as a capability, a host path, a port or the name of a sysctl.
                      type: array
                      items:
                        x-kubernetes-preserve-unknown-fields: true
              match:
                description: "Which workloads the policy is for. Omitted: every one of the usual kinds; see kinds."
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  conditions:
                    description: CEL expressions that must all be true. One that fails is a violation, and the defaults stand back.
                    type: array
                    items:
                      description: A CEL expression with a name.
                      type: object
                      required:
                      - name
                      - expression
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        expression:
                          description: The expression, in Kubernetes' CEL.
                          type: string
                        name:
                          description: No other in the list may have this name.
                          type: string
                  includeOperatorOwned:
                    description: Also change workloads that have a controller. Rules apply to them either way.
                    type: boolean
                  kinds:
                    description: 'Deployment, StatefulSet, DaemonSet, CronJob, Job, ReplicaSet, ReplicationController or Pod; "*" for all of these; or a custom kind as GROUP/KIND. Omitted: Deployment and StatefulSet, but every built-in kind for the podSecurity and images rules.'
                    type: array
                    items:
                      type: string
                  namespaceSelector:
                    description: Selects by the labels of the workload's namespace.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      matchExpressions:
                        description: Further requirements on labels.
                        type: array
                        items:
                          description: A requirement on one label.
                          type: object
                          required:
                          - key
                          - operator
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            key:
                              description: The label's key.
                              type: string
                            operator:
                              description: How the label relates to the values.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: The values for In and NotIn.
                              type: array
                              items:
                                type: string
                      matchLabels:
                        description: Labels that must have exactly these values.
                        type: object
                        additionalProperties:
                          type: string
                  onRequest:
                    description: Only workloads that name the policy in their fitout.dev/use annotation.
                    type: boolean
                  podAnnotations:
                    description: Annotations that the author's pod template must have, with exactly these values.
                    type: object
                    additionalProperties:
                      type: string
                  selector:
                    description: Selects by the workload's own labels.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      matchExpressions:
                        description: Further requirements on labels.
                        type: array
                        items:
                          description: A requirement on one label.
                          type: object
                          required:
                          - key
                          - operator
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            key:
                              description: The label's key.
                              type: string
                            operator:
                              description: How the label relates to the values.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: The values for In and NotIn.
                              type: array
                              items:
                                type: string
                      matchLabels:
                        description: Labels that must have exactly these values.
                        type: object
                        additionalProperties:
                          type: string
                  skippable:
                    description: A workload may opt out, of the rules too, by naming the policy in its fitout.dev/skip annotation.
                    type: boolean
                  templatePaths:
                    description: "Where a custom kind has its pod template, if not at spec.template. Such as {example.com/Worker: spec.worker.template}."
                    type: object
                    additionalProperties:
                      type: string
              mode:
                description: Enforce (the default) acts. Warn adds, withdraws and denies nothing, and says what would happen.
                type: string
                enum:
                - Enforce
                - Warn
              rules:
                description: What a workload must satisfy once its defaults are in.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  expressions:
                    description: Rules of your own, in CEL.
                    type: array
                    items:
                      description: A rule of your own. It is broken where its expression is false or fails.
                      type: object
                      required:
                      - name
                      - expression
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        each:
                          description: Checks each container or each volume by itself, under that name.
                          type: string
                          enum:
                          - container
                          - volume
                        expression:
                          description: A CEL expression that must be true.
                          type: string
                        field:
                          description: The field that the rejection names, such as spec.replicas. With each, it starts at the container or volume.
                          type: string
                        message:
                          description: "What to tell the author. Omitted: the expression."
                          type: string
                        messageExpression:
                          description: A CEL expression that gives the message. If it fails or gives nothing, message is used.
                          type: string
                        name:
                          description: Messages and exceptions call the rule expressions.NAME.
                          type: string
                  images:
                    description: Where images come from, and how they are pinned.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      allowedRegistries:
                        description: "Registries, each with an optional path, such as example.com:5000 or docker.io/library. Only whole hosts and whole path segments match. A * stands for one whole label of the host, as in *.example.com. Omitted or empty: any registry."
                        type: array
                        items:
                          type: string
                      forbidLatest:
                        description: Refuses the tag latest, and an image with neither tag nor digest.
                        type: boolean
                      requireDigest:
                        description: Refuses an image without a digest.
                        type: boolean
                      signatures:
                        description: Refuses an image that lacks a cosign signature. An image must satisfy every entry that covers it.
                        type: array
                        items:
                          description: Images that must be named by digest, and signed with cosign.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            images:
                              description: Registries, each with an optional path, as in allowedRegistries but with no wildcard. They must be among fitout's --registries.
                              type: array
                              items:
                                type: string
                            keys:
                              description: Up to 8 public keys in PEM, such as cosign.pub. One of them must have signed the image.
                              type: array
                              items:
                                type: string
                  podSecurity:
                    description: A level of Kubernetes' Pod Security Standards.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      level:
                        description: baseline (the default) refuses known ways to escalate privilege. restricted also demands hardening.
                        type: string
                        enum:
                        - baseline
                        - restricted
                      only:
                        description: "Only these of the level's checks, such as privileged or hostPorts. Omitted: all of them."
                        type: array
                        items:
                          type: string
                      version:
                        description: "The version of the standards, from v1.25 to v1.37. Omitted or latest: the newest that fitout knows."
                        type: string
                  require:
                    description: Labels, resources, probes and containers that must be there.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      annotations:
                        description: Annotations that the workload must have, with a value that is not empty.
                        type: array
                        items:
                          type: string
                      containers:
                        description: Names of containers or init containers that must be present.
                        type: array
                        items:
                          type: string
                      labels:
                        description: Labels that the workload must have, with a value that is not empty.
                        type: array
                        items:
                          type: string
                      limits:
                        description: Resources that every container, or else the pod's own resources field, must limit.
                        type: array
                        items:
                          type: string
                      podAnnotations:
                        description: Annotations that its pod template must have, with a value that is not empty.
                        type: array
                        items:
                          type: string
                      podLabels:
                        description: Labels that its pod template must have, with a value that is not empty.
                        type: array
                        items:
                          type: string
                      probes:
                        description: Probes that every container and native sidecar must have. A container that a policy injects needs none, nor does a pod that is meant to end, as a Job's is.
                        type: array
                        items:
                          type: string
                          enum:
                          - readiness
                          - liveness
                          - startup
                      requests:
                        description: Resources that every container must request. A limit counts, since Kubernetes then requests the same, and so do the pod's own resources field and a default of the namespace's LimitRange.
                        type: array
                        items:
                          type: string
                  reservedContainerNames:
                    description: Container names that authors may not use.
                    type: array
                    items:
                      type: string
              variables:
                description: CEL expressions that the policy's others can use as variables.NAME. Each can use those before it.
                type: array
                items:
                  description: A CEL expression with a name.
                  type: object
                  required:
                  - name
                  - expression
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    expression:
                      description: The expression, in Kubernetes' CEL.
                      type: string
                    name:
                      description: No other in the list may have this name.
                      type: string
          status:
            description: What fitout makes of the policy.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              conditions:
                description: Ready is True when all of the stored spec is in force.
                type: array
                items:
                  description: One aspect of the policy's state.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    lastTransitionTime:
                      description: When the condition's status last changed.
                      type: string
                    message:
                      description: What is wrong, or what has no effect.
                      type: string
                    observedGeneration:
                      description: The generation that this condition is about.
                      type: integer
                    reason:
                      description: InForce, or the gravest obstacle, such as Invalid, LastGoodInForce or DroppedFields.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Ready.
                      type: string
              dryRun:
                description: What the API server said to a dry run of the policy's defaults.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  complaint:
                    description: Why it refuses that setting.
                    type: string
                  droppedFields:
                    description: The settings that this cluster drops from a pod. The policy acts as if it did not have them.
                    type: array
                    items:
                      type: string
                  generation:
                    description: The generation that was tried.
                    type: integer
                  refusedField:
                    description: The setting that the API server refuses, if any.
                    type: string
              lastGoodSpec:
                description: "While the stored spec is invalid: the earlier one that stays in force, as JSON."
                type: string
              mode:
                description: The mode of the version in force.
                type: string
                enum:
                - Enforce
                - Warn
              observedGeneration:
                description: The generation that this status is about.
                type: integer
              tracksConfig:
                description: Whether the server runs with --restart-on-change.
                type: boolean
              violating:
                description: How many workloads break this policy's rules.
                type: integer
              waiting:
                description: How many workloads get newer defaults from this policy at their next rollout.
                type: integer
