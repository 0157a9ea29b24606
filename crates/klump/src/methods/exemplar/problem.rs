//! The objective of affinity propagation, and the assignment that a set of exemplars gives.

use super::links::Links;
use crate::base::parallel;
use crate::{Result, Run};

/// Choose exemplars so that their prices and the weighted costs of the other sites are least.
#[derive(Clone)]
pub(crate) struct Problem<'a> {
    pub links: &'a Links,
    pub weights: &'a [f64],
    pub prices: Vec<f64>,
    pub run: &'a Run,
}

/// A set of exemplars, and how it serves each site.
#[derive(Clone)]
pub(crate) struct Choice {
    /// Ascending.
    pub exemplars: Vec<usize>,
    pub sites: Vec<Service>,
    /// Minus the net similarity.
    pub cost: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Service {
    /// The site's exemplar, and what it pays: its price if that is itself.
    pub first: (usize, f64),
    /// The best other exemplar, and what it would pay there; infinity if it links to none.
    pub second: (usize, f64),
}

impl Choice {
    pub fn len(&self) -> usize {
        self.exemplars.len()
    }

    pub fn has(&self, site: usize) -> bool {
        self.sites[site].first.0 == site
    }

    /// For each site, the place of its exemplar among the exemplars.
    pub fn labels(&self) -> Vec<usize> {
        let place = |service: &Service| self.exemplars.partition_point(|&e| e < service.first.0);
        self.sites.iter().map(place).collect()
    }

    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.len()];
        self.labels().into_iter().enumerate().for_each(|(site, label)| members[label].push(site));
        members
    }
}

impl<'a> Problem<'a> {
    /// Refuses prices and weights with which the messages could overflow.
    pub fn checked(
        links: &'a Links,
        weights: &'a [f64],
        prices: Vec<f64>,
        run: &'a Run,
    ) -> Result<Self> {
        let largest = |values: &[f64]| {
            values.iter().filter(|v| v.is_finite()).fold(0.0, |most, value| value.abs().max(most))
        };
        // Cells are at most 1e130, and by the triangle inequality one row bounds all distances.
        let reach = largest(links.costs(0)).max(1.0) * weights.iter().sum::<f64>();
        match prices.iter().map(|price| price.abs()).sum::<f64>() + reach < 1e280 {
            true => Ok(Self { links, weights, prices, run }),
            false => Err(crate::Error::Data(
                "the total cost exceeds the range of f64; rescale the data or weights".into(),
            )),
        }
    }

    /// Gives each site its cheapest exemplar. One that links to none becomes an exemplar too.
    pub fn assign(&self, mut exemplars: Vec<usize>) -> Result<Choice> {
        let Self { links, run, .. } = *self;
        let mut is_exemplar = vec![false; links.len()];
        exemplars.iter().for_each(|&site| is_exemplar[site] = true);
        loop {
            exemplars = (0..links.len()).filter(|&site| is_exemplar[site]).collect();
            let cycles = links.n_links().min(2 * links.len() * exemplars.len());
            let blocks = parallel::map(run, cycles, links.blocks(), |_, sites| {
                Ok(sites.map(|site| self.serve(site, &exemplars, &is_exemplar)).collect::<Vec<_>>())
            })?;
            let sites = blocks.concat();
            let cost: f64 = sites.iter().map(|service| service.first.1).sum();
            let mut is_complete = true;
            for site in (0..links.len()).filter(|&site| sites[site].first.0 == usize::MAX) {
                let mut is_linked = false;
                links.for_each(site, |to, cost| is_linked |= is_exemplar[to] && cost.is_finite());
                (is_exemplar[site], is_complete) = (!is_linked, false);
            }
            if is_complete {
                return Ok(Choice { exemplars, sites, cost });
            }
        }
    }

    fn serve(&self, site: usize, exemplars: &[usize], is_exemplar: &[bool]) -> Service {
        let mut two = [(usize::MAX, f64::INFINITY); 2];
        let mut offer = |to: usize, cost: f64| {
            if cost < two[1].1 && to != site {
                two = if cost < two[0].1 { [(to, cost), two[0]] } else { [two[0], (to, cost)] };
            }
        };
        let costs = self.links.costs(site);
        match self.links.columns(site) {
            None => exemplars.iter().for_each(|&to| offer(to, costs[to])),
            Some(_) => self.links.for_each(site, |to, cost| {
                offer(to, if is_exemplar[to] { cost } else { f64::INFINITY });
            }),
        }
        let weighted = |(to, cost): (usize, f64)| match to {
            usize::MAX => (to, cost),
            _ => (to, cost * self.weights[site]),
        };
        let [first, second] = two.map(weighted);
        match is_exemplar[site] {
            true => Service { first: (site, self.prices[site]), second: first },
            false => Service { first, second },
        }
    }

    /// Replaces each exemplar by the member that serves its cluster best, and assigns again.
    pub fn refine(&self, choice: &Choice) -> Result<Choice> {
        let clusters = choice.members();
        let cycles = clusters.iter().map(|members| members.len().pow(2)).sum();
        let clusters = clusters.into_iter().zip(&choice.exemplars);
        let best = parallel::map(self.run, cycles, clusters, |_, (members, &exemplar)| {
            Ok(self.cheapest(&members)?.unwrap_or(exemplar))
        })?;
        if best == choice.exemplars { Ok(choice.clone()) } else { self.assign(best) }
    }

    /// Refines until the cost stops falling, for at most `max_rounds`. Also returns the rounds
    /// taken, if it did stop.
    pub fn settle(&self, mut choice: Choice, max_rounds: usize) -> Result<(Choice, Option<usize>)> {
        for round in 1..=max_rounds {
            let refined = self.refine(&choice)?;
            if refined.cost >= choice.cost {
                return Ok((choice, Some(round)));
            }
            choice = refined;
        }
        Ok((choice, None))
    }

    /// The member that would serve all `members` at the least cost, if any links to them all.
    pub fn cheapest(&self, members: &[usize]) -> Result<Option<usize>> {
        let mut totals: Vec<(usize, f64)> =
            members.iter().map(|&at| (at, self.prices[at])).collect();
        for (turn, &site) in members.iter().enumerate() {
            if turn % 256 == 255 {
                self.run.check()?;
            }
            let (costs, weight) = (self.links.costs(site), self.weights[site]);
            if self.links.columns(site).is_none() {
                // The diagonal is zero, so a candidate adds nothing to its own total.
                totals.iter_mut().for_each(|(to, total)| *total += weight * costs[*to]);
                continue;
            }
            totals.retain_mut(|(to, total)| {
                *total += if *to == site { 0.0 } else { weight * self.links.cost(site, *to) };
                total.is_finite()
            });
        }
        let linked = totals.into_iter().filter(|(_, total)| total.is_finite());
        Ok(linked.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(site, _)| site))
    }
}
