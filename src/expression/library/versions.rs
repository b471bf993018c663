//! Semantic versions.

use crate::expression::failure::{Failure, Fallible};
use crate::expression::meter::Meter;
use crate::expression::value::Value::{self, *};

overloads! { meter;
    "semver(string) semver", [Text(text)] => version(text, false, meter)?;
    "semver(string, bool) semver", [Text(text), Bool(is_loose)] => version(text, *is_loose, meter)?;
    "isSemver(string) bool", [Text(text)] => Bool(parse(text, false).is_some());
    "isSemver(string, bool) bool", [Text(text), Bool(is_loose)] => Bool(parse(text, *is_loose).is_some());
    ".major(semver) int", [Version(version)] => Int(version.major as i64);
    ".minor(semver) int", [Version(version)] => Int(version.minor as i64);
    ".patch(semver) int", [Version(version)] => Int(version.patch as i64);
    ".compareTo(semver, semver) int", [Version(a), Version(b)] => Int(a.cmp_precedence(b) as i64);
    ".isLessThan(semver, semver) bool", [Version(a), Version(b)] => Bool(a.cmp_precedence(b).is_lt());
    ".isGreaterThan(semver, semver) bool", [Version(a), Version(b)] => Bool(a.cmp_precedence(b).is_gt());
}

fn version(text: &str, is_loose: bool, meter: &Meter) -> Fallible<Value> {
    meter.allocate(text.len())?;
    let invalid = Failure::Invalid("the string is not a semantic version");
    Ok(Version(parse(text, is_loose).ok_or(invalid)?.into()))
}

/// A loose version may start with `v`, pad its numbers with zeros, and leave out the minor and the patch.
fn parse(text: &str, is_loose: bool) -> Option<semver::Version> {
    if !is_loose {
        return text.parse().ok();
    }
    let unpadded = |part: &str| {
        let rest = part.trim_start_matches('0');
        let was_zero = rest.len() < part.len() && !rest.starts_with(|c: char| c.is_ascii_digit());
        format!("{}{rest}", if was_zero { "0" } else { "" })
    };
    let parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.');
    let mut parts = Vec::from_iter(parts.map(unpadded));
    parts.resize(3, "0".into());
    parts.join(".").parse().ok()
}
