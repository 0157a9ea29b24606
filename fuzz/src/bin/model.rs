//! A model file is refused, or else labels rows and can be saved again.

#![no_main]

use klump::{Data, ModelFile, Run};
use klump_workflow::{Pipeline, Table};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With a true checksum, so that the checks behind it are reached.
    let body = &bytes[..bytes.len().saturating_sub(4)];
    let sealed = [body, &crc32fast::hash(body).to_le_bytes()].concat();
    let Ok(file) = ModelFile::from_bytes(&sealed) else { return };
    let (run, n_cols) = (Run::new().with_threads(1), file.model.n_cols());
    let rows: Vec<f64> = (0..2 * n_cols).map(|cell| cell as f64).collect();
    let rows = Data::new(&rows, n_cols).unwrap();
    if let Ok(labels) = file.model.predict_with(&rows, &run) {
        assert!(labels.iter().all(|&label| (label as usize) < file.model.n_clusters()));
    }
    let _ = (file.model.memberships(&rows, &run), file.model.transform(&rows, &run));
    ModelFile::from_bytes(&file.to_bytes().unwrap()).unwrap();

    let names = file.columns.clone().unwrap_or_default();
    let csv = format!("{}\n{}\n", names.join(","), vec!["1"; names.len()].join(","));
    let table = Table::from_reader("rows.csv", csv.as_bytes(), &Default::default());
    if let (Ok(pipeline), Ok(table)) = (Pipeline::from_file(file), table) {
        let _ = pipeline.predict(&table, &[], None, &run);
    }
});
