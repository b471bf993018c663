{{- define "fitout.caller" -}}
{{- $ := index . 0 -}}
admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
clientConfig:
  service: {name: {{ include "fitout.name" $ }}, namespace: {{ $.Release.Namespace | quote }}, path: /{{ index . 1 }}, port: 443}
  {{- /* Otherwise the chart leaves caBundle out, so that no upgrade or sync takes it away from its writer. */}}
  {{- if eq $.Values.certificates.source "existing" }}
  caBundle: {{ required "certificates.existing.caBundle must hold the authority's PEM" $.Values.certificates.existing.caBundle | b64enc }}
  {{- end }}
{{- end }}

{{- $excluded := concat (list "kube-system" .Release.Namespace) .Values.webhook.excludedNamespaces | uniq }}
{{- range $endpoint, $kind := dict "mutate" "Mutating" "validate" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: {{ include "fitout.webhookConfiguration" $ }}
  labels:
    {{- include "fitout.labels" $ | nindent 4 }}
  annotations:
    fitout.dev/failure-policy: {{ $.Values.webhook.failurePolicy }}
  {{- if eq $.Values.certificates.source "certManager" }}
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ include "fitout.name" $ }}
  {{- end }}
webhooks:
# The leader derives an entry for each kind from this one, and then turns this one off. Until then it fails open, so
# that a first install blocks no write, and replicas from before an upgrade keep being called.
- name: {{ $endpoint }}.fitout.dev
  {{- include "fitout.caller" (list $ $endpoint) | nindent 2 }}
  failurePolicy: Ignore
  {{- if eq $endpoint "mutate" }}
  reinvocationPolicy: Never
  {{- end }}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson $excluded }}}
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments, statefulsets, daemonsets], scope: Namespaced}
  - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [cronjobs, jobs], scope: Namespaced}
  matchConditions:
  - name: fitout.dev/not-from-a-controller
    expression: "request.kind.kind != 'Job' || !(request.userInfo.username in ['system:kube-controller-manager', 'system:serviceaccount:kube-system:cronjob-controller'])"
{{- if eq $endpoint "validate" }}
- name: policies.fitout.dev
  {{- include "fitout.caller" (list $ $endpoint) | nindent 2 }}
  # Policies must be writable before the first replica is up, and during an outage. A bad one never takes effect.
  failurePolicy: Ignore
  rules:
  - apiGroups: [fitout.dev]
    apiVersions: [v1alpha1]
    operations: [CREATE, UPDATE]
    resources: [clusterworkloadpolicies, workloadpolicies]
    scope: "*"
{{- end }}
{{- end }}
