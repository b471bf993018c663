//! Policies that could do nothing but harm, and valid ones that look as if they were not.

use fitout::json::Json;
use fitout::policy::Policy;
use serde_json::json;

use super::review::*;

fn outcome(spec: Json) -> Result<(), String> {
    let compiled = Policy::compile(&policy_document("platform", spec), "shop");
    compiled.map(drop).map_err(|fault| fault.to_string())
}

#[track_caller]
fn assert_refused(spec: &str, start: &str) {
    let fault = outcome(yaml(spec)).expect_err(spec);
    assert!(fault.starts_with(start), "{spec}: {fault}");
}

#[test]
fn likely_slips_are_refused_without_a_cluster() {
    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
    let pod = [
        ("priority: 1000", "priority: Kubernetes takes it from"),
        (
            "preemptionPolicy: Never",
            "preemptionPolicy: Kubernetes takes it from",
        ),
        ("overhead: {cpu: 10m}", "overhead: Kubernetes takes it from"),
        ("nodeName: Worker A", "nodeName: must be 1 to 253"),
        (
            "dnsConfig: {nameservers: [dns.corp]}",
            "dnsConfig.nameservers[0]: not an IP",
        ),
        (
            "dnsConfig: {nameservers: ['::1', '::2', '::3', '::4']}",
            "dnsConfig.nameservers: takes at most 3",
        ),
        (
            "dnsConfig: {searches: [svc, LAB.test]}",
            "dnsConfig.searches[1]: must be a domain",
        ),
        (
            "hostAliases: [{ip: '::1', hostnames: [db_1]}]",
            "hostAliases[0].hostnames[0]: must be",
        ),
        (
            "resources: {requests: {example.com/gpu: 1}}",
            "resources.requests.example.com/gpu: a whole pod",
        ),
        (
            "securityContext: {sysctls: [{name: 'vm swappiness', value: '1'}]}",
            "securityContext.sysctls[0].name: must be",
        ),
        (
            "resourceClaims: [{name: gpu}]",
            "resourceClaims[0]: needs either",
        ),
        (
            "tolerations: [{key: a, value: b}, {key: a, value: b}]",
            "tolerations[1]: \"a:=b\" is listed twice",
        ),
        (
            "topologySpreadConstraints: [{maxSkew: 2, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [v]}]",
            "topologySpreadConstraints[0].matchLabelKeys: needs a labelSelector",
        ),
        (
            &format!("affinity: {{nodeAffinity: {{{REQUIRED}: {{}}}}}}"),
            &format!("affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms: needs"),
        ),
    ];
    for (fields, fault) in pod {
        let spec = format!("{{defaults: {{template: {{spec: {{{fields}}}}}}}}}");
        assert_refused(&spec, &format!("spec.defaults.template.spec.{fault}"));
    }
    for (fields, fault) in [
        (
            "resources: {limits: {storage: 5Gi}}",
            "resources.limits.storage: is for claims",
        ),
        (
            "readinessProbe: {exec: {command: [ok]}, terminationGracePeriodSeconds: 9}",
            "readinessProbe.terminationGracePeriodSeconds: is only",
        ),
        (
            "env: [{name: L, valueFrom: {fieldRef: {fieldPath: 'metadata.labels[tier]'}}}]",
            "env[0].valueFrom.fieldRef.fieldPath: not a field",
        ),
        (
            "env: [{name: L, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]",
            "env[0].valueFrom.fieldRef.fieldPath: a variable can",
        ),
        (
            "env: [{name: C, valueFrom: {resourceFieldRef: {resource: cpu}}}]",
            "env[0].valueFrom.resourceFieldRef.resource: must be",
        ),
        (
            "volumeMounts: [{name: d, mountPath: /d, recursiveReadOnly: IfPossible}]",
            "volumeMounts[0].recursiveReadOnly: needs readOnly",
        ),
        (
            "securityContext: {windowsOptions: {hostProcess: true}}",
            "securityContext.windowsOptions.hostProcess: needs",
        ),
    ] {
        let spec = format!("{{defaults: {{containers: [{{fill: {{{fields}}}}}]}}}}");
        assert_refused(&spec, &format!("spec.defaults.containers[0].fill.{fault}"));
    }
    for (source, fault) in [
        (
            "hostPath: {path: /run, type: Dir}",
            "hostPath.type: must be one of Directory,",
        ),
        (
            "secret: {secretName: s, items: [{path: p}]}",
            "secret.items[0].key: is required",
        ),
        (
            "downwardAPI: {items: [{path: p, fieldRef: {fieldPath: status.podIP}}]}",
            "downwardAPI.items[0].fieldRef.fieldPath: a volume",
        ),
    ] {
        let spec = format!("{{defaults: {{volumes: [{{name: d, {source}}}]}}}}");
        assert_refused(&spec, &format!("spec.defaults.volumes[0].{fault}"));
    }
}

