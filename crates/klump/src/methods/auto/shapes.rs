//! Rivals to k-means for rows of few dimensions: dense groups, cuts of the spanning tree and of the
//! graph, and mixtures.

use super::borders::{Borders, Flows};
use super::evidence::{Evidence, Grouping};
use super::mixture::{self, Components};
use super::thresholds::*;
use super::{Incumbent, Rival};
use crate::methods::density::{ReachabilityTree, min_samples};
use crate::methods::linkage::RootedTree;
use crate::{Algorithm, HDBSCAN, Result, SpanningTreeCut, SpectralClustering};

/// The grouping with the most information in clear borders, unless that is the incumbent's.
pub(super) fn of_any_number(evidence: &Evidence, incumbent: &Incumbent) -> Result<Option<Rival>> {
    let (input, run) = (&evidence.input, evidence.run());
    let flows = Flows::new(evidence, BORDER_FLOWS)?;
    let tree = ReachabilityTree::new(input, min_samples(input.data.n_rows()) as f64, 1.0)?;
    let cuts = RootedTree::new(&tree.edges, &input.points.weights);
    let dense = HDBSCAN::default().cut(&tree.into_hierarchy(input)?)?.labels;

    let mut rivals = Vec::new();
    if let Some(grouping) = evidence.completed(input.by_point(&dense), 1)? {
        let borders = flows.borders(&grouping, run)?;
        rivals.extend((borders.entropy() > LEAST_ENTROPY).then_some((1.0, borders, grouping)));
    }
    for n_clusters in 2..=MOST_TREE_CUTS {
        let grouping =
            Grouping::new(cuts.parts(n_clusters, SpanningTreeCut::default().min_share, run)?);
        let borders = flows.borders(&grouping, run)?;
        if borders.least_contrast() >= LEAST_CONTRAST {
            rivals.push((TREE_CUT_DISCOUNT, borders, grouping));
        }
    }
    let own = flows.borders(&incumbent.grouping, run)?;
    let if_better = |(discount, borders, grouping): (f64, Borders, Grouping)| {
        let has_gaps = borders.least_contrast() >= GAP_CONTRAST;
        let credit = if has_gaps { RIVAL_CREDIT } else { INCUMBENT_CREDIT };
        let to_beat = if incumbent.is_clear { own.information(credit) } else { 0.0 };
        let information = discount * borders.information(RIVAL_CREDIT);
        (borders.mean_contrast() >= CLEAR_CONTRAST && information > to_beat)
            .then_some((information, grouping))
    };
    let best = rivals.into_iter().filter_map(if_better).max_by(|a, b| a.0.total_cmp(&b.0));
    let best = best.map(|rival| rival.1);

    let stands =
        incumbent.is_clear && own.information(INCUMBENT_CREDIT) > LEAST_STANDING * own.entropy();
    let has_leader = best.is_some() || stands;
    let components = match best.as_ref().or(stands.then_some(&incumbent.grouping)) {
        Some(leader) => mixture::instead_of(evidence, leader, &flows)?,
        None => mixture::of_any_number(evidence)?,
    };
    let is_cut_through = evidence.is_flat() && own.mean_contrast() < NO_CONTRAST;
    if best.is_none() && components.is_none() && is_cut_through {
        return Ok(Some(Rival::OneCloud));
    }
    let mut rival = unless_agreed(components, best, incumbent)?;
    // The leader may have cut a long Gaussian in parts, which the mixture's own count shows.
    if has_leader && matches!(rival, Some(Rival::Mixture(_))) {
        rival = mixture::of_any_number(evidence)?.map(|own| Rival::Mixture(own.model)).or(rival);
    }
    Ok(rival)
}

/// The grouping of least normalised cut, if that is far below the incumbent's.
pub(super) fn of_given_number(evidence: &Evidence, incumbent: &Incumbent) -> Result<Option<Rival>> {
    let (input, run, n_clusters) = (&evidence.input, evidence.run(), incumbent.grouping.n_clusters);
    let (flows, judge) = (Flows::new(evidence, CUT_FLOWS)?, Flows::new(evidence, BORDER_FLOWS)?);
    let metric = input.points.metric;
    let tree = SpanningTreeCut { metric, ..SpanningTreeCut::new(n_clusters) };
    // Thin chains and small groups need a tree that smooths less.
    let fine_tree = SpanningTreeCut { min_samples: 3, min_share: 0.02, ..tree.clone() };
    let spectral = SpectralClustering { metric, ..SpectralClustering::new(n_clusters) };
    let methods: [&dyn Algorithm; 3] = [&tree, &spectral, &fine_tree];
    let mut least =
        (flows.normalized_cut(&incumbent.bulk(evidence)?, run)? / CUT_MARGIN - NO_CUT, None);
    let least_entropy = match evidence.is_flat() {
        true => 0.0,
        false => LEAST_ENTROPY_SHARE * incumbent.grouping.entropy(),
    };
    for method in methods {
        let grouping = evidence.grouping(&method.fit_with(input.data, &run.unobserved())?.labels);
        let cut = flows.normalized_cut(&grouping, run)?;
        if grouping.n_clusters == n_clusters
            && cut < least.0
            && grouping.entropy() >= least_entropy
            && judge.borders(&grouping, run)?.mean_contrast() >= CONTRAST_AT_GIVEN_K
        {
            least = (cut, Some(grouping));
        }
    }
    let leader = least.1.as_ref().unwrap_or(&incumbent.grouping);
    unless_agreed(mixture::instead_of(evidence, leader, &flows)?, least.1, incumbent)
}

/// The mixture or else the grouping, unless the incumbent is clear and nearly the same.
fn unless_agreed(
    components: Option<Components>,
    grouping: Option<Grouping>,
    incumbent: &Incumbent,
) -> Result<Option<Rival>> {
    let Some(best) = components.as_ref().map(|own| &own.grouping).or(grouping.as_ref()) else {
        return Ok(None);
    };
    if incumbent.agrees_with(best)? {
        return Ok(None);
    }
    Ok(components.map(|own| Rival::Mixture(own.model)).or(grouping.map(Rival::Dense)))
}
