//! Pod Security verdicts beside Kubernetes' own.

use fitout::admission::Phase;
use fitout::model::{Effect, Warning};
use std::collections::BTreeSet;

use fitout::cli::input::documents;
use fitout::k8s::pod;
use fitout::model::Kind;
use serde_json::{Value, json};
use support::rules::*;
use support::{corpus, corpus_workloads};

use super::plane;

/// The words of the API server's warning for each check. A restricted check there may stand for a baseline one here.
const REASONS: [(&str, &[&str]); 18] = [
    ("privileged (", &["privileged"]),
    ("host namespaces (", &["hostNamespaces"]),
    ("hostPath volumes (", &["hostPathVolumes"]),
    (
        "restricted volume types (",
        &["hostPathVolumes", "restrictedVolumes"],
    ),
    ("hostPort (", &["hostPorts"]),
    ("probe or lifecycle host (", &["hostProbesAndHostLifecycle"]),
    ("hostProcess (", &["windowsHostProcess"]),
    ("non-default capabilities (", &["capabilities_baseline"]),
    (
        "unrestricted capabilities (",
        &["capabilities_baseline", "capabilities_restricted"],
    ),
    ("procMount (", &["procMount"]),
    ("forbidden AppArmor profile", &["appArmorProfile"]),
    (
        "seccompProfile (",
        &["seccompProfile_baseline", "seccompProfile_restricted"],
    ),
    ("seLinuxOptions (", &["seLinuxOptions"]),
    ("forbidden sysctls (", &["sysctls"]),
    ("runAsNonRoot != true (", &["runAsNonRoot"]),
    ("runAsUser=0 (", &["runAsUser"]),
    (
        "allowPrivilegeEscalation != false (",
        &["allowPrivilegeEscalation"],
    ),
    ("would violate PodSecurity", &[]),
];

/// One level and version, here and in a namespace that warns.
struct Standard {
    label: String,
    judge: Judge,
    namespace: String,
}

impl Standard {
    fn new(level: &str, minor: u32) -> Standard {
        let version = format!("v1.{minor}");
        let labels = json!({"pod-security.kubernetes.io/warn": level, "pod-security.kubernetes.io/warn-version": version});
        Standard {
            label: format!("{level}:{version}"),
            judge: Judge::rules(json!({"podSecurity": {"level": level, "version": version}})),
            namespace: plane().labelled_namespace(labels),
        }
    }

    fn both_levels(minors: &[u32]) -> Vec<Standard> {
        minors
            .iter()
            .flat_map(|&minor| ["baseline", "restricted"].map(|level| Standard::new(level, minor)))
            .collect()
    }

    /// Asserts that the same checks fail here and there, and gives them. `None` if the object is not valid.
    fn compare(&self, object: &Value) -> Option<BTreeSet<String>> {
        let response = plane().dry_run(&self.namespace, object);
        if !response.is_success() {
            assert!(matches!(response.status, 400 | 422), "{response:?}");
            return None;
        }
        let warning = response
            .warnings()
            .into_iter()
            .find(|warning| warning.contains("PodSecurity"))
            .unwrap_or_default();
        // A webhook sees the object without the fields that this API server drops.
        let verdict = self.judge.create(&response.json());
        let ours: BTreeSet<_> = broken(&verdict)
            .iter()
            .map(|rule| rule.replace("podSecurity.", ""))
            .collect();
        let theirs: Vec<_> = REASONS
            .iter()
            .filter(|(words, _)| warning.contains(words))
            .map(|(_, checks)| *checks)
            .collect();
        let agree = warning.is_empty() == ours.is_empty()
            && theirs.iter().all(|checks| {
                checks.is_empty() || checks.iter().any(|check| ours.contains(*check))
            })
            && ours
                .iter()
                .all(|check| theirs.iter().any(|checks| checks.contains(&check.as_str())));
        assert!(
            agree,
            "{}: we say {ours:?}, Kubernetes {warning:?}, of {object}",
            self.label
        );
        Some(ours)
    }
}

