//! A saved stream is refused, or else takes rows and answers a query.

#![no_main]

use klump::stream::State;
use klump::{Data, Run};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With a true checksum, so that the checks behind it are reached.
    let body = &bytes[..bytes.len().saturating_sub(4)];
    let sealed = [body, &crc32fast::hash(body).to_le_bytes()].concat();
    let Ok((mut state, _)) = State::from_bytes(&sealed) else { return };
    let (run, n_cols) = (Run::new().with_threads(1), state.shape().1);
    if n_cols <= 100 {
        let rows: Vec<f64> = (0..40 * n_cols).map(|cell| (cell * 37 % 101) as f64).collect();
        let _ = state.insert(&Data::new(&rows, n_cols).unwrap(), None, &run);
        let _ = state.model(&run);
        state.to_bytes(None);
    }
});
