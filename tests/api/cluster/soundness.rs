//! The API server's verdict on policies, and the bounds on them, with the chart's own rights.

use serde_json::{Value, json};
use support::trees::yaml;
use support::{
    ControlPlane, Fitout, LiveSite, Scratch, collection, deployment, eventually, fitout, review,
    wait_until,
};

use super::install::{CONFIGURATIONS, Install};

/// Valid as far as fitout can tell alone. The API server wants a divisor that suits the resource.
const UNSOUND: &str = "{defaults: {containers: [{fill: {env: [{name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 7}}}]}}]}}";
const UNSOUND_FIELD: &str = "spec.defaults.containers[0].fill.env[0].valueFrom.resourceFieldRef";
const SOUND: &str = "{defaults: {template: {spec: {hostname: sound}}}}";
const BINDING: &str =
    "/apis/rbac.authorization.k8s.io/v1/namespaces/fitout/rolebindings/fitout-dry-run";

/// A cluster policy if `namespace` is empty.
fn policy(namespace: &str, name: &str, spec: impl serde::Serialize) -> Value {
    let kind = if namespace.is_empty() {
        "ClusterWorkloadPolicy"
    } else {
        "WorkloadPolicy"
    };
    json!({"apiVersion": "fitout.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A blueprint with these further fields for the tenant and for its pool.
fn minio(tenant: &str, pool: &str) -> String {
    let claim = "{spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let pool = format!(
        "{{name: p, servers: 4, volumesPerServer: 1, volumeClaimTemplate: {claim}, {pool}}}"
    );
    let settings =
        format!("image: 'minio:1', configuration: {{name: env}}, pools: [{pool}], {tenant}");
    format!("{{blueprint: {{minio: {{{settings}}}}}}}")
}

fn path(namespace: &str, name: &str) -> String {
    format!(
        "{}/{name}",
        collection(namespace, &policy(namespace, name, ()))
    )
}

/// The condition's status and message, once it has this reason.
#[track_caller]
fn await_reason(plane: &ControlPlane, namespace: &str, name: &str, reason: &str) -> (bool, String) {
    eventually(reason, || {
        let stored = plane.api.get(&path(namespace, name)).json();
        let ready = &stored["status"]["conditions"][0];
        let is_current = ready["observedGeneration"] == stored["metadata"]["generation"];
        let found = (
            ready["status"] == "True",
            ready["message"].as_str().unwrap_or_default().into(),
        );
        (is_current && ready["reason"] == reason)
            .then_some(found)
            .ok_or(ready.clone())
    })
}

/// An install whose API server calls its one replica for policies.
fn routed() -> (Install, super::install::Replica) {
    let install = Install::new(&[]);
    let [replica] = install.start();
    install.route_to(&replica);
    let misspelt = policy("", "misspelt", json!({"x": 1}));
    wait_until("the policy webhook", || {
        !install.plane.dry_run("", &misspelt).is_success()
    });
    (install, replica)
}

fn denial(plane: &ControlPlane, namespace: &str, policy: &Value) -> String {
    let response = plane.dry_run(namespace, policy);
    assert!(!response.is_success(), "admitted: {}", policy["spec"]);
    let status: Value = serde_json::from_str(&response.body).expect("a Status");
    let message = status["message"].as_str().expect("a message");
    let (_, denial) = message.split_once("denied the request: ").expect(message);
    denial.into()
}

#[test]
fn what_the_api_server_refuses_is_refused_at_apply_with_the_policys_own_field_and_no_value() {
    let (install, _replica) = routed();
    let plane = &install.plane;
    let header = "{httpGet: {port: 80, httpHeaders: [{name: 'hunter2 x', value: v}]}}";
    let side = "{name: a, image: 'a:1'}";
    let native = "name: m, image: 'm:1', restartPolicy: Always";
    for (spec, field) in [
        (UNSOUND.into(), UNSOUND_FIELD),
        (
            format!("{{defaults: {{sidecars: [{side}, {{name: b, image: 'b:1', startupProbe: {header}}}]}}}}"),
            "spec.defaults.sidecars[1].startupProbe.httpGet.httpHeaders",
        ),
        (
            format!("{{defaults: {{sidecars: [{side}, {{{native}, startupProbe: {header}}}]}}}}"),
            "spec.defaults.sidecars[1].startupProbe.httpGet.httpHeaders",
        ),
        (
            format!("{{defaults: {{sidecars: [{{{native}}}, {{name: b, image: 'b:1', startupProbe: {header}}}]}}}}"),
            "spec.defaults.sidecars[1].startupProbe.httpGet.httpHeaders",
        ),
        (
            format!("{{defaults: {{sidecars: [{side}], containers: [{{fill: {{tty: true}}}}, {{fill: {{livenessProbe: {header}}}}}]}}}}"),
            "spec.defaults.containers[1].fill.livenessProbe.httpGet.httpHeaders",
        ),
        (
            UNSOUND.replace("env: [", "env: [{name: COMPUTED, value: {$cel: container.name}}, "),
            "spec.defaults.containers[0].fill.env[1].valueFrom.resourceFieldRef",
        ),
        (
            "{defaults: {volumes: [{name: a, emptyDir: {}}, {name: b, nfs: {server: s, path: hunter2}}]}}".into(),
            "spec.defaults.volumes[1].nfs.path",
        ),
        (
            "{defaults: {template: {spec: {readinessGates: [{conditionType: 'hunter2 !'}]}}}}".into(),
            "spec.defaults.template.spec.readinessGates[0].conditionType",
        ),
        (
            minio("", "tolerations: [{key: k, operator: Lt, value: hunter2}]"),
            "spec.blueprint.minio.pools[0].tolerations[0].operator",
        ),
    ] {
        for namespace in ["", "default"] {
            let denial = denial(plane, namespace, &policy(namespace, "bad", yaml(&spec)));
            assert!(denial.starts_with(field) && denial.contains(": the API server refuses it: "), "{denial}");
            assert!(!denial.contains("hunter2"), "{denial}");
        }
    }

    let gates =
        Value::from_iter((0..500).map(|index| json!({"conditionType": format!("{index}!")})));
    let spec = json!({"defaults": {"template": {"spec": {"readinessGates": gates}}}});
    assert!(denial(plane, "", &policy("", "bad", spec)).contains("more faults than fitout reads"));

    // Each of these needs something that only a workload has.
    for defaults in [
        "sidecars: [{name: m, image: 'm:1', restartPolicy: Always, readinessProbe: {tcpSocket: {port: 1}}}]",
        "containers: [{fill: {volumeMounts: [{name: data, mountPath: /d}], volumeDevices: [{name: disk, devicePath: /dev/x}]}}]",
        "containers: [{fill: {lifecycle: {preStop: {sleep: {seconds: 90}}}, resources: {requests: {example.com/gpu: 1}}}}]",
        "sidecars: [{name: m, image: {$cel: 'containers[0].image'}, resources: {requests: {example.com/gpu: 1}, limits: {$cel: '{}'}}}]",
        "containers: [{names: [a], fill: {ports: [{containerPort: 1, hostPort: 1}]}}, {names: [b], fill: {ports: [{containerPort: 1, hostPort: 1}]}}]",
        "template: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/app: runtime/default}}, spec: {dnsPolicy: None}}",
    ] {
        let good = policy("", "good", yaml(&format!("{{defaults: {{{defaults}}}}}")));
        let applied = plane.kubectl_with(&["apply", "--dry-run=server", "-f", "-"], good);
        assert_eq!(applied.ok().stderr, "", "{defaults}");
    }
    let stored = plane.api.get("/api/v1/podtemplates").json();
    assert_eq!(stored["items"], json!([]));
}

#[test]
fn an_unsound_policy_that_got_in_is_not_in_force_and_a_lost_right_changes_no_verdict() {
    let install = Install::new(&[]);
    let plane = &install.plane;
    install.let_any_policy_in();
    plane
        .create("", &policy("", "never-good", yaml(UNSOUND)))
        .json();
    plane
        .create("", &policy("", "platform", yaml(SOUND)))
        .json();
    plane
        .create("", &policy("", "odd", json!({"a\n\u{1b}[2J": 1})))
        .json();
    let [first] = install.start();
    assert!(first.has_metric("fitout_policies 1"));
    install.route_to(&first);
    let (is_ready, message) = await_reason(plane, "", "never-good", "Invalid");
    assert!(!is_ready && message.starts_with(UNSOUND_FIELD), "{message}");
    let (_, message) = await_reason(plane, "", "odd", "Invalid");
    assert!(message.contains(r"a\n\u{1b}[2J") && !message.contains(char::is_control));
    await_reason(plane, "", "platform", "InForce");
    plane
        .api
        .patch(&path("", "platform"), &json!({"spec": yaml(UNSOUND)}))
        .json();
    await_reason(plane, "", "platform", "LastGoodInForce");

    let mut binding = plane.api.get(BINDING).json();
    plane.api.delete(BINDING).json();
    let can_create = [
        "auth",
        "can-i",
        "create",
        "podtemplates",
        "-n",
        "fitout",
        "--as=system:serviceaccount:fitout:fitout",
    ];
    wait_until("the right to go", || {
        plane.kubectl(&can_create).stdout.starts_with("no")
    });
    let [later] = install.start();
    let patches = [&first, &later].map(|replica| {
        super::policies::ask(&install, replica, "default", &deployment("web"))["patch"].take()
    });
    assert!(patches[0].is_string() && patches[0] == patches[1]);
    assert!(later.has_metric("fitout_policies_invalid 3") && later.has_metric("fitout_policies 1"));

    plane
        .create("", &policy("", "unchecked", yaml(UNSOUND)))
        .json();
    let (is_ready, message) = await_reason(plane, "", "unchecked", "Unchecked");
    assert!(is_ready && message.contains("may not create a PodTemplate in the namespace fitout"));
    binding["metadata"] = json!({"name": "fitout-dry-run"});
    plane.create("fitout", &binding).json();
    await_reason(plane, "", "unchecked", "Invalid");
    wait_until("the replicas to agree", || {
        later.has_metric("fitout_policies_invalid 4")
    });
}

#[test]
fn an_unsound_file_keeps_its_last_good_version() {
    let plane = ControlPlane::start(&[]);
    plane.install_crds();
    let files = Scratch::new();
    let both = |spec| {
        let [changing, bad] =
            [("platform", spec), ("bad", UNSOUND)].map(|(name, spec)| policy("", name, yaml(spec)));
        format!("{changing}\n---\n{bad}")
    };
    files.write("p.yaml", both(SOUND));
    let mut command = fitout();
    command
        .env("KUBECONFIG", &plane.kubeconfig)
        .args(["serve", "--cluster", "--policy=p.yaml"]);
    let server = Fitout::start(files, &mut command);
    let ask = || {
        let answer = server
            .webhook
            .post("/mutate", &review("default", &deployment("web"), None));
        let mut response = answer.json()["response"].take();
        (
            response["auditAnnotations"]["policies"].take(),
            response["patch"].take(),
        )
    };
    let before = ask();
    assert_eq!(before.0, "platform");
    server.files.write("p.yaml", both(UNSOUND));
    wait_until("the verdict", || {
        server
            .admin
            .get("/metrics")
            .body
            .contains("fitout_policies_invalid 2")
    });
    assert_eq!(ask(), before);
    assert!(server.log().contains(UNSOUND_FIELD));

    plane.create("", &policy("", "platform", json!({}))).json();
    assert!(!await_reason(&plane, "", "platform", "Displaced").0);
}

#[test]
fn a_field_that_the_cluster_drops_is_named_and_nothing_waits_for_it() {
    let site = LiveSite::start(&[]);
    let spec = "{defaults: {sidecars: [{name: s, image: 's:1', lifecycle: {stopSignal: SIGUSR1}}], containers: [{fill: {lifecycle: {stopSignal: SIGINT}, workingDir: /w}}]}}";
    site.set_policy("platform", spec);
    let fields = ["containers[0].fill", "sidecars[0]"]
        .map(|at| format!("spec.defaults.{at}.lifecycle.stopSignal"));
    let message = format!(
        "this cluster drops {}; the rest is in force",
        fields.join(", ")
    );
    assert_eq!(
        await_reason(&site, "", "platform", "DroppedFields"),
        (false, message)
    );

    let stored = site.create(&site.namespace, &deployment("web")).json();
    let record = stored["spec"]["template"]["metadata"]["annotations"].to_string();
    assert!(
        record.contains("workingDir") && !record.contains("lifecycle"),
        "{record}"
    );
    let labelled = site.kubectl(&["label", "-n", &site.namespace, "deploy/web", "a=b"]);
    assert_eq!(labelled.ok().stderr, "");
    let files = Scratch::new();
    let file = files.write("p.yaml", policy("", "platform", yaml(spec)).to_string());
    for args in [
        &["plan"][..],
        &["plan", "--policy", file.to_str().unwrap()],
        &["explain", "deploy/web"],
    ] {
        let output = site.command(args).ok().stdout;
        assert!(
            !output.contains("lifecycle") && !output.contains("stopSignal"),
            "{output}"
        );
    }
    site.set_policy("store", &minio("lifecycle: {stopSignal: SIGINT}", ""));
    let (_, message) = await_reason(&site, "", "store", "DroppedFields");
    assert!(
        message.contains(" spec.blueprint.minio.lifecycle.stopSignal;"),
        "{message}"
    );
    site.set_policy("rules", "{rules: {require: {labels: [team]}}}");
    site.expect_counts("rules", 0, 1);
    site.expect_counts("platform", 0, 0);
}

#[test]
fn an_ephemeral_volume_and_items_of_one_key_are_changed_and_withdrawn() {
    let site = LiveSite::start(&[]);
    let roll = |image: &str| {
        let mut workload = deployment("web");
        workload["spec"]["template"]["spec"]["containers"][0]["image"] = json!(image);
        let applied = site.send(&["apply", "-o", "json"], &workload).json();
        let labelled = site.kubectl(&[
            "label",
            "-n",
            &site.namespace,
            "deploy/web",
            "--overwrite",
            &format!("{image}=x"),
        ]);
        assert_eq!(labelled.ok().stderr, "");
        applied["spec"]["template"]["spec"].clone()
    };
    for (image, size) in [("one", "1Gi"), ("two", "2Gi")] {
        let claim =
            json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
        let spread = |when| json!({"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": when});
        let twins = json!({
            "tolerations": [{"key": "pool", "value": "a"}, {"key": "pool", "value": size}],
            "topologySpreadConstraints": [spread("DoNotSchedule"), spread("ScheduleAnyway")],
        });
        let volume =
            json!({"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}});
        let spec = json!({"defaults": {"volumes": [volume], "template": {"spec": twins}}});
        let status = site.set_policy("platform", &spec.to_string());
        assert_eq!(status["conditions"][0]["reason"], "InForce");
        let pod = roll(image);
        assert_eq!(
            pod["volumes"][0]["ephemeral"]["volumeClaimTemplate"]["spec"]["resources"],
            claim["resources"]
        );
        for (list, items) in twins.as_object().unwrap() {
            assert_eq!(pod[list], *items);
        }
    }
    site.set_policy("platform", "{}");
    let pod = roll("three");
    for list in ["volumes", "tolerations", "topologySpreadConstraints"] {
        assert_eq!(pod[list], Value::Null);
    }
}

#[test]
fn policies_are_bounded_however_they_arrive() {
    let (install, replica) = routed();
    let plane = &install.plane;
    let with_args = |name: &str, count: usize| {
        let fill = json!({"fill": {"args": vec!["x"; count]}});
        policy(
            "default",
            name,
            json!({"match": {"onRequest": true}, "defaults": {"containers": [fill]}}),
        )
    };
    // The webhook's own limit is 500,000 values.
    let huge = policy("default", "huge", json!({"x": vec![0; 510_000]}));
    let too_large = "spec: has 997 KiB, over the limit of 256; split the policy";
    assert_eq!(denial(plane, "default", &huge), too_large);
    for name in ["a", "b"] {
        plane.create("default", &with_args(name, 19_000)).json();
        await_reason(plane, "default", name, "InForce");
    }
    let excess = "spec: takes the namespace over its limit of 50000 JSON values";
    assert!(denial(plane, "default", &with_args("c", 19_000)).starts_with(excess));
    plane.dry_run("kube-public", &with_args("c", 19_000)).json();

    plane.api.delete(CONFIGURATIONS[1]).json();
    wait_until("the webhook to go", || {
        plane
            .create("default", &with_args("c", 19_000))
            .is_success()
    });
    let (is_ready, message) = await_reason(plane, "default", "c", "OverLimit");
    assert!(!is_ready && message.starts_with(excess), "{message}");
    let [later] = install.start();
    assert!(
        [&replica, &later]
            .iter()
            .all(|one| one.has_metric("fitout_policies 2"))
    );
    plane.api.delete(&path("default", "a")).json();
    await_reason(plane, "default", "c", "InForce");
    wait_until("the other replica", || {
        later.has_metric("fitout_policies_invalid 0")
    });

    plane.create("default", &huge).json();
    assert!(
        await_reason(plane, "default", "huge", "Invalid")
            .1
            .starts_with(too_large)
    );
}

/// Real fragments are sound, so any refusal here is a mistake of ours.
#[test]
#[ignore = "needs the corpus"]
fn no_policy_made_of_a_corpus_workload_is_refused_by_the_dry_run() {
    let (install, _replica) = routed();
    let mut tried = 0;
    for file in support::corpus_workloads() {
        let text = std::fs::read_to_string(&file).unwrap();
        let workload = fitout::cli::input::documents::parse(&text).unwrap()[0].to_value();
        let mut pod = workload["spec"]["template"]["spec"].clone();
        let fields = pod.as_object_mut().unwrap();
        let [containers, volumes, ..] =
            ["containers", "volumes", "initContainers", "restartPolicy"]
                .map(|field| fields.remove(field));
        let mut fill = containers.unwrap()[0].take();
        fill["name"].take();
        let defaults =
            json!({"containers": [{"fill": fill}], "volumes": volumes, "template": {"spec": pod}});
        let document = policy("", "corpus", json!({"defaults": defaults}));
        if fitout::policy::Policy::compile(&document.clone().into(), "").is_ok() {
            let response = install.plane.dry_run("", &document);
            assert!(response.is_success(), "{file:?}: {}", response.body);
            tried += 1;
        }
    }
    assert!(tried > 180, "{tried}");
}
