//! Labelling a table with a pipeline, and the totals that add up over the blocks of a file.

use klump::{Data, Run, count_labels};
use klump_table::spelling::counted;
use klump_table::{BadRows, Census, Encoding, Place, Roles, Table, Tally, Variable};

use crate::features::Features;
use crate::pipeline::Nearest;
use crate::profile::{Typical, typical_rows};
use crate::scores::Pairs;
use crate::text::TextEncoding;
use crate::{Labelled, NO_CLUSTER, Pipeline, Result};

/// How to turn any part of a source into features.
#[derive(Clone, Copy)]
pub(crate) struct Encoder<'a> {
    pub encoding: &'a Encoding,
    pub text: Option<&'a TextEncoding>,
    /// Spellings of a missing value, beside those of the encoding.
    pub na: &'a [String],
    /// In a fit, the decisions, which may name a column of weights.
    pub roles: Option<&'a Roles<'a>>,
}

/// A table as an [`Encoder`] reads it.
pub(crate) struct Encoded<'t> {
    pub variables: Vec<Variable<'t>>,
    pub bad_rows: BadRows,
    /// Without weights, since a part may have none above zero.
    pub features: Features,
    /// For each row of the features.
    pub weights: Option<Vec<f64>>,
}

impl Encoder<'_> {
    pub fn encode<'t>(&self, table: &'t Table, run: &Run) -> Result<Encoded<'t>> {
        let Self { encoding, text, na, roles } = *self;
        let weights = roles.map(|roles| roles.weights_of(table, &encoding.na)).transpose()?;
        let (weights, bad_rows) = weights.unwrap_or_default();
        let klump_table::Reading { variables, bad_rows } = encoding.read(table, na, bad_rows)?;
        let text = text.map(|text| text.encode(table, &[&encoding.na, na].concat(), run));
        let mut features =
            Features::new(table, encoding, &variables, text.transpose()?, weights.as_deref())?
                .without(&bad_rows);
        Ok(Encoded { variables, bad_rows, weights: features.weights.take(), features })
    }
}

impl Encoded<'_> {
    /// The rows with their weights, unless none has any.
    pub fn weighted(&self) -> Result<Option<Data<'_>>> {
        if (0..self.features.n_rows()).all(|row| self.weight(row) == 0.0) {
            return Ok(None);
        }
        let data = self.features.data()?;
        Ok(Some(self.weights.as_ref().map_or(Ok(data), |weights| data.with_weights(weights))?))
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }
}

/// The rows without a cluster.
#[derive(Clone, Debug, Default)]
pub(crate) struct Unlabelled {
    pub bad: Tally<klump_table::Error>,
    empty: Tally<Place>,
}

impl Unlabelled {
    pub fn of(table: &Table, rows: &Labelled, bad_rows: &BadRows) -> Self {
        let is_empty = |&row: &usize| rows.labels[row] == NO_CLUSTER && !bad_rows.contains(row);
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
    /// The weight of each cluster's rows.
    pub weights: Vec<f64>,
    pub inertia: f64,
    pub n_outliers: Option<usize>,
    pub unlabelled: Unlabelled,
    pub census: Census,
    pub pairs: Pairs,
}

impl Totals {
    /// Adds the totals of later rows of `table`'s source.
    pub fn merge(&mut self, later: Self, table: &Table) -> Result<()> {
        self.n_rows += later.n_rows;
        self.sizes.resize(later.sizes.len(), 0);
        self.sizes.iter_mut().zip(later.sizes).for_each(|(size, more)| *size += more);
        self.weights.resize(later.weights.len(), 0.0);
        self.weights.iter_mut().zip(later.weights).for_each(|(weight, more)| *weight += more);
        self.inertia += later.inertia;
        self.n_outliers = later.n_outliers.map(|more| more + self.n_outliers.unwrap_or(0));
        self.unlabelled.bad.merge(later.unlabelled.bad);
        self.unlabelled.empty.merge(later.unlabelled.empty);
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
    pub(crate) fn encoder<'a>(&'a self, na: &'a [String]) -> Encoder<'a> {
        let (encoding, text) = (&self.preparation.encoding, self.preparation.text.as_ref());
        Encoder { encoding, text, na, roles: None }
    }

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
        let nearest = Nearest::find(model, &mut encoded.features, run)
            .map_err(|error| encoded.features.explain(error, table, encoding))?;
        let (features, mut typical) = (&encoded.features, Vec::new());
        let squares = nearest.distances.iter().map(|distance| distance * distance);
        let inertia = if encoder.roles.is_some() {
            typical = typical_rows(&nearest, features, model.n_clusters());
            encoded.weighted()?.map_or(0.0, |data| model.total(&data, squares.collect()))
        } else {
            squares.sum()
        };
        let sizes = count_labels(&nearest.labels, model.n_clusters());
        let mut weights = vec![0.0; sizes.len()];
        (0..)
            .zip(&nearest.labels)
            .for_each(|(row, &label)| weights[label as usize] += encoded.weight(row));
        let mut rows = nearest.into_labelled(features, &self.preparation.outlier_distances);
        self.add_memberships(&mut rows, features, run)?;
        let totals = Totals {
            n_rows: table.n_rows(),
            sizes,
            weights,
            inertia,
            n_outliers: rows.n_outliers(),
            unlabelled: Unlabelled::of(table, &rows, &encoded.bad_rows),
            census: Census::of(encoding, table, &encoded.variables),
            pairs: Pairs::count(table, truth, encoder.na, &rows.labels)?,
        };
        Ok(Outcome { rows, totals, typical })
    }
}
