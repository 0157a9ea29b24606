//! The indexes that offer each query every point in turn: an inverted index for sparse rows, and
//! precomputed distances.

use super::{Pass, Visitor};
use crate::Result;
use crate::data::sparse::Columns;
use crate::neighbors::Space;

/// The queries in one task.
const TASK: usize = 64;

/// For each column, the points that have a value in it.
pub(super) struct Inverted {
    columns: Columns,
    postings: Vec<Vec<(u32, f64)>>,
    /// The squared length of each point.
    squares: Vec<f64>,
    most_values: usize,
}

impl Inverted {
    pub fn new(space: Space, columns: Columns, rows: &[u32]) -> Self {
        let (mut postings, mut entries) = (vec![Vec::new(); columns.n_terms()], Vec::new());
        let (mut squares, mut most_values) = (Vec::new(), 0);
        for (point, &row) in (0..).zip(rows) {
            space.read(row, &mut entries);
            entries.iter().for_each(|&(at, value)| postings[columns.term(at)].push((point, value)));
            squares.push(entries.iter().map(|(_, value)| value * value).sum());
            most_values = most_values.max(entries.len());
        }
        Self { columns, postings, squares, most_values }
    }

    pub fn search<V: Visitor>(&self, pass: &Pass, visitor: &V) -> Result<()> {
        pass.share(pass.ids.chunks(TASK), 4 * self.squares.len(), |ids| {
            let (mut state, mut entries) = (V::State::default(), Vec::new());
            let mut products = vec![0.0; self.squares.len()];
            for &id in ids {
                pass.run.check()?;
                pass.ruler.queries.read(pass.ruler.query_row(id), &mut entries);
                products.fill(0.0);
                for &(column, own) in &entries {
                    let postings = &self.postings[self.columns.term(column)];
                    postings.iter().for_each(|&(point, x)| products[point as usize] += own * x);
                }
                let own: f64 = entries.iter().map(|(_, value)| value * value).sum();
                // The rounding of these sums and of the exact one, as a share of the lengths.
                let slack = 4.0 * (entries.len() + self.most_values + 2) as f64 * f64::EPSILON;
                let mut reach = visitor.begin(id, &mut state);
                for (point, (square, product)) in (0..).zip(self.squares.iter().zip(&products)) {
                    let lengths = own + square;
                    let (middle, error) = (lengths - 2.0 * product, slack * lengths + 1e-300);
                    if middle - error <= reach && !pass.hides(id, point) {
                        let pair =
                            pass.ruler.pair(id, point, (middle - error).max(0.0), middle + error);
                        reach = visitor.visit(&mut state, pair);
                        if reach < 0.0 {
                            break;
                        }
                    }
                }
                visitor.end(id, &mut state, &pass.ruler);
            }
            Ok(())
        })
    }
}

/// `point_of` gives the point of each column, if it has one. A point is at zero from itself,
/// whatever the diagonal says.
pub(super) fn search_precomputed<V: Visitor>(
    point_of: &[Option<u32>],
    pass: &Pass,
    visitor: &V,
) -> Result<()> {
    pass.share(pass.ids.chunks(TASK), 4 * point_of.len(), |ids| {
        let mut state = V::State::default();
        for &id in ids {
            let (mut reach, own) = (visitor.begin(id, &mut state), pass.are_own().then_some(id));
            let mut offer = |point: u32, distance: f64| {
                if distance <= reach && !pass.hides(id, point) {
                    reach = visitor.visit(&mut state, pass.ruler.exact(id, point, distance));
                }
            };
            own.into_iter().for_each(|own| offer(own, 0.0));
            pass.ruler.queries.for_each_entry(pass.ruler.query_row(id), |column, distance| {
                if let Some(point) = point_of[column].filter(|&point| Some(point) != own) {
                    offer(point, if distance > 0.0 { distance } else { 0.0 });
                }
            });
            visitor.end(id, &mut state, &pass.ruler);
        }
        Ok(())
    })
}
