//! Valid in, valid out: a default that would clash stands back, with a warning.

use fitout::model::Kind;

use super::review::*;

#[test]
fn each_clashing_default_stands_back_and_names_the_field_and_the_reason() {
    let fill = |fill: &str| format!("{{containers: [{{fill: {fill}}}]}}");
    let pod = |fields: &str| format!("{{template: {{spec: {fields}}}}}");
    let side = |fields: &str| format!("{{sidecars: [{{name: side, image: 's:1', {fields}}}]}}");
    let app = |fields: &str| format!("containers: [{{name: app, {fields}}}]");
    for (settings, authors, field, reason) in [
        (
            fill("{resources: {limits: {memory: 1Gi}}}"),
            app("resources: {requests: {memory: 1025Mi}}"),
            "limits.memory",
            "would exceed its limit",
        ),
        (
            fill("{resources: {requests: {cpu: 100m}}}"),
            app("resources: {limits: {cpu: 1}}"),
            "requests.cpu",
            "the author set a limit",
        ),
        (
            fill("{resources: {requests: {example.com/gpu: 1}}}"),
            app(""),
            "requests[example.com/gpu]",
            "needs a limit equal",
        ),
        (
            fill("{resources: {requests: {cpu: 2}}}"),
            app("") + ", resources: {limits: {cpu: 1}}",
            "requests.cpu",
            "than the pod's limits allow",
        ),
        (
            side("ports: [{containerPort: 80}]"),
            app("ports: [{containerPort: 80}]"),
            "containers[side]",
            r#""app" and "side" would both use port 80/TCP"#,
        ),
        (
            side("ports: [{name: http, containerPort: 81}]"),
            app("ports: [{name: http, containerPort: 80}]"),
            "containers[side]",
            r#"the port name "http""#,
        ),
        (
            side("ports: [{containerPort: 1, hostPort: 2}]"),
            app("") + ", hostNetwork: true",
            "containers[side]",
            "hostPort must equal",
        ),
        (
            fill("{volumeMounts: [{name: gone, mountPath: /x}]}"),
            app(""),
            "volumeMounts[/x]",
            r#"no volume "gone""#,
        ),
        (
            fill("{volumeMounts: [{name: a, mountPath: /x}]}"),
            app("volumeMounts: [{name: b, mountPath: /x/}]"),
            "volumeMounts[/x]",
            "has their own",
        ),
        (
            fill("{volumeMounts: [{name: a, mountPath: /x/y}]}"),
            app("volumeMounts: [{name: a, mountPath: /x, readOnly: true}]")
                + ", volumes: [{name: a, emptyDir: {}}]",
            "volumeMounts[/x/y]",
            "inside the read-only mount",
        ),
        (fill("{resources: {limits: {memory: 1Gi}}}"), app("env: [{name: OPTS, value: '-Xms1g -Xmx1025m -ea'}]"), "limits.memory", "below the heap in OPTS"),
        (fill("{resources: {limits: {hugepages-2Mi: 2Mi}}}"), app(""), "limits.hugepages-2Mi", "need cpu or memory"),
        ("{template: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/s: unconfined}}}}".into(), app(""), "kubernetes.io/s]", "no container of that name"),
        (fill("{readinessProbe: {httpGet: {port: http}}}"),
            app(""),
            "readinessProbe",
            r#"declares no port "http""#,
        ),
        (
            fill("{lifecycle: {preStop: {sleep: {seconds: 20}}}}"),
            app("") + ", terminationGracePeriodSeconds: 5",
            "preStop",
            "outlast the grace period",
        ),
        (
            fill("{securityContext: {allowPrivilegeEscalation: false}}"),
            app("securityContext: {privileged: true}"),
            "allowPrivilegeEscalation",
            "privileged",
        ),
        (
            pod("{securityContext: {runAsNonRoot: true}}"),
            app("securityContext: {runAsUser: 0}"),
            "runAsNonRoot",
            "both root and non-root",
        ),
        (
            pod("{shareProcessNamespace: true}"),
            app("") + ", hostPID: true",
            "shareProcessNamespace",
            "do not go together",
        ),
        (pod("{hostUsers: false}"), app("") + ", hostNetwork: true", "hostUsers", "needs the host's users"),
        (pod("{dnsPolicy: None}"), app(""), "dnsPolicy", "needs dnsConfig.nameservers"),
        (
            pod("{activeDeadlineSeconds: 5}"),
            app(""),
            "activeDeadlineSeconds",
            "a Deployment cannot have a deadline",
        ),
        (
            pod("{priorityClassName: high}"),
            app("") + ", priority: 5",
            "priorityClassName",
            "do not go together",
        ),
        (
            pod("{dnsPolicy: Default}"),
            app("") + ", dnsPolicy: ClusterFirst",
            "dnsPolicy",
            "it has its API default",
        ),
    ] {
        let answer = create(&defaults(&settings), &deployment(&format!("{{{authors}}}")));
        assert!(answer.patch.is_null(), "{settings}: {}", answer.patch);
        answer.assert_warns(&format!("{field}: policy platform stood back: "));
        answer.assert_warns(reason);
    }
}

