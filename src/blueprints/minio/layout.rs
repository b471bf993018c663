//! MinIO writes each pool's size onto its drives, so the endpoints of a pool that has run cannot change.

use super::pool::MAIN;
use crate::json::Json;

/// What a pool's endpoint says of its data. The scheme and the hosts' names are free to change.
#[derive(PartialEq)]
struct PoolLayout<'a> {
    servers: u32,
    /// The volumes and the folder in each.
    path: &'a str,
}

impl<'a> PoolLayout<'a> {
    fn of(endpoint: &'a str) -> Option<Self> {
        let (host, path) = match endpoint.split_once("://") {
            Some((_, address)) => address.split_at(address.find('/')?),
            None if endpoint.starts_with('/') => ("", endpoint),
            None => return None,
        };
        let servers = range_length(host).unwrap_or(1);
        Some(PoolLayout { servers, path })
    }
}

/// The length of the run such as `{0...3}` in a host's name.
fn range_length(host: &str) -> Option<u32> {
    let (range, _) = host.split_once('{')?.1.split_once('}')?;
    let (first, last) = range.split_once("...")?;
    let distance = last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)?;
    distance.checked_add(1)
}

/// The endpoints are the last arguments. There are none under the operator's sidecar.
fn pools(container: &Json) -> Vec<PoolLayout<'_>> {
    let arguments = container.get("args").items().iter().rev();
    let mut pools: Vec<_> = arguments
        .map_while(|argument| PoolLayout::of(argument.text()))
        .collect();
    pools.reverse();
    pools
}

/// Pools may be appended, or removed once they are decommissioned.
pub fn check(earlier_pod: &Json, main: &Json) -> Option<String> {
    let (earlier, wanted) = (
        pools(earlier_pod.get("containers").named(MAIN)),
        pools(main),
    );
    let mut remaining = earlier.iter();
    let only_removes = wanted.iter().all(|pool| remaining.any(|kept| kept == pool));
    if only_removes {
        return None;
    }
    let (was, is) = earlier.iter().zip(&wanted).find(|(was, is)| was != is)?;
    Some(format!(
        "would turn a pool of {} servers at {:?} into one of {} at {:?}, where MinIO cannot find its data; \
         restore the policy, and append a pool to grow",
        was.servers, was.path, is.servers, is.path
    ))
}
