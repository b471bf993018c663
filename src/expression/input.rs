//! The names by which an expression reads what it judges.

use crate::json::Json;

/// Gives the value of an input. It is asked only for those that an evaluation comes to.
pub trait Inputs {
    fn get(&self, input: Input) -> Json;
}

impl<F: Fn(Input) -> Json> Inputs for F {
    fn get(&self, input: Input) -> Json {
        self(input)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Object,
    Pod,
    Containers,
    Container,
    Volume,
    NamespaceObject,
    OldObject,
    Request,
    /// Stands for `namespaceObject` where only its name or labels are read, which need no fetching.
    LabelledNamespace,
}

impl Input {
    pub(super) const COUNT: usize = Input::LabelledNamespace as usize + 1;

    /// Those that an expression can name.
    pub(super) const ALL: [Input; 8] = [
        Input::Object,
        Input::Pod,
        Input::Containers,
        Input::Container,
        Input::Volume,
        Input::NamespaceObject,
        Input::OldObject,
        Input::Request,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Input::Object => "object",
            Input::Pod => "pod",
            Input::Containers => "containers",
            Input::Container => "container",
            Input::Volume => "volume",
            Input::NamespaceObject | Input::LabelledNamespace => "namespaceObject",
            Input::OldObject => "oldObject",
            Input::Request => "request",
        }
    }

    /// Why the input is refused in a place that does not have it.
    pub(super) fn restriction(self) -> &'static str {
        match self {
            Input::Container => "exists only under each: container and in containers[].fill",
            Input::Volume => "exists only under each: volume",
            Input::OldObject | Input::Request => {
                "cannot decide a default, which must come out the same for every request"
            }
            _ => "cannot be read here",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InputSet(u16);

/// This bit of a set says that `request.userInfo` is among what is read.
const USER: u16 = 1 << Input::COUNT;

impl InputSet {
    /// What a default may depend on.
    pub const WORKLOAD: InputSet = InputSet(0)
        .with(Input::Object)
        .with(Input::Pod)
        .with(Input::Containers)
        .with(Input::NamespaceObject);

    /// What a rule may depend on.
    pub const REVIEW: InputSet = InputSet::WORKLOAD
        .with(Input::OldObject)
        .with(Input::Request);

    #[must_use]
    pub const fn with(self, input: Input) -> InputSet {
        InputSet(self.0 | 1 << input as u8)
    }

    #[must_use]
    pub fn union(self, other: InputSet) -> InputSet {
        InputSet(self.0 | other.0)
    }

    pub fn contains(self, input: Input) -> bool {
        self.with(input) == self
    }

    pub fn reads_request(self) -> bool {
        self.contains(Input::Request) || self.contains(Input::OldObject)
    }

    #[must_use]
    pub(super) fn with_user(self) -> InputSet {
        InputSet(self.0 | USER)
    }

    pub fn reads_user(self) -> bool {
        self.0 & USER != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Input> {
        let inputs = Input::ALL.into_iter();
        inputs.filter(move |input| self.contains(*input))
    }
}
