//! Encoding any part of a source as its sample or its training table was.

use klump::{Data, Run};
use klump_table::{BadRows, Encoding, Roles, Table, Variable};

use super::PreparedTable;
use super::features::Features;
use crate::pipeline::TextEncoding;
use crate::{Pipeline, Result};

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

impl Pipeline {
    pub(crate) fn encoder<'a>(&'a self, na: &'a [String]) -> Encoder<'a> {
        let (encoding, text) = (&self.preparation.encoding, self.preparation.text.as_ref());
        Encoder { encoding, text, na, roles: None }
    }
}

impl PreparedTable<'_> {
    pub fn encoder(&self) -> Encoder<'_> {
        let text = self.text.as_ref().map(|text| &text.encoding);
        Encoder {
            encoding: &self.encoding,
            text,
            na: &self.options.roles.na,
            roles: Some(&self.roles),
        }
    }
}
