# Each key names a row of the table. The first shows what /validate costs without any rule.
no rule:
  rules: {}
a rule in CEL:
  rules:
    expressions:
    - name: unprivileged
      each: container
      expression: "!container.?securityContext.privileged.orValue(false) && container.image.startsWith('example.com/')"
a rule in CEL, with a regular expression:
  rules:
    expressions:
    - {name: pinned, expression: "containers.all(c, c.image.matches('^example[.]com/[a-z]+:[0-9.]+$'))"}
a computed default:
  defaults:
    template: {metadata: {labels: {workload: {$cel: object.metadata.name}}}}
