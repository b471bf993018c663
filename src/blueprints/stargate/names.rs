//! How K8ssandra turns Cassandra's free-form names into Kubernetes names. Existing objects carry these.

/// The runs of allowed characters, each trimmed to start as `starts` says and to end in a letter or digit.
fn runs(text: &str, inner: &str, starts: fn(char) -> bool) -> String {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !inner.contains(c))
        .map(|run| {
            run.trim_start_matches(|c| !starts(c))
                .trim_end_matches(|c: char| !c.is_ascii_alphanumeric())
        })
        .collect()
}

pub fn object_name(text: &str) -> String {
    runs(&text.to_lowercase().replace('_', "-"), "-", |c| {
        c.is_ascii_alphabetic()
    })
}

pub fn label_value(text: &str) -> String {
    runs(&text.replace(' ', ""), "-_.", |c| c.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn s1_an_object_name_keeps_the_runs_that_start_with_a_letter() {
        for (text, name) in [
            ("Test Cluster", "testcluster"),
            ("1cluster", "cluster"),
            ("my_Cluster-2", "my-cluster-2"),
            ("Cluster 1", "cluster"),
            ("a- b-", "ab"),
            ("ünï", "n"),
            ("123", ""),
        ] {
            assert_eq!(object_name(text), name, "{text}");
        }
        assert_eq!(object_name(&"a".repeat(100)).len(), 100);
    }

    #[test]
    fn s22_a_label_value_keeps_case_digits_and_inner_marks() {
        for (text, value) in [
            ("Test Cluster 1", "TestCluster1"),
            ("_a.b_c-", "a.b_c"),
            ("a-/-1b", "a1b"),
        ] {
            assert_eq!(label_value(text), value, "{text}");
        }
    }
}
