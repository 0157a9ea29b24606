//! Maps: a few coordinates for each row, in which neighbours stay neighbours.

mod curve;
mod layout;
pub(crate) mod start;

use garde::Validate;
use klump_kernels::near::Similarity;
pub(crate) use layout::Layout;
use serde::{Deserialize, Serialize};

use super::graph::Graph;
use super::{ByDistance, Lists, NearestNeighbors, Neighbor, NeighborMetric};
use crate::base::memory::check_memory;
use crate::base::params::{check_params, within};
use crate::data::Matrix;
use crate::engine::check_spread;
use crate::{Data, Error, Result, Run};

/// Up to this many distinct rows, more epochs cost about a second.
const FEW_POINTS: usize = 100_000;
/// The epochs in which a new row finds its place, and the length of their first steps.
const NEW_ROW_EPOCHS: usize = 30;
const NEW_ROW_RATE: f32 = 0.25;

/// Where the rows start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MapInit {
    /// At the graph's smoothest eigenvectors or, if it is in several parts, as for `Pca`.
    #[default]
    Spectral,
    /// Along their principal components.
    Pca,
    /// Anywhere.
    Random,
    /// At these places, with a row for each row.
    #[serde(skip)]
    Places(Vec<f64>),
}

/// Uniform manifold approximation and projection (McInnes, Healy and Melville, 2018). Equal rows
/// count once, and share a place.
///
/// ```
/// use klump::{Data, Run, UMAP};
///
/// let values = Vec::from_iter((0..300).map(|at| f64::from(at).sin()));
/// let (rows, run) = (Data::new(&values, 3)?, Run::new());
/// let map = UMAP::default().fit(&rows, &run)?;
/// assert_eq!(map.embedding().len(), 2 * 100);
/// assert_eq!(map.transform(&Data::new(&values[..3], 3)?, &run)?, map.embedding()[..2]);
/// # Ok::<(), klump::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct UMAP {
    /// The rows in each neighbourhood, its own row among them. More keep more of the large structure.
    #[garde(range(min = 2))]
    pub n_neighbors: usize,
    /// The coordinates of each row.
    #[garde(range(min = 1, max = 256))]
    pub n_components: usize,
    /// The distance between two rows.
    pub metric: NeighborMetric,
    /// How close neighbours may come in the map.
    #[garde(custom(within(0.0..=self.spread)))]
    pub min_dist: f64,
    /// The distance in the map over which similarity fades.
    #[garde(custom(within(1e-3..=1e3)))]
    pub spread: f64,
    /// The passes over the graph; by default 500 up to 100,000 distinct rows, and then 200.
    #[garde(range(max = 1_000_000))]
    pub n_epochs: Option<usize>,
    /// The length of the first steps.
    #[garde(custom(within(1e-6..=1e3)))]
    pub learning_rate: f64,
    /// The random rows that repel a row, for each link that attracts it.
    #[garde(range(max = 1000))]
    pub negative_sample_rate: usize,
    /// The weight of each of those.
    #[garde(custom(within(0.0..=1e3)))]
    pub repulsion_strength: f64,
    /// Where the rows start.
    pub init: MapInit,
    /// With `b`, the similarity `1 / (1 + a d²ᵇ)` at distance `d`, in place of `min_dist` and `spread`.
    #[garde(custom(within(1e-6..=1e6)))]
    pub a: Option<f64>,
    /// See `a`.
    #[garde(custom(within(1e-2..=1e1)))]
    pub b: Option<f64>,
}

impl Default for UMAP {
    fn default() -> Self {
        Self {
            n_neighbors: 15,
            n_components: 2,
            metric: NeighborMetric::Euclidean,
            min_dist: 0.1,
            spread: 1.0,
            n_epochs: None,
            learning_rate: 1.0,
            negative_sample_rate: 5,
            repulsion_strength: 1.0,
            init: MapInit::Spectral,
            a: None,
            b: None,
        }
    }
}

