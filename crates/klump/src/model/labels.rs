//! A model that knows the labels of its training rows, and no others.

use super::shape::Labeller;
use crate::{Assignment, Data, Error, Model, Result, Run};

/// A row's distance is to the centre of its cluster, once the columns are scaled.
#[derive(Debug)]
pub(super) struct Labels {
    labels: Vec<u32>,
    centers: Vec<f64>,
    scales: Vec<f64>,
}

impl Labels {
    pub fn of(model: &Model) -> Result<Self> {
        let (labels, scales) =
            (model.details().indices("labels")?, model.details().reals("column_scales")?);
        if scales.len() != model.n_cols()
            || labels.iter().any(|&l| l as usize >= model.n_clusters())
        {
            return Err(Error::Data("the labels or scales do not match the centres".into()));
        }
        Ok(Self {
            labels: labels.to_vec(),
            centers: model.centers().to_vec(),
            scales: scales.to_vec(),
        })
    }
}

impl Labeller for Labels {
    fn assign(&self, _: &Data, _: bool, _: &Run) -> Result<Assignment> {
        Err(Error::Parameter(
            "this method labels only the rows that it is fitted on; fit the old and new rows \
             together, or use another method, such as wcomec"
                .into(),
        ))
    }

    fn assign_fitted(&self, data: &Data, run: &Run) -> Result<Assignment> {
        let (rows, mut values) = (data.dense("This model")?, Vec::new());
        if rows.n_rows() != self.labels.len() {
            return self.assign(data, true, run);
        }
        let distance = |(row, &label): (usize, &u32)| {
            values.clear();
            rows.append_row(row, &mut values);
            let cells = values.iter().zip(&self.centers[label as usize * values.len()..]);
            cells.zip(&self.scales).map(|((x, center), scale)| ((x - center) * scale).powi(2)).sum()
        };
        let squared_distances = self.labels.iter().enumerate().map(distance).collect();
        Ok(Assignment { labels: self.labels.clone(), squared_distances })
    }
}
