//! The search for neighbours as users see it: in rows and distances.

use std::sync::{Arc, OnceLock};

use super::NO_POINT;
use super::{
    ByDistance, Groups, Lists, Neighbor, NeighborMetric, PointSet, Queries, Search, search_cycles,
};
use crate::base::memory::check_memory;
use crate::{Data, Error, Result, Run};

/// The reduced cosine distance of a row of zeros from any other.
const UNRELATED: f64 = 2.0;

/// An index of some rows, which finds those nearest to others.
///
/// Rows and distances are those of a naive `f64` loop, and of two equally near rows the lower comes
/// first. Under the cosine metric, a row of zeros is at distance one from every row.
///
/// ```
/// use klump::{Data, NearestNeighbors, NeighborMetric, Run};
///
/// let (rows, run) = (Data::new(&[0.0, 1.0, 5.0, 7.0], 1)?, Run::new());
/// let index = NearestNeighbors::new(&rows, NeighborMetric::Euclidean, &run)?;
/// assert_eq!(index.nearest(None, 1, &run)?.rows, [1, 0, 3, 2]);
/// let near = index.within(Some(&Data::new(&[4.0], 1)?), 3.0, &run)?;
/// assert_eq!(near.of(0), (&[2, 1, 3][..], &[1.0, 3.0, 3.0][..]));
/// # Ok::<(), klump::Error>(())
/// ```
#[derive(Clone)]
pub struct NearestNeighbors<'a> {
    data: Data<'a>,
    index: NeighborIndex,
    is_exact: bool,
}

/// A [`NearestNeighbors`] without its rows, for an owner that cannot keep a borrow.
#[doc(hidden)]
#[derive(Clone)]
pub struct NeighborIndex(Arc<Indexed>);

struct Indexed {
    points: PointSet,
    rows_of_points: Groups,
    zero_rows: Vec<u32>,
    n_cols: usize,
}

/// The neighbours of some queries, nearest first, in compressed sparse rows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Neighbors {
    /// Where those of each query start, and where the last end.
    pub offsets: Vec<usize>,
    /// The rows.
    pub rows: Vec<u32>,
    /// Their distances.
    pub distances: Vec<f64>,
}

impl Neighbors {
    /// The rows and distances for one query.
    pub fn of(&self, query: usize) -> (&[u32], &[f64]) {
        let places = self.offsets[query]..self.offsets[query + 1];
        (&self.rows[places.clone()], &self.distances[places])
    }
}

/// Groups of rows that steps of no more than a threshold connect.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Duplicates {
    /// For each row, the first of its group, which is the one to keep.
    pub first: Vec<u32>,
}

impl Duplicates {
    /// The rows to keep, ascending.
    pub fn kept(&self) -> impl Iterator<Item = usize> {
        (0..self.first.len()).filter(|&row| self.first[row] as usize == row)
    }

    /// The groups of more than one row, by their first rows.
    pub fn groups(&self) -> Vec<Vec<u32>> {
        let groups = Groups::new(&self.first, self.first.len());
        let each = (0..self.first.len() as u32).map(|first| groups.of(first));
        each.filter(|rows| rows.len() > 1).map(<[u32]>::to_vec).collect()
    }
}

impl NeighborIndex {
    /// `data` must be the rows that it was made from.
    pub fn attach<'a>(&self, data: &Data<'a>) -> Result<NearestNeighbors<'a>> {
        if (data.n_rows(), data.n_cols()) != (self.0.points.point_of.len(), self.0.n_cols) {
            return Err(Error::Data("the indexed rows have changed; index them again".into()));
        }
        Ok(NearestNeighbors {
            data: Data { weights: None, ..*data },
            index: self.clone(),
            is_exact: true,
        })
    }
}

impl<'a> NearestNeighbors<'a> {
    /// Indexes the rows of `data`, whose weights play no part.
    pub fn new(data: &Data<'a>, metric: NeighborMetric, run: &Run) -> Result<Self> {
        let data = Data { weights: None, ..*data };
        let cycles = data.n_rows().saturating_mul(100 + data.n_cols().min(1000));
        let points = run.install_for(cycles, || PointSet::new(&data, metric, run))?;
        let (rows_of_points, zero_rows) =
            (Groups::new(&points.point_of, points.len()), points.left_out());
        NeighborIndex(Arc::new(Indexed {
            points,
            rows_of_points,
            zero_rows,
            n_cols: data.n_cols(),
        }))
        .attach(&data)
    }

    /// Lets [`nearest`](Self::nearest) miss up to one neighbour in 100, where that saves time. The
    /// distances stay exact.
    pub fn approximate(self) -> Self {
        Self { is_exact: false, ..self }
    }

    #[doc(hidden)]
    pub fn detach(self) -> NeighborIndex {
        self.index
    }