/// Some rows with their places, among which new rows can be placed.
#[derive(Clone)]
pub struct Map<'a> {
    params: UMAP,
    neighbors: NearestNeighbors<'a>,
    embedding: Vec<f32>,
}

impl UMAP {
    /// Lays out the rows of `data`, whose weights play no part.
    pub fn fit<'a>(&self, data: &Data<'a>, run: &Run) -> Result<Map<'a>> {
        self.check()?;
        self.fit_indexed(NearestNeighbors::new(data, self.metric, run)?, run)
    }

    /// The same for rows that are indexed already, by the index's metric.
    pub fn fit_indexed<'a>(&self, neighbors: NearestNeighbors<'a>, run: &Run) -> Result<Map<'a>> {
        self.check()?;
        let ((data, points), n_axes) = (neighbors.parts(), self.n_components);
        if data.n_rows() == 0 {
            return Err(Error::Data("there are no rows to lay out".into()));
        }
        if let (NeighborMetric::Euclidean, Matrix::Dense(rows)) = (points.metric, data.matrix) {
            check_spread(&rows)?;
        }
        if let MapInit::Places(places) = &self.init {
            self.check_places("init", places, data.n_rows())?;
        }
        self.check_room(data.n_rows(), run)?;
        let mut places = Vec::new();
        if points.len() > 0 {
            places = run.install(|| self.lay_out(&neighbors, run))?;
        }
        let mut embedding = vec![0.0; data.n_rows() * n_axes];
        for (row, &point) in embedding.chunks_mut(n_axes).zip(&points.point_of) {
            places
                .chunks(n_axes)
                .nth(point as usize)
                .into_iter()
                .for_each(|at| row.copy_from_slice(at));
        }
        Ok(Map { params: self.clone(), neighbors, embedding })
    }

    /// The map that an earlier fit made of these rows.
    pub fn restore<'a>(
        &self,
        neighbors: NearestNeighbors<'a>,
        embedding: Vec<f32>,
    ) -> Result<Map<'a>> {
        self.check()?;
        self.check_places("the embedding", &embedding, neighbors.parts().0.n_rows())?;
        Ok(Map { params: self.clone(), neighbors, embedding })
    }

    /// The `a` and `b` that are used.
    pub fn curve(&self) -> (f64, f64) {
        self.a.zip(self.b).unwrap_or_else(|| curve::fit_curve(self.min_dist, self.spread))
    }

    /// How it moves the nodes of a graph of this size.
    pub(crate) fn layout(&self, n_nodes: usize) -> Layout {
        let (a, b) = self.curve();
        Layout {
            n_axes: self.n_components,
            n_epochs: self.n_epochs.unwrap_or(if n_nodes <= FEW_POINTS { 500 } else { 200 }),
            similarity: Similarity { a: a as f32, b: b as f32 },
            learning_rate: self.learning_rate as f32,
            negative_sample_rate: self.negative_sample_rate as f32,
            repulsion_strength: self.repulsion_strength as f32,
        }
    }

    /// The place of each point, around the origin.
    fn lay_out(&self, neighbors: &NearestNeighbors, run: &Run) -> Result<Vec<f32>> {
        let ((data, points), n_axes) = (neighbors.parts(), self.n_components);
        let search = points.search(data, run);
        let graph =
            Graph::fuzzy(&search.neighbor_lists(self.n_neighbors - 1, false)?, points.metric, run)?;
        let principal = || start::principal(&search, data.n_cols(), n_axes);
        let first = match &self.init {
            MapInit::Spectral => {
                start::spectral(&graph, n_axes, run)?.map_or_else(principal, Ok)?
            }
            MapInit::Pca => principal()?,
            MapInit::Random => start::random(graph.len(), n_axes, run),
            MapInit::Places(places) => select(places, &points.index.rows, n_axes),
        };
        let mut places = start::scaled(&first, n_axes, run);
        self.layout(graph.len()).arrange(&graph, &mut places, run)?;
        for axis in 0..n_axes {
            let sum: f64 = places.iter().skip(axis).step_by(n_axes).map(|&x| f64::from(x)).sum();
            let mean = (sum / graph.len() as f64) as f32;
            places.iter_mut().skip(axis).step_by(n_axes).for_each(|x| *x -= mean);
        }
        Ok(places)
    }

    fn check(&self) -> Result<()> {
        if self.a.is_some() != self.b.is_some() {
            return Err(Error::Parameter("a and b: give both, or neither".into()));
        }
        check_params(self)
    }

    fn check_places<T: Copy + Into<f64>>(
        &self,
        name: &str,
        places: &[T],
        n_rows: usize,
    ) -> Result<()> {
        let (n_axes, len) = (self.n_components, places.len());
        let problem = match places.iter().position(|&x| !(..=1e15).contains(&x.into().abs())) {
            _ if len != n_rows * n_axes => {
                format!("must have {n_rows} rows of {n_axes}, not {len} values")
            }
            Some(at) => format!("row {} must be finite, and within ±1e15", at / n_axes),
            None => return Ok(()),
        };
        Err(Error::Parameter(format!("{name}: {problem}")))
    }

    fn check_room(&self, n_rows: usize, run: &Run) -> Result<()> {
        let what = format_args!("{} coordinates for each of {n_rows} rows", self.n_components);
        check_memory(what, 32.0 * n_rows as f64 * self.n_components as f64, "ask for fewer", run)
    }
}

