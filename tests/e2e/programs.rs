//! Ordinary programs in images like their official ones, from `scripts/test-images`, and the work that each must do.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use support::{ROOT, Scratch, run};

use crate::cluster::{Namespace, Pod, load_image};

/// It runs as root, has a shell, and lets group 0 write to `/opt/app`.
pub const TOOLS: &str = "localhost/tools:e2e";
const ROW: &str = "written first";

/// Builds the images and loads them into the nodes, once. Returns the folder of their archives.
pub fn load_images() -> &'static Path {
    static ARCHIVES: LazyLock<Scratch> = LazyLock::new(|| {
        let folder = Scratch::new();
        run(
            Command::new(format!("{ROOT}/scripts/test-images")).arg(folder.path()),
            "",
        )
        .ok();
        for archive in folder.path().read_dir().expect("the folder is readable") {
            load_image(&archive.expect("the folder is readable").path());
        }
        folder
    });
    ARCHIVES.path()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Program {
    Nginx,
    Redis,
    Postgres,
    /// A web server whose image has `USER 65532`.
    Numeric,
    /// A web server whose image has `USER app`.
    Named,
}

impl Program {
    pub const ALL: [Program; 5] = [
        Self::Nginx,
        Self::Redis,
        Self::Postgres,
        Self::Numeric,
        Self::Named,
    ];

    /// The name of its image and its workload.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nginx => "nginx",
            Self::Redis => "redis",
            Self::Postgres => "postgres",
            Self::Numeric => "numeric",
            Self::Named => "named",
        }
    }

    /// The user that its first process ends up as, if nothing but the image decides.
    pub fn own_user(self) -> u32 {
        match self {
            Self::Nginx => 0,
            Self::Redis | Self::Postgres => 999,
            Self::Numeric => 65532,
            Self::Named => 2345,
        }
    }

    fn port(self) -> (&'static str, u16) {
        match self {
            Self::Nginx => ("http", 80),
            Self::Redis => ("redis", 6379),
            Self::Postgres => ("sql", 5432),
            Self::Numeric | Self::Named => ("http", 8080),
        }
    }

    /// Its workload, as kubectl names it.
    pub fn workload(self) -> String {
        let kind = if self == Self::Postgres {
            "statefulset"
        } else {
            "deployment"
        };
        format!("{kind}/{}", self.name())
    }

    /// The claim that Postgres keeps its data on.
    pub fn claim() -> String {
        "data-postgres-0".into()
    }

    /// A manifest as a newcomer writes it, with one container, `app`, and no security context.
    pub fn manifest(self) -> Value {
        let ((port_name, port), mut manifest) = (self.port(), support::deployment(self.name()));
        let mut container = json!({
            "name": "app",
            "image": format!("localhost/{}:e2e", self.name()),
            "ports": [{"name": port_name, "containerPort": port}],
        });
        // The web servers have no probe, so that they meet those that a policy fills.
        if port_name != "http" {
            container["readinessProbe"] = json!({"tcpSocket": {"port": port}, "periodSeconds": 1});
        }
        if self == Self::Postgres {
            container["volumeMounts"] =
                json!([{"name": "data", "mountPath": "/var/lib/postgresql/data"}]);
            let claim = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "", "resources": {"requests": {"storage": "1Gi"}}});
            manifest["kind"] = json!("StatefulSet");
            manifest["spec"]["volumeClaimTemplates"] =
                json!([{"metadata": {"name": "data"}, "spec": claim}]);
        }
        manifest["spec"]["template"]["spec"] =
            json!({"containers": [container], "terminationGracePeriodSeconds": 2});
        manifest
    }

    /// Waits for its first pod, gives Postgres a table, and sees it work.
    pub fn begin_work(self, namespace: &Namespace) -> Pod<'_> {
        let pod = namespace.ready_pod(&self.workload());
        if self == Self::Postgres {
            sql(
                &pod,
                "app",
                &format!("create table notes as select '{ROW}' as note"),
            );
        }
        self.assert_works(&pod, "app");
        pod
    }

    /// Waits for its rollout, and sees the new pod work.
    pub fn resume_work(self, namespace: &Namespace) -> Pod<'_> {
        let pod = namespace.ready_pod(&self.workload());
        self.assert_works(&pod, "app");
        pod
    }

    pub fn assert_works(self, pod: &Pod, container: &str) {
        match self {
            Self::Redis => {
                let save = "redis-cli set note kept; redis-cli save; ls /data";
                assert_eq!(pod.shell(container, save), "OK\nOK\ndump.rdb");
            }
            Self::Postgres => assert_eq!(sql(pod, container, "select note from notes"), ROW),
            Self::Nginx | Self::Numeric | Self::Named => {
                assert_eq!(
                    pod.page(self.port().1),
                    format!("served by {}\n", self.name())
                );
            }
        }
    }
}

/// The server takes connections a moment before it takes queries.
fn sql(pod: &Pod, container: &str, query: &str) -> String {
    let wait = "for _ in $(seq 100); do psql -U postgres -c '' && break; sleep 0.3; done";
    pod.shell(
        container,
        &format!("{wait}; psql -U postgres -At -c \"{query}\""),
    )
}
