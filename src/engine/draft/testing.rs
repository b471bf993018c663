//! Small drafts for unit tests.

use super::{DraftInputs, Rank, settle};
use crate::engine::manifest::Manifest;
use crate::json::Json;
use crate::model::facts::{Facts, NoCluster};
use crate::model::view::View;
use crate::model::{Kind, PolicyId, Workload};
use crate::object;

pub fn tree(yaml: &str) -> Json {
    crate::yaml::read_yaml(yaml).unwrap_or_else(|fault| panic!("{}", fault.message))
}

pub fn deployment(pod: &str) -> Json {
    object! {"spec" => object! {"template" => object! {"spec" => tree(pod)}}}
}

/// The editable, with its record, that these wants make of the author's pod spec.
pub fn build(pod: &str, wants: &[&str]) -> Json {
    let workload = Workload::manifest(Kind::DEPLOYMENT, &deployment(pod));
    let built = Facts::decide(
        &NoCluster::at(jiff::Timestamp::UNIX_EPOCH),
        "shop",
        |facts| {
            let inputs = DraftInputs {
                workload: &workload,
                author: &workload.editable(),
                view: &View::whole(&workload, "shop"),
                manifest: &Manifest::new(&workload, ""),
                previous: &Json::Null,
                storage: None,
                looks_up_images: true,
                facts,
                explains: false,
            };
            settle(&inputs, |draft| {
                draft.set_current_policy(&PolicyId::Cluster("platform".into()), Rank::Cluster);
                wants.iter().for_each(|want| draft.want_pod(&tree(want)));
            })
        },
    );
    built.unwrap().editable
}
