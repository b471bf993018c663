//! Whether a container with a name that a policy injects is that policy's, or an author's look-alike.

use crate::json::Json;
use crate::k8s::pod::{self, Container};
use crate::model::Kind;

/// Where Kubernetes mounts a Pod's token in each of its containers.
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Whether the pod spec that the policies would build has this very container.
pub fn is_as_built(container: Container, kind: Kind, built: &Json) -> bool {
    let Some(built) = pod::container(built, container.name()) else {
        return false;
    };
    if built.list != container.list {
        false
    } else if kind.is_pod() {
        without_pod_additions(container.json, built.json) == *built.json
    } else {
        container.json == built.json
    }
}

/// The API server gives a Pod's containers the token's mount, and the resources that they leave out.
fn without_pod_additions(container: &Json, built: &Json) -> Json {
    let mut bare = container.clone();
    let mounts = container.get("volumeMounts").items().iter();
    let mounts: Json = mounts
        .filter(|mount| {
            mount.get("mountPath").text() != TOKEN_PATH
                || built.get("volumeMounts").items().contains(mount)
        })
        .collect();
    bare.set(
        "volumeMounts",
        Some(mounts).filter(|mounts| !mounts.is_empty()),
    );
    for list in ["requests", "limits"] {
        let amounts = built.at(&["resources", list]).members().iter();
        let given = |name: &str| container.at(&["resources", list, name]).clone();
        let kept = Json::object(amounts.map(|(name, _)| (name.clone(), given(name))));
        bare.entry("resources")
            .set(list, Some(kept).filter(|kept| !kept.is_empty()));
    }
    bare
}
