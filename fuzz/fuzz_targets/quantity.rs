#![no_main]

use fitout::k8s::quantity::Quantity;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(quantity) = text.parse::<Quantity>() {
        for quantity in [quantity, quantity.rounded_to_milli()] {
            let again: Quantity = quantity.to_string().parse().unwrap();
            assert_eq!(again.nanos(), quantity.nanos());
        }
    }
});