impl Map<'_> {
    /// The coordinates of each fitted row. Under the cosine metric, a row of zeros is at the origin.
    pub fn embedding(&self) -> &[f32] {
        &self.embedding
    }

    /// The coordinates of new rows. Each starts at its nearest fitted row, and is drawn to its other
    /// neighbours unless it equals that one. The new rows have no effect on each other.
    pub fn transform(&self, data: &Data, run: &Run) -> Result<Vec<f32>> {
        let (points, n_axes) = (self.neighbors.parts().1, self.params.n_components);
        let count = self.params.n_neighbors.min(points.len()).max(1);
        let what = format_args!("{count} neighbours for each of {} rows", data.n_rows());
        let bytes = (28 * count + 8 * n_axes) as f64 * data.n_rows() as f64;
        check_memory(what, bytes, "pass fewer rows at a time", run)?;
        let (lists, mut places) =
            (Lists::new(data.n_rows(), count), vec![0.0; data.n_rows() * n_axes]);
        self.neighbors.ask(Some(data), run, |search, queries| {
            let take = |row, best: &[Neighbor]| {
                let is_known = best.first().is_some_and(|nearest| nearest.cost == 0.0);
                lists.set(row, best.iter().copied().take(if is_known { 1 } else { count }));
            };
            search.best(queries, count, &ByDistance::new(take))?;
            let fixed = select(&self.embedding, &points.index.rows, n_axes);
            for (row, place) in (0..).zip(places.chunks_mut(n_axes)) {
                if let Some(nearest) = lists.of(row).next() {
                    place.copy_from_slice(&fixed[nearest.point as usize * n_axes..][..n_axes]);
                }
            }
            let layout = self.params.layout(points.len());
            let layout = Layout {
                n_epochs: NEW_ROW_EPOCHS,
                learning_rate: NEW_ROW_RATE * layout.learning_rate,
                ..layout
            };
            layout.attach(
                &Graph::fuzzy_one_way(&lists, points.metric, run)?,
                &fixed,
                &mut places,
                run,
            )
        })?;
        Ok(places)
    }
}

fn select<T: Copy>(places: &[T], rows: &[u32], n_axes: usize) -> Vec<T> {
    rows.iter().flat_map(|&row| &places[row as usize * n_axes..][..n_axes]).copied().collect()
}
