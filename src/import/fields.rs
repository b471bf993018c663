//! Fields of a workload as CEL reads them, with their types.

use k8s_openapi::api::core::v1::PodTemplateSpec;

use super::formula::Formula;
use super::literal;
use super::reason::{Converted, demand};
use crate::json::Json;
use crate::k8s::{fragment, shape};
use crate::{array, object};

/// In a path, this stands for any item of a list.
const ITEM: &str = "[]";
const RESERVED_WORDS: &str = "as break const continue else false for function if import in let loop null \
                              package return true var void while";
/// The numbers in a workload's own spec, outside its pod template.
const WORKLOAD_NUMBERS: &str = "replicas minReadySeconds revisionHistoryLimit progressDeadlineSeconds \
    backoffLimit ttlSecondsAfterFinished parallelism completions startingDeadlineSeconds \
    successfulJobsHistoryLimit failedJobsHistoryLimit";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Text,
    Bool,
    Integer,
    List,
    Map,
    /// A field outside the pod template, or one that takes both numbers and text.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    /// An expression that binds as tightly as a call.
    pub cel: String,
    pub sort: Sort,
    path: Vec<String>,
}

impl Operand {
    /// A workload or a Pod.
    pub fn object(cel: &str) -> Operand {
        Operand::computed(cel, Sort::Map)
    }

    pub fn computed(cel: impl Into<String>, sort: Sort) -> Operand {
        let (cel, path) = (cel.into(), Vec::new());
        Operand { cel, sort, path }
    }

    fn step(&self, key: &str, cel: String) -> Operand {
        let path = [&self.path[..], &[key.into()]].concat();
        let sort = sort_at(&path);
        Operand { cel, sort, path }
    }

    /// Whether the member is there, and the member.
    pub fn member(&self, key: &str) -> (Formula, Operand) {
        let (is_present, cel) = if is_identifier(key) {
            let cel = format!("{}.{key}", self.cel);
            (Formula::call(format!("has({cel})")), cel)
        } else {
            let key = literal::text(key);
            let cel = format!("{}[{key}]", self.cel);
            (Formula::compare(&key, "in", &self.cel), cel)
        };
        let member = self.step(key, cel);
        if is_required(&member.path) || member.cel == "pod.spec.containers" {
            (Formula::TRUE, member)
        } else {
            (is_present, member)
        }
    }

    /// As [`Self::member`], for a key that a foreign policy gives.
    pub fn visible_member(&self, key: &str) -> Converted<(Formula, Operand)> {
        let is_hidden = matches!(
            (self.key(), key),
            ("", "status") | ("metadata", "managedFields")
        );
        demand(
            !is_hidden,
            format!("it reads {key}, which fitout does not see"),
        )?;
        Ok(self.member(key))
    }

    /// An item of this list, which the expression `cel` gives.
    pub fn item(&self, cel: impl Into<String>) -> Operand {
        self.step(ITEM, cel.into())
    }

    /// What to call an item of this list.
    pub fn item_name(&self) -> &'static str {
        match self.key() {
            key if shape::is_container_list(key) => "container",
            "volumes" => "volume",
            "volumeMounts" => "mount",
            "ports" => "port",
            "env" => "variable",
            _ => "item",
        }
    }

    pub fn key(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// The containers of all three lists, if this is the spec of `pod`.
    pub fn all_containers(&self) -> Option<Operand> {
        (self.cel == "pod.spec").then(|| self.step("containers", "containers".into()))
    }

    /// The expression for this scalar as a string.
    pub fn as_text(&self) -> String {
        match self.sort {
            Sort::Text => self.cel.clone(),
            _ => format!("string({})", self.cel),
        }
    }

    /// Whether this scalar is a quantity that compares so with another. `operator` is not `!=`.
    pub fn compare_as_quantity(&self, operator: &str, quantity: &str) -> Formula {
        if let (Sort::Integer, Ok(number)) = (self.sort, quantity.parse::<i64>()) {
            return Formula::compare(&self.cel, operator, &number.to_string());
        }
        let (own, other) = (self.as_text(), literal::text(quantity));
        let order = format!("quantity({own}).compareTo(quantity({other}))");
        Formula::call(format!("isQuantity({own})")) & Formula::compare(&order, operator, "0")
    }
}

pub fn is_identifier(key: &str) -> bool {
    key.starts_with(|first: char| first.is_ascii_alphabetic())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !RESERVED_WORDS.split_whitespace().any(|word| word == key)
}

/// Whether the API server gives every object that has the field's parent the field too.
fn is_required(path: &[String]) -> bool {
    match Vec::from_iter(path.iter().map(String::as_str))[..] {
        ["kind" | "apiVersion" | "metadata" | "spec"] | ["metadata", "name" | "namespace"] => true,
        [.., "template" | "jobTemplate", "spec"] => true,
        [.., "template", "spec", "containers"] => true,
        [.., list, ITEM, "name"] => {
            shape::is_container_list(list) || matches!(list, "volumes" | "env" | "volumeMounts")
        }
        [.., list, ITEM, "image"] => shape::is_container_list(list),
        [.., "volumeMounts", ITEM, "mountPath"] | [.., "hostPath", "path"] => true,
        _ => false,
    }
}

/// Finds a field's type by trying which values Kubernetes' own type for a pod template takes there.
fn sort_at(path: &[String]) -> Sort {
    let start = path.iter().rposition(|key| key == "template");
    let is_in_template = start.is_some_and(|at| at > 0 && path[at - 1] == "spec");
    let in_template = &path[start.filter(|_| is_in_template).map_or(0, |at| at + 1)..];
    let takes = |sample: Json| {
        let wrap = |inner: Json, key: &String| match key.as_str() {
            ITEM => array![inner],
            key => object! {key => inner},
        };
        let template = in_template.iter().rev().fold(sample, wrap);
        fragment::try_decode::<PodTemplateSpec>(&template).is_ok()
    };
    let samples = [
        (Sort::Text, Json::from("1")),
        (Sort::Bool, true.into()),
        (Sort::Integer, 1.into()),
        (Sort::List, array![]),
        (Sort::Map, object! {}),
    ];
    let mut taken = Vec::from(samples);
    taken.retain(|(_, sample)| takes(sample.clone()));
    let keys = Vec::from_iter(path.iter().map(String::as_str));
    match (&taken[..], &keys[..]) {
        // The API server writes a quantity as text, whatever it was given.
        (_, [.., list, _]) if shape::is_resource_list(list) => Sort::Text,
        ([(sort, _)], _) => *sort,
        (_, ["kind" | "apiVersion"]) => Sort::Text,
        (_, ["spec", "jobTemplate"] | ["spec", "jobTemplate", "spec"]) => Sort::Map,
        (_, [.., "spec", key]) if WORKLOAD_NUMBERS.split_whitespace().any(|n| n == *key) => {
            Sort::Integer
        }
        _ => Sort::Unknown,
    }
}
