//! The copy of the rows that seeding and Hartigan's rule work on.

use klump_kernels::SparseRow;
use rand::seq::SliceRandom;

use crate::base::Random;
use crate::data::sparse::{Columns, Points};

/// The rows of positive weight as `f32`, with values and weights scaled to at most one. They are
/// shuffled, since moving rows one at a time goes wrong when they come sorted by kind.
pub(super) struct Packed {
    entries: Vec<(u32, f32)>,
    rows: Vec<Row>,
    /// Turns a squared distance in the units of the input into those of this copy.
    pub squared_scale: f64,
    /// The weight that became one.
    pub heaviest: f64,
    /// The weighted sum of the rows' squared lengths.
    pub total_square: f64,
}

struct Row {
    start: usize,
    len: u32,
    source: u32,
    weight: f32,
    square: f32,
}

impl Packed {
    pub fn new(points: &Points, columns: &Columns, random: &mut Random) -> Self {
        let mut order: Vec<usize> = points.weighted_rows().collect();
        let mut read = Vec::new();
        let (mut longest, mut heaviest) = (f64::MIN_POSITIVE, 0.0_f64);
        for &row in &order {
            longest = longest.max(points.square(row));
            heaviest = heaviest.max(points.weight(row));
        }
        order.shuffle(random);
        // Rows of one length side by side let the processor predict where each ends.
        let stretch = (order.len() / 32).clamp(1, 512);
        order
            .chunks_mut(stretch)
            .for_each(|rows| rows.sort_by_cached_key(|&row| points.row(row).len()));

        let (squared_scale, scale) = (longest.recip(), longest.recip().sqrt());
        let (mut entries, mut total_square) = (Vec::with_capacity(points.n_values()), 0.0);
        let pack = |source| {
            let square = points.read(source, columns, &mut read) * squared_scale;
            // Lighter rows would vanish from `f32` sums; the exact steps give them their due.
            let weight = (points.weight(source) / heaviest).max(1e-12);
            total_square += weight * square;
            let start = entries.len();
            entries.extend(read.iter().map(|&(term, value)| (term, (value * scale) as f32)));
            let (len, source) = (read.len() as u32, source as u32);
            Row { start, len, source, weight: weight as f32, square: square as f32 }
        };
        let rows = order.into_iter().map(pack).collect();
        Self { entries, rows, squared_scale, heaviest, total_square }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn row(&self, row: usize) -> SparseRow<'_> {
        let Row { start, len, weight, square, .. } = self.rows[row];
        SparseRow { entries: &self.entries[start..start + len as usize], weight, square }
    }

    /// Where a row stands in the input.
    pub fn source(&self, row: usize) -> usize {
        self.rows[row].source as usize
    }
}
