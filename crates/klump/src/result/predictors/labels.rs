//! A model that labels no rows but those of its fit.

use super::Predictor;
use crate::{Assignment, Data, Error, Model, Result, Run};

/// A row's distance is to the centre of its cluster, once the columns are scaled.
#[derive(Debug)]
pub(super) struct Labels {
    centers: Vec<f64>,
    scales: Vec<f64>,
}

impl Labels {
    pub fn of(model: &Model) -> Result<Self> {
        let scales = model.details().reals("column_scales")?.to_vec();
        if scales.len() != model.n_cols() {
            return Err(Error::Data("the scales do not match the centres".into()));
        }
        Ok(Self { centers: model.centers().to_vec(), scales })
    }
}

impl Predictor for Labels {
    fn assign(&self, _: &Data, _: bool, _: &Run) -> Result<Assignment> {
        Err(Error::Parameter(
            "this method labels only the rows that it is fitted on; fit the old and new rows \
             together, or use another method, such as wcomec"
                .into(),
        ))
    }

    fn squared_distances_to_own(&self, data: &Data, labels: &[u32], _: &Run) -> Result<Vec<f64>> {
        let (rows, mut values) = (data.dense("This model")?, Vec::new());
        let distance = |(row, &label): (usize, &u32)| {
            values.clear();
            rows.append_row(row, &mut values);
            let cells = values.iter().zip(&self.centers[label as usize * values.len()..]);
            cells.zip(&self.scales).map(|((x, center), scale)| ((x - center) * scale).powi(2)).sum()
        };
        Ok(labels.iter().enumerate().map(distance).collect())
    }
}
