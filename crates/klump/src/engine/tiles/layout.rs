//! Which columns a method sees, in what order and in what units.

use std::ops::Range;

use klump_kernels::tile::ColumnPlace;

use crate::{Error, Result};

/// Row-major centres for each view, in the units of a [`Layout`].
pub(crate) type ViewCenters = Vec<Vec<f64>>;

/// The columns of each view, moved to an origin and scaled. Views without columns are left out.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// For each column. Those in no view follow the others.
    pub places: Vec<ColumnPlace>,
    /// The strips of each view.
    pub spans: Vec<Range<usize>>,
    /// The column in each strip of a view.
    pub columns: Vec<usize>,
}

impl Layout {
    /// `views` must not overlap.
    pub fn new(views: &[Vec<usize>], origins: &[f64], scales: &[f64]) -> Self {
        let columns = views.concat();
        let unused = |(&origin, &scale)| ColumnPlace { strip: columns.len(), origin, scale };
        let mut places: Vec<_> = origins.iter().zip(scales).map(unused).collect();
        columns.iter().enumerate().for_each(|(strip, &column)| places[column].strip = strip);
        let mut end = 0;
        let spans = views.iter().filter(|view| !view.is_empty()).map(|view| {
            end += view.len();
            end - view.len()..end
        });
        Self { places, spans: spans.collect(), columns }
    }

    /// All columns as one view, in their own units.
    pub fn whole(origins: &[f64]) -> Self {
        Self::new(&[(0..origins.len()).collect()], origins, &vec![1.0; origins.len()])
    }

    /// The columns in views.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Centres in the units of the data, as the views see them.
    pub fn enter(&self, centers: &[f64]) -> ViewCenters {
        let view = |span: &Range<usize>| {
            let rows = centers.chunks(self.places.len());
            rows.flat_map(|center| {
                self.columns[span.clone()].iter().map(|&column| {
                    (center[column] - self.places[column].origin) * self.places[column].scale
                })
            })
            .collect()
        };
        self.spans.iter().map(view).collect()
    }

    /// The reverse of [`enter`](Self::enter). A column in no view gets its origin.
    pub fn leave(&self, centers: &[Vec<f64>]) -> Vec<f64> {
        let origins: Vec<f64> = self.places.iter().map(|place| place.origin).collect();
        let mut whole = origins.repeat(centers[0].len() / self.spans[0].len());
        for (span, centers) in self.spans.iter().zip(centers) {
            for (whole, center) in whole.chunks_mut(origins.len()).zip(centers.chunks(span.len())) {
                for (&column, value) in self.columns[span.clone()].iter().zip(center) {
                    whole[column] += value / self.places[column].scale;
                }
            }
        }
        whole
    }
}

/// Refuses views that are empty, overlap or name a column that does not exist.
pub(crate) fn check_views(views: &[Vec<usize>], n_cols: usize) -> Result<()> {
    let refuse = |problem: String| Err(Error::Parameter(format!("views: {problem}")));
    if views.is_empty() {
        return refuse("there are none; leave them out for one view of all columns".into());
    }
    let mut owners = vec![None; n_cols];
    for (view, columns) in views.iter().enumerate() {
        if columns.is_empty() {
            return refuse(format!("view {view} is empty; give it a column or remove it"));
        }
        for &column in columns {
            let problem = match owners.get_mut(column).map(|owner| owner.replace(view)) {
                Some(None) => continue,
                Some(Some(other)) if other == view => format!("is twice in view {view}"),
                Some(Some(other)) => {
                    format!("is in views {other} and {view}; views cannot overlap")
                }
                None => format!("of view {view} does not exist; the last is {}", n_cols - 1),
            };
            return refuse(format!("column {column} {problem}"));
        }
    }
    Ok(())
}
