//! Empty, root-owned folders on one node, as local volumes. Only `fsGroup` lets another user write there.

use serde_json::json;
use support::eventually;

use crate::cluster::{Cluster, Namespace, busybox};

/// Dropping it deletes the volumes.
#[must_use = "dropping it deletes the volumes"]
pub struct Volumes(Namespace);

impl Volumes {
    /// Makes a volume for each claim, which need not exist yet.
    pub fn provide<'a>(claims: impl IntoIterator<Item = (&'a Namespace, String)>) -> Volumes {
        let own = Cluster::get().namespace("volumes");
        let node = own
            .kubectl("get nodes -ojsonpath={.items[0].metadata.name}")
            .ok()
            .stdout;
        let (claims, root) = (Vec::from_iter(claims), format!("/run/{}", &*own));

        let folders = Vec::from_iter((0..claims.len()).map(|index| format!("/volumes/{index}")));
        let mounts = json!([{"name": "volumes", "mountPath": "/volumes"}]);
        let spec = json!({
            "nodeName": node,
            "restartPolicy": "Never",
            "containers": [{"name": "mkdir", "image": busybox(), "command": ["mkdir"], "args": folders, "volumeMounts": mounts}],
            "volumes": [{"name": "volumes", "hostPath": {"path": root, "type": "DirectoryOrCreate"}}],
        });
        let pod =
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "mkdir"}, "spec": spec});
        eventually("the namespace to have its service account", || {
            let output = own.kubectl_with("create -f -", &pod);
            (output.code == Some(0)).then_some(()).ok_or(output.stderr)
        });
        own.kubectl("wait pod/mkdir --for=jsonpath={.status.phase}=Succeeded --timeout=2m")
            .ok();

        let on_node = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [node]});
        let volumes = claims.iter().enumerate().map(|(index, (namespace, claim))| {
            json!({
                "apiVersion": "v1",
                "kind": "PersistentVolume",
                "metadata": {"name": format!("{}-{index}", &*own), "labels": {"test": &*own}},
                "spec": {
                    "capacity": {"storage": "10Gi"},
                    "accessModes": ["ReadWriteOnce"],
                    "claimRef": {"namespace": &***namespace, "name": claim},
                    "local": {"path": format!("{root}/{index}")},
                    "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_node]}]}},
                },
            })
        });
        own.apply(json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(volumes)}));
        Volumes(own)
    }
}

impl Drop for Volumes {
    fn drop(&mut self) {
        let Volumes(own) = self;
        own.kubectl(&format!(
            "delete persistentvolumes --selector=test={} --wait=false",
            &**own
        ));
    }
}
