# Adds a sidecar, its volume and a variable where they are missing, as another engine's policy would.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: old-engine}
spec:
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
  matchConditions:
  - {name: lacks-sidecar, expression: "!object.spec.template.spec.containers.exists(c, c.name == 'shipper')"}
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >
        Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{
          containers: [
            Object.spec.template.spec.containers{name: "app",
              env: [Object.spec.template.spec.containers.env{name: "REGION", value: "theirs"}]},
            Object.spec.template.spec.containers{name: "shipper", image: "theirs:1",
              volumeMounts: [Object.spec.template.spec.containers.volumeMounts{name: "spool", mountPath: "/spool"}]}],
          volumes: [Object.spec.template.spec.volumes{name: "spool",
            hostPath: Object.spec.template.spec.volumes.hostPath{path: "/spool"}}]}}}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: old-engine}
spec: {policyName: old-engine}
