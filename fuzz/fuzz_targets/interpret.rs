#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| passwatch::fuzz_interpreter(text));
