//! Finds the price at which the cheapest cuts make a given number of clusters.
//!
//! The least inertia is convex in the number of clusters, so there is always such a price, though
//! other numbers may share it.

use super::lagrangian::Prefixes;
use super::{Atom, inertia, mean};
use crate::{Result, Run};

/// The atoms merged into one to guess the price.
const COARSENING: usize = 8;

/// A way to cut atoms that is the cheapest at some price.
pub(super) struct Cuts {
    /// Rising from zero to the number of atoms.
    pub edges: Vec<usize>,
    pub price: f64,
    inertia: f64,
}

impl Cuts {
    fn new(atoms: &[Atom], edges: Vec<usize>, price: f64) -> Self {
        Self { inertia: inertia(atoms, &edges), edges, price }
    }

    fn n_clusters(&self) -> usize {
        self.edges.len() - 1
    }
}

/// The cuts of least inertia. There must be at least `n_clusters` atoms, sorted by value. A
/// `guess` at the price affects only the time taken.
pub(super) fn best_cuts(
    atoms: &[Atom],
    n_clusters: usize,
    guess: Option<f64>,
    run: &Run,
) -> Result<Cuts> {
    let mut few = Cuts::new(atoms, vec![0, atoms.len()], f64::INFINITY);
    if n_clusters == 1 {
        return Ok(Cuts { price: few.inertia, ..few });
    }
    let singletons = || (0..=atoms.len()).collect();
    if n_clusters == atoms.len() {
        return Ok(Cuts { edges: singletons(), price: 0.0, inertia: 0.0 });
    }
    let mut guess = match guess {
        None if atoms.len() >= 4 * COARSENING * n_clusters => {
            Some(best_cuts(&coarsen(atoms), n_clusters, None, run)?.price)
        }
        // The inertia of evenly spread values falls with the square of the number of clusters.
        None => Some(2.0 * few.inertia / (n_clusters as f64).powi(3)),
        given => given,
    };
    let mut prefixes = Prefixes::new(atoms);
    // `None` stands for a cluster per atom.
    let mut many: Option<Cuts> = None;
    loop {
        let (most, least_inertia, least_price) = (many.as_ref())
            .map_or((atoms.len(), 0.0, 0.0), |many| (many.n_clusters(), many.inertia, many.price));
        // Where `few` and `many` cost the same, any cheaper cuts have a number between theirs.
        let even = (few.inertia - least_inertia).max(0.0) / (most - few.n_clusters()) as f64;
        let guessed = guess.filter(|&price| least_price < price && price < few.price);
        let cuts = cheapest_at(guessed.unwrap_or(even), atoms, &mut prefixes, run)?;
        let found = cuts.n_clusters();
        if found == n_clusters {
            return Ok(cuts);
        }
        let closer = few.n_clusters() < found && found < most;
        guess = closer.then(|| cuts.price * (found as f64 / n_clusters as f64).powi(3));
        if closer && found < n_clusters {
            few = cuts;
        } else if closer {
            many = Some(cuts);
        } else if guessed.is_none() {
            let many = many.map_or_else(singletons, |many| many.edges);
            return Ok(Cuts::new(atoms, splice(&few.edges, &many, n_clusters), even));
        }
    }
}

fn cheapest_at(mut price: f64, atoms: &[Atom], prefixes: &mut Prefixes, run: &Run) -> Result<Cuts> {
    loop {
        prefixes.solve(price, run)?;
        let cuts = Cuts::new(atoms, prefixes.edges(), price);
        if price <= 1e3 * cuts.inertia || cuts.inertia == 0.0 {
            return Ok(cuts);
        }
        // So high a price drowns the digits of the inertia. This one buys no further cluster either.
        price = 2.0 * cuts.inertia;
    }
}

fn coarsen(atoms: &[Atom]) -> Vec<Atom> {
    let weight = |run: &[Atom]| run.iter().map(|atom| atom.weight).sum();
    atoms.chunks(COARSENING).map(|run| Atom { value: mean(run), weight: weight(run) }).collect()
}

/// Joins the start of `many` to the end of `few`, where a cluster of the first lies inside one of
/// the second. If both are cheapest at one price, so is the result.
fn splice(few: &[usize], many: &[usize], n_clusters: usize) -> Vec<usize> {
    let extra = n_clusters + 1 - few.len();
    let joint = (1..few.len()).find(|&edge| many[edge + extra] <= few[edge]);
    let joint = joint.expect("no edge lies beyond the last");
    [&many[..joint + extra], &few[joint..]].concat()
}
