//! A rival to k-means for rows of many dimensions: communities in the graph of neighbours.
//!
//! Their resolution is the one at which a short random walk keeps the most information about the
//! community that it started in, after the idea of Markov stability (Delvenne, Yaliraki and Barahona,
//! 2010). Finer communities hold more information, and lose it sooner.

use std::collections::HashMap;

use rand::RngExt;
use rand::seq::SliceRandom;

use super::evidence::{Evidence, Grouping};
use super::thresholds::*;
use super::{Incumbent, Rival};
use crate::base::parallel;
use crate::data::{CsrBuffer, Matrix};
use crate::methods::points::PointInput;
use crate::neighbors::graph::Graph;
use crate::select::has_valleys;
use crate::{Data, Metric, Model, Result};

/// The links of the points, and the same between small groups of them, on which a resolution is
/// tried at little cost.
struct Links<'a> {
    evidence: &'a Evidence<'a>,
    plain: Graph,
    /// A link counts for more where its ends share neighbours, which sharpens the borders.
    shared: Graph,
    atoms: Grouping,
    plain_atoms: Graph,
    shared_atoms: Graph,
}

/// The communities at one resolution.
struct Rung {
    resolution: f64,
    grouping: Grouping,
    retention: f64,
}

/// The entropy of a grouping, times the chance that a walk never takes one of the links between its
/// clusters. `inside` is the share of the others.
fn retention(grouping: &Grouping, inside: f64, evidence: &Evidence) -> f64 {
    let steps = if evidence.has_unit_rows { TOPIC_WALK_STEPS } else { WALK_STEPS };
    // Among more points the links are shorter, so the same walk takes more of them.
    grouping.entropy() * inside.powf(steps * (grouping.labels.len() as f64 / 1e4).powf(0.25))
}

pub(super) fn of_any_number(evidence: &Evidence, incumbent: &Incumbent) -> Result<Option<Rival>> {
    let links = Links::new(evidence)?;
    let Some(grouping) = links.most_retentive()? else { return Ok(None) };
    let [own, other] = [&grouping, &incumbent.grouping].map(|one| links.retention(one));
    let leak = |one: &Grouping| links.cut(one) / one.chance_of_parting().max(f64::MIN_POSITIVE);
    let is_tighter = leak(&grouping) <= leak(&incumbent.grouping) + CUT_TOLERANCE;
    let margin = if is_tighter { RETENTION_MARGINS[0] } else { RETENTION_MARGINS[1] };
    if own < LEAST_RETENTION
        || incumbent.is_clear && own < margin * other
        || incumbent.agrees_with(&grouping)?
        || own < MARGIN_OVER_CHANCE * retention_by_chance(evidence)?
    {
        return Ok(None);
    }
    // Borders that are tighter than those along valleys need show none of their own. Nor need those
    // of embeddings that are more and yet tighter, since a mere cloud is best cut straight.
    let is_finer = grouping.n_clusters > incumbent.grouping.n_clusters;
    let is_embedded = evidence.has_unit_rows && evidence.dimension >= EMBEDDED_DIMENSIONS;
    links.rival(grouping, is_tighter && (incumbent.is_clear || is_finer && is_embedded))
}

/// Sparse rows that share a rare column are neighbours, so even random texts have communities. This
/// is the retention of those, once each column's values are moved to other rows.
fn retention_by_chance(evidence: &Evidence) -> Result<f64> {
    let Matrix::Sparse(matrix) = evidence.data().matrix else { return Ok(0.0) };
    let (n_rows, random) = (matrix.n_rows(), &mut evidence.run().random(3));
    let (mut shifts, mut rows) = (HashMap::new(), vec![Vec::new(); n_rows]);
    // In a file that is sorted by topic, a shift alone would keep each column's rows together.
    let mut order = Vec::from_iter(0..n_rows);
    order.shuffle(random);
    for (place, row) in order.into_iter().enumerate() {
        for (column, value) in matrix.row(row) {
            let shift = *shifts.entry(column).or_insert_with(|| random.random_range(0..n_rows));
            rows[(place + shift) % n_rows].push((column, value));
        }
    }
    let mut unrelated = CsrBuffer::new(matrix.n_cols());
    for row in &mut rows {
        row.sort_unstable_by_key(|entry| entry.0);
        unrelated.push(row.iter().map(|entry| entry.0), row.iter().map(|entry| entry.1));
    }
    // The rows' lengths have changed, which the cosine does not see.
    let (data, metric) = (&Data::sparse(unrelated.view()), Metric::Cosine);
    PointInput::fit(data, metric.into(), evidence.run(), |input| {
        if input.points.len() < FEWEST_POINTS {
            return Ok(f64::INFINITY);
        }
        let evidence = Evidence::new(input, metric)?;
        let links = Links::new(&evidence)?;
        Ok(links.most_retentive()?.map_or(0.0, |grouping| links.retention(&grouping)))
    })
}

