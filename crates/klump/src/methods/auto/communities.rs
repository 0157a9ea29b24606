//! A rival to k-means for rows of many dimensions: communities in the graph of neighbours.
//!
//! Their resolution is the one at which a short random walk keeps the most information about the
//! community that it started in, after the idea of Markov stability (Delvenne, Yaliraki and Barahona,
//! 2010). Finer communities hold more information, and lose it sooner.

use super::evidence::{Evidence, Grouping};
use super::thresholds::*;
use super::{Incumbent, Rival};
use crate::base::parallel;
use crate::data::Matrix;
use crate::neighbors::graph::Graph;
use crate::select::has_valleys;
use crate::{Model, Result};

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
fn retention(grouping: &Grouping, inside: f64) -> f64 {
    grouping.entropy() * inside.powf(knob("WALK", 5.5) * (grouping.labels.len() as f64 / 1e4).powf(knob("WP", 0.25)))
}

pub(super) fn of_any_number(evidence: &Evidence, incumbent: &Incumbent) -> Result<Option<Rival>> {
    let links = Links::new(evidence)?;
    let ladder = links.ladder(|rungs| {
        let best = rungs.iter().map(|rung| rung.retention).fold(0.0, f64::max);
        rungs.last().is_some_and(|last| last.retention < 0.9 * best)
    })?;
    if knob("DBG", 0.) > 0. {
        ladder.iter().for_each(|r| {
            eprint!("{:.2}:{} {:.3} | ", r.resolution, r.grouping.n_clusters, r.retention)
        });
    }
    let around = |at: usize| {
        let [below, above] = [at.saturating_sub(1), (at + 1).min(ladder.len() - 1)];
        ladder[below].retention * knob("SM", 1.0) + ladder[at].retention + ladder[above].retention * knob("SM", 1.0)
    };
    let best = (0..ladder.len()).max_by(|&a, &b| around(a).total_cmp(&around(b))).map(|at| &ladder[at]);
    let Some(best) = best else { return Ok(None) };
    let Some(grouping) = evidence.completed(links.refined(best)?, FEWEST_JUDGED)? else {
        return Ok(None);
    };
    let [own, other] = [&grouping, &incumbent.grouping]
        .map(|one| retention(one, links.plain.modularity(&one.labels, 0.0)));
    if knob("DBG", 0.) > 0. {
        eprintln!(
            "\ngraph K {} ret {own:.2} km K {} clear {} ret {other:.2} dim {:.1}",
            grouping.n_clusters,
            incumbent.grouping.n_clusters,
            incumbent.is_clear,
            evidence.dimension
        );
    }
    if own < knob("MINRET", 0.2) || incumbent.is_clear && own < knob("GSTAY", 1.4) * other {
        return Ok(None);
    }
    links.rival(grouping)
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
    let [own, other] = [&grouping, &incumbent.grouping].map(|one| links.normalized_cut(one));
    if knob("DBG", 0.) > 0. {
        eprintln!("graph cut {own:?} km {other:?} dim {:.1}", evidence.dimension);
    }
    if knob("GKSTAY", 1.6) * own? >= other? {
        return Ok(None);
    }
    links.rival(grouping)
}

impl<'a> Links<'a> {
    fn new(evidence: &'a Evidence) -> Result<Self> {
        let (run, n_points) = (evidence.run(), evidence.n_points());
        let plain = Graph::fuzzy(&evidence.lists, evidence.input.points.metric, run)?;
        let shared = plain.by_shared_neighbors(run)?;
        let mut labels = Vec::from_iter(0..n_points as u32);
        shared.improve_communities(
            &mut labels,
            n_points as f64 / knob("ATOM", 24.0),
            &mut run.random(0),
            run,
        )?;
        let atoms = Grouping::new(labels);
        let [plain_atoms, shared_atoms] =
            [&plain, &shared].map(|graph| graph.contracted(&atoms.labels, atoms.n_clusters, run));
        let (plain_atoms, shared_atoms) = (plain_atoms?, shared_atoms?);
        Ok(Self { evidence, plain, shared, atoms, plain_atoms, shared_atoms })
    }

    /// The communities at rising resolutions, a few at a time until they are `enough`.
    fn ladder(&self, enough: impl Fn(&[Rung]) -> bool) -> Result<Vec<Rung>> {
        let (lowest, factor) = RESOLUTIONS;
        let all = std::iter::successors(Some(lowest), |resolution| Some(resolution * factor));
        let highest = self.evidence.n_points() as f64 / knob("ATOM", 24.0);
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
        for _ in 0..knob("IT", 3.0) as usize {
            self.shared_atoms.improve_communities(&mut labels, resolution, random, run)?;
        }
        let grouping =
            Grouping::new(self.atoms.labels.iter().map(|&atom| labels[atom as usize]).collect());
        let retention = retention(&grouping, self.plain_atoms.modularity(&labels, 0.0));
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
    fn rival(&self, grouping: Grouping) -> Result<Option<Rival>> {
        let Evidence { input, metric, .. } = self.evidence;
        let (data, run) = (input.data, &input.run.unobserved());
        let means = self.evidence.means(&grouping.labels, grouping.n_clusters);
        let means = Model::new(means, data.n_cols(), *metric)?;
        if matches!(data.matrix, Matrix::Sparse(_)) {
            return Ok(Some(Rival::Centers(means)));
        }
        let by_means = self.evidence.grouping(&means.predict_with(data, run)?);
        let [own, straight] = [&grouping, &by_means].map(|one| 1.0 - self.plain.modularity(&one.labels, 0.0));
        if knob("DBG", 0.) > 0. { eprintln!("cut {own:.3} straight {straight:.3} ratio {:.2}", straight / own); }
        let rows = (&input.points.index.rows[..], &grouping.labels[..]);
        if straight <= knob("CURVED", 2.2) * own + 1e-3 && !has_valleys(data, *metric, rows, run)? {
            return Ok(None);
        }
        let as_well = straight <= knob("ASWELL", 1.25) * own + 1e-3;
        Ok(Some(if as_well { Rival::Centers(means) } else { Rival::Communities(grouping) }))
    }
}
