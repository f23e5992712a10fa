#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| crush_store::fuzz(data));
