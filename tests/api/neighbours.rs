//! What fitout learns from the objects around a workload, and what it notes on claims.

use serde_json::{Value, json};
use support::trees::yaml;
use support::{LiveSite, deployment, eventually};

fn object(kind: &str, name: &str, rest: &str) -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    json_patch::merge(&mut object, &yaml(rest).to_value());
    object
}

#[test]
fn a_claim_remembers_its_ids_through_deletion_and_a_change_of_policy() {
    const SPEC: &str =
        "{spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let site = LiveSite::start(&[]);
    let set = |name: &str| {
        let mut set = deployment(name);
        set["kind"] = "StatefulSet".into();
        set["spec"]["volumeClaimTemplates"] =
            json!([object("PersistentVolumeClaim", "data", SPEC)]);
        set
    };
    let create = |workload: &Value| {
        site.create(&site.namespace, workload).json()["spec"]["template"]["spec"]["securityContext"]
            .clone()
    };
    site.set_policy("platform", "{defaults: {security: {runAsUser: 1000}}}");
    let first = create(&set("db"));
    for claim in ["data-db-0", "data-older-0"] {
        site.send(&["create"], &object("PersistentVolumeClaim", claim, SPEC))
            .ok();
    }
    let note = eventually("the note", || {
        let claim = site
            .api
            .get(&format!(
                "/api/v1/namespaces/{}/persistentvolumeclaims/data-db-0",
                site.namespace
            ))
            .json();
        claim["metadata"]["annotations"]["fitout.dev/ids"]
            .as_str()
            .map(String::from)
            .ok_or("there is none")
    });
    let pod = r#"{"fsGroup":1000,"fsGroupChangePolicy":"OnRootMismatch","runAsGroup":1000,"runAsUser":1000}"#;
    assert_eq!(
        note,
        format!(r#"{{"workload":"db","by":"platform","pod":{pod}}}"#)
    );

    site.send(&["delete"], &set("db")).ok();
    site.set_policy("platform", "{defaults: {security: {runAsUser: 2000}}}");
    assert_eq!(create(&set("db")), first);
    assert_eq!(create(&set("older")), json!({}));
    assert_eq!(create(&set("fresh"))["runAsUser"], 2000);
}

#[test]
fn the_webhook_plan_and_render_take_the_same_facts() {
    const SPEC: &str = "{defaults: {containers: [{fill: {resources: {requests: {cpu: 100m}}}}], template: {spec: {imagePullSecrets: [{name: ours}]}}}}";
    let site = LiveSite::start(&[]);
    let neighbours = [
        object(
            "LimitRange",
            "floor",
            "{spec: {limits: [{type: Container, min: {cpu: 200m}}]}}",
        ),
        object(
            "ServiceAccount",
            "default",
            "{imagePullSecrets: [{name: team}]}",
        ),
    ];
    for neighbour in &neighbours {
        site.send(&["create"], neighbour).ok();
    }
    site.set_policy("platform", SPEC);
    let stored = site.create(&site.namespace, &deployment("web")).json();
    let input = format!(
        "{}\n{}\n{}",
        neighbours[0],
        neighbours[1],
        deployment("web")
    );
    let rendered = support::commands::under(
        &support::commands::policy("platform", SPEC),
        &["render", "-o", "json"],
        &input,
    )
    .json();
    for admitted in [&stored, &rendered["items"][2]] {
        let pod = support::commands::pod(admitted);
        assert_eq!(
            pod["imagePullSecrets"],
            json!([{"name": "ours"}, {"name": "team"}])
        );
        assert_eq!(pod["containers"][0]["resources"]["requests"], Value::Null);
    }
    assert_eq!(
        site.command(&["plan", "-o", "json"]).json()["summary"]["changing"],
        0
    );
}

#[test]
fn plan_says_which_containers_stay_root_and_why() {
    let site = LiveSite::start(&[]);
    site.set_policy("platform", "{defaults: {security: {runAsUser: 1000}}}");
    let mut workload = deployment("setup");
    workload["spec"]["template"]["spec"]["containers"][0]["command"] =
        json!(["chown", "5", "/data"]);
    for workload in [&workload, &deployment("web")] {
        site.send(&["create"], workload).ok();
    }
    let line = format!(
        "may stay root: Deployment {}/setup: spec.template.spec.containers[app].securityContext.runAsUser: \
         the container runs a command that needs root\n2 workloads: 0 would change",
        site.namespace
    );
    let plan = site.command(&["plan"]).ok().stdout;
    assert!(plan.starts_with(&line), "{plan}");
}

#[test]
fn a_missing_right_denies_nothing_and_shows_in_the_status() {
    let plane = support::ControlPlane::start(&[]);
    plane.install_crds();
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, rules: [\
        {apiGroups: [fitout.dev, coordination.k8s.io, apps, batch], resources: ['*'], verbs: ['*']}, \
        {apiGroups: [''], resources: [namespaces, podtemplates], verbs: ['*']}]}";
    plane
        .create("", &object("ClusterRole", "bare", role))
        .json();
    plane
        .create("default", &object("ServiceAccount", "bare", "{}"))
        .json();
    plane
        .kubectl(&[
            "create",
            "clusterrolebinding",
            "bare",
            "--clusterrole=bare",
            "--serviceaccount=default:bare",
        ])
        .ok();
    let policy = support::commands::policy(
        "platform",
        "{defaults: {template: {spec: {priorityClassName: high}}}}",
    );
    plane.kubectl_with(&["apply", "-f", "-"], policy).ok();
    let fitout = support::Fitout::in_cluster(&plane.kubeconfig_of("default", "bare"), &[]);
    let answer = fitout
        .webhook
        .post(
            "/mutate",
            &support::review("default", &deployment("web"), None),
        )
        .json();
    assert!(answer["response"]["patch"].is_string(), "{answer}");
    eventually("the status", || {
        let status = plane
            .api
            .get("/apis/fitout.dev/v1alpha1/clusterworkloadpolicies/platform")
            .body;
        status
            .contains("it may not list limitranges, list resourcequotas")
            .then_some(())
            .ok_or(status)
    });
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_pods_that_a_namespace_admits_as_written_are_admitted_with_every_builder() {
    let site = LiveSite::start(&[]);
    let mut spec = yaml(&support::every_builder()).get("spec").clone();
    // With a user, the sidecars can be hardened rather than stand back.
    spec.entry_at(&["defaults", "security"])
        .set("runAsUser", 1000);
    let hard = "{hard: {requests.cpu: 64, requests.memory: 256Gi}}";
    let mut quota = object(
        "ResourceQuota",
        "quota",
        &format!("{{spec: {hard}, status: {hard}}}"),
    );
    quota["status"]["used"] = json!({"requests.cpu": "0", "requests.memory": "0"});
    let range = "{spec: {limits: [{type: Container, min: {cpu: 5m}, max: {memory: 4Gi}, default: {cpu: 80m, memory: 256Mi}}]}}";
    let namespaces = [
        site.namespace(),
        site.namespace(),
        site.labelled_namespace(json!({"pod-security.kubernetes.io/enforce": "restricted"})),
    ];
    site.create(&namespaces[0], &object("LimitRange", "range", range))
        .json();
    site.create(&namespaces[1], &quota).json();
    site.api
        .put(
            &format!(
                "/api/v1/namespaces/{}/resourcequotas/quota/status",
                namespaces[1]
            ),
            &quota,
        )
        .json();
    let _webhooks = site.register(&site.fitout, &namespaces.each_ref().map(String::as_str));

    for spec in [yaml(&support::every_builder()).get("spec").clone(), spec] {
        site.set_policy("everything", &spec.to_string());
        for namespace in &namespaces {
            let (mut admitted, mut with_sidecar) = (0, 0);
            for file in support::corpus_workloads() {
                let mut workload =
                    support::commands::documents(&std::fs::read_to_string(&file).unwrap())
                        .remove(0);
                workload["metadata"] = json!({"name": "web"});
                if !site.dry_run(namespace, &pod_of(&workload)).is_success() {
                    continue;
                }
                let fitted = site.dry_run(namespace, &workload);
                if !fitted.is_success() {
                    assert!(
                        !site.dry_run("default", &workload).is_success(),
                        "{}: {}",
                        file.display(),
                        fitted.body
                    );
                    continue;
                }
                let pod = site.dry_run(namespace, &pod_of(&fitted.json()));
                assert!(
                    pod.is_success(),
                    "{} in {namespace}: {}",
                    file.display(),
                    pod.body
                );
                admitted += 1;
                with_sidecar += usize::from(pod.body.contains("example.com/shipper"));
            }
            eprintln!("{admitted} pods admitted before and after, {with_sidecar} with the sidecar");
            assert!(with_sidecar > 0);
        }
    }
}

/// The pod that a workload's controller would make.
fn pod_of(workload: &Value) -> Value {
    let template = &workload["spec"]["template"];
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": template["metadata"], "spec": template["spec"]});
    pod["metadata"]["name"] = "web".into();
    pod["metadata"]["namespace"] = Value::Null;
    let claims = workload["spec"]["volumeClaimTemplates"]
        .as_array()
        .into_iter()
        .flatten();
    let claims = claims.map(|claim| json!({"name": claim["metadata"]["name"], "persistentVolumeClaim": {"claimName": "claim"}}));
    pod["spec"]["volumes"] = template["spec"]["volumes"]
        .as_array()
        .into_iter()
        .flatten()
        .cloned()
        .chain(claims)
        .collect();
    pod
}
