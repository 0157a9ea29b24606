//! Rivals to k-means for rows of few dimensions: dense groups, cuts of the spanning tree and of the
//! graph, and mixtures.

use super::borders::{Borders, Flows};
use super::evidence::{Evidence, Grouping};
use super::mixture::{self, Components};
use super::thresholds::*;
use super::{Incumbent, Rival};
use crate::methods::density::{ReachabilityTree, min_samples};
use crate::methods::linkage::RootedTree;
use crate::metrics::Agreement;
use crate::{Algorithm, HDBSCAN, Result, SpanningTreeCut, SpectralClustering};

fn agree(a: &Grouping, b: &Grouping) -> Result<bool> {
    Ok(a.n_clusters == b.n_clusters
        && Agreement::new(&a.labels, &b.labels)?.ari() >= knob("AGREE", 0.9))
}

/// The grouping with the most information in clear borders, unless that is the incumbent's.
pub(super) fn of_any_number(evidence: &Evidence, incumbent: &Incumbent) -> Result<Option<Rival>> {
    let (input, run) = (&evidence.input, evidence.run());
    let flows = Flows::new(evidence, knob("T", 1.0), knob("A", 2.0))?;
    let tree = ReachabilityTree::new(input, min_samples(input.data.n_rows()) as f64, 1.0)?;
    let cuts = RootedTree::new(&tree.edges, &input.points.weights);
    let dense = HDBSCAN::default().cut(&tree.into_hierarchy(input)?)?.labels;

    let information = |borders: &Borders| borders.information([knob("LO", 1.3), knob("HI", 8.0)]);
    let mut rivals = Vec::new();
    if let Some(grouping) = evidence.completed(input.by_point(&dense), 1)? {
        let borders = flows.borders(&grouping, run)?;
        if knob("DBG", 0.) > 0. {
            eprintln!(
                "h K {} e {:.1} info {:.2} H {:.2} dim {:.1}",
                grouping.n_clusters,
                borders.mean_contrast(),
                information(&borders),
                borders.entropy(),
                evidence.dimension
            );
        }
        if borders.mean_contrast() >= knob("NEED", CLEAR_CONTRAST)
            && borders.entropy() > knob("MINH", 0.17)
        {
            rivals.push((information(&borders), grouping));
        }
    }
    for n_clusters in 2..=MOST_TREE_CUTS {
        let grouping =
            Grouping::new(cuts.parts(n_clusters, SpanningTreeCut::default().min_share, run)?);
        let borders = flows.borders(&grouping, run)?;
        if knob("DBG", 0.) > 0. {
            eprintln!(
                "t K {} least {:.1} info {:.2}",
                grouping.n_clusters,
                borders.least_contrast(),
                information(&borders)
            );
        }
        if borders.least_contrast() >= knob("STRONG", STRONG_CONTRAST) {
            rivals.push((knob("DIS", 0.8) * information(&borders), grouping));
        }
    }
    let own = flows.borders(&incumbent.grouping, run)?;
    let own_information = own.information([knob("KLO", 1.0), knob("KHI", 4.0)]);
    if knob("DBG", 0.) > 0. {
        eprintln!(
            "km K {} clear {} e {:.1} info {:.2} H {:.2}",
            incumbent.grouping.n_clusters,
            incumbent.is_clear,
            own.mean_contrast(),
            own_information,
            own.entropy()
        );
    }
    let to_beat = if incumbent.is_clear { knob("STAY", 1.1) * own_information } else { 0.0 };
    let best =
        rivals.into_iter().filter(|rival| rival.0 > to_beat).max_by(|a, b| a.0.total_cmp(&b.0));
    let best = best.map(|rival| rival.1);

    let stands = incumbent.is_clear && own_information > knob("STANDS", 0.15) * own.entropy();
    let components = match best.as_ref().or(stands.then_some(&incumbent.grouping)) {
        Some(leader) => mixture::instead_of(evidence, leader, &flows)?,
        None => mixture::of_any_number(evidence)?,
    };
    unless_agreed(components, best, incumbent)
}

/// The grouping of least normalised cut, if that is far below the incumbent's.
pub(super) fn of_given_number(evidence: &Evidence, incumbent: &Incumbent) -> Result<Option<Rival>> {
    let (input, run, n_clusters) = (&evidence.input, evidence.run(), incumbent.grouping.n_clusters);
    let flows = Flows::new(evidence, knob("T2", 2.0), knob("A2", 1.0))?;
    let (tree, metric) = (SpanningTreeCut::new(n_clusters), input.points.metric);
    let spectral = SpectralClustering { metric, ..SpectralClustering::new(n_clusters) };
    let mut methods: Vec<Box<dyn Algorithm>> =
        vec![Box::new(SpanningTreeCut { metric, ..tree.clone() })];
    if knob("SP", 1.0) > 0. {
        methods.push(Box::new(spectral));
    }
    if knob("M1", 0.0) > 0. {
        methods.push(Box::new(SpanningTreeCut { metric, min_samples: 1, ..tree.clone() }));
    }
    if knob("MS", 1.0) > 0. {
        methods.push(Box::new(SpanningTreeCut {
            metric,
            min_samples: 3,
            min_share: knob("MSS", 0.02),
            ..tree.clone()
        }));
    }
    let judge = Flows::new(evidence, knob("T", 1.0), knob("A", 2.0))?;
    let mut least =
        (flows.normalized_cut(&incumbent.grouping, run)? / knob("KSTAY", 2.0) - 1e-4, None);
    if knob("DBG", 0.) > 0. {
        eprintln!("km {:.5}", least.0);
    }
    for method in methods {
        let grouping = evidence.grouping(&method.fit_with(input.data, &run.unobserved())?.labels);
        let cut = flows.normalized_cut(&grouping, run)?;
        if knob("DBG", 0.) > 0. {
            eprintln!("cut {cut:.5} e {:.1}", judge.borders(&grouping, run)?.mean_contrast());
        }
        if grouping.n_clusters == n_clusters
            && cut < least.0
            && judge.borders(&grouping, run)?.mean_contrast() >= knob("KNEED", 3.0)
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
    if incumbent.is_clear && agree(best, &incumbent.grouping)? {
        return Ok(None);
    }
    Ok(components.map(|own| Rival::Mixture(own.model)).or(grouping.map(Rival::Dense)))
}