    /// The `count` nearest rows to each query. Without queries, to each row, which is not its own
    /// neighbour.
    pub fn nearest(&self, queries: Option<&Data>, count: usize, run: &Run) -> Result<Neighbors> {
        let (n_queries, wanted) = (
            queries.unwrap_or(&self.data).n_rows(),
            count.saturating_add(usize::from(queries.is_none())),
        );
        if count == 0 || wanted > self.data.n_rows() {
            return Err(Error::Parameter(format!(
                "n_neighbors = {count} must be from 1 to the {} other rows, with n_samples = {}",
                self.data.n_rows().saturating_sub(usize::from(queries.is_none())),
                self.data.n_rows()
            )));
        }
        let what = format_args!("{count} neighbours for each of {n_queries} rows");
        check_memory(
            what,
            12.0 * n_queries as f64 * count as f64,
            "pass fewer rows at a time",
            run,
        )?;
        let lists = Lists::new(n_queries, count);
        self.find(queries, (wanted, f64::INFINITY), run, &|row, found| {
            lists.set(row, self.others(found, row, queries))
        })?;
        let (rows, distances) = lists.into_parts();
        if let Some(place) = rows.iter().position(|&row| row == NO_POINT) {
            let query = place / count;
            return Err(Error::Data(format!(
                "row {query} stores fewer than {count} distances; store more"
            )));
        }
        Ok(Neighbors {
            offsets: (0..=n_queries).map(|query| query * count).collect(),
            rows,
            distances,
        })
    }

    /// The rows within `radius` of each query, or of each other.
    pub fn within(&self, queries: Option<&Data>, radius: f64, run: &Run) -> Result<Neighbors> {
        let reach = self.reach("radius", radius)?;
        let lists =
            Vec::from_iter((0..queries.unwrap_or(&self.data).n_rows()).map(|_| OnceLock::new()));
        let (n_pairs, most) =
            (crossbeam_utils::atomic::AtomicCell::new(0_usize), run.memory() / 32);
        self.find(queries, (usize::MAX, reach), run, &|row, found| {
            if n_pairs.load() <= most {
                n_pairs.fetch_add(
                    lists[row as usize]
                        .get_or_init(|| Vec::from_iter(self.others(found, row, queries)))
                        .len(),
                );
            }
        })?;
        check_memory("the pairs within the radius", 32.0 * n_pairs.load() as f64, "lower it", run)?;
        let mut all = Neighbors { offsets: vec![0], ..Neighbors::default() };
        for list in lists.into_iter().map(|list| list.into_inner().unwrap_or_default()) {
            all.rows.extend(list.iter().map(|one| one.point));
            all.distances.extend(list.iter().map(|one| one.cost));
            all.offsets.push(all.rows.len());
        }
        Ok(all)
    }

    /// The groups of rows that steps of at most `threshold` connect. A row of zeros has no direction,
    /// and so no duplicate under the cosine metric.
    pub fn duplicates(&self, threshold: f64, run: &Run) -> Result<Duplicates> {
        let (points, mut reach) = (&self.index.0.points, self.reach("threshold", threshold)?);
        // Rows that differ only in length are apart by the rounding of their scaling.
        reach += if points.metric == NeighborMetric::Cosine { 1e-28 } else { 0.0 };
        let roots = run.install_for(search_cycles(&self.data, points.len()), || {
            points.search(&self.data, run).components(reach, &vec![true; points.len()])
        })?;
        let mut firsts = vec![NO_POINT; points.len()];
        let first = |(row, root): (u32, u32)| {
            firsts.get_mut(root as usize).map_or(row, |first| {
                *first = row.min(*first);
                *first
            })
        };
        Ok(Duplicates { first: (0..).zip(points.by_row(&roots, NO_POINT)).map(first).collect() })
    }

    /// The local outlier factor (Breunig, Kriegel, Ng and Sander, 2000) of each query, or of each
    /// row: how many times sparser its surroundings are than those of its `count` nearest rows. It
    /// is about one inside a group. Equal rows count once, and a row without direction gets NaN.
    pub fn outlier_factors(
        &self,
        queries: Option<&Data>,
        count: usize,
        run: &Run,
    ) -> Result<Vec<f64>> {
        let points = &self.index.0.points;
        let count = count.clamp(1, points.len().max(2) - 1);
        let distance = |one: Neighbor| Neighbor { cost: points.metric.restore(one.cost), ..one };
        let own = run.install_for(search_cycles(&self.data, points.len()), || {
            points.search(&self.data, run).neighbor_lists(count, self.is_exact)
        })?;
        (0..points.len() as u32).for_each(|point| own.set(point, own.of(point).map(distance)));
        let sparsity = |lists: &Lists, list: u32| {
            lists.of(list).map(|one| one.cost.max(own.floor(one.point))).sum::<f64>()
        };
        let sparsities =
            Vec::from_iter((0..points.len() as u32).map(|point| sparsity(&own, point)));
        let factor = |lists: &Lists, list: u32| {
            let densities = lists.of(list).map(|one| sparsities[one.point as usize].recip());
            let factor = sparsity(lists, list) * densities.sum::<f64>() / count as f64;
            // Too few points differ to tell.
            if factor > 0.0 && factor.is_finite() { factor } else { 1.0 }
        };
        let Some(data) = queries else {
            let factors = Vec::from_iter((0..points.len() as u32).map(|point| factor(&own, point)));
            return Ok(points.by_row(&factors, f64::NAN));
        };
        let (lists, mut factors) =
            (Lists::new(data.n_rows(), count), vec![f64::NAN; data.n_rows()]);
        self.ask(queries, run, |search, all| {
            let take = |row, best: &[Neighbor]| lists.set(row, best.iter().copied().map(distance));
            search.best(self.tuned(search, all, count)?, count, &ByDistance::new(take))?;
            all.ids.iter().for_each(|&row| factors[row as usize] = factor(&lists, row));
            Ok(())
        })?;
        Ok(factors)
    }