pub(super) fn of_given_number(evidence: &Evidence, incumbent: &Incumbent) -> Result<Option<Rival>> {
    let (links, wanted) = (Links::new(evidence)?, incumbent.grouping.n_clusters);
    // Small islands would use up the clusters.
    let least = (evidence.n_points() / wanted / 5).max(1);
    let has_enough = |rung: &Rung| {
        rung.grouping.sizes().into_iter().filter(|&size| size >= least).count() >= wanted
    };
    let ladder = links.ladder(|rungs| rungs.iter().any(has_enough))?;
    let Some(rung) = ladder.iter().find(|rung| has_enough(rung)) else { return Ok(None) };
    let Some(grouping) = evidence.completed(links.refined(rung)?, least)? else { return Ok(None) };
    let Some(grouping) = links.merged(grouping, wanted)? else { return Ok(None) };
    let [own, other] = [&grouping, &incumbent.bulk(evidence)?].map(|one| links.normalized_cut(one));
    if GRAPH_CUT_MARGIN * own? >= other? || incumbent.agrees_with(&grouping)? {
        return Ok(None);
    }
    links.rival(grouping, false)
}

impl<'a> Links<'a> {
    fn new(evidence: &'a Evidence) -> Result<Self> {
        let (run, n_points) = (evidence.run(), evidence.n_points());
        let plain = Graph::fuzzy(&evidence.lists, evidence.input.points.metric, run)?;
        let shared = plain.by_shared_neighbors(run)?;
        let mut labels = Vec::from_iter(0..n_points as u32);
        shared.improve_communities(
            &mut labels,
            n_points as f64 / ATOM_POINTS,
            &mut run.random(0),
            run,
        )?;
        let atoms = Grouping::new(labels);
        let [plain_atoms, shared_atoms] =
            [&plain, &shared].map(|graph| graph.contracted(&atoms.labels, atoms.n_clusters, run));
        let (plain_atoms, shared_atoms) = (plain_atoms?, shared_atoms?);
        Ok(Self { evidence, plain, shared, atoms, plain_atoms, shared_atoms })
    }

    /// The share of the links that join different clusters.
    fn cut(&self, grouping: &Grouping) -> f64 {
        1.0 - self.plain.modularity(&grouping.labels, 0.0)
    }

    fn retention(&self, grouping: &Grouping) -> f64 {
        retention(grouping, 1.0 - self.cut(grouping), self.evidence)
    }

    /// The communities at the best resolution. Its neighbours on the ladder count too, since one
    /// rung can be lucky.
    fn most_retentive(&self) -> Result<Option<Grouping>> {
        let ladder = self.ladder(|rungs| {
            let best = rungs.iter().map(|rung| rung.retention).fold(0.0, f64::max);
            rungs.last().is_some_and(|last| last.retention < PAST_THE_PEAK * best)
        })?;
        let around = |at: usize| {
            let near = [at.saturating_sub(1), at, (at + 1).min(ladder.len() - 1)];
            near.iter().map(|&rung| ladder[rung].retention).sum::<f64>()
        };
        match (0..ladder.len()).max_by(|&a, &b| around(a).total_cmp(&around(b))) {
            Some(best) => self.evidence.completed(self.refined(&ladder[best])?, FEWEST_JUDGED),
            None => Ok(None),
        }
    }

