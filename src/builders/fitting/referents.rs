//! The objects that our additions name, or hide.

use crate::engine::draft::Draft;
use crate::json::Json;
use crate::k8s::pod;
use crate::model::neighbours::{Lookup, Referent};
use crate::model::{Effect, KeyPath};
use crate::object;

/// The API server refuses a pod that names one of these unless it exists.
const REFERENCES: [(&str, Referent); 3] = [
    ("priorityClassName", Referent::PriorityClass),
    ("runtimeClassName", Referent::RuntimeClass),
    ("serviceAccountName", Referent::ServiceAccount),
];

pub fn check(draft: &mut Draft) {
    for (field, referent) in REFERENCES {
        let name = draft.pod().get(field).clone();
        // A blueprint's account is a companion, which comes only after the workload.
        let is_default =
            name.is_set() && draft.resume_filler_of(field) && !draft.is_blueprints_turn();
        if is_default && draft.facts().referent(referent, name.text()) == Lookup::Missing {
            let reason = format!("there is no {} {name}", referent.kind());
            draft.clash([KeyPath::in_pod(&[field])], &reason);
            if referent == Referent::ServiceAccount {
                draft.clash([KeyPath::in_pod(&["serviceAccount"])], reason);
            }
        }
    }
}

/// A pod gets its service account's pull secrets only if it lists none, so ours would hide them.
pub fn keep_pull_secrets(draft: &mut Draft) {
    const FIELD: &str = "imagePullSecrets";
    let has_only_ours =
        draft.pod().get(FIELD).is_set() && draft.authors_pod().get(FIELD).is_empty();
    if !has_only_ours || !draft.resume_filler_of(FIELD) || draft.is_blueprints_turn() {
        return;
    }
    let account = pod::service_account(draft.pod()).to_owned();
    match draft.facts().referent(Referent::ServiceAccount, &account) {
        Lookup::Found(found) => {
            let names = found
                .get(FIELD)
                .items()
                .iter()
                .map(Json::name)
                .filter(|name| !name.is_empty());
            let secrets: Json = names.map(|name| object! {"name" => name}).collect();
            draft.want_pod(&object! {FIELD => secrets});
        }
        // A namespace's default account is made a moment after it, and without pull secrets.
        Lookup::Missing if account != "default" => {
            let caveat = format!(
                "the service account {account:?} does not exist yet, so its pull secrets come only with the next rollout"
            );
            draft.note(KeyPath::in_pod(&[FIELD]), Effect::Filled, caveat);
        }
        Lookup::Missing | Lookup::Unknown => {}
    }
}
