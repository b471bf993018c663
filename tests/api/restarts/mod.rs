//! `restartOnChange` and the census, behind a real API server.

mod census;
mod certificate;
mod changes;
mod choices;
mod state;

use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::{Value, json};
use support::{ControlPlane, Fitout, Registration, Scratch, collection, wait_until};

const DIGEST: &str = "fitout.dev/config-digest";
/// Sorts after every other workload, and so is looked at after them.
const SENTINEL: &str = "zz-sentinel";

/// The control plane that the tests of restarts share.
fn plane() -> &'static ControlPlane {
    static PLANE: LazyLock<ControlPlane> = LazyLock::new(|| {
        let plane = ControlPlane::start(&[]);
        plane.install_crds();
        plane
    });
    &PLANE
}

/// A namespace with a fitout of its own, whose one policy is for that namespace alone.
struct Site {
    namespace: String,
    files: Scratch,
    kubeconfig: PathBuf,
    /// Whether the next fitout to start keeps this namespace's companions.
    has_companions: bool,
    running: Option<(Registration<'static>, Fitout)>,
}

impl Site {
    fn new(defaults: Value) -> Site {
        let (namespace, files) = (plane().namespace(), Scratch::new());
        let mut config = plane()
            .kubectl(&["config", "view", "--raw", "-ojson"])
            .json();
        config["contexts"][0]["context"]["namespace"] = namespace.as_str().into();
        let kubeconfig = files.write("kubeconfig", config.to_string());
        let mut site = Site {
            namespace,
            files,
            kubeconfig,
            has_companions: false,
            running: None,
        };
        site.write_policy(defaults);
        site.start();
        site.config("ConfigMap", SENTINEL, json!({"n": "0"}));
        site.deploy(SENTINEL, mounting(json!({"configMap": {"name": SENTINEL}})));
        site
    }

    fn restarting() -> Site {
        Site::new(json!({"restartOnChange": {"minInterval": "0s"}}))
    }

    fn write_policy(&self, defaults: Value) {
        let policy = json!({
            "apiVersion": "fitout.dev/v1alpha1",
            "kind": "WorkloadPolicy",
            "metadata": {"name": "reload", "namespace": self.namespace},
            "spec": {"match": {"kinds": ["Deployment", "StatefulSet", "DaemonSet"]}, "defaults": defaults},
        });
        self.files.write("policy.json", policy.to_string());
    }

    fn replica(&self) -> Fitout {
        let policy = format!(
            "--policy={}",
            self.files.path().join("policy.json").display()
        );
        let mut flags = vec!["--restart-on-change", "--shutdown-delay=0s", &policy];
        if self.has_companions {
            flags.extend(["--companions", &self.namespace]);
        }
        Fitout::in_cluster(&self.kubeconfig, &flags)
    }

    fn start(&mut self) {
        let fitout = self.replica();
        self.running = Some((plane().register(&fitout, &[&self.namespace]), fitout));
    }

    fn stop(&mut self) {
        let (_webhooks, mut fitout) = self.running.take().expect("fitout runs");
        fitout.process.signal("TERM");
        wait_until("fitout to exit", || fitout.process.exit_status().is_some());
    }

    fn fitout(&self) -> &Fitout {
        &self.running.as_ref().expect("fitout runs").1
    }

    fn config_path(&self, kind: &str, name: &str) -> String {
        format!(
            "{}/{name}",
            collection(&self.namespace, &json!({"apiVersion": "v1", "kind": kind}))
        )
    }

    /// Creates a ConfigMap or Secret, or replaces its data.
    fn config(&self, kind: &str, name: &str, data: Value) {
        let field = if kind == "Secret" {
            "stringData"
        } else {
            "data"
        };
        let object =
            json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, field: data});
        let created = plane().create(&self.namespace, &object);
        if created.is_success() {
            created
        } else {
            plane().api.put(&self.config_path(kind, name), &object)
        }
        .json();
    }

    /// Creates a Deployment with this merged into its pod spec.
    fn deploy(&self, name: &str, pod: Value) -> Deployed {
        self.create("Deployment", name, pod)
    }

    fn create(&self, kind: &str, name: &str, pod: Value) -> Deployed {
        let mut object = support::deployment(name);
        json_patch::merge(
            &mut object,
            &json!({"kind": kind, "spec": {"template": {"spec": pod}}}),
        );
        plane().create(&self.namespace, &object).json();
        Deployed(format!("{}/{name}", collection(&self.namespace, &object)))
    }

    /// Returns once the restarter has dealt with all that happened before, so a test can say that nothing restarted.
    fn settle(&self) {
        let sentinel = Deployed(format!(
            "/apis/apps/v1/namespaces/{}/deployments/{SENTINEL}",
            self.namespace
        ));
        let before = sentinel.restarts();
        self.config(
            "ConfigMap",
            SENTINEL,
            json!({"n": (before + 1).to_string()}),
        );
        sentinel.wait_for_restarts(before + 1);
    }
}

/// A stored workload, by its path.
struct Deployed(String);

impl Deployed {
    fn get(&self) -> Value {
        plane().api.get(&self.0).json()
    }

    fn digest(&self) -> Value {
        self.get()["spec"]["template"]["metadata"]["annotations"][DIGEST].clone()
    }

    /// How often its spec has changed since its creation.
    fn restarts(&self) -> u64 {
        self.get()["metadata"]["generation"]
            .as_u64()
            .expect("a generation")
            - 1
    }

    #[track_caller]
    fn wait_for_restarts(&self, count: u64) {
        wait_until(&format!("restart {count} of {}", self.0), || {
            self.restarts() >= count
        });
        assert_eq!(self.restarts(), count, "{}", self.0);
    }
}

/// A pod spec whose one container has these fields.
fn app(mut fields: Value) -> Value {
    json_patch::merge(
        &mut fields,
        &json!({"name": "app", "image": "example.com/app:1"}),
    );
    json!({"containers": [fields]})
}

fn mounting(mut volume: Value) -> Value {
    let mut pod = app(json!({"volumeMounts": [{"name": "config", "mountPath": "/config"}]}));
    volume["name"] = "config".into();
    pod["volumes"] = json!([volume]);
    pod
}

fn mounting_settings() -> Value {
    mounting(json!({"configMap": {"name": "settings"}}))
}
