//! k-means|| (Bahmani, Moseley, Vattani, Kumar and Vassilvitskii, 2012): k-means++ in a few passes.
//!
//! Each round adds 2k candidates, drawn by weight times squared distance from those before. The
//! paper admits each row by a coin whose bias needs the total cost, and so a pass of its own. Here
//! each row gets a random rank (Efraimidis and Spirakis, 2006) and the highest 2k are kept, which
//! draws without replacement in one pass, and merges.

use rand::RngExt;

use super::{MetricRows, Stats, Step, no_weight, repeat_to};
use crate::engine::TopRows;
use crate::{Data, KMeans, Metric, Model, Result, Run};

/// The rounds in memory, which the paper found to be enough.
const ROUNDS: usize = 5;

/// The `count` rows of one block that rank highest. Each block needs its own number, below 2⁴⁰,
/// and then gives the same rows however often it is run.
pub(crate) fn draw(
    candidates: Option<&Model>,
    count: usize,
    metric: Metric,
    data: &Data,
    block: u64,
    run: &Run,
) -> Result<TopRows> {
    let distances = match candidates {
        Some(model) => model.assign(data, run)?.squared_distances,
        None => data.check_cells().map(|()| vec![1.0; data.n_rows()])?,
    };
    let round = candidates.map_or(0, Model::n_clusters) as u64;
    let (view, mut random) = (MetricRows::new(data, metric, run)?, run.random(round << 40 | block));
    let mut drawn = TopRows::new(count);
    for (row, distance) in distances.into_iter().enumerate() {
        let (mass, uniform) = (view.weight(row) * distance, 1.0 - random.random::<f64>());
        // The divisor, -ln(uniform), is at least 1 - uniform, which spares most rows the logarithm.
        if mass >= drawn.bar() * (1.0 - uniform) {
            let rank = mass / (-uniform.ln()).max(f64::EPSILON);
            drawn.offer(rank, 0.0, 0, || view.entries(row));
        }
    }
    Ok(drawn)
}

/// `n_first` rows drawn by weight, and those of `rounds` more. `pass` gets the candidates so far and
/// the number to [`draw`] from all blocks, and returns those rows and their width.
pub(crate) fn candidates(
    n_clusters: usize,
    n_first: usize,
    rounds: usize,
    metric: Metric,
    mut pass: impl FnMut(Option<&Model>, usize) -> Result<(TopRows, usize)>,
) -> Result<Model> {
    let (drawn, n_cols) = pass(None, n_first)?;
    let mut cells: Vec<f64> = drawn.dense(n_cols).collect();
    if cells.is_empty() {
        return Err(no_weight());
    }
    for _ in 0..rounds {
        let so_far = Model::fitted(cells.clone(), n_cols, metric);
        cells.extend(pass(Some(&so_far), 2 * n_clusters)?.0.dense(n_cols));
    }
    Ok(Model::fitted(cells, n_cols, metric))
}

/// Clusters the candidates into starting centres, by the weight of the rows nearest to each, which
/// `weigh` sums. Some centres coincide if there were too few distinct rows.
pub(crate) fn reduce(
    candidates: &Model,
    n_clusters: usize,
    weigh: impl FnOnce(Step) -> Result<Stats>,
    run: &Run,
) -> Result<Model> {
    if candidates.n_clusters() <= n_clusters {
        return Ok(repeat_to(candidates, n_clusters));
    }
    let weights = weigh(Step::new(candidates.clone()))?.weights;
    let data = Data::new(candidates.centers(), candidates.n_cols())?.with_weights(&weights)?;
    Ok(KMeans::new(n_clusters).fit_by(candidates.metric(), &data, &run.unobserved())?.model)
}

/// Starting centres for rows in memory, as one block with this number.
pub(crate) fn seed(
    n_clusters: usize,
    metric: Metric,
    data: &Data,
    number: u64,
    run: &Run,
) -> Result<Model> {
    let mut round = 0;
    let candidates = candidates(n_clusters, 1, ROUNDS, metric, |so_far, count| {
        run.report("seeding", round, ROUNDS + 1, None);
        round += 1;
        Ok((draw(so_far, count, metric, data, number, run)?, data.n_cols()))
    })?;
    reduce(&candidates, n_clusters, |step| step.accumulate(data, run), run)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_drawn_by_weight_times_squared_distance() {
        let (values, weights) = ([0.0, 1.0, 2.0, 3.0, 9.0], [1.0, 27.0, 0.75, 1e-9, 0.0]);
        let data = Data::new(&values, 1).unwrap().with_weights(&weights).unwrap();
        let origin = Model::new(vec![0.0], 1, Metric::Euclidean).unwrap();
        let mut ones = 0;
        for block in 0..2000 {
            let drawn =
                draw(Some(&origin), 2, Metric::Euclidean, &data, block, &Run::new()).unwrap();
            let rows: Vec<f64> = drawn.dense(1).collect();
            assert!(rows == [1.0, 2.0] || rows == [2.0, 1.0]);
            ones += usize::from(rows[0] == 1.0);
        }
        // 27 against 0.75 × 4.
        assert!((1750..1850).contains(&ones), "{ones}");
    }
}
