//! Whether a workload's pods are all new and available, by its controller's own account.

use crate::cli::input::live::StoredWorkload;
use crate::json::Json;
use crate::model::Kind;

#[derive(Debug, PartialEq)]
pub enum Health {
    Healthy,
    /// The text says what is still missing.
    Pending(String),
    Failed(String),
}

fn number(parent: &Json, key: &str) -> i64 {
    parent.get(key).as_i64().unwrap_or_default()
}

/// How many pods a restart has to bring up.
pub fn pods(stored: &StoredWorkload) -> i64 {
    match stored.kind {
        Kind::DEPLOYMENT | Kind::STATEFUL_SET => number(stored.object.get("spec"), "replicas"),
        Kind::DAEMON_SET => number(stored.object.get("status"), "desiredNumberScheduled"),
        _ => 0,
    }
}

pub fn of(stored: &StoredWorkload) -> Health {
    let (spec, status) = (stored.object.get("spec"), stored.object.get("status"));
    let (updated, available, all) = match stored.kind {
        Kind::DEPLOYMENT | Kind::STATEFUL_SET => {
            ("updatedReplicas", "availableReplicas", "replicas")
        }
        Kind::DAEMON_SET => (
            "updatedNumberScheduled",
            "numberAvailable",
            "currentNumberScheduled",
        ),
        _ => return Health::Healthy,
    };
    if number(status, "observedGeneration") < number(stored.object.get("metadata"), "generation") {
        return Health::Pending("its controller has not seen the change".into());
    }
    let wanted = pods(stored);
    let held_back = number(spec.at(&["updateStrategy", "rollingUpdate"]), "partition");
    let (updated, available, all) = (
        number(status, updated),
        number(status, available),
        number(status, all),
    );
    let missing = if updated < wanted - held_back {
        format!("{updated} of {} pods are new", wanted - held_back)
    } else if all > updated + held_back {
        format!(
            "{} of {all} pods are old, and stay until the new ones are available",
            all - updated
        )
    } else if available < wanted {
        format!("{available} of {wanted} pods are available")
    } else {
        return Health::Healthy;
    };
    let gave_up = |condition: &Json| condition.get("reason").text() == "ProgressDeadlineExceeded";
    if status.get("conditions").items().iter().any(gave_up) {
        Health::Failed(format!("its progress deadline has passed: {missing}"))
    } else {
        Health::Pending(missing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn health(kind: Kind, spec: &str, status: &str) -> String {
        let text = format!(
            "metadata: {{generation: 2}}\nspec: {spec}\nstatus: {{observedGeneration: 2, {status}}}"
        );
        let object = crate::cli::input::documents::parse(&text)
            .unwrap()
            .remove(0);
        format!("{:?}", of(&StoredWorkload { kind, object }))
    }

    #[test]
    fn a_deployment_is_healthy_once_only_new_pods_are_left_and_available() {
        let done = "replicas: 2, updatedReplicas: 2, availableReplicas: 2";
        for (status, expected) in [
            (done, "Healthy"),
            (
                &format!("{done}, observedGeneration: 1"),
                "has not seen the change",
            ),
            (
                &format!("{done}, updatedReplicas: 1"),
                "1 of 2 pods are new",
            ),
            (&format!("{done}, replicas: 3"), "1 of 3 pods are old"),
            (
                &format!("{done}, availableReplicas: 1"),
                "1 of 2 pods are available",
            ),
            ("conditions: [{reason: ProgressDeadlineExceeded}]", "Failed"),
        ] {
            let health = health(Kind::DEPLOYMENT, "{replicas: 2}", status);
            assert!(health.contains(expected), "{status}: {health}");
        }
    }

    #[test]
    fn a_partition_keeps_old_pods_and_a_daemon_set_counts_nodes() {
        let partitioned = "{replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}";
        let status = "replicas: 3, availableReplicas: 3";
        assert!(health(Kind::STATEFUL_SET, partitioned, status).contains("0 of 1 pods are new"));
        assert_eq!(
            health(
                Kind::STATEFUL_SET,
                partitioned,
                &format!("{status}, updatedReplicas: 1")
            ),
            "Healthy"
        );
        let status =
            "desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 2";
        assert!(health(Kind::DAEMON_SET, "{}", status).contains("0 of 2 pods are available"));
        assert_eq!(
            health(
                Kind::DAEMON_SET,
                "{}",
                &format!("{status}, numberAvailable: 2")
            ),
            "Healthy"
        );
    }
}
