//! The one search behind every method on neighbours. The shape of the data picks its structure.

mod cells;
mod order;
mod scan;
mod tree;
mod visitor;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cells::Cells;
use klump_kernels::near::{ABSENT, BoxTree, MAX_TREE_COLS, Node, Tags};
pub(crate) use order::{EQUAL, Sorted};
use scan::Inverted;
pub(crate) use visitor::{DONE, Pair, Ruler, Visitor};

use super::Space;
use crate::base::parallel;
use crate::data::sparse::Columns;
use crate::{Result, Run};

/// A search of this many cycles, about a tenth of a second, reports its progress.
const REPORTED_WORK: usize = 400_000_000;

/// Some rows of a space, arranged to be searched. They are its points, and it gives their numbers.
pub(crate) struct Index {
    /// The row of each point.
    pub rows: Vec<u32>,
    structure: Structure,
}

enum Structure {
    Tree(BoxTree),
    Cells(Box<Cells>),
    Inverted(Inverted),
    /// The point of each column.
    Precomputed(Vec<Option<u32>>),
    Empty,
}

impl Index {
    /// `n_queries` is how many are expected in all, which says how much preparation repays itself.
    pub fn new(space: Space, mut sorted: Sorted, n_queries: usize, run: &Run) -> Result<Self> {
        let structure = match space {
            _ if sorted.rows.is_empty() => Structure::Empty,
            Space::Dense(rows) if rows.n_cols() <= MAX_TREE_COLS => {
                Structure::Tree(tree::build(rows, &sorted, run)?)
            }
            Space::Dense(rows) => {
                Structure::Cells(Box::new(Cells::new(rows, &mut sorted.rows, n_queries, run)?))
            }
            Space::Sparse(matrix, _) => {
                let columns = Columns::used_by(Some(&matrix), &[], matrix.n_cols());
                Structure::Inverted(Inverted::new(space, columns, &sorted.rows))
            }
            Space::Precomputed(matrix) => {
                let mut point_of = vec![None; matrix.n_cols()];
                (0..)
                    .zip(&sorted.rows)
                    .for_each(|(point, &row)| point_of[row as usize] = Some(point));
                Structure::Precomputed(point_of)
            }
        };
        Ok(Self { rows: sorted.rows, structure })
    }

    /// `space` must be the one that it was built on.
    pub fn search<'a>(&'a self, space: Space<'a>, run: &'a Run) -> Search<'a> {
        Search { index: self, space, run }
    }

    /// Frees the memory of its structure. It then finds nothing.
    pub fn shed(&mut self) {
        self.structure = Structure::Empty;
    }

    /// Whether its queries must be dense.
    pub fn is_dense(&self) -> bool {
        matches!(self.structure, Structure::Tree(_) | Structure::Cells(_))
    }

    pub fn nodes(&self) -> &[Node] {
        match &self.structure {
            Structure::Tree(tree) => tree.nodes(),
            Structure::Cells(cells) => &cells.nodes,
            _ => &[],
        }
    }

    /// A tag for each point; see [`Tags`].
    pub fn tags(&self, points: Vec<u32>) -> Tags {
        Tags::new(points, self.nodes())
    }
}

/// An index with its rows.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub index: &'a Index,
    pub space: Space<'a>,
    pub run: &'a Run,
}

/// What is searched for.
#[derive(Clone, Copy)]
pub(crate) struct Queries<'a> {
    /// Ascending points of the index, or rows of `space`.
    pub ids: &'a [u32],
    pub space: Option<Space<'a>>,
    /// Which points to ignore. A query that is a point has that point's tag.
    pub tags: Option<&'a Tags>,
    /// For an approximate search: a cell is skipped if the plane before it lies beyond this share
    /// of the reach.
    pub probe: Option<f64>,
}

impl<'a> Queries<'a> {
    pub fn points(ids: &'a [u32]) -> Self {
        Self { ids, space: None, tags: None, probe: None }
    }

    pub fn rows(space: Space<'a>, ids: &'a [u32]) -> Self {
        Self { space: Some(space), ..Self::points(ids) }
    }

    pub fn ignoring(self, tags: &'a Tags) -> Self {
        Self { tags: Some(tags), ..self }
    }
}

impl<'a> Search<'a> {
    pub fn n_points(&self) -> usize {
        self.index.rows.len()
    }

    pub fn all_points(&self) -> Vec<u32> {
        (0..self.n_points() as u32).collect()
    }

    /// Shows the visitor the points near each query, on all threads.
    pub fn visit(&self, queries: Queries, visitor: &impl Visitor) -> Result<()> {
        let pass = &self.pass(queries)?;
        match &self.index.structure {
            _ if queries.ids.is_empty() => Ok(()),
            Structure::Tree(tree) => tree::search(tree, pass, visitor),
            Structure::Cells(cells) => cells.search(pass, visitor),
            Structure::Inverted(inverted) => inverted.search(pass, visitor),
            Structure::Precomputed(point_of) => scan::search_precomputed(point_of, pass, visitor),
            Structure::Empty => {
                let mut state = Default::default();
                for &id in queries.ids {
                    visitor.begin(id, &mut state);
                    visitor.end(id, &mut state, &pass.ruler);
                }
                Ok(())
            }
        }
    }

    /// For each query and some points, the distance to the plane before the point's cell. `None`
    /// for an index that has no cells to skip.
    pub fn plane_distances(
        &self,
        queries: Queries,
        points: &[Vec<u32>],
    ) -> Result<Option<Vec<Vec<f64>>>> {
        let Structure::Cells(cells) = &self.index.structure else { return Ok(None) };
        cells.plane_distances(&self.pass(queries)?, points).map(Some)
    }

    pub fn has_cells(&self) -> bool {
        matches!(self.index.structure, Structure::Cells(_))
    }

    fn pass<'q>(&'q self, Queries { ids, space, tags, probe }: Queries<'q>) -> Result<Pass<'q>> {
        let Self { index, space: points, run } = *self;
        let (queries, are_own) = (space.unwrap_or(points), space.is_none());
        let ruler = Ruler { isa: run.isa()?, points, rows: &index.rows, queries, are_own };
        Ok(Pass { ruler, ids, tags, probe, run })
    }
}

/// One search under way.
struct Pass<'a> {
    ruler: Ruler<'a>,
    ids: &'a [u32],
    tags: Option<&'a Tags>,
    probe: Option<f64>,
    run: &'a Run,
}

impl Pass<'_> {
    fn are_own(&self) -> bool {
        self.ruler.are_own
    }

    #[inline]
    fn tag(&self, query: u32) -> u32 {
        self.tags.filter(|_| self.are_own()).map_or(ABSENT, |tags| tags.of(query))
    }

    #[inline]
    fn hides(&self, query: u32, point: u32) -> bool {
        self.tags.is_some_and(|tags| tags.hides_point(point, self.tag(query)))
    }

    /// Shares tasks among the threads, given the rough cycles of one query.
    fn share<T: Send>(
        &self,
        tasks: impl ExactSizeIterator<Item = T>,
        cycles: usize,
        task: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        let (cycles, n_tasks) = (cycles.saturating_mul(self.ids.len()), tasks.len());
        let started = AtomicUsize::new(0);
        parallel::map(self.run, if n_tasks > 1 { cycles } else { 0 }, tasks, |_, item| {
            let done = started.fetch_add(1, Relaxed);
            if cycles >= REPORTED_WORK && done.is_multiple_of(n_tasks.div_ceil(50)) {
                self.run.report("finding neighbours", done, n_tasks, None);
            }
            task(item)
        })
        .map(drop)
    }
}
