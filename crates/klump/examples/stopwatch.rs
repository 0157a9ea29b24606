//! Times one method or metric through the Rust interface, for `benchmarks/run width`.
//!
//! ```text
//! stopwatch ROWS N_COLS METHOD PARAMETERS    prints the milliseconds of fit, and of predict
//! stopwatch ROWS N_COLS METRIC LABELS        prints the milliseconds of the metric
//! ```
//!
//! `ROWS` holds native `f64` values, `PARAMETERS` is JSON, and `LABELS` holds two labellings of
//! the rows, one after the other, as native `u32` values.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use klump::metrics::{self, Agreement};
use klump::{Data, Metric, Run, catalog};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [rows, n_cols, name, rest] = &arguments[..] else {
        return Err("usage: stopwatch ROWS N_COLS METHOD PARAMETERS | METRIC LABELS".into());
    };
    let rows = read(rows, f64::from_ne_bytes)?;
    let (data, run) = (Data::new(&rows, n_cols.parse()?)?, Run::new());

    if let Ok(method) = catalog::find(name) {
        let algorithm = method.configure(serde_json::from_str(rest)?)?;
        let fit = timed(|| algorithm.fit(&data))?;
        if method.capabilities.predict {
            timed(|| fit.model.predict(&data))?;
        }
        return Ok(());
    }
    let labels = read(rest, u32::from_ne_bytes)?;
    let (truth, labels) = labels.split_at(data.n_rows());
    let agreement = |score: fn(&Agreement) -> f64| Ok(score(&Agreement::new(truth, labels)?));
    timed(|| match name.as_str() {
        "silhouette" => metrics::silhouette(&data, labels, Metric::Euclidean, &run),
        "calinski_harabasz" => metrics::calinski_harabasz(&data, labels, &run),
        "davies_bouldin" => metrics::davies_bouldin(&data, labels, &run),
        "rand" => agreement(Agreement::rand),
        "adjusted_rand" => agreement(Agreement::ari),
        "fowlkes_mallows" => agreement(Agreement::fowlkes_mallows),
        "mutual_info" => agreement(Agreement::mutual_information),
        "normalized_mutual_info" | "v_measure" => agreement(Agreement::nmi),
        "adjusted_mutual_info" => agreement(Agreement::ami),
        "homogeneity" => agreement(Agreement::homogeneity),
        "completeness" => agreement(Agreement::completeness),
        "pair_precision" => agreement(Agreement::pair_precision),
        "pair_recall" => agreement(Agreement::pair_recall),
        "purity" => agreement(Agreement::purity),
        "matching_accuracy" => Agreement::new(truth, labels)?.accuracy(),
        _ => Err(klump::Error::Parameter(format!("there is no method or metric {name:?}"))),
    })?;
    Ok(())
}

fn read<T, const N: usize>(path: &str, value: fn([u8; N]) -> T) -> std::io::Result<Vec<T>> {
    Ok(std::fs::read(path)?.as_chunks().0.iter().copied().map(value).collect())
}

/// Prints the least milliseconds of up to five calls. The first is often cold.
fn timed<T>(call: impl Fn() -> klump::Result<T>) -> klump::Result<T> {
    let mut times = Vec::new();
    loop {
        let start = Instant::now();
        let result = black_box(call()?);
        times.push(start.elapsed());
        let patience = Duration::from_millis(if times.len() > 1 { 150 } else { 1000 });
        if times.len() == 5 || times.iter().sum::<Duration>() > patience {
            println!("{}", 1e3 * times.into_iter().min().unwrap_or_default().as_secs_f64());
            return Ok(result);
        }
    }
}