#[test]
fn only_the_clashing_part_of_a_default_stands_back() {
    let policy = defaults(
        "{containers: [{fill: {resources: {requests: {cpu: 0.5, memory: 128Mi}, limits: {memory: 1024Mi}}}}]}",
    );
    let answer = create(
        &policy,
        &deployment("{containers: [{name: a, resources: {requests: {memory: 2Gi}}}, {name: b}]}"),
    );
    assert_eq!(
        *answer.container("a").get("resources"),
        yaml("{requests: {memory: 2Gi, cpu: 500m}}")
    );
    assert_eq!(
        *answer.container("b").get("resources"),
        yaml("{requests: {memory: 128Mi, cpu: 500m}, limits: {memory: 1Gi}}")
    );
}

#[test]
fn under_a_pods_own_budget_fills_give_way_before_a_sidecar() {
    let policy = defaults(
        "{containers: [{fill: {resources: {requests: {cpu: 400m}}}}], sidecars: [{name: side, image: s, resources: {requests: {cpu: 500m}}}]}",
    );
    let answer = create(
        &policy,
        &deployment("{resources: {requests: {cpu: 1}}, containers: [{name: a}, {name: b}]}"),
    );
    assert_eq!(
        ["a", "b", "side"].map(|name| answer.container(name).get("resources").is_set()),
        [false, false, true]
    );
    let answer = create(
        &policy,
        &deployment(
            "{resources: {requests: {cpu: 450m}}, containers: [{name: a, resources: {requests: {cpu: 1m}}}]}",
        ),
    );
    assert_eq!(names(answer.pod().get("containers")), ["a"]);
}

#[test]
fn a_request_equal_to_the_limit_in_another_spelling_is_no_clash() {
    let policy = defaults("{containers: [{fill: {resources: {limits: {cpu: 1}}}}]}");
    let answer = create(
        &policy,
        &deployment("{containers: [{name: a, resources: {requests: {cpu: 1000m}}}]}"),
    );
    assert_eq!(
        *answer.container("a").get("resources"),
        yaml("{requests: {cpu: 1000m}, limits: {cpu: '1'}}")
    );
}

#[test]
fn a_sidecar_stands_back_from_a_pod_that_a_policy_sends_to_windows() {
    let policy = defaults(
        "{sidecars: [{name: side, image: s}], template: {spec: {nodeSelector: {kubernetes.io/os: windows}}}}",
    );
    let answer = create(&policy, &plain());
    assert_eq!(names(answer.pod().get("containers")), ["app"]);
    answer.assert_warns("containers[side]: policy platform stood back: the pod is for Windows");
}

#[test]
fn a_port_on_another_protocol_is_no_clash() {
    let policy = defaults(
        "{sidecars: [{name: side, image: 's:1', ports: [{containerPort: 53, protocol: UDP}]}]}",
    );
    let answer = create(
        &policy,
        &deployment("{containers: [{name: app, ports: [{containerPort: 53}]}]}"),
    );
    assert_eq!(names(answer.pod().get("containers")), ["app", "side"]);
}

#[test]
fn a_label_that_would_break_the_selector_stands_back() {
    let object = with(
        &plain(),
        "spec selector matchExpressions",
        "[{key: tier, operator: DoesNotExist}]",
    );
    let answer = create(
        &defaults("{template: {metadata: {labels: {tier: web, team: shop}}}}"),
        &object,
    );
    assert_eq!(
        *answer.template().at(&["metadata", "labels"]),
        yaml("{app: web, team: shop}")
    );
    answer.assert_warns("selector would no longer match");
}

#[test]
fn a_seccomp_profile_stands_back_from_the_old_annotation() {
    let object = with(
        &plain(),
        "spec template metadata annotations",
        "{seccomp.security.alpha.kubernetes.io/pod: unconfined}",
    );
    let answer = create(
        &defaults("{security: {profile: Restricted, runAsUser: 1000}}"),
        &object,
    );
    assert!(
        answer
            .pod()
            .at(&["securityContext", "seccompProfile"])
            .is_null()
    );
    answer.assert_warns("names another profile");
}

#[test]
fn a_volume_stands_back_from_a_claim_template_of_its_name() {
    let object = with(
        &workload(Kind::STATEFUL_SET, yaml("{containers: [{name: app}]}")),
        "spec volumeClaimTemplates",
        "[{metadata: {name: data}}]",
    );
    let answer = create(
        &defaults("{volumes: [{name: data, emptyDir: {}}]}"),
        &object,
    );
    assert!(answer.patch.is_null());
    answer.assert_warns("a volume claim template has this name");
}

#[test]
fn a_template_is_denied_if_the_record_would_not_fit() {
    let object = with(
        &plain(),
        "spec template metadata annotations big",
        &"x".repeat((256 << 10) - 10),
    );
    let answer = create(&defaults("{security: {runAsUser: 1000}}"), &object);
    assert!(answer.patch.is_null());
    assert!(
        answer
            .denial()
            .contains("over the limit of 256 KiB; shorten them")
    );
}

#[test]
fn a_reference_that_the_kubelet_will_not_expand_is_pointed_out() {
    let policy = defaults(
        "{containers: [{fill: {env: [{name: URL, value: '$(OTHER):$(HOST)'}, {name: PLAIN, value: '$$(HOST)'}]}}]}",
    );
    let answer = create(
        &policy,
        &deployment("{containers: [{name: app, env: [{name: HOST, value: a}]}]}"),
    );
    assert_eq!(answer.warnings().len(), 1);
    answer.assert_warns("env[URL]: policy platform filled it: its $(HOST) stays unexpanded");
}
