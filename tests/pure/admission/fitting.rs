//! Additions are fitted to the pod and its namespace, or stand back.

use fitout::json::Json;
use fitout::model::facts::{Fact, Need};
use fitout::model::neighbours::{Constraints, Lookup, Referent};
use support::facts::Given;

use super::review::*;

const SIDECAR: &str = "{sidecars: [{name: side, image: 's:1'}]}";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const CPU: &str = "{containers: [{fill: {resources: {requests: {cpu: 100m}}}}]}";

pub fn namespace(labels: &str, objects: &[&str]) -> Given {
    let mut constraints = Constraints {
        labels: yaml(labels),
        ..Constraints::default()
    };
    objects
        .iter()
        .for_each(|object| constraints.add(&yaml(object)));
    Given::of([(Need::Constraints, Fact::Constraints(constraints.into()))])
}

pub fn app(fields: &str) -> Json {
    deployment(&format!(
        "{{containers: [{{name: app, image: 'app:1', {fields}}}]}}"
    ))
}

pub fn pod(fields: &str) -> Json {
    deployment(&format!(
        "{{containers: [{{name: app, image: 'app:1'}}], {fields}}}"
    ))
}

#[track_caller]
pub fn assert_stands_back(settings: &str, object: &Json, facts: &Given, reason: &str) {
    let answer = send(&defaults(settings), object, None, facts);
    answer.assert_warns(reason);
    assert_eq!(answer.patch, Json::Null);
}

#[test]
fn an_injected_container_requests_what_an_autoscaler_or_a_quota_needs() {
    let requests = |object: &Json, facts: &Given| {
        send(&defaults(SIDECAR), object, None, facts)
            .container("side")
            .at(&["resources", "requests"])
            .clone()
    };
    let (sized, none) = (app("resources: {requests: {cpu: 250m}}"), Given::default());
    assert_eq!(requests(&sized, &none), yaml("{cpu: 10m}"));
    assert_eq!(
        requests(&app("resources: {limits: {memory: 1Gi}}"), &none),
        yaml("{memory: 16Mi}")
    );
    assert_eq!(requests(&plain(), &none), Json::Null);
    assert_eq!(
        requests(
            &sized,
            &namespace(
                "{}",
                &["{spec: {limits: [{type: Container, min: {cpu: 200m}}]}}"]
            )
        ),
        Json::Null
    );
    let init = send(
        &defaults("{initContainers: [{name: init, image: 's:1'}]}"),
        &sized,
        None,
        &namespace("{}", &["{spec: {hard: {cpu: 8}}}"]),
    );
    assert_eq!(
        *init.container("init").get("resources"),
        yaml("{requests: {cpu: 10m}}")
    );
}

#[test]
fn what_a_quota_would_refuse_stands_back() {
    let sized = app("resources: {requests: {cpu: 500m}, limits: {memory: 1Gi}}");
    let quota = |quota| namespace("{}", &[quota]);
    assert_stands_back(
        SIDECAR,
        &sized,
        &quota("{spec: {hard: {limits.memory: 8Gi}}}"),
        "demands limits.memory of every container",
    );
    assert_stands_back(
        SIDECAR,
        &sized,
        &quota("{spec: {hard: {cpu: 2}}, status: {used: {cpu: 1}}}"),
        "on cpu would leave no room",
    );
    assert_stands_back(
        CPU,
        &plain(),
        &quota("{spec: {scopes: [NotBestEffort], hard: {requests.memory: 1Gi}}}"),
        "demands requests.memory",
    );
    let for_class = "{spec: {hard: {pods: 0}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}}}";
    assert_stands_back(
        "{template: {spec: {priorityClassName: high}}}",
        &plain(),
        &quota(for_class),
        "on pods would leave no room",
    );
}

#[test]
fn a_full_quota_takes_no_sidecar_from_a_running_workload() {
    let stored = with(
        &create(
            &defaults(SIDECAR),
            &app("resources: {requests: {cpu: 500m}}"),
        )
        .object,
        "metadata resourceVersion",
        "'1'",
    );
    let full = namespace(
        "{}",
        &["{spec: {hard: {cpu: 1}}, status: {used: {cpu: 510m}}}"],
    );
    let edited = with(&stored, "spec template spec hostname", "a");
    assert_eq!(
        send(&defaults(SIDECAR), &edited, Some(&stored), &full).patch,
        Json::Null
    );
}

