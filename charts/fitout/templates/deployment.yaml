{{- $certificates := .Values.certificates }}
{{- $managed := eq $certificates.source "managed" }}
{{- $registries := .Values.registries }}
{{- if and (not $registries.hosts) (or $registries.caConfigMap $registries.configSecret $registries.pullSecretNamespaces $registries.proxy) }}
{{- fail "the other values under registries need registries.hosts" }}
{{- end }}
{{- $hostname := "kubernetes.io/hostname" }}
{{- $replicas := dict "matchLabels" (include "fitout.selector" . | fromYaml) }}
{{- /* The scheduler drops all spread constraints for a node that lacks the label of one. Every node has a
hostname, so that alone is a constraint, and the other labels are preferences beside the user's own. */}}
{{- $affinity := deepCopy (.Values.affinity | default dict) }}
{{- /* The replicas that a rollout is about to stop must not count. Before Kubernetes 1.31 an affinity has no
matchLabelKeys, so a label that changes with the release's pods tells them apart. */}}
{{- $revision := dict }}
{{- if semverCompare "<1.31-0" .Capabilities.KubeVersion.Version }}
{{- $shaping := pick .Values "image" "podAnnotations" "podLabels" "resources" "log" "registries" "companions" "restartOnChange" }}
{{- $revision = dict "fitout.dev/revision" (list .Chart.AppVersion $shaping | toJson | sha256sum | trunc 8) }}
{{- end }}
{{- range without (.Values.spread | default list) $hostname }}
{{- $term := dict "topologyKey" . "labelSelector" (dict "matchLabels" (merge (dict) $revision $replicas.matchLabels)) }}
{{- if not $revision }}
{{- $_ := set $term "matchLabelKeys" (list "pod-template-hash") }}
{{- end }}
{{- $field := "preferredDuringSchedulingIgnoredDuringExecution" }}
{{- $terms := append (dig "podAntiAffinity" $field list $affinity) (dict "weight" 50 "podAffinityTerm" $term) }}
{{- $affinity = mergeOverwrite $affinity (dict "podAntiAffinity" (dict $field $terms)) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fitout.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if .Values.hostNetwork }}
    # A node has room for one replica's ports.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 1}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels:
      {{- include "fitout.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "fitout.labels" . | fromYaml) $revision .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "fitout.name" . }}
      # A Service named fitout would otherwise fill the environment with FITOUT_ variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 20 }}
      # The image has a numeric user, so a platform that assigns its own may do so.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      {{- range $field := list "hostNetwork" "priorityClassName" "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
      {{- range . }}
      - name: {{ quote . }}
      {{- end }}
      {{- end }}
      {{- with $affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if has $hostname .Values.spread }}
      topologySpreadConstraints:
      - topologyKey: {{ $hostname }}
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          {{- toYaml $replicas | nindent 10 }}
      {{- end }}
      containers:
      - name: fitout
        {{- with .Values.image }}
        image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
        imagePullPolicy: {{ .pullPolicy }}
        {{- end }}
        args:
        - serve
        - --cluster
        - --listen=:{{ .Values.ports.webhook }}
        - --admin-listen=:{{ .Values.ports.admin }}
        - --lease={{ include "fitout.name" . }}
        - --webhook-configuration={{ include "fitout.webhookConfiguration" . }}
        - --shutdown-delay={{ .Values.shutdownDelaySeconds }}s
        - --log-format={{ .Values.log.format }}
        - --log-level={{ .Values.log.level }}
        {{- if $managed }}
        - --tls-secret={{ include "fitout.tlsSecret" . }}
        - --tls-name={{ include "fitout.host" . }}
        - --certificate-lifetime={{ $certificates.lifetime }}
        - --ca-lifetime={{ $certificates.caLifetime }}
        {{- else }}
        - --tls-dir=/tls
        {{- end }}
        {{- if $certificates.clientCAConfigMap }}
        - --client-ca=/client-ca/ca.crt
        {{- end }}
        {{- with .Values.companions.namespaces }}
        - --companions={{ join "," . }}
        {{- end }}
        {{- if .Values.restartOnChange.enabled }}
        - --restart-on-change
        {{- end }}
        {{- with $registries.hosts }}
        - {{ printf "--registries=%s" (join "," .) | quote }}
        {{- end }}
        {{- if $registries.caConfigMap }}
        - --registry-ca=/registry-ca/ca.crt
        {{- end }}
        {{- if $registries.configSecret }}
        - --registry-config=/registry-config/.dockerconfigjson
        {{- end }}
        {{- with $registries.pullSecretNamespaces }}
        - --pull-secrets{{ if not (has "*" .) }}={{ join "," . }}{{ end }}
        {{- end }}
        {{- with $registries.proxy }}
        env:
        - {name: HTTPS_PROXY, value: {{ quote . }}}
        - {name: NO_PROXY, value: {{ join "," $registries.noProxy | quote }}}
        {{- end }}
        ports:
        - {name: webhook, containerPort: {{ .Values.ports.webhook }}}
        - {name: admin, containerPort: {{ .Values.ports.admin }}}
        readinessProbe:
          httpGet: {path: /readyz, port: admin}
          periodSeconds: 2
          timeoutSeconds: 3
        livenessProbe:
          httpGet: {path: /livez, port: admin}
          timeoutSeconds: 5
        resources:
          {{- toYaml .Values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
      {{- if or (not $managed) $certificates.clientCAConfigMap $registries.caConfigMap $registries.configSecret }}
        volumeMounts:
        {{- if not $managed }}
        - {name: tls, mountPath: /tls, readOnly: true}
        {{- end }}
        {{- if $certificates.clientCAConfigMap }}
        - {name: client-ca, mountPath: /client-ca, readOnly: true}
        {{- end }}
        {{- if $registries.caConfigMap }}
        - {name: registry-ca, mountPath: /registry-ca, readOnly: true}
        {{- end }}
        {{- if $registries.configSecret }}
        - {name: registry-config, mountPath: /registry-config, readOnly: true}
        {{- end }}
      volumes:
      {{- if not $managed }}
      - {name: tls, secret: {secretName: {{ include "fitout.tlsSecret" . | quote }}}}
      {{- end }}
      {{- with $certificates.clientCAConfigMap }}
      - {name: client-ca, configMap: {name: {{ quote . }}}}
      {{- end }}
      {{- with $registries.caConfigMap }}
      - {name: registry-ca, configMap: {name: {{ quote . }}}}
      {{- end }}
      {{- with $registries.configSecret }}
      - {name: registry-config, secret: {secretName: {{ quote . }}}}
      {{- end }}
      {{- end }}
{{- if .Values.disruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "fitout.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "fitout.selector" . | nindent 6 }}
{{- end }}
