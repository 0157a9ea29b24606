//! What is counted of labelled rows, in totals that add up over the blocks of a file.

use klump::Run;
use klump_table::spelling::counted;
use klump_table::{BadRows, Census, Place, Table, Tally};

use super::levels::level_sizes;
use super::profile::{Tallies, Typical, typical_rows};
use super::scores::Pairs;
use crate::prepare::{Encoded, Encoder};
use crate::rules::{Hits, sum_of_hits};
use crate::{Labelled, NO_CLUSTER, Pipeline, Result};

/// The rows that have no cluster because they cannot be used.
#[derive(Clone, Debug, Default)]
pub(crate) struct Unlabelled {
    pub bad: Tally<klump_table::Error>,
    empty: Tally<Place>,
}

impl Unlabelled {
    pub fn of(table: &Table, rows: &Labelled, bad_rows: &BadRows) -> Self {
        let is_empty = |&row: &usize| {
            rows.labels[row] == NO_CLUSTER && !rows.is_noise(row) && !bad_rows.contains(row)
        };
        let mut empty = (0..rows.labels.len()).filter(is_empty);
        let empty = Tally::of(empty.clone().count(), || empty.next().map(|row| table.place(row)));
        Self { bad: bad_rows.tally(), empty }
    }

    pub fn count(&self) -> usize {
        self.bad.count + self.empty.count
    }

    pub fn warnings(&self, table: &Table) -> impl Iterator<Item = String> {
        let empty = self.empty.first.map(|first| {
            let rows = counted(self.empty.count, "row");
            let problem = format!(
                "there is nothing to cluster on, so the cluster is {NO_CLUSTER} ({rows} in all)"
            );
            table.error(problem).at(first).to_string()
        });
        self.bad.warning().into_iter().chain(empty)
    }
}

/// What is counted over all rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Totals {
    pub n_rows: usize,
    pub sizes: Vec<usize>,
    /// The rows in each group of every level, if there are several.
    pub level_sizes: Vec<Vec<usize>>,
    /// The weight of each cluster's rows.
    pub weights: Vec<f64>,
    pub n_noise: usize,
    /// The weight of all usable rows.
    pub weight: f64,
    pub inertia: Option<f64>,
    pub n_outliers: Option<usize>,
    pub unlabelled: Unlabelled,
    pub census: Census,
    pub pairs: Pairs,
    /// In a fit, how the rules fare.
    pub hits: Hits,
    /// In a fit, the columns that are kept out to be described.
    pub tallies: Tallies,
}

impl Totals {
    /// Adds the totals of later rows of `table`'s source.
    pub fn merge(&mut self, later: Self, table: &Table) -> Result<()> {
        self.n_rows += later.n_rows;
        let add = |(sizes, more): (&mut Vec<usize>, Vec<usize>)| {
            sizes.resize(more.len().max(sizes.len()), 0);
            sizes.iter_mut().zip(more).for_each(|(size, more)| *size += more);
        };
        add((&mut self.sizes, later.sizes));
        self.level_sizes.resize(later.level_sizes.len(), Vec::new());
        self.level_sizes.iter_mut().zip(later.level_sizes).for_each(add);
        self.weights.resize(later.weights.len(), 0.0);
        self.weights.iter_mut().zip(later.weights).for_each(|(weight, more)| *weight += more);
        self.n_noise += later.n_noise;
        self.weight += later.weight;
        self.inertia = later.inertia.map(|more| more + self.inertia.unwrap_or(0.0));
        self.n_outliers = later.n_outliers.map(|more| more + self.n_outliers.unwrap_or(0));
        self.unlabelled.bad.merge(later.unlabelled.bad);
        self.unlabelled.empty.merge(later.unlabelled.empty);
        self.hits = sum_of_hits(std::mem::take(&mut self.hits), later.hits);
        self.tallies.merge(later.tallies);
        self.census.merge(later.census);
        self.pairs.merge(later.pairs, table)
    }
}

/// The outcome for one table.
pub(crate) struct Outcome {
    pub rows: Labelled,
    pub totals: Totals,
    /// In a fit, for each cluster.
    pub typical: Vec<Typical>,
}

impl Pipeline {
    /// Labels the rows of `table`, which `encoder` has made into `encoded`.
    pub(crate) fn label(
        &self,
        table: &Table,
        encoder: &Encoder,
        encoded: &mut Encoded,
        truth: Option<&str>,
        run: &Run,
    ) -> Result<Outcome> {
        let (model, encoding) = (&self.file.model, encoder.encoding);
        let placement = self
            .place(&mut encoded.features, run)
            .map_err(|error| encoded.features.locate_error(error, table, encoding))?;
        let (features, mut typical) = (&encoded.features, Vec::new());
        let mut inertia = placement
            .distances
            .as_ref()
            .map(|all| all.iter().map(|distance| distance * distance).sum());
        if encoder.roles.is_some() {
            typical = typical_rows(&placement, features);
            let data = encoded.weighted()?;
            inertia = placement
                .squared_distances()
                .map(|squares| data.map_or(0.0, |data| model.total(&data, squares)));
        }
        let (sizes, mut weights, mut weight) =
            (placement.sizes.clone(), vec![0.0; model.n_clusters()], 0.0);
        for (row, &label) in placement.labels.iter().enumerate() {
            weight += encoded.weight(row);
            weights.get_mut(label as usize).into_iter().for_each(|sum| *sum += encoded.weight(row));
        }
        let mut rows = placement.into_labelled(
            features,
            &self.preparation.outlier_distances,
            self.has_noise(),
        );
        self.add_memberships(&mut rows, features, run)?;
        self.add_margins(&mut rows, features, run)?;
        rows.names = self.names_for_labels();
        rows.add_levels(model, features, run)?;
        let rules = self.preparation.rules.as_ref().filter(|_| encoder.roles.is_some());
        let hits = rules.map(|rules| rules.hits(encoding, &encoded.variables, &rows.labels));
        let totals = Totals {
            n_rows: table.n_rows(),
            sizes,
            level_sizes: rows.levels.iter().map(|labels| level_sizes(labels)).collect(),
            weights,
            n_noise: rows.n_noise(),
            weight,
            inertia,
            n_outliers: rows.n_outliers(),
            unlabelled: Unlabelled::of(table, &rows, &encoded.bad_rows),
            census: Census::of(encoding, table, &encoded.variables),
            pairs: Pairs::count(table, truth, encoder.na, &rows)?,
            hits: hits.unwrap_or_default(),
            tallies: Tallies::default(),
        };
        Ok(Outcome { rows, totals, typical })
    }
}
