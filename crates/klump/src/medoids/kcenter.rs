//! k-center by farthest-first traversal (Gonzalez, 1985).

use garde::Validate;
use klump_kernels::{Isa, Rows, distances_to_own, squared_distance};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::{Points, Space, parallel};
use crate::exemplar::sites::{sample, weighted_rows};
use crate::exemplar::{centered_on, check_rows, concluded};
use crate::fit::check_params;
use crate::model::Shape;
use crate::{Algorithm, Data, Detail, Fit, Metric, Result, Run, Stop, Strategy};

/// The most rows of one task.
const BLOCK: usize = 1 << 17;
/// The rows that are measured while the next are fetched, since they lie scattered.
const BATCH: usize = 32;

/// A row, and its squared distance from its centre.
type Member = (u32, f64);

/// k-center: rows chosen farthest-first, so that no row is far from its centre. The largest such
/// distance is at most twice the least possible. Outliers are chosen early.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
pub struct KCenter {
    /// The number of clusters.
    #[garde(range(min = 1))]
    pub n_clusters: usize,
}

impl Default for KCenter {
    fn default() -> Self {
        Self::new(8)
    }
}

impl KCenter {
    /// With this many clusters.
    pub fn new(n_clusters: usize) -> Self {
        Self { n_clusters }
    }

    fn traverse(&self, points: Points, first: usize, run: &Run) -> Result<Vec<u32>> {
        let (isa, n, n_cols) = (run.isa()?, points.len(), points.n_cols());
        let (mut chosen, mut centers) = (vec![first as u32], points.rows.gather([first]));
        let len = n.div_ceil(8).clamp(512, BLOCK);
        let unclaimed = |first: usize| {
            let rows = (first..n.min(first + len)).filter(|&row| points.weight(row) > 0.0);
            vec![Group::new(0, rows.map(|row| (row as u32, f64::INFINITY)).collect())]
        };
        let mut blocks: Vec<Vec<Group>> = (0..n).step_by(len).map(unclaimed).collect();
        while chosen.len() < self.n_clusters {
            run.report("centres", chosen.len(), self.n_clusters, None);
            let label = chosen.len() - 1;
            let newest = &centers[label * n_cols..];
            // A row within half the way from its centre to the newest stays where it is.
            let safe = |center: &[f64]| squared_distance(center, newest) / 4.0;
            let safe: Vec<f64> = centers.chunks(n_cols).map(safe).collect();
            let tops = parallel::map(run, n * (2 + n_cols / 8), &mut blocks, |_, groups| {
                let won = claim(isa, points.rows, groups, &safe, newest);
                groups.push(Group::new(label, won));
                groups.retain(|group| group.farthest.1 > 0.0);
                Ok(farthest(groups.iter().map(|group| group.farthest)))
            })?;
            let (row, square) = farthest(tops.into_iter());
            if square == 0.0 {
                break;
            }
            chosen.push(row);
            points.rows.append_row(row as usize, &mut centers);
        }
        Ok(chosen)
    }
}

/// The rows of one block that share a centre.
struct Group {
    center: usize,
    members: Vec<Member>,
    farthest: Member,
}

impl Group {
    fn new(center: usize, members: Vec<Member>) -> Self {
        Self { center, farthest: farthest(members.iter().copied()), members }
    }

    /// Moves to `won` the members, given by ascending places, that are nearer to a new centre.
    fn surrender(&mut self, places: &[u32], squares: &[f64], won: &mut Vec<Member>) {
        let mut has_lost_farthest = false;
        for (&place, &square) in places.iter().zip(squares).rev() {
            let place = place as usize;
            if square < self.members[place].1 {
                let (row, _) = self.members.swap_remove(place);
                has_lost_farthest |= row == self.farthest.0;
                won.push((row, square));
            }
        }
        if has_lost_farthest {
            self.farthest = farthest(self.members.iter().copied());
        }
    }
}

/// Takes from the groups the rows that are nearer to a new `center`, and returns them. Only those
/// beyond what is `safe` for their own centre are measured.
fn claim(isa: Isa, rows: Rows, groups: &mut [Group], safe: &[f64], center: &[f64]) -> Vec<Member> {
    let is_open = |group: &&mut Group| group.farthest.1 > safe[group.center];
    let mut open: Vec<(&mut Group, usize)> =
        groups.iter_mut().filter(is_open).map(|g| (g, 0)).collect();
    let most = open.iter().map(|(group, _)| group.members.len()).sum();
    let (mut places, mut picks, mut count) = (vec![0; most], vec![0; most], 0);
    for (group, end) in &mut open {
        for (place, &(row, square)) in (0..).zip(&group.members) {
            (places[count], picks[count]) = (place, row);
            count += usize::from(square > safe[group.center]);
        }
        *end = count;
    }
    let (picked, mut squares) = (rows.select(&picks[..count]), vec![0.0; count]);
    for (first, out) in (0..).step_by(BATCH).zip(squares.chunks_mut(BATCH)) {
        if rows.n_cols() <= BATCH {
            (first + BATCH..count).take(BATCH).for_each(|ahead| picked.prefetch(ahead));
        }
        distances_to_own(isa, &picked, first, center, &[0; BATCH], out);
    }
    let (mut won, mut start) = (Vec::new(), 0);
    for (group, end) in open {
        group.surrender(&places[start..end], &squares[start..end], &mut won);
        start = end;
    }
    won
}

/// The first of the highest.
fn farthest(members: impl Iterator<Item = Member>) -> Member {
    members.fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best })
}

impl Algorithm for KCenter {
    fn fit_with(&self, data: &Data, run: &Run) -> Result<Fit> {
        check_params(self)?;
        check_rows(data, Some(self.n_clusters))?;
        let points = Points { rows: data.dense("k-center")?, weights: data.weights };
        data.check_cells()?;
        // Refuses rows so close that their squared distances vanish.
        Space::new(&points.rows, Metric::Euclidean, Strategy::Auto, run)?;
        let drawn = sample(weighted_rows(data), 1, &mut run.random(0));
        let first = drawn.into_iter().chain(weighted_rows(data)).next().map_or(0, |(row, _)| row);
        let rows = run.install_for(points.pass_cycles(1), || self.traverse(points, first, run))?;
        let (model, details) = centered_on(data, &rows)?;
        let assignment = model.assign(data, run)?;
        let squares = weighted_rows(data).map(|(row, _)| assignment.squared_distances[row]);
        let radius = Detail::number(squares.fold(0.0, f64::max).sqrt());
        let model = model.shaped(Shape::Centers, details.with("radius", radius))?;
        let fit = Fit::assigned(model, data, assignment, rows.len(), Stop::Converged);
        concluded(fit.numbered_by_size(data, run)?, Some(self.n_clusters))
    }

    fn params(&self) -> serde_json::Value {
        serde_json::json!(self)
    }
}