#[test]
fn what_a_limit_range_would_refuse_stands_back() {
    for (range, reason) in [
        (
            "type: Container, min: {cpu: 200m}, default: {cpu: 1}",
            "below the minimum",
        ),
        (
            "type: Container, default: {cpu: 50m}",
            "above the default limit",
        ),
        ("type: Container, max: {cpu: 50m}", "above the maximum"),
        (
            "type: Container, default: {cpu: 1}, maxLimitRequestRatio: {cpu: 2}",
            "pass the ratio",
        ),
    ] {
        assert_stands_back(
            CPU,
            &plain(),
            &namespace("{}", &[&format!("{{spec: {{limits: [{{{range}}}]}}}}")]),
            reason,
        );
    }
    let for_pods = namespace(
        "{}",
        &["{spec: {limits: [{type: Container, default: {cpu: 1}}, {type: Pod, max: {cpu: 1}}]}}"],
    );
    assert_stands_back(
        SIDECAR,
        &plain(),
        &for_pods,
        "the pod's cpu would be above the maximum",
    );
}

#[test]
fn a_limit_ranges_defaults_for_a_sidecar_must_fit_the_pods_own_resources() {
    let defaulting = namespace(
        "{}",
        &["{spec: {limits: [{type: Container, default: {memory: 64Mi}}]}}"],
    );
    assert_stands_back(
        SIDECAR,
        &pod("resources: {requests: {memory: 100Mi}}"),
        &defaulting,
        "would pass the pod's own memory",
    );
}

#[test]
fn an_injected_container_meets_the_namespaces_level_or_stands_back() {
    let level = |level| {
        namespace(
            &format!("{{pod-security.kubernetes.io/enforce: {level}}}"),
            &[],
        )
    };
    let answer = send(
        &defaults(SIDECAR),
        &pod("securityContext: {runAsUser: 7}"),
        None,
        &level("restricted"),
    );
    let hardened = "{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}, runAsNonRoot: true}";
    assert_eq!(
        *answer.container("side").get("securityContext"),
        yaml(hardened)
    );
    assert_stands_back(
        SIDECAR,
        &plain(),
        &level("restricted"),
        "this container's user is not known",
    );
    let on_node = "{volumes: [{name: v, hostPath: {path: /var/log}}], sidecars: [{name: side, image: 's:1', volumeMounts: [{name: v, mountPath: /v}]}]}";
    assert_stands_back(
        on_node,
        &plain(),
        &level("baseline"),
        "level baseline (podSecurity.hostPathVolumes)",
    );
}

#[test]
fn the_authors_run_as_non_root_keeps_no_sidecar_from_starting() {
    let answer = create(
        &defaults(SIDECAR),
        &pod("securityContext: {runAsNonRoot: true}"),
    );
    assert_eq!(
        *answer.container("side").get("securityContext"),
        yaml("{runAsNonRoot: false}")
    );
}

#[test]
fn the_service_accounts_pull_secrets_stay_beside_ours() {
    let account = Lookup::Found(yaml("{imagePullSecrets: [{name: team}]}"));
    let facts = Given::of([(
        Need::Referent(Referent::ServiceAccount, "puller".into()),
        Fact::Lookup(account),
    )]);
    let policy = defaults("{template: {spec: {imagePullSecrets: [{name: platform}]}}}");
    let secrets = |fields| {
        send(&policy, &pod(fields), None, &facts)
            .pod()
            .get("imagePullSecrets")
            .clone()
    };
    assert_eq!(
        secrets("serviceAccountName: puller"),
        yaml("[{name: platform}, {name: team}]")
    );
    assert_eq!(
        secrets("serviceAccountName: puller, imagePullSecrets: [{name: own}]"),
        yaml("[{name: own}, {name: platform}]")
    );
}

