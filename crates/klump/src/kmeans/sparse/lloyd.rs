//! Lloyd's steps on sparse rows, in `f64`, and the finished fit.

use std::sync::Arc;

use klump_kernels::TermTable;

use super::Start;
use crate::data::sparse::{Columns, Points};
use crate::engine::sparse::{Centers, column_squares};
use crate::engine::{Goal, ROUNDED_MEANS, Reseeding, Shift};
use crate::result::numbering::order_by_size;
use crate::{Assignment, Fit, Metric, Model, Partition, Result, Run, Stop};

pub(super) struct Lloyd<'a> {
    points: &'a Points<'a>,
    centers: Centers,
    /// Its distances are missing until the first pass.
    assignment: Assignment,
    /// Whether the numbers of the clusters decided any label.
    tied: bool,
    inertia: f64,
    n_iter: usize,
    run: &'a Run,
}

impl<'a> Lloyd<'a> {
    /// Continues from labels that took `n_iter` passes to find.
    pub fn from_labels(
        points: &'a Points,
        centers: Centers,
        labels: Vec<u32>,
        n_iter: usize,
        run: &'a Run,
    ) -> Self {
        let assignment = Assignment { labels, squared_distances: Vec::new() };
        Self { points, centers, assignment, tied: false, inertia: f64::INFINITY, n_iter, run }
    }

    pub fn from_centers(points: &'a Points, centers: Centers, run: &'a Run) -> Result<Self> {
        let mut lloyd = Self::from_labels(points, centers, Vec::new(), 1, run);
        lloyd.assign().map(|_| lloyd)
    }

    /// Starts with a centre on each of `rows`.
    pub fn on_rows(
        points: &'a Points,
        columns: Arc<Columns>,
        rows: &[usize],
        run: &'a Run,
    ) -> Result<Self> {
        let mut centers = Centers::zeros(columns.clone(), rows.len());
        centers.edit(|table| {
            place(table, points, &columns, rows.iter().copied().enumerate());
            if points.is_f32() {
                round(table);
            }
        });
        Self::from_centers(points, centers, run)
    }

    /// Ends with the labels and the inertia of the last centres.
    pub fn converge(&mut self, goal: Goal, max_iter: usize) -> Result<Stop> {
        // Centres of `f32` rows are reported as `f32`, and the labels must be true to those. Only
        // from given centres is that put off to the end, to take the steps of a plain `f64` loop.
        let always_final = self.assignment.squared_distances.is_empty() || !self.points.is_f32();
        let mut reseeding = Reseeding::Allowed;
        // Once there is a reason to stop, further steps only round centres or fill empty clusters.
        let mut stop = None;
        loop {
            let before = self.inertia;
            if self.has_empty_cluster() && reseeding == Reseeding::Allowed {
                reseeding = Reseeding::OnTrial(before);
            }
            if self.update(goal) {
                stop = Some(Stop::Converged);
            } else if self.n_iter >= max_iter {
                stop = stop.or(Some(Stop::MaxIter));
            }
            let is_final = always_final || stop.is_some();
            let moved = self.reassign(is_final)?;
            self.run.report("all rows", self.n_iter, max_iter, Some(self.inertia));
            self.n_iter += usize::from(stop.is_none());

            let may_reseed = reseeding.allows(self.inertia);
            let gained_little =
                matches!(goal, Goal::Gain(gain) if before - self.inertia <= gain * self.inertia);
            if moved == 0 || gained_little || !may_reseed {
                stop = Some(Stop::Converged);
            }
            if let Some(stop) = stop.filter(|_| is_final)
                && !(may_reseed && self.inertia > 0.0 && self.has_empty_cluster())
            {
                return Ok(stop);
            }
        }
    }

    /// Assigns the rows to new means, which get the precision of the rows if they may be the last.
    fn reassign(&mut self, is_final: bool) -> Result<usize> {
        if is_final && self.points.is_f32() {
            self.centers.edit(round);
        }
        let moved = self.assign()?;
        Ok(if self.refine_means() { moved + self.assign()? } else { moved })
    }

    fn has_empty_cluster(&self) -> bool {
        self.cluster_weights().contains(&0.0)
    }

    /// Returns how many rows of positive weight changed cluster.
    fn assign(&mut self) -> Result<usize> {
        let old = std::mem::take(&mut self.assignment.labels);
        (self.assignment, self.tied) = self.centers.assign(self.points, self.run)?;
        self.inertia = (0..self.points.len()).map(|row| self.cost(row)).sum();
        let moved = |&row: &usize| old.get(row) != Some(&self.assignment.labels[row]);
        Ok(self.points.weighted_rows().filter(moved).count())
    }

    fn cost(&self, row: usize) -> f64 {
        self.points.weight(row) * self.assignment.squared_distances.get(row).unwrap_or(&1.0)
    }

    fn cluster_weights(&self) -> Vec<f64> {
        let mut weights = vec![0.0; self.centers.len()];
        for (row, &label) in self.assignment.labels.iter().enumerate() {
            weights[label as usize] += self.points.weight(row);
        }
        weights
    }

    /// Moves each centre to the mean of its rows or, if it has none, onto one of the rows that
    /// cost most. Returns whether `goal` is a shift and was met.
    fn update(&mut self, goal: Goal) -> bool {
        let (points, columns) = (self.points, self.centers.columns.clone());
        let weights = self.cluster_weights();
        let old = matches!(goal, Goal::Shift(tol) if tol > 0.0 && self.inertia.is_finite())
            .then(|| self.centers.table().cells().to_vec());
        let labels = &self.assignment.labels;
        let empty = self.centers.edit(|table| average(table, points, &columns, labels, &weights));
        if !empty.is_empty() {
            self.reseed_empty(&empty);
            return false;
        }
        let (Some(old), Goal::Shift(tol)) = (old, goal) else { return false };
        let squared = klump_kernels::squared_distance(&old, self.centers.table().cells());
        let (error, weight) = (self.inertia, weights.iter().sum());
        Shift { squared, error, weight, n_cols: columns.n_cols() }.is_within(tol)
    }