    /// The communities at rising resolutions, a few at a time until they are `enough`.
    fn ladder(&self, enough: impl Fn(&[Rung]) -> bool) -> Result<Vec<Rung>> {
        let (lowest, factor) = RESOLUTIONS;
        let all = std::iter::successors(Some(lowest), |resolution| Some(resolution * factor));
        let highest = self.evidence.n_points() as f64 / ATOM_POINTS;
        let all = Vec::from_iter(all.take_while(|&resolution| resolution <= highest));
        let mut rungs = Vec::new();
        for some in all.chunks(4) {
            let rung = |_, &resolution: &f64| self.rung(resolution);
            rungs.extend(parallel::map(self.evidence.run(), usize::MAX, some, rung)?);
            if enough(&rungs) {
                break;
            }
        }
        Ok(rungs)
    }

    fn rung(&self, resolution: f64) -> Result<Rung> {
        let run = self.evidence.run();
        let (mut labels, random) =
            (Vec::from_iter(0..self.atoms.n_clusters as u32), &mut run.random(1));
        for _ in 0..LEIDEN_ROUNDS {
            self.shared_atoms.improve_communities(&mut labels, resolution, random, run)?;
        }
        let grouping =
            Grouping::new(self.atoms.labels.iter().map(|&atom| labels[atom as usize]).collect());
        let inside = self.plain_atoms.modularity(&labels, 0.0);
        let retention = retention(&grouping, inside, self.evidence);
        Ok(Rung { resolution, grouping, retention })
    }

    /// The same communities, once single points may move.
    fn refined(&self, rung: &Rung) -> Result<Vec<u32>> {
        let (mut labels, run) = (rung.grouping.labels.clone(), self.evidence.run());
        self.shared.improve_communities(&mut labels, rung.resolution, &mut run.random(2), run)?;
        Ok(labels)
    }

    fn between(&self, grouping: &Grouping) -> Result<Graph> {
        self.plain.contracted(&grouping.labels, grouping.n_clusters, self.evidence.run())
    }

    fn normalized_cut(&self, grouping: &Grouping) -> Result<f64> {
        Ok(self.between(grouping)?.normalized_cut())
    }

    /// Joins the two communities that are most closely linked for their size, until `wanted` are left.
    fn merged(&self, mut grouping: Grouping, wanted: usize) -> Result<Option<Grouping>> {
        while grouping.n_clusters > wanted {
            let graph = &self.between(&grouping)?;
            let pairs = (0..graph.len() as u32).flat_map(|a| {
                let volume = graph.volumes[a as usize];
                graph.links_of(a).iter().map(move |&(b, weight)| (f64::from(weight) / volume, a, b))
            });
            let Some((_, a, b)) = pairs.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            grouping = Grouping::new(
                grouping.labels.iter().map(|&own| if own == a { b } else { own }).collect(),
            );
        }
        Ok((grouping.n_clusters == wanted).then_some(grouping))
    }

    /// The communities as a rival, if the rows thin out between them. A long or flat cloud has
    /// communities too, but no valleys. Centres stand in for them where they do as well.
    fn rival(&self, grouping: Grouping, is_proven: bool) -> Result<Option<Rival>> {
        let Evidence { input, metric, .. } = self.evidence;
        let (data, run) = (input.data, &input.run.unobserved());
        let means = self.evidence.means(&grouping.labels, grouping.n_clusters);
        let means = Model::new(means, data.n_cols(), *metric)?;
        if matches!(data.matrix, Matrix::Sparse(_)) {
            return Ok(Some(Rival::Centers(means)));
        }
        let by_means = self.evidence.grouping(&means.predict_with(data, run)?);
        let [own, straight] = [&grouping, &by_means].map(|one| self.cut(one));
        let rows = (&input.points.index.rows[..], &grouping.labels[..]);
        let is_curved = straight > CURVED * own + CUT_TOLERANCE;
        if !(is_proven || is_curved || has_valleys(data, *metric, rows, run)?) {
            return Ok(None);
        }
        let as_well = straight <= STRAIGHT * own + CUT_TOLERANCE;
        Ok(Some(if as_well { Rival::Centers(means) } else { Rival::Communities(grouping) }))
    }
}