    pub(super) fn parts(&self) -> (&Data<'a>, &PointSet) {
        (&self.data, &self.index.0.points)
    }

    fn reach(&self, name: &str, distance: f64) -> Result<f64> {
        if distance >= 0.0 {
            return Ok(self.index.0.points.metric.reach_of(distance + 0.0));
        }
        Err(Error::Parameter(format!(
            "{}: must be 0 or more, not {distance}",
            crate::option_name(name)
        )))
    }

    fn tuned<'q>(
        &self,
        search: &Search,
        queries: Queries<'q>,
        count: usize,
    ) -> Result<Queries<'q>> {
        if self.is_exact { Ok(queries) } else { search.approximate(queries, count) }
    }

    /// Runs `job` on the queries that have a direction, or else on the points.
    pub(super) fn ask(
        &self,
        queries: Option<&Data>,
        run: &Run,
        job: impl FnOnce(&Search, Queries) -> Result<()> + Send,
    ) -> Result<()> {
        let Indexed { points, n_cols, .. } = &*self.index.0;
        let found = queries.map_or(*n_cols, Data::n_cols);
        if found != *n_cols {
            return Err(Error::Width { expected: *n_cols, found });
        }
        run.install_for(search_cycles(&self.data, queries.unwrap_or(&self.data).n_rows()), || {
            let search = points.search(&self.data, run);
            match queries {
                Some(queries) => points.with_queries(queries, run, |queries| job(&search, queries)),
                None => job(&search, Queries::points(&search.all_points())),
            }
        })
    }

    /// Gives `take` each query with up to `count` rows within `reach`, by their reduced distances.
    fn find(
        &self,
        queries: Option<&Data>,
        (count, reach): (usize, f64),
        run: &Run,
        take: &(dyn Fn(u32, &[Neighbor]) + Sync),
    ) -> Result<()> {
        let Indexed { points, rows_of_points, zero_rows, .. } = &*self.index.0;
        let unrelated =
            |row: u32| (UNRELATED <= reach).then_some(Neighbor { cost: UNRELATED, point: row });
        let are_distinct = points.len() == self.data.n_rows();
        let expand = |query: u32, found: &[Neighbor]| {
            let mut rows: Vec<Neighbor> = Vec::with_capacity(found.len());
            if are_distinct {
                rows.extend(
                    found.iter().map(|one| Neighbor {
                        point: points.index.rows[one.point as usize],
                        ..*one
                    }),
                );
            } else {
                for one in found {
                    if rows.len() >= count && rows.last().is_some_and(|last| one.cost > last.cost) {
                        break;
                    }
                    let repeats = rows_of_points.of(one.point).iter().take(count);
                    rows.extend(repeats.map(|&row| Neighbor { point: row, ..*one }));
                }
                rows.extend(zero_rows.iter().take(count).map_while(|&row| unrelated(row)));
            }
            rows.sort_unstable_by_key(|one| (one.cost.to_bits(), one.point));
            match queries {
                Some(_) => take(query, &rows),
                None => rows_of_points.of(query).iter().for_each(|&row| take(row, &rows)),
            }
        };
        self.ask(queries, run, |search, all| {
            let mut has_direction = all.ids.iter().peekable();
            let rows = 0..queries.map_or(0, |queries| queries.n_rows() as u32);
            let zeros = rows.filter(|row| has_direction.next_if_eq(&row).is_none());
            for query in zeros.chain(zero_rows.iter().copied().filter(|_| queries.is_none())) {
                take(
                    query,
                    &Vec::from_iter(
                        (0..self.data.n_rows() as u32).take(count).map_while(unrelated),
                    ),
                );
            }
            if count == usize::MAX {
                return search.within(all, reach, &|query, found| expand(query, found));
            }
            let ranking = ByDistance { ranks: Some(&points.index.rows), ..ByDistance::new(expand) };
            search.best(self.tuned(search, all, count)?, count, &ranking)
        })
    }

    /// The rows that were found, by their distances and without the query itself, if it is a row.
    fn others<'f>(
        &self,
        found: &'f [Neighbor],
        query: u32,
        queries: Option<&Data>,
    ) -> impl Iterator<Item = Neighbor> + use<'f> {
        let (own, metric) =
            (if queries.is_none() { query } else { NO_POINT }, self.index.0.points.metric);
        found
            .iter()
            .filter(move |one| one.point != own)
            .map(move |one| Neighbor { cost: metric.restore(one.cost), ..*one })
    }
}
