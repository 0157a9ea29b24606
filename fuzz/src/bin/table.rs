//! A file of any format is refused, or else its numbers, dates and columns are read and clustered.

#![no_main]

use klump::Run;
use klump_table::ReadOptions;
use klump_workflow::{FitOptions, K, Table};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Two formats are known only by their names.
    let read = |name| Table::from_reader(name, bytes, &ReadOptions::default()).ok();
    let Some(table) = ["rows.fbin", "rows.fvecs", "rows"].into_iter().find_map(read) else {
        return;
    };
    let (options, run) = (
        FitOptions { k: Some(K::Exactly(2)), ..FitOptions::default() },
        Run::new().with_threads(1),
    );
    if let Ok(clustering) = klump_workflow::fit(&table, &options, &run) {
        clustering.summary.to_text(80);
        let again = clustering.pipeline.predict(&table, &[], None, &run).unwrap();
        assert_eq!(again.rows.labels, clustering.rows.labels);
    }
});
