//! The rights that fitting a workload to its surroundings takes. Without one, fitout goes on without that
//! fact, and the status of each policy with defaults says so.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::Cluster;
use super::reading::Query;
use crate::object;

const CHECK_EVERY: Duration = Duration::from_secs(60);

/// A verb, an API group and a resource.
pub type Right = (&'static str, &'static str, &'static str);

const NEEDED: [Right; 9] = [
    ("list", "", "limitranges"),
    ("list", "", "resourcequotas"),
    ("get", "", "serviceaccounts"),
    ("get", "scheduling.k8s.io", "priorityclasses"),
    ("get", "node.k8s.io", "runtimeclasses"),
    ("list", "", "nodes"),
    ("get", "", "configmaps"),
    ("get", "", "persistentvolumeclaims"),
    ("patch", "", "persistentvolumeclaims"),
];

/// Runs on the leader, and publishes to `Cluster::missing_rights`.
pub async fn check(cluster: Arc<Cluster>) -> Result<()> {
    let query = Query::of("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews")
        .keep(&["status", "allowed"]);
    loop {
        let mut missing = Vec::new();
        for right @ (verb, group, resource) in NEEDED {
            let attributes = object! {"verb" => verb, "group" => group, "resource" => resource};
            let review = object! {"spec" => object! {"resourceAttributes" => attributes}};
            let request = query
                .requests()
                .create(&kube::api::PostParams::default(), review.to_string().into());
            if !query
                .send(&cluster.client, request)
                .await?
                .json
                .at(&["status", "allowed"])
                .is_true()
            {
                missing.push(right);
            }
        }
        cluster.missing_rights.send_replace(missing);
        tokio::time::sleep(CHECK_EVERY).await;
    }
}
