//! Whether a workload's pods are all new and available, by its controller's own account.

use crate::cli::input::live::Stored;
use crate::json::Json;
use crate::model::Kind;

#[derive(Debug, PartialEq)]
pub enum Health {
    Healthy,
    /// With what is still missing.
    Pending(String),
    Failed(String),
}

fn number(parent: &Json, key: &str) -> i64 {
    parent.get(key).as_i64().unwrap_or_default()
}

/// How many pods a restart has to bring up.
pub fn pods(stored: &Stored) -> i64 {
    match stored.kind {
        Kind::Deployment | Kind::StatefulSet => number(stored.object.get("spec"), "replicas"),
        Kind::DaemonSet => number(stored.object.get("status"), "desiredNumberScheduled"),
        Kind::CronJob | Kind::Job => 0,
    }
}

pub fn of(stored: &Stored) -> Health {
    let (spec, status) = (stored.object.get("spec"), stored.object.get("status"));
    let (updated, available, all) = match stored.kind {
        Kind::CronJob | Kind::Job => return Health::Healthy,
        Kind::Deployment | Kind::StatefulSet => {
            ("updatedReplicas", "availableReplicas", "replicas")
        }
        Kind::DaemonSet => (
            "updatedNumberScheduled",
            "numberAvailable",
            "currentNumberScheduled",
        ),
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
    match status.get("conditions").items().iter().any(gave_up) {
        true => Health::Failed(format!("its progress deadline has passed: {missing}")),
        false => Health::Pending(missing),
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
        format!("{:?}", of(&Stored { kind, object }))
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
            let health = health(Kind::Deployment, "{replicas: 2}", status);
            assert!(health.contains(expected), "{status}: {health}");
        }
    }

    #[test]
    fn a_partition_keeps_old_pods_and_a_daemon_set_counts_nodes() {
        let partitioned = "{replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}";
        let status = "replicas: 3, availableReplicas: 3";
        assert!(health(Kind::StatefulSet, partitioned, status).contains("0 of 1 pods are new"));
        assert_eq!(
            health(
                Kind::StatefulSet,
                partitioned,
                &format!("{status}, updatedReplicas: 1")
            ),
            "Healthy"
        );
        let status =
            "desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 2";
        assert!(health(Kind::DaemonSet, "{}", status).contains("0 of 2 pods are available"));
        assert_eq!(
            health(
                Kind::DaemonSet,
                "{}",
                &format!("{status}, numberAvailable: 2")
            ),
            "Healthy"
        );
    }
}