/// Things that a pod may ask for, harmless ones too: to merge into the template, or into one container.
fn features() -> (Vec<Value>, Vec<Value>) {
    let mut shared = vec![
        json!({"runAsUser": 0}),
        json!({"runAsUser": 7}),
        json!({"runAsNonRoot": false}),
        json!({"runAsNonRoot": null}),
    ];
    shared.extend([
        json!({"runAsNonRoot": true}),
        json!({"seccompProfile": null}),
        json!({"windowsOptions": {"hostProcess": false}}),
    ]);
    for field in ["seccompProfile", "appArmorProfile"] {
        shared.extend(["Unconfined", "RuntimeDefault"].map(|kind| json!({field: {"type": kind}})));
        shared.push(json!({field: {"type": "Localhost", "localhostProfile": "p"}}));
    }
    for kind in [
        "container_t",
        "container_init_t",
        "container_kvm_t",
        "container_engine_t",
        "spc_t",
        "",
    ] {
        shared.push(json!({"seLinuxOptions": {"type": kind}}));
    }
    shared.extend(["user", "role", "level"].map(|field| json!({"seLinuxOptions": {field: "x"}})));

    let mut contexts = shared.clone();
    for name in "ip_local_port_range tcp_syncookies ping_group_range ip_unprivileged_port_start ip_local_reserved_ports \
        tcp_keepalive_time tcp_keepalive_intvl tcp_keepalive_probes tcp_fin_timeout tcp_rmem tcp_wmem tcp_notsent_lowat".split(' ') {
        contexts.push(json!({"sysctls": [{"name": format!("net.ipv4.{name}"), "value": "1"}]}));
    }
    contexts.extend(
        ["kernel.shm_rmid_forced", "kernel/shm_rmid_forced"]
            .map(|name| json!({"sysctls": [{"name": name, "value": "1"}]})),
    );
    let mut specs: Vec<_> = contexts
        .into_iter()
        .map(|context| json!({"securityContext": context}))
        .collect();
    specs.extend(
        ["hostNetwork", "hostPID", "hostIPC", "hostUsers"]
            .into_iter()
            .flat_map(|field| [true, false].map(|on| json!({field: on}))),
    );
    specs.extend([
        json!({"nodeSelector": {"kubernetes.io/os": "windows"}}),
        json!({"os": {"name": "linux"}}),
    ]);
    let bare = json!({"containers": [container("app", json!({}))], "initContainers": null});
    for extra in [
        json!({"os": {"name": "windows"}, "securityContext": {"seccompProfile": null}}),
        json!({"hostNetwork": true, "securityContext": {"windowsOptions": {"hostProcess": true}}}),
        json!({"hostUsers": false, "containers": [container("app", json!({"securityContext": {"procMount": "Unmasked"}}))]}),
    ] {
        let mut spec = bare.clone();
        spec.as_object_mut()
            .expect("an object")
            .extend(extra.as_object().expect("an object").clone());
        specs.push(spec);
    }
    for mut volume in [
        json!({}),
        json!({"hostPath": {"path": "/a"}}),
        json!({"nfs": {"server": "a", "path": "/"}}),
        json!({"emptyDir": {}}),
        json!({"gitRepo": {"repository": "a"}}),
        json!({"csi": {"driver": "a"}}),
        json!({"configMap": {"name": "a"}}),
        json!({"secret": {"secretName": "a"}}),
        json!({"persistentVolumeClaim": {"claimName": "a"}}),
        json!({"downwardAPI": {}}),
        json!({"projected": {}}),
    ] {
        volume["name"] = "v".into();
        specs.push(json!({"volumes": [volume]}));
    }
    let mut templates: Vec<_> = specs
        .into_iter()
        .map(|spec| json!({"spec": spec}))
        .collect();
    for profile in ["unconfined", "runtime/default", "localhost/p", ""] {
        templates.push(json!({"metadata": {"annotations": {"container.apparmor.security.beta.kubernetes.io/app": profile}}}));
    }

    shared.extend([
        json!({"privileged": true, "allowPrivilegeEscalation": null}),
        json!({"privileged": false}),
        json!({"procMount": "Default"}),
    ]);
    shared.extend([Value::Null, true.into()].map(|flag| json!({"allowPrivilegeEscalation": flag})));
    shared.extend(
        [json!([]), json!(["all"]), json!(["KILL", "ALL"])]
            .map(|drop| json!({"capabilities": {"drop": drop}})),
    );
    shared.extend(
        [
            "NET_BIND_SERVICE",
            "CHOWN",
            "SYS_CHROOT",
            "NET_RAW",
            "CAP_CHOWN",
            "chown",
        ]
        .map(|name| json!({"capabilities": {"add": [name]}})),
    );
    let mut containers: Vec<_> = shared
        .into_iter()
        .map(|context| json!({"securityContext": context}))
        .collect();
    containers
        .extend([0, 80].map(|port| json!({"ports": [{"containerPort": 80, "hostPort": port}]})));
    for (kind, host) in [("httpGet", "a"), ("tcpSocket", "a"), ("httpGet", "")] {
        let handler = json!({kind: {"port": 80, "host": host}});
        containers.extend(
            ["livenessProbe", "readinessProbe", "startupProbe"]
                .map(|probe| json!({probe: handler})),
        );
        containers
            .extend(["postStart", "preStop"].map(|hook| json!({"lifecycle": {hook: handler}})));
    }
    (templates, containers)
}

