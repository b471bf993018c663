//! The items of LimitRanges: what they fill into a container, and what they refuse.

use std::collections::BTreeSet;

use super::quantity::Quantity;
use super::resources::{Bound, nanos};
use crate::json::Json;

/// The default of the first item that has one. The fallbacks are the API server's, so a file gives the same.
pub fn default(ranges: &[Json], bound: Bound, name: &str) -> Option<Quantity> {
    let sources: &[&str] = match bound {
        Bound::Limit => &["default", "max"],
        Bound::Request => &["defaultRequest", "default", "max", "min"],
    };
    let mut for_containers = ranges
        .iter()
        .filter(|range| range.get("type").text() == "Container");
    for_containers.find_map(|range| {
        sources
            .iter()
            .find_map(|source| Quantity::of(range.at(&[source, name])).ok())
    })
}

/// The resources that an item speaks of.
pub fn resource_names(range: &Json) -> BTreeSet<&str> {
    let amounts = range
        .members()
        .iter()
        .flat_map(|(_, amounts)| amounts.members());
    amounts.map(|(name, _)| name.as_str()).collect()
}

/// Why an item refuses this request and limit, worded to follow the resource's name.
pub fn refusal(
    range: &Json,
    name: &str,
    request: Option<i128>,
    limit: Option<i128>,
) -> Option<&'static str> {
    let bound = |field| nanos(range.at(&[field, name]));
    let is_out_of_ratio = |ratio: i128| match request.zip(limit) {
        Some((request, limit)) if request > 0 => limit as f64 / request as f64 > ratio as f64 / 1e9,
        _ => true,
    };
    if bound("min").is_some_and(|least| request.is_none_or(|request| request < least)) {
        Some("would be below the minimum")
    } else if bound("max").is_some_and(|most| limit.is_none() || limit.max(request) > Some(most)) {
        Some("would be above the maximum")
    } else if request
        .zip(limit)
        .is_some_and(|(request, limit)| request > limit)
    {
        Some("would be above the default limit")
    } else if bound("maxLimitRequestRatio").is_some_and(is_out_of_ratio) {
        Some("would pass the ratio of limit to request")
    } else {
        None
    }
}
