//! The rows on which weights are learnt, and their variables.

use klump_kernels::Rows;

use super::thresholds::MOST_STEPS;
use crate::select::granularity::Granularity;
use crate::select::{self, Clarity};
use crate::{Algorithm, Data, KMeans, Metric, Model, Result, Run, count_labels};

/// One column of a table, as it lies in a matrix.
#[derive(Clone, Debug, Default)]
pub struct Column {
    /// The matrix's columns that it takes. A category or a place takes several.
    pub dimensions: Vec<usize>,
    /// The rows in which its value was filled in, in rising order.
    pub filled: Vec<usize>,
}

/// One or more dimensions that count as one: an amount, a one-hot category, a place.
pub(super) struct Variable {
    pub dimensions: Vec<usize>,
    /// The caller's columns that it stands for. There are several if flags turn out to be one
    /// category.
    pub columns: Vec<usize>,
    /// Whether each dimension has two values at most.
    pub is_category: bool,
    /// Whether its values alone part the rows: a category, or an amount with a spike.
    pub is_discrete: bool,
    /// How many values it has, if it is one dimension with few.
    pub n_values: Option<usize>,
    /// For each row, whether its value was filled in.
    pub is_filled: Vec<bool>,
    pub variance: f64,
    /// The variance that rounding to its steps stands for.
    pub rounding: f64,
}

impl Variable {
    /// Whether its own distribution could show groups. That of a rating or a category cannot.
    pub fn is_amount(&self) -> bool {
        !self.is_category && self.n_values.is_none_or(|count| count > MOST_STEPS)
    }
}

pub(super) struct LearningSample {
    values: Vec<f64>,
    n_cols: usize,
    pub variables: Vec<Variable>,
}

impl LearningSample {
    /// The `drawn` rows of `all`, which are in random order.
    pub fn new(all: Rows, drawn: &[u32], columns: &[Column]) -> Self {
        let rows = &all.select(drawn);
        let granularity = Granularity::of(rows);
        let values = rows.gather(0..rows.n_rows());
        let mut sample = Self { values, n_cols: rows.n_cols(), variables: Vec::new() };
        let run_of = |dimension: usize| {
            granularity.variables.partition_point(|columns| columns.end <= dimension)
        };
        let numbered: Vec<_> = columns.iter().enumerate().collect();
        let is_one_category =
            |a: &[usize], b: &[usize]| matches!((a, b), (&[a], &[b]) if run_of(a) == run_of(b));
        for members in numbered.chunk_by(|a, b| is_one_category(&a.1.dimensions, &b.1.dimensions)) {
            let dimensions: Vec<usize> =
                members.iter().flat_map(|(_, of)| &of.dimensions).copied().collect();
            let is_filled = |&row: &u32| {
                members.iter().any(|(_, of)| of.filled.binary_search(&(row as usize)).is_ok())
            };
            let grains = || dimensions.iter().map(|&at| &granularity.grains[at]);
            let variable = Variable {
                columns: members.iter().map(|&(column, _)| column).collect(),
                is_category: grains().all(|grain| grain.n_values().is_some_and(|count| count <= 2)),
                is_discrete: grains().all(|grain| grain.is_categorical()),
                n_values: grains()
                    .next()
                    .filter(|_| dimensions.len() == 1)
                    .and_then(|g| g.n_values()),
                is_filled: drawn.iter().map(is_filled).collect(),
                variance: sample.variance_within(&dimensions, &vec![0; rows.n_rows()]),
                rounding: granularity.rounding(dimensions.iter().copied()),
                dimensions,
            };
            sample.variables.push(variable);
        }
        sample
    }

    pub fn n_rows(&self) -> usize {
        self.values.len() / self.n_cols
    }

    pub fn dimension(&self, dimension: usize) -> impl Iterator<Item = f64> + Clone {
        self.values[dimension..].iter().step_by(self.n_cols).copied()
    }

    /// The variance that clusters leave in some dimensions.
    pub fn variance_within(&self, dimensions: &[usize], labels: &[u32]) -> f64 {
        let sizes = count_labels(labels, labels.iter().max().map_or(0, |&last| last as usize + 1));
        let squares = |&dimension: &usize| -> f64 {
            let cells = self.dimension(dimension).zip(labels.iter().map(|&label| label as usize));
            let mut means = vec![0.0; sizes.len()];
            cells.clone().for_each(|(x, label)| means[label] += x / sizes[label] as f64);
            cells.map(|(x, label)| (x - means[label]).powi(2)).sum()
        };
        dimensions.iter().map(squares).sum::<f64>() / labels.len() as f64
    }

    /// Vasicek's (1976) estimate of the entropy of a variable of one dimension, were it
    /// standardised. The tighter its groups, the lower.
    pub fn entropy(&self, variable: usize) -> Option<f64> {
        let Variable { ref dimensions, variance, .. } = self.variables[variable];
        let &[dimension] = &dimensions[..] else { return None };
        let mut values: Vec<f64> = self.dimension(dimension).collect();
        values.sort_unstable_by(f64::total_cmp);
        let reach = values.len() / 32 + 1;
        let factor = values.len() as f64 / reach as f64 / variance.sqrt();
        let spacings = values.windows(reach + 1).map(|window| (window[reach] - window[0]) * factor);
        Some(
            spacings.map(|spacing| spacing.max(0.01).ln()).sum::<f64>()
                / (values.len() - reach) as f64,
        )
    }

    /// The best partition among `ks` of some variables with their weights, and how clear it is.
    pub fn partition(
        &self,
        weights: &[(usize, f64)],
        ks: Option<Vec<usize>>,
        run: &Run,
    ) -> Result<(Vec<u32>, Clarity)> {
        let (values, width) = self.weighted(weights);
        let data = Data::new(&values, width)?;
        let (centers, clarity) = select::clear_centers(&data, ks, run)?;
        Ok((Model::fitted(centers, width, Metric::Euclidean).predict_with(&data, run)?, clarity))
    }

    /// The labels that k-means gives on some variables with their weights.
    pub fn k_means(
        &self,
        weights: &[(usize, f64)],
        n_clusters: usize,
        run: &Run,
    ) -> Result<Vec<u32>> {
        let (values, width) = self.weighted(weights);
        Ok(KMeans::new(n_clusters).fit_with(&Data::new(&values, width)?, run)?.labels)
    }

    /// Row-major values, and their width.
    fn weighted(&self, weights: &[(usize, f64)]) -> (Vec<f64>, usize) {
        let scales = weights.iter().flat_map(|&(variable, weight)| {
            self.variables[variable].dimensions.iter().map(move |&at| (at, weight.sqrt()))
        });
        let scales: Vec<(usize, f64)> = scales.collect();
        let rows = self.values.chunks(self.n_cols);
        let values = rows.flat_map(|row| scales.iter().map(|&(at, scale)| row[at] * scale));
        (values.collect(), scales.len())
    }
}
