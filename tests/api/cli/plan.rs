//! `fitout plan`, and the flags that the commands for a cluster share.

use serde_json::{Value, json};
use support::commands::{PLATFORM, assert_bad_input, documents, policy};
use support::{ControlPlane, Fitout, Scratch, deployment};

use super::live::{Site, plane, stateful_set};

const PLAN: [&str; 3] = ["plan", "--policy", "-"];
const PLAN_JSON: [&str; 5] = ["plan", "--policy", "-", "-o", "json"];

fn names(plan: &Value) -> Vec<&str> {
    plan["workloads"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|entry| entry["name"].as_str())
        .collect()
}

fn namespaced(policy: &str) -> Value {
    documents(&policy.replace("ClusterWorkloadPolicy", "WorkloadPolicy")).remove(0)
}

#[test]
fn a_sidecar_upgrade_shows_as_a_small_diff_and_nothing_is_written() {
    let site = Site::new(PLATFORM);
    let web = site.create(&deployment("web"));
    let settled = site.fitout_with(&PLAN, PLATFORM).ok().stdout;
    assert_eq!(
        settled,
        "1 workload: 0 would change at the next rollout, 0 in violation today\n"
    );

    let upgraded = PLATFORM.replace("shipper:1", "shipper:2");
    let text = site.fitout_with(&PLAN, &upgraded).ok().stdout;
    let changed: Vec<_> = text
        .lines()
        .skip(2)
        .filter(|line| line.starts_with(['+', '-']))
        .collect();
    assert_eq!(
        changed,
        [
            "-        image: example.com/shipper:1",
            "+        image: example.com/shipper:2"
        ],
        "{text}"
    );
    assert!(
        text.ends_with("1 workload: 1 would change at the next rollout, 0 in violation today\n"),
        "{text}"
    );

    let plan = site.fitout_with(&PLAN_JSON, &upgraded).json();
    let change = json!({"action": "change", "field": "spec.template.spec.containers[shipper]", "policy": "platform"});
    assert_eq!(plan["workloads"][0]["changes"], json!([change]));
    assert_eq!(site.get(&web), web);
}

