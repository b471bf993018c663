//! What a text will cost once it is parsed.

/// About how many values a JSON text holds, an object or list with anything in it counting as four.
pub fn weight(text: &[u8]) -> usize {
    let (mut weight, mut at) = (0, 0);
    while let Some(byte) = text.get(at) {
        at += 1;
        match byte {
            b',' => weight += 1,
            b'{' | b'[' => {
                weight += if matches!(text.get(at), Some(b'}' | b']')) {
                    1
                } else {
                    4
                }
            }
            b'"' => loop {
                let rest = text.get(at..).unwrap_or_default();
                let Some(offset) = memchr::memchr2(b'"', b'\\', rest) else {
                    return weight;
                };
                at += offset + 1;
                if rest[offset] == b'"' {
                    break;
                }
                at += 1;
            },
            _ => {}
        }
    }
    weight
}

#[cfg(test)]
mod tests {
    use super::weight;

    #[test]
    fn only_structure_has_weight() {
        assert_eq!(weight(br#"{"a":[1,2],"b":{}}"#), 11);
        assert_eq!(weight(br#"["{[,\",\\",",,,"]"#), 5);
        assert_eq!(weight(br#"["cut off\"#), 4);
    }
}
