//! What a search does with the pairs that an index finds.

use klump_kernels::{Isa, squared_distances};

use crate::data::merged_distance;
use crate::neighbors::Space;

/// The reach of a query that needs no more points.
pub(crate) const DONE: f64 = -1.0;

/// Takes the points near each query. A reach is a reduced distance. Every point within it is
/// visited, in no fixed order, and so may be some beyond it.
pub(crate) trait Visitor: Sync {
    /// What is kept for one query. It is reused for others.
    type State: Default;

    /// Resets the state, and returns the first reach.
    fn begin(&self, query: u32, state: &mut Self::State) -> f64;

    /// Returns the new reach, which may only fall.
    fn visit(&self, state: &mut Self::State, pair: Pair) -> f64;

    fn end(&self, _query: u32, _state: &mut Self::State, _ruler: &Ruler) {}
}

/// A query and a point whose reduced distance lies from `lower` to `upper`.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    pub query: u32,
    pub point: u32,
    pub lower: f64,
    pub upper: f64,
    pub ruler: &'a Ruler<'a>,
}

impl Pair<'_> {
    /// Measures the pair only if its interval does not tell.
    #[inline]
    pub fn is_within(&self, reach: f64) -> bool {
        self.upper <= reach || self.lower <= reach && self.measure() <= reach
    }

    #[cold]
    fn measure(&self) -> f64 {
        let mut reduced = Vec::new();
        self.ruler.measure(self.query, &[self.point], &mut reduced);
        reduced[0]
    }
}

/// Measures from queries to points, with the bits of a naive `f64` loop.
#[derive(Clone, Copy)]
pub(crate) struct Ruler<'a> {
    pub(super) isa: Isa,
    pub(super) points: Space<'a>,
    /// The row of each point.
    pub(super) rows: &'a [u32],
    pub(super) queries: Space<'a>,
    /// Whether queries are numbered as points, and not as rows.
    pub(super) are_own: bool,
}

impl Ruler<'_> {
    #[inline]
    pub(super) fn pair(&self, query: u32, point: u32, lower: f64, upper: f64) -> Pair<'_> {
        Pair { query, point, lower, upper, ruler: self }
    }

    #[inline]
    pub(super) fn exact(&self, query: u32, point: u32, reduced: f64) -> Pair<'_> {
        self.pair(query, point, reduced, reduced)
    }

    pub(super) fn query_row(&self, query: u32) -> u32 {
        if self.are_own { self.rows[query as usize] } else { query }
    }

    /// Appends the reduced distance to each of `points`, whose intervals had some width.
    pub fn measure(&self, query: u32, points: &[u32], out: &mut Vec<f64>) {
        let row = self.query_row(query);
        if let (Space::Dense(all), Space::Dense(queries)) = (self.points, self.queries) {
            let own = queries.gather([row as usize]);
            return squared_distances(self.isa, &all.select(self.rows), points, &own, out);
        }
        let (mut own, mut other) = (Vec::new(), Vec::new());
        self.queries.read(row, &mut own);
        for &point in points {
            self.points.read(self.rows[point as usize], &mut other);
            out.push(merged_distance(own.iter().copied(), other.iter().copied()));
        }
    }
}