#[test]
fn files_are_laid_over_the_clusters_policies_and_a_removal_is_planned() {
    let site = Site::new(&policy("idle", "{}"));
    site.create(&deployment("web"));
    site.create(&namespaced(PLATFORM));
    site.create(&namespaced(&policy(
        "zones",
        "{defaults: {spread: [zone]}}",
    )));
    let policies = |args: &[&str], input: &str| {
        let plan = site
            .fitout_with(&[&["plan", "-o", "json"], args].concat(), input)
            .json();
        let changes = plan["workloads"][0]["changes"].as_array().unwrap();
        let names: std::collections::BTreeSet<_> = changes
            .iter()
            .map(|change| change["policy"].to_string())
            .collect();
        Vec::from_iter(names).join(" ")
    };
    assert_eq!(policies(&[], ""), r#""platform" "zones""#);
    assert_eq!(
        policies(
            &["--policy", "-"],
            &namespaced(&policy("platform", "{}")).to_string()
        ),
        r#""zones""#
    );
    assert_eq!(policies(&["--remove", "zones"], ""), r#""platform""#);
    assert_bad_input(
        site.fitout(&["plan", "--remove", "zone"]),
        "the cluster has no policy zone to remove",
    );
}

#[test]
fn a_broken_policy_counts_in_its_last_good_version() {
    let site = Site::new(&policy("idle", "{}"));
    site.create(&deployment("web"));
    let broken = site.create(&namespaced(&policy(
        "zones",
        "{defaults: {spread: ['not a label']}}",
    )));
    let without = site.fitout(&["plan"]).ok();
    assert!(
        without
            .stderr
            .contains("policy zones is invalid, and is left out: spec.defaults.spread"),
        "{without:#?}"
    );
    let status = json!({"status": {"lastGoodSpec": r#"{"defaults":{"spread":["zone"]}}"#}});
    plane()
        .api
        .patch(&format!("{}/status", site.path(&broken)), &status)
        .json();
    assert!(
        site.fitout(&["plan"])
            .ok()
            .stdout
            .contains("topologyKey: zone")
    );
}

#[test]
fn violations_say_whether_a_rollout_mends_them_or_would_be_rejected() {
    let site = Site::new(&policy("idle", "{}"));
    site.create(&deployment("web"));
    let strict = policy(
        "strict",
        "{defaults: {containers: [{fill: {resources: {requests: {cpu: 1m}}}}]}, rules: {require: {labels: [team], requests: [cpu]}}}",
    );
    let plan = site.fitout_with(&PLAN_JSON, &strict).json();
    let mut found: Vec<_> = plan["workloads"][0]["violations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| (one["rule"].as_str().unwrap(), one["when"].as_str().unwrap()))
        .collect();
    found.sort_unstable();
    assert_eq!(
        found,
        [
            ("require.labels", "today"),
            ("require.requests", "untilRollout")
        ]
    );
    assert_eq!(
        plan["summary"],
        json!({"workloads": 1, "changing": 1, "violating": 1, "rejected": 0, "outOfReach": 0})
    );

    let own_goal = policy(
        "a",
        "{defaults: {sidecars: [{name: s, image: 'other.org/s:1'}]}}",
    ) + "---\n"
        + &policy("b", "{rules: {images: {allowedRegistries: [example.com]}}}");
    let output = site.fitout_with(&PLAN, &own_goal);
    assert!(
        output.stdout.contains("(this would be rejected)") && output.code == Some(1),
        "{output:#?}"
    );
}

#[test]
fn a_policy_in_warn_mode_changes_nothing_but_is_heard() {
    let site = Site::new(&policy("idle", "{}"));
    site.create(&deployment("web"));
    let text = site
        .fitout_with(
            &PLAN,
            &policy(
                "soft",
                "{mode: Warn, defaults: {security: {runAsUser: 1000}}}",
            ),
        )
        .ok()
        .stdout;
    assert!(
        text.contains("runAsUser: policy soft (Warn) would set it")
            && text.contains(": 0 would change"),
        "{text}"
    );
}

#[test]
fn workloads_are_chosen_as_with_kubectl() {
    let site = Site::new(&policy("idle", "{}"));
    let mut labelled = deployment("api");
    labelled["metadata"]["labels"] = json!({"tier": "back"});
    for workload in [labelled, deployment("web"), stateful_set("db")] {
        site.create(&workload);
    }
    let selective = PLATFORM.replace(
        "spec:",
        "spec:\n  match: {namespaceSelector: {matchLabels: {team: shop}}}",
    );
    for (args, expected) in [
        (&[][..], &["api", "web", "db"][..]),
        (&["-l", "tier in (back, side)"], &["api"]),
        (&["sts"], &["db"]),
        (&["Deployment", "web"], &["web"]),
        (
            &["deployments.v1.apps/web", "statefulset/db"],
            &["web", "db"],
        ),
    ] {
        assert_eq!(
            names(
                &site
                    .fitout_with(&[&PLAN_JSON, args].concat(), &selective)
                    .json()
            ),
            expected,
            "{args:?}"
        );
    }
    for (args, message) in [
        (&["deploy/gone"][..], "deployments.apps \"gone\" not found"),
        (&["service/web"], "service/web names no workload"),
        (&["deploy/../secrets"], "cannot be the name of a workload"),
        (&["deploy/web", "-l", "a=b"], "goes with neither"),
        (&["-l", "a in"], "unable to parse requirement"),
    ] {
        assert_bad_input(site.fitout(&[&["plan"], args].concat()), message);
    }
    assert_bad_input(
        plane().fitout(&["plan", "-n", "nowhere"]),
        "namespaces \"nowhere\" not found",
    );
}

#[test]
fn the_kubeconfig_and_its_context_come_from_flags() {
    let site = Site::new(&policy("idle", "{}"));
    site.create(&deployment("web"));
    let mut config = documents(&std::fs::read_to_string(&plane().kubeconfig).unwrap()).remove(0);
    let mut context = config["contexts"][0].clone();
    context["name"] = json!("shop");
    context["context"]["namespace"] = json!(site.namespace);
    config["contexts"].as_array_mut().unwrap().push(context);
    let plan = |config: &str, context| {
        support::commands::offline(
            &[("config", config)],
            &["plan", "--kubeconfig", "config", "--context", context],
            "",
        )
    };
    assert!(
        plan(&config.to_string(), "shop")
            .ok()
            .stdout
            .starts_with("1 workload: ")
    );
    assert_bad_input(plan(&config.to_string(), "absent"), "absent");
    let garbled = plan("users:\n- name: a\n  user: {token: canary, exec: [}\n", "a")
        .fails_with("cannot use the kubeconfig");
    assert!(!garbled.stderr.contains("canary"), "{}", garbled.stderr);
}

#[test]
fn every_page_of_every_namespace_is_read_and_only_what_the_webhook_sees_is_planned() {
    let plane = ControlPlane::start(&[]);
    let [watched, excluded] = [plane.namespace(), plane.namespace()];
    for index in 0..510 {
        plane
            .create(&watched, &deployment(&format!("web-{index}")))
            .json();
    }
    plane.create(&excluded, &deployment("web")).json();
    plane.create("kube-system", &deployment("dns")).json();
    assert_bad_input(
        plane.fitout(&["plan", "-A"]),
        "the cluster has no policy CRDs",
    );

    let folder = Scratch::new();
    let file = folder.write("policy.yaml", PLATFORM);
    let summary = || {
        plane
            .fitout(&[
                "plan",
                "-A",
                "-o",
                "json",
                "--policy",
                file.to_str().unwrap(),
            ])
            .json()["summary"]
            .clone()
    };
    let before = summary();
    assert_eq!(
        (&before["changing"], &before["outOfReach"]),
        (&json!(511), &json!(1))
    );
    let server = Fitout::with_policies(PLATFORM);
    let _hooks = plane.register(&server, &[&watched]);
    let after = summary();
    assert_eq!(
        (&after["changing"], &after["outOfReach"]),
        (&json!(510), &json!(2))
    );
}

const EVERY_BUILDER: &str = "
  defaults:
    security: {profile: Restricted, runAsUser: 1000}
    sidecars:
    - {name: org-shipper, image: 'example.com/shipper:1', volumeMounts: [{name: org-buffer, mountPath: /buffer}]}
    - {name: org-agent, image: 'example.com/agent:1', restartPolicy: Always}
    volumes: [{name: org-buffer, emptyDir: {}}]
    certificates: {authorities: [{configMap: company-ca, key: ca.crt}]}
    containers: [{fill: {imagePullPolicy: Never, resources: {requests: {cpu: 0.1, memory: 128Mi}}, env: [{name: REGION, value: eu}]}}]
    template: {spec: {terminationGracePeriodSeconds: 45, serviceAccountName: apps, tolerations: [{key: spot, operator: Exists}]}}
    probes: {readiness: {path: /ready, port: http}}
    proxy: {http: 'http://proxy:3128'}
    featureGates: {enabled: [Beta]}
    spread: [topology.kubernetes.io/zone]
    ownership: {managedBy: platform}";

#[test]
#[ignore = "needs the corpus"]
fn what_is_planned_for_the_corpus_is_what_a_restart_stores() {
    let plane = ControlPlane::start(&[]);
    plane.install_crds();
    let namespace = plane.namespace();
    let mut workloads = Vec::new();
    for (index, file) in support::corpus_workloads().iter().enumerate() {
        let mut workload = documents(&std::fs::read_to_string(file).unwrap()).remove(0);
        workload["metadata"]["name"] = json!(format!("w{index}"));
        workload["metadata"]["namespace"] = json!(namespace);
        workloads.extend(
            plane
                .dry_run(&namespace, &workload)
                .is_success()
                .then_some(workload),
        );
    }
    assert!(
        workloads.len() > 180,
        "the bare server takes only {}",
        workloads.len()
    );
    let server = Fitout::in_cluster(&plane.kubeconfig, &[]);
    let _hooks = plane.register(&server, &[&namespace]);
    // A third each by client-side apply, server-side apply and create, which show different manifests.
    for (group, verb) in workloads.chunks(workloads.len().div_ceil(3)).zip([
        &["apply"][..],
        &["apply", "--server-side"],
        &["create"],
    ]) {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": group});
        plane
            .kubectl_with(&[verb, &["--validate=false", "-f", "-"]].concat(), list)
            .ok();
    }

    let first = policy("platform", EVERY_BUILDER);
    let second = first
        .replace(":1'", ":2'")
        .replace("Restricted", "NonRoot")
        .replace("runAsUser: 1000", "runAsUser: 2000")
        .replace("value: eu", "value: us")
        .replace("    spread: [topology.kubernetes.io/zone]\n", "");
    let folder = Scratch::new();
    for (round, version) in [
        first,
        second,
        policy("platform", "{defaults: {security: {runAsUser: 1000}}}"),
    ]
    .iter()
    .enumerate()
    {
        let file = folder.write("policy.yaml", version);
        let plan = plane
            .fitout(&[
                "plan",
                "-n",
                &namespace,
                "-o",
                "json",
                "--policy",
                file.to_str().unwrap(),
            ])
            .json();
        assert!(
            plan["summary"]["changing"].as_u64().unwrap() > 170,
            "{}",
            plan["summary"]
        );
        plane.kubectl_with(&["apply", "-f", "-"], version).ok();
        support::wait_until("the policy to be in force", || {
            let answer = plane.dry_run(&namespace, &deployment("probe")).body;
            answer.contains(["shipper:1", "shipper:2", "runAsUser"][round])
                && (round < 2 || !answer.contains("shipper"))
        });
        for workload in &workloads {
            let name = &workload["metadata"]["name"];
            let path = format!(
                "{}/{}",
                support::collection(&namespace, workload),
                name.as_str().unwrap()
            );
            let planned = plan["workloads"]
                .as_array()
                .unwrap()
                .iter()
                .find(|entry| entry["name"] == *name);
            let planned = planned
                .map(|entry| entry["template"].clone())
                .filter(Value::is_object);
            let mut expected =
                planned.unwrap_or_else(|| plane.api.get(&path).json()["spec"]["template"].clone());
            let time = json!(format!("2030-01-01T00:00:0{round}Z"));
            expected["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"] = time.clone();
            let restart = json!({"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": time}}}}});
            let stored = &plane.api.patch(&path, &restart).json()["spec"]["template"];
            assert!(
                *stored == expected,
                "round {round}, {name}: {}",
                json_patch::diff(&expected, stored)
            );
        }
        let left = plane
            .fitout(&["plan", "-n", &namespace, "-o", "json"])
            .json();
        assert_eq!(left["summary"]["changing"], 0, "round {round}: {left:#}");
    }
}
