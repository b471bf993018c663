//! A cluster with the chart, Kubernetes' real controllers, and a tenant who has the stock `edit` role.

use serde_json::{Value, json};
use support::{Clients, Output, Process, eventually, wait_until};

use super::install::{Install, Replica};

pub const SHOP: &str = "shop";
pub const ALLOWED: &str = "example.com/app:1";
pub const FORBIDDEN: &str = "elsewhere.org/miner:1";

pub struct Tenancy {
    pub install: Install,
    pub replica: Replica,
    tenant: Clients,
    _controllers: Process,
}

impl Tenancy {
    pub fn start(helm_flags: &[&str]) -> Tenancy {
        let install = Install::new(helm_flags);
        let plane = &install.plane;
        let controllers = Process::spawn(plane.command("kube-controller-manager").args([
            &format!("--kubeconfig={}", plane.kubeconfig.display()),
            "--use-service-account-credentials",
            "--leader-elect=false",
            "--secure-port=0",
            "--controllers=clusterrole-aggregation,deployment,replicaset,replicationcontroller,statefulset,daemonset,job,cronjob,garbagecollector",
        ]));
        let [replica] = install.start();
        install.route_to(&replica);
        for line in [
            "create namespace shop",
            "create serviceaccount tenant -n shop",
            "create rolebinding tenant -n shop --clusterrole=edit --serviceaccount=shop:tenant",
        ] {
            plane.kubectl(&words(line)).ok();
        }
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "made-up"}});
        plane.create("", &node).json();
        let tenancy = Tenancy {
            tenant: Clients::new(plane.kubeconfig_of(SHOP, "tenant")),
            install,
            replica,
            _controllers: controllers,
        };
        wait_until("the edit role to be aggregated", || {
            tenancy.kubectl("auth can-i create pods").code == Some(0)
        });
        tenancy
    }

    /// kubectl as the tenant. Spaces separate its arguments.
    pub fn kubectl(&self, line: &str) -> Output {
        self.tenant
            .kubectl(&[&["-n", SHOP], &words(line)[..]].concat())
    }

    /// A kubectl verb as the tenant, with a manifest.
    pub fn send(&self, verb: &str, manifest: &Value) -> Output {
        let args = [&words(verb)[..], &["-n", SHOP, "-f", "-"]].concat();
        self.tenant.kubectl_with(&args, manifest)
    }

    pub fn get(&self, what: &str) -> Value {
        self.kubectl(&format!("get {what} -o json")).json()
    }

    /// Waits until a pod has this `app` label, and gives its name.
    pub fn pod_of(&self, app: &str) -> String {
        eventually(&format!("a pod of {app}"), || {
            let pods = self.get(&format!("pods -l app={app}"));
            let name = pods["items"][0]["metadata"]["name"].as_str();
            name.map(String::from)
                .ok_or_else(|| self.kubectl("get events").stdout)
        })
    }

    /// Makes a CronJob's next run overdue, so that nothing waits for the clock.
    pub fn hasten(&self, cron_job: &str) {
        let path = format!("/apis/batch/v1/namespaces/{SHOP}/cronjobs/{cron_job}/status");
        let earlier = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(2);
        let status = json!({"status": {"lastScheduleTime": format!("{earlier:.0}")}});
        self.install.plane.api.patch(&path, &status).json();
    }
}

pub fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

/// A valid object of a built-in kind, whose pods have the label `app` with its name.
pub fn running(kind: &str, name: &str, image: &str) -> Value {
    let labels = json!({"app": name});
    let mut template = json!({
        "metadata": {"labels": labels},
        "spec": {"containers": [{"name": "app", "image": image}], "tolerations": [{"operator": "Exists"}]},
    });
    if kind.ends_with("Job") {
        template["spec"]["restartPolicy"] = json!("Never");
    }
    let (version, spec) = match kind {
        "Pod" => ("v1", template["spec"].take()),
        "ReplicationController" => ("v1", json!({"selector": labels, "template": template})),
        "Job" => ("batch/v1", json!({"template": template})),
        "CronJob" => (
            "batch/v1",
            json!({"schedule": "* * * * *", "jobTemplate": {"spec": {"template": template}}}),
        ),
        _ => (
            "apps/v1",
            json!({"selector": {"matchLabels": labels}, "template": template}),
        ),
    };
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "labels": labels}, "spec": spec})
}
