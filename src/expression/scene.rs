//! The inputs of expressions, taken from a review.

use super::evaluate::Evaluation;
use super::input::{Input, Inputs};
use crate::json::Json;
use crate::model::budget::Share;
use crate::model::facts::Facts;
use crate::model::view::{Occasion, View};
use crate::{array, object};

/// One version of a workload, with all that an expression may know beside it.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub view: &'a View<'a>,
    pub facts: &'a Facts<'a>,
    /// Without one, the workload is being created by nobody in particular.
    pub occasion: Option<&'a Occasion<'a>>,
}

impl Scene<'_> {
    pub fn evaluation(&self, share: Share) -> Evaluation<'_> {
        Evaluation::new(self, self.facts.budget.of(share))
    }

    fn old(&self) -> Option<&View<'_>> {
        self.occasion?.old.as_ref()
    }

    fn request(&self) -> Json {
        let workload = self.view.workload();
        let (group, version) = (workload.kind.group(), workload.kind.version());
        let user = self
            .occasion
            .and_then(|occasion| occasion.user?.parse().ok());
        object! {
            "operation" => if self.old().is_some() { "UPDATE" } else { "CREATE" },
            "name" => workload.name(),
            "namespace" => self.facts.namespace,
            "kind" => object! {"group" => group, "version" => version, "kind" => workload.kind.name()},
            "resource" => object! {"group" => group, "version" => version, "resource" => workload.kind.plural()},
            "userInfo" => user.unwrap_or_else(|| object! {"username" => "", "groups" => array![]}),
        }
    }

    fn namespace(&self, annotations: Json) -> Json {
        let metadata = object! {
            "name" => self.facts.namespace,
            "labels" => self.facts.namespace_labels(),
            "annotations" => annotations,
        };
        object! {"metadata" => metadata}
    }
}

impl Inputs for Scene<'_> {
    fn get(&self, input: Input) -> Json {
        match input {
            Input::Object => self.view.object().clone(),
            Input::Pod => self.view.pod().clone(),
            Input::Containers => self.view.containers().clone(),
            Input::NamespaceObject => self.namespace(self.facts.namespace_annotations()),
            Input::LabelledNamespace => self.namespace(Json::Null),
            Input::OldObject => self.old().map(View::object).into(),
            Input::Request => self.request(),
            // Whoever loops over these sets each in turn.
            Input::Container | Input::Volume => Json::Null,
        }
    }
}
