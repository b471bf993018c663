//! A size limit for the author's `emptyDir` volumes.

use super::Step;
use crate::json::Json;
use crate::k8s::{Invalid, api_defaults, require};
use crate::object;

pub fn compile(limit: &Json) -> Result<Step, Invalid> {
    require(!limit.is_array(), "", "must be one quantity, such as 1Gi")?;
    let mut limit = limit.clone();
    api_defaults::as_stored("sizeLimit", &mut limit)?;
    require(limit.text() != "0", "", "must be above 0")?;
    let want = object! {"sizeLimit" => limit};
    Ok(Box::new(move |draft| {
        for volume in draft.authors_pod().get("volumes").items() {
            // The pod's own limit on huge pages sizes such a volume.
            if !volume
                .at(&["emptyDir", "medium"])
                .text()
                .starts_with("HugePages")
            {
                draft.want_in_empty_dir(volume.name(), &want);
            }
        }
    }))
}
