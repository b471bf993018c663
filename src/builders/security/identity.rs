//! Who a container runs as, and telling the author when that changes.

use std::collections::HashSet;

use crate::engine::draft::{Draft, Rank};
use crate::engine::record;
use crate::json::{Json, NULL};
use crate::k8s::pod::{self, Container};
use crate::model::path::{SECURITY_CONTEXT, TEMPLATE};
use crate::model::{Effect, ImageRef, ImageUser, KeyPath, NoAnswer};

/// How many containers a warning names.
const NAMED: usize = 3;

/// What is certain of the user that a container runs as.
#[derive(Clone, Copy, PartialEq)]
pub enum Identity {
    /// It is a number other than 0, so the kubelet can check `runAsNonRoot`.
    Number,
    /// It is a name other than root, which the kubelet cannot check.
    Name,
    MayBeRoot,
}

impl Identity {
    /// Notes why, if a registry could have vouched for the container and did not.
    pub fn of(draft: &mut Draft, container: Container) -> Identity {
        if draft.platform_assigns_ids
            || container.effective(draft.pod(), "runAsUser").is_set()
            || is_promised_non_root(draft, container)
        {
            return Identity::Number;
        }
        let (identity, effect, reason) = match image_user(draft, container) {
            ImageUser::Number(_) => return Identity::Number,
            ImageUser::Unknown(NoAnswer::NotAsked) => return Identity::MayBeRoot,
            ImageUser::Name(_) => (
                Identity::Name,
                Effect::StoodBack,
                "the image's user is a name, which the kubelet cannot check; set runAsUser".into(),
            ),
            ImageUser::Root => (
                Identity::MayBeRoot,
                Effect::LeftRoot,
                "the image runs as root".into(),
            ),
            ImageUser::Unknown(why) => match earlier_identity(draft, container) {
                Identity::MayBeRoot => (
                    Identity::MayBeRoot,
                    Effect::LeftRoot,
                    format!("the image's user is not known, since {why}"),
                ),
                earlier => return earlier,
            },
        };
        if draft.inputs().looks_up_images {
            draft.note(
                KeyPath::in_container(container, &[SECURITY_CONTEXT, "runAsNonRoot"]),
                effect,
                reason,
            );
        }
        identity
    }
}

pub fn image_user(draft: &Draft, container: Container) -> ImageUser {
    let image = ImageRef::new(container.get("image").text(), draft.pod());
    if draft.inputs().looks_up_images {
        draft.facts().image_user(image)
    } else {
        draft
            .facts()
            .cached_image_user(image)
            .unwrap_or(ImageUser::Unknown(NoAnswer::Unavailable))
    }
}

/// What the hardening of the same image showed before, so that a registry's outage removes none.
fn earlier_identity(draft: &Draft, container: Container) -> Identity {
    let pod = previous_pod(draft);
    let Some(earlier) = draft
        .lookups()
        .container(pod, container.name())
        .filter(|earlier| earlier.get("image") == container.get("image"))
    else {
        return Identity::MayBeRoot;
    };
    let drops_all = |container: Container| {
        container
            .json
            .at(&[SECURITY_CONTEXT, "capabilities", "drop"])
            .items()
            .contains(&"ALL".into())
    };
    if earlier.effective(pod, "runAsUser").is_set() {
        Identity::MayBeRoot
    } else if earlier.effective(pod, "runAsNonRoot").is_true() {
        Identity::Number
    } else if drops_all(earlier) && !drops_all(container) {
        Identity::Name
    } else {
        Identity::MayBeRoot
    }
}

/// The author's word on the pod is for their own containers. They know nothing of an injected one's image.
fn is_promised_non_root(draft: &Draft, container: Container) -> bool {
    let own = container.get(SECURITY_CONTEXT).get("runAsNonRoot");
    let on_pod = || draft.authors_pod().at(&[SECURITY_CONTEXT, "runAsNonRoot"]);
    let is_filled = || {
        draft.has_filled(&KeyPath::in_container(
            container,
            &[SECURITY_CONTEXT, "runAsNonRoot"],
        ))
    };
    own.is_true() && !is_filled()
        || own.is_null() && !draft.is_injected(container.name()) && on_pod().is_true()
}

