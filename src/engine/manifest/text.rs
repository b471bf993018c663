//! Comparing two manifests without parsing them, which would cost more than all the rest of a decision.

/// The keys whose values say which item, or which manager, a field belongs to.
const IDENTITIES: [&[u8]; 14] = [
    b"name",
    b"mountPath",
    b"devicePath",
    b"protocol",
    b"ip",
    b"topologyKey",
    b"key",
    b"effect",
    b"resourceName",
    b"conditionType",
    b"uid",
    b"manager",
    b"operation",
    b"subresource",
];

/// True if two pieces of compact JSON, plain or quoted once, differ at most in the string values of ordinary keys.
/// False means only that this could not be shown.
pub fn only_values_differ(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    loop {
        let same = common_prefix(a, b);
        if same == a.len() && same == b.len() {
            return true;
        }
        let Some(start) = memchr::memrchr(b'"', &a[..same]).map(|quote| quote + 1) else {
            return false;
        };
        let mut quotes = [&b"\""[..], b"\\\""].into_iter();
        let Some(quote) = quotes.find(|quote| opens_ordinary_value(&a[..start], quote)) else {
            return false;
        };
        let Some(rests) = after_value(&a[start..], quote).zip(after_value(&b[start..], quote))
        else {
            return false;
        };
        (a, b) = rests;
    }
}

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let blocks = a
        .as_chunks::<32>()
        .0
        .iter()
        .zip(b.as_chunks::<32>().0)
        .take_while(|(a, b)| a == b)
        .count()
        * 32;
    blocks
        + a[blocks..]
            .iter()
            .zip(&b[blocks..])
            .take_while(|(a, b)| a == b)
            .count()
}

/// Whether the text ends in `"key":"`, with `quote` for each quote.
fn opens_ordinary_value(text: &[u8], quote: &[u8]) -> bool {
    let key = || {
        text.strip_suffix(quote)?
            .strip_suffix(b":")?
            .strip_suffix(quote)?
            .rsplit(|byte| *byte == b'"')
            .next()
    };
    key().is_some_and(|key| !key.contains(&b'\\') && !IDENTITIES.contains(&key))
}

/// What follows a value that has no escape in it.
fn after_value<'t>(text: &'t [u8], quote: &[u8]) -> Option<&'t [u8]> {
    text[memchr::memchr2(b'"', b'\\', text)?..].strip_prefix(quote)
}

#[cfg(test)]
mod tests {
    use super::only_values_differ;

    #[test]
    fn only_a_change_of_ordinary_string_values_is_passed_over() {
        let manifest = r#"{"labels":{"v":"1"},"containers":[{"image":"a:1","name":"app","port":1,"drop":["A"],"note":"x"}]}"#;
        for (from, to, passed) in [
            ("1\"", "1.20\"", true),
            ("a:1", "", true),
            ("app", "api", false),
            ("\"v\"", "\"w\"", false),
            ("\"port\":1", "\"port\":2", false),
            ("\"A\"", "\"B\"", false),
            ("\"x\"", "\"x\",\"more\":\"y\"", false),
            ("\"x\"", "{\"a\":\"x\"}", false),
            ("\"x\"", "\"x\\\"\"", false),
        ] {
            let changed = manifest.replace(from, to);
            assert_eq!(only_values_differ(manifest, &changed), passed, "{changed}");
            let [a, b] = [manifest, &changed].map(|text| serde_json::to_string(text).unwrap());
            assert_eq!(only_values_differ(&a, &b), passed, "{b}");
        }
    }
}