#[test]
fn a_name_of_something_that_does_not_exist_stands_back() {
    for (field, referent) in [
        ("priorityClassName", Referent::PriorityClass),
        ("runtimeClassName", Referent::RuntimeClass),
        ("serviceAccountName", Referent::ServiceAccount),
    ] {
        let facts = Given::of([(
            Need::Referent(referent, "gone".into()),
            Fact::Lookup(Lookup::Missing),
        )]);
        assert_stands_back(
            &format!("{{template: {{spec: {{{field}: gone}}}}}}"),
            &plain(),
            &facts,
            &format!(r#"there is no {} "gone""#, referent.kind()),
        );
    }
}

#[test]
fn what_would_leave_a_pod_pending_or_harm_its_node_stands_back() {
    let pool = "{template: {spec: {nodeSelector: {pool: a}}}}";
    let affinity = |term| {
        format!(
            "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{{matchExpressions: [{term}]}}]}}}}}}"
        )
    };
    let other_pool = affinity("{key: pool, operator: In, values: [b]}");
    for (settings, fields, reason) in [
        (pool, other_pool.as_str(), "no node could meet both"),
        (pool, "nodeName: one", "the pod names its node"),
        (
            &format!("{{template: {{spec: {{{other_pool}}}}}}}"),
            "nodeSelector: {pool: a}",
            "no node could meet both",
        ),
        (
            "{template: {spec: {priorityClassName: high}}}",
            "priority: 0",
            "do not go together",
        ),
        (
            "{initContainers: [{name: i, image: 's:1', securityContext: {capabilities: {add: [NET_ADMIN]}}}]}",
            "hostNetwork: true",
            "could change",
        ),
        (
            "{sidecars: [{name: side, image: 's:1', ports: [{containerPort: 9090}]}]}",
            "hostNetwork: true",
            "ports may be taken",
        ),
    ] {
        assert_stands_back(settings, &pod(fields), &Given::default(), reason);
    }
    assert!(
        create(
            &defaults(pool),
            &pod(&affinity("{key: pool, operator: Exists}"))
        )
        .pod()
        .get("nodeSelector")
        .is_set()
    );
}

#[test]
fn no_heap_goes_beside_the_containers_own() {
    for fields in [
        "command: [java, -Xmx128m]",
        "env: [{name: OPTS, value: '-XX:MaxRAMPercentage=10'}]",
    ] {
        assert_stands_back(
            "{jvm: {}}",
            &app(fields),
            &Given::default(),
            "the container sizes its heap itself",
        );
    }
}

#[test]
fn spreading_takes_nothing_from_what_the_scheduler_does_alone() {
    let keys = |answer: &Answer| -> Json {
        answer
            .pod()
            .get("topologySpreadConstraints")
            .items()
            .iter()
            .map(|one| one.get("topologyKey"))
            .collect()
    };
    assert_eq!(
        keys(&create(&defaults("{spread: [zone]}"), &plain())),
        yaml("[zone, kubernetes.io/hostname]")
    );
    let no_zones = Given::of([(Need::Node("zone".into()), Fact::Lookup(Lookup::Missing))]);
    assert_stands_back(
        "{spread: [zone]}",
        &plain(),
        &no_zones,
        "no node has this label",
    );

    let both = defaults("{spread: [kubernetes.io/hostname, zone]}");
    assert_eq!(
        keys(&send(&both, &plain(), None, &no_zones)),
        yaml("[kubernetes.io/hostname]")
    );
    let all_in_zones = Given::of([(Need::Node("!zone".into()), Fact::Lookup(Lookup::Missing))]);
    let answer = send(&both, &plain(), None, &all_in_zones);
    assert!(answer.pod().get("affinity").is_null());
    let object = pod("affinity: {nodeAffinity: {}}");
    let stored = create(&both, &object);
    assert!(stored.pod().at(&["affinity", "podAntiAffinity"]).is_set());
    let edit = |object: &Json| with(object, "spec template spec hostname", "a");
    assert_eq!(
        update(&defaults("{}"), &edit(&stored.object), &stored.object).object,
        edit(&object)
    );
}

#[test]
fn a_key_that_only_some_nodes_have_is_a_preference_or_else_left_to_the_scheduler() {
    let facts = Given::of([(
        Need::Node("!zone".into()),
        Fact::Lookup(Lookup::Found(yaml("{}"))),
    )]);
    let policy = defaults("{spread: [zone]}");
    let stored = send(&policy, &plain(), None, &facts);
    let revision = |answer: &Answer| {
        answer
            .template()
            .at(&["metadata", "labels", "fitout.dev/revision"])
            .clone()
    };
    let expected = format!(
        "{{nodeAffinity: {{{PREFERRED}: [{{weight: 1, preference: {{matchExpressions: [{{key: zone, operator: Exists}}]}}}}]}}, \
          podAntiAffinity: {{{PREFERRED}: [{{weight: 1, podAffinityTerm: {{topologyKey: zone, \
          labelSelector: {{matchLabels: {{app: web, fitout.dev/revision: {}}}}}}}}}]}}}}",
        revision(&stored)
    );
    assert_eq!(*stored.pod().get("affinity"), yaml(&expected));
    let again = send(&policy, &stored.object, Some(&stored.object), &facts);
    assert!(again.patch.is_null() && again.warnings().is_empty());

    let edit = |object: &Json| with(object, "spec template spec hostname", "a");
    let (edited, old) = (edit(&stored.object), Some(&stored.object));
    assert_ne!(
        revision(&send(&policy, &edited, old, &facts)),
        revision(&stored)
    );
    assert_eq!(
        send(&defaults("{}"), &edited, old, &facts).object,
        edit(&plain())
    );

    assert_stands_back(
        "{spread: [kubernetes.io/hostname, zone]}",
        &pod(&format!(
            "affinity: {{podAntiAffinity: {{{PREFERRED}: [{{weight: 5}}]}}}}"
        )),
        &facts,
        "the scheduler's own spreading applies",
    );
}

#[test]
fn no_pod_waits_for_a_certificate() {
    let settings = "{certificates: {server: [{secret: site, type: cert-manager.io/v1}], authorities: [{configMap: company}]}}";
    let answer = create(&defaults(settings), &plain());
    let expected = "[{secret: {name: site, optional: true, items: [{key: tls.crt, path: public.crt}, \
                      {key: tls.key, path: private.key}, {key: ca.crt, path: CAs/public.crt}]}}, \
                    {configMap: {name: company, optional: true, items: [{key: ca.crt, path: CAs/ca-0.crt}]}}]";
    assert_eq!(
        *answer.pod().get("volumes").items()[0].at(&["projected", "sources"]),
        yaml(expected)
    );
}

#[test]
fn an_authors_volume_stands_in_only_for_an_empty_dir_and_only_if_it_can_be_written() {
    let answer = |ours: &str, theirs: &str| {
        let policy = format!(
            "{{volumes: [{{name: v, {ours}}}], sidecars: [{{name: side, image: 's:1', volumeMounts: [{{name: v, mountPath: /v}}]}}]}}"
        );
        create(
            &defaults(&policy),
            &pod(&format!("volumes: [{{name: v, {theirs}}}]")),
        )
    };
    for (ours, theirs) in [
        ("emptyDir: {}", "secret: {secretName: own}"),
        ("configMap: {name: ours}", "configMap: {name: own}"),
        ("configMap: {name: ours}", "emptyDir: {}"),
    ] {
        let reserved = r#"spec.template.spec.volumes[0].name: the volume name "v" is reserved by policy platform; rename the volume"#;
        assert_eq!(answer(ours, theirs).denial(), reserved);
    }
    for (ours, theirs) in [
        ("emptyDir: {}", "persistentVolumeClaim: {claimName: c}"),
        ("configMap: {name: ours}", "configMap: {name: ours}"),
    ] {
        assert!(
            answer(ours, theirs)
                .container("side")
                .get("volumeMounts")
                .is_set()
        );
    }
}

#[test]
fn a_namespaced_policy_does_not_reach_into_a_cluster_policys_container() {
    let local = "{defaults: {proxy: {http: 'http://own:1'}, certificates: {authorities: [{configMap: own}]}}}";
    let answer = create(
        &policies(&[
            ("platform", &format!("{{defaults: {SIDECAR}}}")),
            ("shop/local", local),
        ]),
        &plain(),
    );
    let reached =
        |name| ["env", "volumeMounts"].map(|field| answer.container(name).get(field).is_set());
    assert_eq!([reached("app"), reached("side")], [[true; 2], [false; 2]]);
}
