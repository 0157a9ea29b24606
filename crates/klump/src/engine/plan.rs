//! Chooses precision and groups from the shape of the problem and from counted work. No timer is
//! involved, so the same input always takes the same path.

use klump_kernels::{
    Block, Bounds, Grouping, Isa, LANES, Packer, Panels, Precision, Rows, distances_to_point,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Prepared;
use super::thresholds::{BRUTE_FORCE_WORK, GROUP_WORK, I8_COLUMNS, PROBE_ROWS};
use crate::base::parallel;

/// How distances are skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Strategy {
    /// Bounds for as many groups of centres as pay: none, one (Hamerly) or many (Yinyang).
    Auto,
    /// No bounds: every row meets every centre in every pass.
    Lloyd,
    /// A bound for every eight centres, which are scored together.
    Elkan,
}

/// What the centres will be used for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Workload {
    OnePass,
    ExactPasses,
    ApproximatePasses,
}

/// Small problems take the `f32` search. Wide ones try 8 bits on a few rows, and keep them
/// if the exact checks cost less than they save.
pub(crate) fn precision(
    packer: &Packer,
    rows: &Rows,
    centers: &[f64],
    workload: Workload,
) -> Precision {
    let n_cols = rows.n_cols();
    let n_centers = centers.len() / n_cols;
    let limit = match workload {
        Workload::OnePass => 2 * BRUTE_FORCE_WORK,
        Workload::ExactPasses => BRUTE_FORCE_WORK,
        Workload::ApproximatePasses => BRUTE_FORCE_WORK / 2,
    } / if packer.isa().name() == "avx512" { 1 } else { 2 };
    if n_centers.next_multiple_of(4) * (n_cols + 2) <= limit {
        return Precision::F32;
    }
    if n_cols < I8_COLUMNS || rows.n_rows() < 16 * PROBE_ROWS {
        return Precision::I16;
    }
    let bytes = Packer::new(packer.isa(), packer.frame().clone(), Precision::I8);
    if bytes.precision() != Precision::I8 {
        return Precision::I16;
    }
    let mut panels = Panels::new(bytes, Grouping::plain(n_centers), centers.to_vec());
    panels.trust_rounding(workload == Workload::ApproximatePasses);
    let step = rows.n_rows() / PROBE_ROWS;
    let probe: Vec<u32> =
        (0..PROBE_ROWS).map(|i| rows.source_row(i * step + i % step) as u32).collect();
    let mut bounds = Bounds::default();
    bounds.reset(PROBE_ROWS, panels.grouping());
    let block = Block { rows: rows.select(&probe), range: 0..PROBE_ROWS, packed: None };
    let checks = bounds.search(&block, &panels, None).exact as f64 / PROBE_ROWS as f64;

    // In cycles per row. Bounds skip most products, but never a near-tie.
    let products = (n_centers.div_ceil(LANES) * n_cols) as f64 / 8.0;
    let (saved, per_check) = match workload {
        Workload::OnePass => (products, 0.25 * n_cols as f64 + 60.0),
        _ => (0.35 * products + 0.1 * n_cols as f64, 0.5 * n_cols as f64 + 80.0),
    };
    // Rows that are too large to keep at 16 bits would be packed again in every pass.
    let too_large = workload != Workload::OnePass && !Prepared::can_keep(packer, rows);
    if checks * per_check < saved + if too_large { 0.5 * n_cols as f64 } else { 0.0 } {
        Precision::I8
    } else {
        Precision::I16
    }
}

/// Puts nearby centres in one group, so that most rows are far from most groups.
pub(super) fn grouping(data: &Prepared, centers: &[f64], most_groups: usize) -> Grouping {
    let rows = Rows::new(centers, data.points.n_cols());
    let wanted = match data.space.strategy {
        Strategy::Lloyd => return Grouping::plain(rows.n_rows()),
        Strategy::Elkan => 8,
        Strategy::Auto => GROUP_WORK.div_ceil(data.space.packer.words() + 4).max(32),
    };
    let n_groups = (rows.n_rows() / wanted).clamp(1, most_groups);
    let group_len = Grouping::fitting(rows.n_rows().div_ceil(n_groups));
    let mut order: Vec<u32> = (0..rows.n_rows() as u32).collect();
    bisect(data.space.packer.isa(), rows, &mut order, group_len);
    Grouping::new(order, group_len)
}

/// The most groups for which every row can keep a lower bound.
pub(super) fn affordable_groups(data: &Prepared) -> usize {
    (data.spare_bytes() / (size_of::<f32>() * data.points.len()).max(1)).max(1)
}

/// Orders centres by recursive balanced 2-means, cutting only at multiples of `group_len`.
fn bisect(isa: Isa, centers: Rows, order: &mut [u32], group_len: usize) {
    if order.len() <= group_len {
        return;
    }
    let cut = order.len().div_ceil(group_len) / 2 * group_len;
    let distances = |order: &[u32], pole: &[f64]| {
        distances_to_point(isa, &centers.select(order), 0..order.len(), pole)
    };
    let mut keys = distances(order, &centers.gather([order[0] as usize]));
    for round in 0..3 {
        if round > 0 {
            let [near, far] = [&order[..cut], &order[cut..]]
                .map(|half| distances(order, &centers.select(half).mean()));
            keys = near.iter().zip(far).map(|(near, far)| near - far).collect();
        }
        let mut ranked: Vec<(f64, u32)> = keys.iter().copied().zip(order.iter().copied()).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        order.iter_mut().zip(ranked).for_each(|(slot, (_, center))| *slot = center);
    }
    let (cycles, (near, far)) = (order.len() * centers.n_cols(), order.split_at_mut(cut));
    let half = |order| move || bisect(isa, centers, order, group_len);
    parallel::join(cycles, half(near), half(far));
}

#[cfg(test)]
mod tests {
    use klump_kernels::Frame;

    use super::*;

    #[test]
    fn precision_follows_the_shape() {
        for isa in Isa::available() {
            // Each row lies on a centre, so there are no near-ties.
            let chosen = |n_rows: usize, n_cols: usize, k: usize| {
                let cell = |at: usize| ((at % (k * n_cols)) as f64).powi(2).sin();
                let values: Vec<f64> = (0..n_rows * n_cols).map(cell).collect();
                let rows = Rows::new(&values, n_cols);
                let packer = |precision| Packer::new(isa, Frame::new(&rows), precision);
                let centers = &values[..k * n_cols];
                let chosen =
                    precision(&packer(Precision::I16), &rows, centers, Workload::ExactPasses);
                (chosen, packer(Precision::I8).precision())
            };
            assert_eq!(chosen(2000, 8, 20).0, Precision::F32);
            assert_eq!(chosen(2000, 8, 44).0, Precision::I16);
            assert_eq!(chosen(2000, I8_COLUMNS - 1, 64).0, Precision::I16);
            assert_eq!(chosen(16 * PROBE_ROWS - 1, I8_COLUMNS, 64).0, Precision::I16);
            let (wide, narrowest) = chosen(16 * PROBE_ROWS, I8_COLUMNS, 64);
            assert_eq!(wide, narrowest);
        }
    }
}
