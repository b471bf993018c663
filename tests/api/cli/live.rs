//! A namespace on a real API server, behind a real `fitout serve`.

use std::sync::LazyLock;

use serde_json::{Value, json};
use support::{ControlPlane, Fitout, Output, Registration, collection};

/// The control plane that the tests of commands share. No controller runs on it, so a test can play one.
pub fn plane() -> &'static ControlPlane {
    static PLANE: LazyLock<ControlPlane> = LazyLock::new(|| {
        let plane = ControlPlane::start(&[]);
        plane.install_crds();
        plane
    });
    &PLANE
}

pub struct Site {
    pub namespace: String,
    pub hooks: Option<Registration<'static>>,
    pub server: Fitout,
}

impl Site {
    pub fn new(policies: &str) -> Site {
        let (namespace, server) = (
            plane().labelled_namespace(json!({"team": "shop"})),
            Fitout::with_policies(policies),
        );
        Site {
            hooks: Some(plane().register(&server, &[&namespace])),
            namespace,
            server,
        }
    }

    pub fn create(&self, object: &Value) -> Value {
        plane().create(&self.namespace, object).json()
    }

    pub fn path(&self, object: &Value) -> String {
        let name = object["metadata"]["name"]
            .as_str()
            .expect("the object has a name");
        format!("{}/{name}", collection(&self.namespace, object))
    }

    /// The object as it is stored now.
    pub fn get(&self, object: &Value) -> Value {
        plane().api.get(&self.path(object)).json()
    }

    pub fn fitout(&self, args: &[&str]) -> Output {
        self.fitout_with(args, "")
    }

    pub fn fitout_with(&self, args: &[&str], input: &str) -> Output {
        let mut command = support::fitout();
        support::run(
            command
                .env("KUBECONFIG", &plane().kubeconfig)
                .args(args)
                .args(["-n", &self.namespace]),
            input,
        )
    }

    pub fn kubectl(&self, args: &[&str], input: impl ToString) -> Output {
        plane().kubectl_with(&[args, &["-n", &self.namespace]].concat(), input)
    }
}

pub fn stateful_set(name: &str) -> Value {
    let mut set = support::deployment(name);
    set["kind"] = json!("StatefulSet");
    set
}

/// What `kubectl rollout restart` or `fitout rollout` wrote, or null.
pub fn restarted_at(workload: &Value) -> &Value {
    &workload["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"]
}
