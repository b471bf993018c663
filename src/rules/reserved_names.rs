//! Container names that authors may not use.

use super::{Rule, check_each};
use crate::k8s::{Invalid, names};

pub(super) fn compile(reserved: &[String]) -> Result<Vec<Rule>, Invalid> {
    check_each("", reserved, names::require_dns_label)?;
    let reserved = reserved.to_vec();
    Ok(vec![Rule::new(
        "reservedContainerNames",
        !reserved.is_empty(),
        move |inspection, report| {
            inspection.pod.for_containers(|container| {
                let name = container.name();
                if reserved.iter().any(|reserved| reserved == name)
                    && !(inspection.is_injected)(name)
                {
                    report.add(
                        &container.child("name"),
                        format_args!("{name:?} is reserved"),
                        "rename the container",
                    );
                }
            });
        },
    )])
}