/// Restricted pods with each feature alone, and then with seeded mixtures.
fn generated() -> Vec<Value> {
    let hardened = json!({"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}});
    let mut base = with_pod(json!({
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "initContainers": [container("side", hardened.clone())],
        "containers": [container("app", hardened)],
    }));
    base["spec"]["template"]["spec"]["initContainers"][0]["restartPolicy"] = "Always".into();
    let (templates, containers) = features();
    let mut edits: Vec<_> = templates
        .iter()
        .map(|feature| ("/spec/template", feature))
        .collect();
    for place in [
        "/spec/template/spec/containers/0",
        "/spec/template/spec/initContainers/0",
    ] {
        edits.extend(containers.iter().map(|feature| (place, feature)));
    }
    let edited = |edits: &[(&str, &Value)]| {
        let mut object = base.clone();
        for (place, feature) in edits {
            object
                .pointer_mut(place)
                .into_iter()
                .for_each(|node| json_patch::merge(node, feature));
        }
        object
    };
    let mut random = fastrand::Rng::with_seed(5);
    let mixtures = (0..120).map(|_| edited(&random.choose_multiple(edits.iter().copied(), 5)));
    edits.chunks(1).map(edited).chain(mixtures).collect()
}

#[test]
fn generated_pods_fail_the_same_checks_as_in_kubernetes() {
    let (objects, mut seen, mut passed, mut compared) = (generated(), BTreeSet::new(), 0, 0);
    // Each side of every version that changed a check.
    let version = plane().api.get("/version").json();
    let newest = version["minor"]
        .as_str()
        .unwrap()
        .parse::<u32>()
        .unwrap()
        .min(34);
    let mut standards = Standard::both_levels(&[25, newest]);
    standards.extend((26..newest).map(|minor| Standard::new("baseline", minor)));
    for checks in standards
        .iter()
        .flat_map(|standard| objects.iter().filter_map(|object| standard.compare(object)))
    {
        (passed, compared) = (passed + usize::from(checks.is_empty()), compared + 1);
        seen.extend(checks);
    }
    println!(
        "{compared} verdicts on {} generated pods agree; {passed} are passes",
        objects.len()
    );
    assert!(
        compared * 10 > objects.len() * standards.len() * 9,
        "most generated pods must be valid"
    );
    assert!(passed > compared / 4);
    // The API server keeps procMount from 1.33 on, and checks the hosts of probes from 1.34 on.
    let checks = 16 + usize::from(newest >= 33) + usize::from(newest >= 34);
    assert_eq!(
        seen.len(),
        checks,
        "every check of v1.{newest} must fail somewhere: {seen:?}"
    );
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_of_kubernetes_own_cases_gets_its_verdicts() {
    let cases = std::fs::read_to_string(corpus("pod-security.jsonl")).unwrap();
    assert_eq!(cases.lines().count(), 144);
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let mut object = with_pod(json!({}));
        object["spec"]["template"] =
            json!({"metadata": case["pod"]["metadata"], "spec": case["pod"]["spec"]});
        let verdict = Judge::rules(
            json!({"podSecurity": {"level": case["level"], "version": case["version"]}}),
        )
        .create(&object);
        assert_eq!(
            verdict.is_allowed(),
            case["expect"] == "pass",
            "{line}: {verdict:?}"
        );
    }
}

pub fn workloads() -> Vec<Value> {
    let read = |file| {
        documents::parse(&std::fs::read_to_string(file).expect("a readable file"))
            .expect("valid YAML")
    };
    let documents = corpus_workloads()
        .into_iter()
        .flat_map(read)
        .filter(|document| Kind::of(document).is_some());
    let mut workloads: Vec<_> = documents.map(|document| document.to_value()).collect();
    workloads.iter_mut().for_each(|workload| {
        json_patch::merge(workload, &json!({"metadata": {"namespace": null}}))
    });
    assert_eq!(workloads.len(), 200);
    workloads
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_workloads_fail_the_same_checks_as_in_kubernetes() {
    let workloads = workloads();
    for standard in Standard::both_levels(&[25, 29, 32, 34]) {
        let verdicts: Vec<_> = workloads
            .iter()
            .filter_map(|workload| standard.compare(workload))
            .collect();
        let passes = verdicts.iter().filter(|checks| checks.is_empty()).count();
        println!(
            "{}: {} valid workloads agree; {passes} pass",
            standard.label,
            verdicts.len()
        );
        assert!(verdicts.len() >= 190);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_workloads_pass_restricted_with_its_defaults_unless_they_need_what_it_forbids() {
    let standard = Standard::new("restricted", 34);
    let hardening = Judge::of([policy(
        "platform",
        json!({"defaults": {"security": {"profile": "Restricted", "runAsUser": 1000}}}),
    )]);
    let (mut before, mut after, mut windows, mut rooted, workloads) = (0, 0, 0, 0, workloads());
    for workload in &workloads {
        let (plain, hardened) = (
            standard.judge.create(workload),
            hardening.with_defaults(workload),
        );
        let escalates = workload
            .to_string()
            .contains(r#""allowPrivilegeEscalation":true"#);
        let asks = escalates
            || plain
                .violations
                .iter()
                .any(|violation| violation.message().contains("is forbidden"));
        // The profile leaves Windows pods alone.
        let is_windows = pod::is_windows(&workload["spec"]["template"]["spec"].clone().into());
        windows += usize::from(is_windows && !asks);
        let built = hardening.decide(Phase::Mutate, &support::review("shop", workload, None));
        let needs_root = built.warnings.iter().any(
            |warning| matches!(warning, Warning::Note(note) if note.effect == Effect::LeftRoot),
        );
        rooted += usize::from(needs_root && !asks);
        let verdict = standard.judge.create(&hardened);
        assert_eq!(
            verdict.is_allowed(),
            !asks && !is_windows && !needs_root,
            "{}: {:?}",
            workload["metadata"]["name"],
            messages(&verdict)
        );
        assert_eq!(
            standard.compare(&hardened).is_some(),
            standard.compare(workload).is_some()
        );
        before += usize::from(plain.is_allowed());
        after += usize::from(verdict.is_allowed());
    }
    assert!(rooted < 10, "{rooted} are taken to need root");
    println!(
        "restricted: {before} of {} pass as written, {after} with the Restricted profile; {windows} fail only for being Windows pods, and {rooted} for needing root",
        workloads.len()
    );
}
