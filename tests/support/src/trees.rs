//! Writing, editing and comparing objects in tests.

use fitout::json::Json;

pub fn yaml(text: &str) -> Json {
    // A key in front lets the text be any value, null too.
    let documents =
        fitout::cli::input::documents::parse(&format!("value:\n  {}", text.replace('\n', "\n  ")));
    documents.unwrap_or_else(|error| panic!("{error:#}: {text}"))[0]
        .get("value")
        .clone()
}

/// A copy with `value` (YAML) at a path of keys and indexes, separated by spaces. `null` removes a member.
pub fn with(object: &Json, path: &str, value: &str) -> Json {
    let mut edited = object.clone();
    let (parents, last) = path.rsplit_once(' ').unwrap_or(("", path));
    let parent =
        parents
            .split_whitespace()
            .fold(&mut edited, |node, step| match step.parse::<usize>() {
                Ok(index) => &mut node.items_mut()[index],
                Err(_) => node.entry(step),
            });
    parent.set(last, yaml(value));
    edited
}

pub fn new_image(object: &Json) -> Json {
    with(object, "spec template spec containers 0 image", "app:2")
}

/// Every value of `part` is in `whole`, and list items are in the same order.
pub fn contains(whole: &Json, part: &Json) -> bool {
    match part {
        Json::Object(members) => {
            whole.is_object()
                && members
                    .iter()
                    .all(|(key, value)| contains(whole.get(key), value))
        }
        Json::Array(items) => {
            let mut rest = whole.items().iter();
            items
                .iter()
                .all(|item| rest.any(|candidate| contains(candidate, item)))
        }
        _ => whole == part,
    }
}

pub fn names(list: &Json) -> Vec<&str> {
    list.items().iter().map(Json::name).collect()
}