/// Whether the author or an earlier policy has chosen the container's user. A held one is nobody's choice.
pub fn has_chosen_user(draft: &Draft, container: Container) -> bool {
    const USER: [&str; 2] = [SECURITY_CONTEXT, "runAsUser"];
    container.json.at(&USER).is_set() && !draft.holds(&KeyPath::in_container(container, &USER))
        || draft.pod().at(&USER).is_set() && !draft.holds(&KeyPath::in_pod(&USER))
        || is_promised_non_root(draft, container)
}

fn previous_pod<'a>(draft: &Draft<'a>) -> &'a Json {
    draft.inputs().previous.at(&[TEMPLATE, "spec"])
}

/// The user of this container in the previous version of the pod, or null.
fn previous_user<'a>(draft: &Draft<'a>, container: Container) -> &'a Json {
    let pod = previous_pod(draft);
    let found = draft.lookups().container(pod, container.name());
    found.map_or(&NULL, |found| found.effective(pod, "runAsUser"))
}

/// The user that this container has by now, or null. No container may have been added since it was read.
pub fn present_user<'d>(draft: &'d Draft, container: Container) -> &'d Json {
    let json = &draft.pod().get(container.list.field()).items()[container.index];
    Container {
        list: container.list,
        index: container.index,
        json,
    }
    .effective(draft.pod(), "runAsUser")
}

/// Warns of the author's containers that run as `user` for the first time (promise 2).
pub fn announce(draft: &mut Draft, given: &[Container], user: i64) {
    let is_new = |container: &&Container| {
        !draft.is_injected(container.name())
            && previous_user(draft, **container).as_i64() != Some(user)
            && present_user(draft, **container).as_i64() == Some(user)
    };
    let new: Vec<_> = given.iter().filter(is_new).collect();
    let Some(first) = new.first() else { return };
    let describe = |container: &&Container| match image_user(draft, **container) {
        ImageUser::Number(own) if own != user => {
            format!("{:?} (its image has {own})", container.name())
        }
        ImageUser::Name(own) => {
            format!("{:?} (its image has {:?})", container.name(), own.as_str())
        }
        _ => format!("{:?}", container.name()),
    };
    let mut names: Vec<_> = new.iter().take(NAMED).map(describe).collect();
    if new.len() > NAMED {
        names.push(format!("{} more", new.len() - NAMED));
    }
    let reason = format!(
        "user {user} goes to {}; to keep an image's user, set it as runAsUser (0 for root)",
        names.join(", ")
    );
    let place = if draft.pod().at(&[SECURITY_CONTEXT, "runAsUser"]).is_set() {
        KeyPath::in_pod(&[])
    } else {
        KeyPath::in_container(**first, &[])
    };
    draft.note(
        place.join(&[SECURITY_CONTEXT, "runAsUser"]),
        Effect::Filled,
        reason,
    );
}

/// Warns of each user of ours whose going hands a container back to its image's user.
pub fn warn_of_withdrawn_users(draft: &mut Draft) {
    let pod = draft.pod().clone();
    let loses_user = |container: &Container| {
        container.effective(&pod, "runAsUser").is_null()
            && previous_user(draft, *container).is_set()
    };
    let losers: HashSet<&str> = pod::containers(&pod)
        .filter(loses_user)
        .map(Container::name)
        .collect();
    if losers.is_empty() {
        return;
    }
    for addition in record::additions(draft.inputs().previous) {
        let mattered = addition
            .path
            .container()
            .is_none_or(|place| losers.contains(place.name.as_str()));
        if mattered && addition.path.security_field() == Some("runAsUser") {
            draft.set_current_policy(&addition.policy, Rank::Kept);
            let reason = format!(
                "the image's own user, who may be root, takes over; to keep user {}, name it as runAsUser",
                addition.value
            );
            draft.note(addition.path, Effect::Withdrawn, reason);
        }
    }
}
