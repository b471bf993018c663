#![no_main]

use fitout::k8s::image::Image;

libfuzzer_sys::fuzz_target!(|reference: &str| {
    // Spelt out in full, a reference must name the same place.
    if let Some(image) = Image::parse(reference).filter(|image| image.repository.len() < 240) {
        let full = format!(
            "{}/{}",
            image.registry,
            image.segments().collect::<Vec<_>>().join("/")
        );
        let again = Image::parse(&full).unwrap();
        assert!(again.registry == image.registry && again.segments().eq(image.segments()));
    }
});