#[test]
fn a_policy_that_is_certain_to_break_its_own_rule_is_refused() {
    let spec = |container: &str, rest: &str| {
        format!(
            "{{defaults: {{sidecars: [{{name: s, image: 'a.test/s:1', {container}}}]}}, {rest}}}"
        )
    };
    let (privileged, baseline) = (
        "securityContext: {privileged: true}",
        "rules: {podSecurity: {}}",
    );
    let restricted = "rules: {podSecurity: {level: restricted}}";
    for (container, rules, field, rule) in [
        (
            "",
            "rules: {images: {allowedRegistries: [b.test]}}",
            "image",
            "images.allowedRegistries",
        ),
        (
            "",
            "rules: {require: {limits: [memory]}}",
            "resources.limits.memory",
            "require.limits",
        ),
        (
            privileged,
            baseline,
            "securityContext.privileged",
            "podSecurity.privileged",
        ),
        (
            "securityContext: {runAsUser: 0}",
            restricted,
            "securityContext.runAsUser",
            "podSecurity.runAsUser",
        ),
    ] {
        let fault =
            format!("spec.defaults.sidecars[0].{field}: breaks this policy's own rule {rule},");
        assert_refused(&spec(container, rules), &fault);
    }
    assert_refused(
        &format!("{{defaults: {{volumes: [{{name: v, hostPath: {{path: /}}}}]}}, {baseline}}}"),
        "spec.defaults.volumes[0].hostPath.path: breaks",
    );
    for (container, rest) in [
        ("", restricted),
        (
            "",
            "rules: {require: {requests: [cpu], labels: [team]}, reservedContainerNames: [s]}",
        ),
        (
            "",
            "rules: {require: {probes: [readiness]}}, match: {kinds: [Job]}",
        ),
        (privileged, &format!("{baseline}, mode: Warn")),
        (
            privileged,
            &format!("{baseline}, exceptions: [{{namespace: a, rules: [podSecurity], reason: r}}]"),
        ),
    ] {
        assert_eq!(outcome(yaml(&spec(container, rest))), Ok(()), "{rest}");
    }
}

#[test]
fn a_policy_is_bounded_in_bytes_and_in_values() {
    let with_args = |args: Vec<String>| {
        outcome(json!({"defaults": {"containers": [{"fill": {"args": args}}]}}).into())
    };
    assert_eq!(with_args(vec!["x".repeat(255 << 10)]), Ok(()));
    assert_eq!(
        with_args(vec!["x".repeat(256 << 10)]).unwrap_err(),
        "spec: has 257 KiB, over the limit of 256; split the policy"
    );
    assert_eq!(
        with_args(vec!["x".into(); 20_000]).unwrap_err(),
        "spec: has 20005 JSON values, over the limit of 20000; split the policy"
    );
}

const TWINS: &str = "{template: {spec: {
    tolerations: [{key: pool, value: a, effect: NoSchedule}, {key: pool, value: b, effect: NoSchedule}],
    topologySpreadConstraints: [{topologyKey: rack, maxSkew: 3, whenUnsatisfiable: DoNotSchedule},
                                {topologyKey: rack, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]}}}";

#[test]
fn items_of_one_key_all_go_in_and_all_come_out() {
    let (twins, wanted) = (defaults(TWINS), yaml(TWINS));
    let warning = policies(&[("platform", &format!("{{mode: Warn, defaults: {TWINS}}}"))]);
    let stored = create(&twins, &plain()).object;
    for policies in [&twins, &warning] {
        let rolled = update(policies, &new_image(&stored), &stored);
        assert_eq!(rolled.object, new_image(&stored));
        for (list, items) in wanted.at(&["template", "spec"]).members() {
            assert_eq!(rolled.pod().get(list), items);
        }
    }
    let withdrawn = update(&policies(&[]), &new_image(&stored), &stored);
    assert_eq!(
        withdrawn.object,
        create(&policies(&[]), &new_image(&plain())).object
    );
}

#[test]
fn an_authors_item_keeps_out_all_of_ours_with_its_key() {
    let own = "[{key: pool, value: c, effect: NoSchedule}]";
    let authors = with(&plain(), "spec template spec tolerations", own);
    let created = create(&defaults(TWINS), &authors);
    assert_eq!(*created.pod().get("tolerations"), yaml(own));
}
