//! A tenant tries each way of running a container past the rules (promise 9).

use fitout::model::Kind;
use serde_json::{Value, json};
use support::{eventually, wait_until};

use super::tenant::{ALLOWED, FORBIDDEN, SHOP, Tenancy, running, words};

const REGISTRIES: &str = "images.allowedRegistries";
const RESERVED: &str = r#""shipper" is reserved"#;
const SHIPPER: &str = "example.com/shipper:1";

fn controller(owner: &Value) -> Value {
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid, "controller": true}])
}

fn with_own_shipper(mut workload: Value) -> Value {
    let containers = &mut workload["spec"]["template"]["spec"]["containers"];
    let own = json!({"name": "shipper", "image": ALLOWED});
    containers.as_array_mut().expect("a list").push(own);
    workload
}

#[test]
fn a_forbidden_image_runs_in_no_way_and_controllers_never_wait_for_fitout() {
    let mut cluster = Tenancy::start(&[]);
    cluster
        .send("create", &running("Pod", "early", FORBIDDEN))
        .ok();
    cluster
        .send("create", &running("Deployment", "early-web", FORBIDDEN))
        .ok();
    cluster.pod_of("early-web");
    let spec = json!({"rules": {"images": {"allowedRegistries": ["example.com"]}}});
    cluster.install.enforce("images", spec);

    for kind in Kind::BUILT_IN.map(Kind::name) {
        let name = kind.to_lowercase();
        cluster
            .send("create", &running(kind, &name, FORBIDDEN))
            .fails_with(REGISTRIES);
        cluster.send("create", &running(kind, &name, ALLOWED)).ok();
    }
    let made = cluster.pod_of("deployment");
    let replica_set = cluster.get("rs -l app=deployment")["items"][0].take();
    let replica_set_name = replica_set["metadata"]["name"].as_str().unwrap();
    for line in [
        format!("set image pod/pod app={FORBIDDEN}"),
        format!("set image pod/{made} app={FORBIDDEN}"),
        format!("set image rs/{replica_set_name} app={FORBIDDEN}"),
        format!("set image rc/replicationcontroller app={FORBIDDEN}"),
        format!("debug pod/pod --image={FORBIDDEN} --copy-to=copy --profile=general"),
    ] {
        cluster.kubectl(&line).fails_with(REGISTRIES);
    }
    let mut adopted = running("Pod", "adopted", FORBIDDEN);
    adopted["metadata"]["ownerReferences"] = controller(&replica_set);
    adopted["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "x"});
    adopted["spec"]["nodeName"] = json!("made-up");
    cluster.send("create", &adopted).fails_with(REGISTRIES);
    let posing =
        "create --as=system:serviceaccount:kube-system:replicaset-controller --validate=false";
    cluster
        .send(posing, &adopted)
        .fails_with("cannot impersonate");

    // The edit role cannot add an ephemeral container, so an administrator tries.
    let plane = &cluster.install.plane;
    let debug = |pod: &str, image: &str| {
        plane.kubectl(&words(&format!(
            "debug -n {SHOP} {pod} --image={image} --profile=general"
        )))
    };
    debug(&made, FORBIDDEN).fails_with("spec.ephemeralContainers[0].image");
    debug("early", ALLOWED).ok();

    // What was there first counts once, and a Pod is explained by its workload.
    let plan = plane.fitout(&words("plan -n shop -o json")).json();
    assert_eq!(
        [&plan["summary"]["workloads"], &plan["summary"]["violating"]],
        [10, 2]
    );
    let explained = plane
        .fitout(&["explain", "-n", SHOP, "pod", &made])
        .ok()
        .stdout;
    assert!(
        explained.starts_with("Deployment shop/deployment") && explained.contains(&made),
        "{explained}"
    );
    wait_until("the counts", || {
        cluster.install.status("images")["violating"] == 2
    });

    cluster.replica.process.signal("KILL");
    wait_until("fitout to exit", || {
        cluster.replica.process.exit_status().is_some()
    });
    cluster
        .send("create", &running("Pod", "late", ALLOWED))
        .fails_with("failed calling webhook");
    cluster.kubectl("label pod pod seen=yes").ok();
    cluster.kubectl("delete jobs -l app!=job --wait=false").ok();
    cluster.kubectl("delete rs -l app=deployment").ok();
    cluster
        .kubectl("delete pods --all --force --wait=false")
        .ok();
    cluster.hasten("cronjob");
    for app in [
        "deployment",
        "statefulset",
        "daemonset",
        "cronjob",
        "replicaset",
        "replicationcontroller",
    ] {
        cluster.pod_of(app);
    }
    assert_ne!(cluster.pod_of("deployment"), made);
}

#[test]
fn a_reserved_sidecar_is_always_the_policys_own() {
    let cluster = Tenancy::start(&[]);
    let spec = json!({
        "match": {"kinds": ["*"]},
        "defaults": {"sidecars": [{"name": "shipper", "image": SHIPPER}]},
        "rules": {"reservedContainerNames": ["shipper"], "require": {"containers": ["shipper"]}},
    });
    cluster.install.enforce("shipping", spec);

    let mut padded = with_own_shipper(running("Deployment", "padded", ALLOWED));
    padded["spec"]["template"]["metadata"]["annotations"] =
        json!({"fitout.dev/applied": "x", "pad": "x".repeat((256 << 10) - 30)});
    cluster
        .send("create", &padded)
        .fails_with("over the limit of 256 KiB");

    // A controller reference keeps the defaults away, and lifts no rule.
    cluster
        .send("create", &running("Deployment", "web", ALLOWED))
        .ok();
    let owner = controller(&cluster.kubectl("create configmap owner -o json").json());
    let own = |owners: &Value| {
        let patch = json!({"metadata": {"ownerReferences": owners}});
        cluster
            .kubectl(&format!("patch deployment web --type=merge -p {patch}"))
            .ok();
    };
    own(&owner);
    let mut replacement = with_own_shipper(running("Deployment", "web", ALLOWED));
    replacement["metadata"]["ownerReferences"] = owner.clone();
    cluster.send("replace", &replacement).ok();
    replacement["spec"]["template"]["spec"]["containers"][0]["image"] = json!("example.com/app:2");
    cluster
        .send("replace", &replacement)
        .fails_with(r#""shipper""#);
    cluster
        .send("apply", &replacement)
        .fails_with(r#""shipper""#);
    own(&Value::Null);
    let stored = cluster.get("deployment web");
    assert_eq!(
        stored["spec"]["template"]["spec"]["containers"][1]["image"],
        SHIPPER
    );

    // A controller's faithful copy passes, and the garbage collector can orphan it.
    let mut copy = running("Deployment", "primary", ALLOWED);
    copy["metadata"]["ownerReferences"] = owner;
    copy["spec"]["template"] = stored["spec"]["template"].clone();
    copy["spec"]["template"]["metadata"]["labels"]["app"] = json!("primary");
    let mut altered = copy.clone();
    altered["spec"]["template"]["spec"]["containers"][1]["command"] = json!(["true"]);
    cluster.send("create", &altered).fails_with(RESERVED);
    cluster.send("create --warnings-as-errors", &copy).ok();
    cluster
        .kubectl("delete configmap owner --cascade=orphan")
        .ok();
    assert!(cluster.get("deployment primary")["metadata"]["ownerReferences"].is_null());

    let cron_job = cluster
        .send("create -o json", &running("CronJob", "report", ALLOWED))
        .json();
    let mut job = with_own_shipper(running("Job", "own", ALLOWED));
    job["metadata"]["ownerReferences"] = controller(&cron_job);
    cluster.send("create", &job).fails_with(RESERVED);
    cluster
        .kubectl("create job by-hand --from=cronjob/report")
        .ok();
    let mut forged = cluster
        .kubectl("create job forged --from=cronjob/report --dry-run=client -o json")
        .json();
    let sidecars = |job: &Value| job["spec"]["template"]["spec"]["initContainers"].clone();
    let ours = sidecars(&forged);
    forged["spec"]["template"]["spec"]["initContainers"][0]["image"] = json!(ALLOWED);
    assert_eq!(
        sidecars(&cluster.send("create -o json", &forged).json()),
        ours
    );

    cluster.send("apply", &running("Pod", "bare", ALLOWED)).ok();
    cluster
        .send("apply", &running("Pod", "bare", "example.com/app:2"))
        .ok();
    let replica_set = cluster.kubectl("get rs -l app=web -o name").ok().stdout;
    for target in [
        "pod/bare",
        &format!("pod/{}", cluster.pod_of("web")),
        replica_set.trim(),
    ] {
        cluster
            .kubectl(&format!(
                "set image {target} app=example.com/app:3 shipper={ALLOWED}"
            ))
            .fails_with(r#""shipper""#);
    }
}

#[test]
fn a_policy_for_jobs_alone_is_in_force_and_cron_jobs_keep_running() {
    let cluster = Tenancy::start(&[]);
    let spec = json!({
        "match": {"kinds": ["Job"]},
        "defaults": {"security": {"profile": "Restricted", "runAsUser": 1000}},
        "rules": {"podSecurity": {"level": "restricted"}},
    });
    cluster.install.enforce("jobs", spec);
    let mut job = running("Job", "once", ALLOWED);
    let admitted = cluster.send("create --dry-run=server -o json", &job).json();
    assert_eq!(
        admitted["spec"]["template"]["spec"]["securityContext"]["runAsUser"],
        1000
    );
    job["spec"]["template"]["spec"]["hostPID"] = json!(true);
    cluster
        .send("create", &job)
        .fails_with("podSecurity.hostNamespaces");

    cluster
        .send("create", &running("CronJob", "report", ALLOWED))
        .ok();
    cluster.hasten("report");
    cluster.pod_of("report");

    // An annotation makes the Deployment controller copy in a template that this policy never saw.
    let spec = json!({"match": {"kinds": ["Deployment"]}, "rules": {"images": {"allowedRegistries": ["example.com"]}}});
    cluster
        .send("create", &running("Deployment", "web", FORBIDDEN))
        .ok();
    cluster.pod_of("web");
    cluster
        .kubectl(&format!("set image deployment/web app={ALLOWED}"))
        .ok();
    cluster.install.enforce("images", spec);
    cluster
        .kubectl("annotate deployment web deprecated.deployment.rollback.to=1")
        .ok();
    eventually("the controller's update to be denied", || {
        let metrics = cluster.replica.admin.get("/metrics").body;
        let mut lines = metrics.lines();
        let is_denial =
            |line: &str| line.contains(r#""Deployment""#) && line.contains(r#""denied""#);
        lines.any(is_denial).then_some(()).ok_or(metrics)
    });
    let stored = cluster.get("deployment web");
    assert_eq!(
        stored["spec"]["template"]["spec"]["containers"][0]["image"],
        ALLOWED
    );
}

#[test]
fn neither_a_namespaced_policy_nor_a_forged_restore_reaches_into_a_cluster_policys_sidecar() {
    let cluster = Tenancy::start(&[]);
    let sidecar = json!({"name": "shipper", "image": SHIPPER, "securityContext": {"runAsUser": 7}});
    let spec = json!({
        "defaults": {"sidecars": [sidecar]},
        "rules": {"reservedContainerNames": ["shipper"], "require": {"containers": ["shipper"]}},
    });
    cluster.install.enforce("shipping", spec);
    let containers = |workload: &Value| {
        let mut admitted = cluster
            .send("create --dry-run=server -o json", workload)
            .json();
        admitted["spec"]["template"]["spec"]["containers"].take()
    };
    let mut workload = running("Deployment", "web", ALLOWED);
    let shipper = containers(&workload)[1].take();

    let mut forged = workload.clone();
    let record = json!({"v": 1, "by": ["shipping"], "set": {"template": {"spec": {"containers": {"shipper": "0"}}}}});
    forged["spec"]["template"]["metadata"]["annotations"] =
        json!({"fitout.dev/applied": record.to_string()});
    let pod = &mut forged["spec"]["template"]["spec"];
    pod["volumes"] = json!([{"name": "own", "persistentVolumeClaim": {"claimName": "own"}}]);
    pod["containers"].as_array_mut().unwrap().push(json!({
        "name": "shipper",
        "image": SHIPPER,
        "securityContext": {"runAsUser": 0},
        "volumeMounts": [{"name": "own", "mountPath": "/usr/bin"}],
    }));
    assert_eq!(containers(&forged)[1], shipper);

    let defaults = json!({
        "proxy": {"https": "http://own:3128"},
        "certificates": {"server": [{"secret": "own", "type": "kubernetes.io/tls"}]},
    });
    let mut local = support::rules::policy("local", json!({"defaults": defaults}));
    local["kind"] = json!("WorkloadPolicy");
    cluster.install.plane.create(SHOP, &local).json();
    // A workload that names a policy has it read at once.
    workload["metadata"]["annotations"] = json!({"fitout.dev/use": "local"});
    let under_both = containers(&workload);
    let app = &under_both[0];
    assert!(
        app["env"].is_array() && app["volumeMounts"].is_array(),
        "{app}"
    );
    assert_eq!(under_both[1], shipper);
}
