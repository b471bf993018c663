//! One test's namespace, behind a fitout of its own.

use std::sync::LazyLock;

use fitout::json::Json;
pub use support::trees::*;
use support::{ControlPlane, Fitout, Output, Process, Registration};

pub const APPLY: &str = "apply -f -";
pub const SERVER_SIDE: &str = "apply --server-side -f -";
pub const APPLIES: [&str; 2] = [APPLY, SERVER_SIDE];
pub const POD: &str = "spec template spec";
pub const APP: &str = "spec template spec containers 0";

/// No other topic shares this control plane, since the Deployment controller runs on it.
static PLANE: LazyLock<ControlPlane> = LazyLock::new(|| ControlPlane::start(&[]));

pub struct Stage {
    pub plane: &'static ControlPlane,
    pub namespace: String,
    _registration: Registration<'static>,
    pub fitout: Fitout,
}

pub fn policy(defaults: &str) -> String {
    format!(
        "{{apiVersion: fitout.dev/v1alpha1, kind: ClusterWorkloadPolicy, metadata: {{name: platform}}, spec: {{defaults: {}}}}}\n",
        yaml(defaults)
    )
}

/// A policy with a bit of everything, whose values all show its version.
pub fn version(number: u32) -> String {
    policy(&format!(
        "{{security: {{runAsUser: {number}000}},
          sidecars: [{{name: shipper, image: 'shipper:{number}', volumeMounts: [{{name: buffer, mountPath: /buffer}}]}}],
          volumes: [{{name: buffer, emptyDir: {{sizeLimit: {number}Gi}}}}],
          containers: [{{fill: {{env: [{{name: REGION, value: eu-{number}}}], readinessProbe: {{httpGet: {{port: 80}}, initialDelaySeconds: {number}}}}}}}],
          template: {{spec: {{tolerations: [{{key: spot, value: v{number}}}], nodeSelector: {{pool: p{number}}}}}}}}}"
    ))
}

pub fn web() -> Json {
    with(
        &support::deployment("web").into(),
        &format!("{APP} image"),
        "app:1",
    )
}

/// Keeps each Deployment's revisions, which `rollout undo` needs.
pub fn run_deployment_controller() {
    static CONTROLLER: LazyLock<Process> = LazyLock::new(|| {
        let plane = &*PLANE;
        let flags = [
            "--controllers=deployment-controller",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=1000",
        ];
        Process::spawn(
            plane
                .command("kube-controller-manager")
                .args(flags)
                .arg("--kubeconfig")
                .arg(&plane.kubeconfig),
        )
    });
    LazyLock::force(&CONTROLLER);
}

impl Stage {
    pub fn new(policies: &str) -> Stage {
        Stage::on(&PLANE, policies)
    }

    pub fn on(plane: &'static ControlPlane, policies: &str) -> Stage {
        let (namespace, fitout) = (plane.namespace(), Fitout::with_policies(policies));
        Stage {
            plane,
            _registration: plane.register(&fitout, &[&namespace]),
            namespace,
            fitout,
        }
    }

    pub fn try_kubectl(&self, command: &str, input: impl ToString) -> Output {
        let args: Vec<_> = ["-n", &self.namespace]
            .into_iter()
            .chain(command.split(' '))
            .collect();
        self.plane.kubectl_with(&args, input)
    }

    /// Runs kubectl, with spaces between its arguments, and gives its warnings.
    #[track_caller]
    pub fn kubectl(&self, command: &str, input: impl ToString) -> String {
        self.try_kubectl(command, input).ok().stderr
    }

    pub fn url(&self, plural: &str) -> String {
        format!("/apis/apps/v1/namespaces/{}/{plural}", self.namespace)
    }

    pub fn get(&self, plural: &str) -> Json {
        self.plane
            .api
            .get(&format!("{}/web", self.url(plural)))
            .json()
            .into()
    }

    pub fn template(&self) -> Json {
        self.get("deployments").at(&["spec", "template"]).clone()
    }

    pub fn pod(&self) -> Json {
        self.template().get("spec").clone()
    }

    pub fn app(&self) -> Json {
        self.pod().get("containers").named("app").clone()
    }

    pub fn await_revision(&self, number: &str) {
        support::wait_until("the revision", || {
            self.get("deployments")
                .at(&[
                    "metadata",
                    "annotations",
                    "deployment.kubernetes.io/revision",
                ])
                .text()
                == number
        });
    }

    pub fn delete(&self) {
        self.plane
            .api
            .delete(&format!("{}/web", self.url("deployments")))
            .json();
    }

    /// The template that creating `object` would store now.
    pub fn fresh(&self, object: &Json) -> Json {
        let object = with(object, "metadata", "{name: fresh}").to_value();
        Json::from(self.plane.dry_run(&self.namespace, &object).json())
            .at(&["spec", "template"])
            .clone()
    }

    /// `fitout render` under this stage's policies.
    pub fn render(&self, manifest: &Json) -> Json {
        support::commands::render(&self.fitout.policy_file(), &self.namespace, manifest)
    }

    /// A template change that is nobody's manifest. Unlike `rollout restart` it can be made twice in a second.
    pub fn touch(&self) -> Vec<String> {
        let patch = serde_json::json!({"spec": {"template": {"metadata": {"labels": {"touched": fastrand::u32(..).to_string()}}}}});
        let response = self
            .plane
            .api
            .patch(&format!("{}/web", self.url("deployments")), &patch);
        response.json();
        response.warnings()
    }
}
