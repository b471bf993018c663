//! Workloads to judge, and the verdicts of rules on them.

use std::sync::Arc;

use fitout::admission::wire::{Review, Subject};
use fitout::admission::{Phase, Verdict, decide};
use fitout::json::Json;
use fitout::model::facts::NoCluster;
use fitout::model::{Kind, write_editable};
use fitout::policy::{Policy, PolicySet};
use serde_json::{Value, json};

pub const NAMESPACE: &str = "shop";
pub const NOW: &str = "2028-01-01T00:00:00Z";

pub fn policy(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "fitout.dev/v1alpha1", "kind": "ClusterWorkloadPolicy", "metadata": {"name": name}, "spec": spec})
}

/// Policies, asked without a server.
pub struct Judge(PolicySet);

impl Judge {
    pub fn of(policies: impl IntoIterator<Item = Value>) -> Judge {
        let compile = |policy: Value| {
            Arc::new(Policy::compile(&policy.into(), NAMESPACE).expect("a valid policy"))
        };
        Judge(PolicySet::new(policies.into_iter().map(compile)))
    }

    pub fn rules(rules: Value) -> Judge {
        Judge::of([policy("platform", json!({"rules": rules}))])
    }

    pub fn decide(&self, phase: Phase, review: &Value) -> Verdict {
        let body = review.to_string();
        let Subject::Workload(request) = Review::parse(body.as_bytes()).expect("a review").subject
        else {
            panic!("not a workload")
        };
        decide(
            phase,
            &request,
            &self.0,
            &NoCluster::at(NOW.parse().expect("a time")),
        )
        .expect("no fact is needed")
    }

    pub fn create(&self, object: &Value) -> Verdict {
        self.decide(Phase::Validate, &crate::review(NAMESPACE, object, None))
    }

    pub fn update(&self, old: &Value, new: &Value) -> Verdict {
        self.decide(Phase::Validate, &crate::review(NAMESPACE, new, Some(old)))
    }

    pub fn with_defaults(&self, object: &Value) -> Value {
        let mut result = Json::from(object.clone());
        if let Some(admitted) = self
            .decide(Phase::Mutate, &crate::review(NAMESPACE, object, None))
            .admitted
        {
            write_editable(
                Kind::of(&result).expect("a workload"),
                &admitted,
                &mut result,
            );
        }
        result.to_value()
    }
}

/// A Deployment, with this merged into its pod spec.
pub fn with_pod(fields: Value) -> Value {
    let mut object = crate::deployment("web");
    json_patch::merge(&mut object["spec"]["template"]["spec"], &fields);
    object
}

pub fn container(name: &str, fields: Value) -> Value {
    let mut container = json!({"name": name, "image": "example.com/app:1"});
    json_patch::merge(&mut container, &fields);
    container
}

/// A Deployment, with this merged into its one container.
pub fn with_container(fields: Value) -> Value {
    with_pod(json!({"containers": [container("app", fields)]}))
}

pub fn messages(verdict: &Verdict) -> Vec<String> {
    verdict.violations.iter().map(ToString::to_string).collect()
}

pub fn broken(verdict: &Verdict) -> Vec<&str> {
    verdict
        .violations
        .iter()
        .map(|violation| violation.rule.as_str())
        .collect()
}