    /// Where the rounding of the means is part of the inertia, adds to each cell that all rows of
    /// a cluster have the mean of their gaps from it. Returns whether that was needed.
    fn refine_means(&mut self) -> bool {
        let (points, columns, weights) =
            (self.points, self.centers.columns.clone(), self.cluster_weights());
        if points.metric == Metric::Cosine || points.is_f32() || self.inertia == 0.0 {
            return false;
        }
        let table = self.centers.table();
        let squares: f64 = weights.iter().zip(column_squares(table)).map(|(w, s)| w * s).sum();
        if self.inertia >= ROUNDED_MEANS * squares {
            return false;
        }
        let (stride, mut entries) = (table.stride(), Vec::new());
        let mut gaps = vec![(0.0, 0.0); table.cells().len()];
        for row in points.weighted_rows() {
            points.read(row, &columns, &mut entries);
            for &(term, value) in &entries {
                let cell = term as usize * stride + self.assignment.labels[row] as usize;
                gaps[cell].0 += points.weight(row) * (value - table.cells()[cell]);
                gaps[cell].1 += points.weight(row);
            }
        }
        self.centers.edit(|table| {
            for (cell, (mean, (gap, weight))) in table.cells_mut().iter_mut().zip(gaps).enumerate()
            {
                if weight > 0.0 && weight == weights[cell % stride] {
                    *mean += gap / weight;
                }
            }
        });
        true
    }

    fn reseed_empty(&mut self, empty: &[usize]) {
        let (points, columns) = (self.points, self.centers.columns.clone());
        let mut costliest: Vec<usize> = points.weighted_rows().collect();
        costliest.sort_by(|&a, &b| self.cost(b).total_cmp(&self.cost(a)));
        let rows = points.distinct_among(costliest.into_iter(), empty.len());
        self.centers.edit(|table| {
            place(table, points, &columns, empty.iter().copied().zip(rows.into_iter().cycle()));
        });
    }

    pub fn into_start(self) -> Start {
        Start { labels: self.assignment.labels, error: self.inertia, passes: self.n_iter }
    }

    /// The fit, with clusters numbered by falling size.
    pub fn into_sorted_fit(mut self, stop: Stop) -> Result<Fit> {
        // A tie goes to the lower number, so renumbering can move tied rows, which changes the
        // sizes. Rows only ever move to a larger cluster, so this ends.
        loop {
            let (table, labels) =
                (self.centers.table(), std::mem::take(&mut self.assignment.labels));
            let partition = Partition::new(labels, self.centers.len());
            let center = |cluster: usize| table.cells()[cluster..].iter().step_by(table.stride());
            let order = order_by_size(&partition.sizes, center);
            self.assignment.labels = partition.reordered(&order).labels;
            if order.is_sorted() {
                return Ok(self.into_fit(stop));
            }
            self.centers.edit(|table| {
                let mut old = vec![0.0; table.stride()];
                for cells in table.cells_mut().chunks_exact_mut(old.len()) {
                    old.copy_from_slice(cells);
                    cells.iter_mut().zip(&order).for_each(|(cell, &from)| *cell = old[from]);
                }
            });
            if !self.tied {
                return Ok(self.into_fit(stop));
            }
            self.assign()?;
        }
    }

    pub fn into_fit(self, stop: Stop) -> Fit {
        let model = Model::from_term_major(self.centers, self.points.metric);
        let partition = Partition::new(self.assignment.labels, model.n_clusters());
        Fit { inertia: self.inertia, n_iter: self.n_iter, stop, ..Fit::new(partition, model) }
    }
}

/// Fills `table` with the mean, or mean direction, of each cluster. Returns those that have none.
fn average(
    table: &mut TermTable<f64>,
    points: &Points,
    columns: &Columns,
    labels: &[u32],
    weights: &[f64],
) -> Vec<usize> {
    table.cells_mut().fill(0.0);
    let mut entries = Vec::new();
    let cosine = points.metric == Metric::Cosine;
    for row in points.weighted_rows() {
        let (cluster, weight) = (labels[row] as usize, points.weight(row));
        points.read(row, columns, &mut entries);
        // The length of a sum is taken below, and its square must not overflow or vanish.
        table.add(cluster, if cosine { weight / weights[cluster] } else { weight }, &entries);
    }
    let mut divisors = weights.to_vec();
    if cosine {
        divisors.iter_mut().zip(column_squares(table)).for_each(|(d, square)| *d = square.sqrt());
    }
    let empty: Vec<usize> =
        (0..divisors.len()).filter(|&cluster| divisors[cluster] == 0.0).collect();
    empty.iter().for_each(|&cluster| divisors[cluster] = f64::INFINITY);
    let stride = table.stride();
    for cells in table.cells_mut().chunks_exact_mut(stride) {
        cells.iter_mut().zip(&divisors).for_each(|(cell, divisor)| *cell /= divisor);
    }
    empty
}

/// Puts each cluster, which must be zero, on its row.
fn place(
    table: &mut TermTable<f64>,
    points: &Points,
    columns: &Columns,
    clusters_and_rows: impl Iterator<Item = (usize, usize)>,
) {
    let mut entries = Vec::new();
    for (cluster, row) in clusters_and_rows {
        points.read(row, columns, &mut entries);
        table.add(cluster, 1.0, &entries);
    }
}

fn round(table: &mut TermTable<f64>) {
    table.cells_mut().iter_mut().for_each(|cell| *cell = f64::from(*cell as f32));
}
