//! Adding and dropping exemplars, where messages leave a tie or the wrong number.
//!
//! Each round makes many changes at once, but only such as share no site, so that their gains add.

use super::problem::{Choice, Problem};
use crate::Result;
use crate::base::parallel;

const MAX_REFINEMENTS: usize = 20;

/// A site, and what the cost falls by if it is added or dropped.
type Flip = (usize, f64);

impl Problem<'_> {
    /// Adds and drops exemplars while that gains more than `hurdle` asks of the site.
    pub(super) fn mend(&self, mut choice: Choice, hurdle: impl Fn(usize) -> f64) -> Result<Choice> {
        let pays = |&(site, gain): &Flip| gain > hurdle(site);
        loop {
            let mut flips = self.drops(&choice, pays);
            if flips.is_empty() {
                flips = self.additions(&choice, |site| hurdle(site).is_finite(), pays)?;
            }
            if flips.is_empty() {
                return Ok(choice);
            }
            let flipped = self.flipped(&choice, &flips)?;
            // Rounding can promise a gain that is not there.
            if flipped.cost >= choice.cost {
                return Ok(choice);
            }
            choice = flipped;
        }
    }

    /// Comes as close to `count` exemplars as the links allow, by the cheapest changes.
    pub(super) fn resize(&self, mut choice: Choice, count: usize) -> Result<Choice> {
        loop {
            let mut flips = match choice.len().cmp(&count) {
                std::cmp::Ordering::Greater => self.drops(&choice, |_| true),
                std::cmp::Ordering::Less => self.additions(&choice, |_| true, |_| true)?,
                std::cmp::Ordering::Equal => Vec::new(),
            };
            // Later flips of a round are worse, and those that they crowded out may be better.
            flips.truncate(choice.len().abs_diff(count).div_ceil(3).min(flips.len().div_ceil(2)));
            if flips.is_empty() {
                return Ok(self.settle(choice, MAX_REFINEMENTS)?.0);
            }
            choice = self.flipped(&choice, &flips)?;
        }
    }

    fn flipped(&self, choice: &Choice, flips: &[usize]) -> Result<Choice> {
        let mut is_exemplar: Vec<bool> =
            (0..self.links.len()).map(|site| choice.has(site)).collect();
        flips.iter().for_each(|&site| is_exemplar[site] ^= true);
        self.refine(&self.assign((0..is_exemplar.len()).filter(|&at| is_exemplar[at]).collect())?)
    }

    /// Exemplars that can all be dropped together, the most gainful first.
    fn drops(&self, choice: &Choice, is_wanted: impl Fn(&Flip) -> bool) -> Vec<usize> {
        let members = choice.members();
        let gain = |members: &[usize]| {
            members
                .iter()
                .map(|&site| choice.sites[site].first.1 - choice.sites[site].second.1)
                .sum()
        };
        let mut flips: Vec<(Flip, &[usize])> = (choice.exemplars.iter().zip(&members))
            .map(|(&site, members)| ((site, gain(members)), &members[..]))
            .filter(|(flip, _)| flip.1 > f64::NEG_INFINITY && is_wanted(flip))
            .collect();
        flips.sort_by(|a, b| b.0.1.total_cmp(&a.0.1));
        let (mut is_dropped, mut is_needed) =
            (vec![false; self.links.len()], vec![false; self.links.len()]);
        flips.retain(|&((site, _), members)| {
            let heirs = || members.iter().map(|&member| choice.sites[member].second.0);
            if !is_needed[site] && heirs().all(|heir| !is_dropped[heir]) {
                is_dropped[site] = true;
                heirs().for_each(|heir| is_needed[heir] = true);
            }
            is_dropped[site]
        });
        flips.into_iter().map(|((site, _), _)| site).collect()
    }

    /// Sites that can all be added together, the most gainful first.
    fn additions(
        &self,
        choice: &Choice,
        may_join: impl Fn(usize) -> bool,
        is_wanted: impl Fn(&Flip) -> bool,
    ) -> Result<Vec<usize>> {
        let (links, n) = (self.links, self.links.len());
        let candidates: Vec<usize> = (0..n).filter(|&at| !choice.has(at) && may_join(at)).collect();
        let followers = |sites: std::ops::Range<usize>| sites.filter(|&site| !choice.has(site));
        // Calls `visit` with each of `among` that the site would rather follow, and its gain.
        let temptations = |site: usize, among: &[usize], visit: &mut dyn FnMut(usize, f64)| {
            let (paid, weight) = (choice.sites[site].first.1, self.weights[site]);
            let mut offer = |to: usize, cost: f64| {
                if weight * cost < paid && to != site {
                    visit(to, paid - weight * cost);
                }
            };
            let costs = links.costs(site);
            match links.columns(site) {
                None => among.iter().for_each(|&to| offer(to, costs[to])),
                Some(_) => links.for_each(site, offer),
            }
        };
        let cycles = links.n_links().min(n * candidates.len());
        let blocks = parallel::map(self.run, cycles, links.blocks(), |_, sites| {
            let mut gains = vec![0.0; n];
            followers(sites).for_each(|site| {
                temptations(site, &candidates, &mut |to, gain| gains[to] += gain);
            });
            Ok(gains)
        })?;
        let gain = |site: usize| {
            let own = choice.sites[site].first.1 - self.prices[site];
            (site, own + blocks.iter().map(|gains| gains[site]).sum::<f64>())
        };
        let mut flips: Vec<Flip> = candidates.into_iter().map(gain).filter(is_wanted).collect();
        flips.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut sites: Vec<usize> = flips.into_iter().map(|(site, _)| site).collect();

        // Of the candidates that want the same site, only the best stays.
        let (mut ranks, mut is_beaten) = (vec![usize::MAX; n], vec![false; n]);
        sites.iter().enumerate().for_each(|(rank, &site)| ranks[site] = rank);
        for site in followers(0..n) {
            self.run.check()?;
            let mut best = site;
            temptations(site, &sites, &mut |to, _| {
                let loser =
                    if ranks[to] < ranks[best] { std::mem::replace(&mut best, to) } else { to };
                is_beaten[loser] = true;
            });
        }
        sites.retain(|&site| !is_beaten[site]);
        Ok(sites)
    }
}
