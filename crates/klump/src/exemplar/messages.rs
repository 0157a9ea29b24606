//! One layer of damped max-sum messages (Frey and Dueck, 2007).
//!
//! With `m` the best alternative of row `i`, its responsibility to `k` moves towards `s(i,k) − m`
//! for every `k` but its favourite. So all that were never the favourite share one linear function
//! of `s`, and only availabilities need a matrix.

use klump_kernels::{Isa, Responsibility, availability, find_value};

use super::costs::Array;
use super::links::Links;
use crate::engine::parallel;
use crate::{Result, Run};

/// Below every real alternative, yet finite, so that a site without links stays in range.
const NO_ALTERNATIVE: f64 = -1e300;

pub(super) struct Layer<'a> {
    links: &'a Links,
    pub damping: f64,
    /// How much of the similarities the damped responsibilities hold so far.
    share: f64,
    senders: Vec<Sender>,
    availabilities: Array<f64>,
    /// For each column, its own responsibility and the positive ones of the others.
    support: Vec<f64>,
    isa: Isa,
    run: &'a Run,
}

/// The messages of one row.
#[derive(Clone)]
pub(super) struct Sender {
    /// Its similarities are its costs times minus this.
    scale: f64,
    offset: f64,
    /// The links that were ever its favourite, the present one first.
    favourites: Vec<Link>,
    /// The two highest sums of similarity and availability among the other sites.
    pub best: f64,
    second: f64,
    pub own_responsibility: f64,
    pub own_availability: f64,
}

#[derive(Clone, Copy)]
struct Link {
    at: usize,
    responsibility: f64,
    availability: f64,
}

/// What a row weighs against the other sites when it sends.
#[derive(Clone, Copy)]
pub(super) struct Options {
    /// Its similarity to itself.
    pub preference: f64,
    /// The value of choosing no site at all.
    pub opt_out: f64,
}

impl Options {
    pub fn preferring(preference: f64) -> Self {
        Self { preference, opt_out: NO_ALTERNATIVE }
    }
}

/// One row's view of the layer.
struct Row<'a> {
    costs: &'a [f64],
    /// The position of the link to itself, which takes no part.
    own: Option<usize>,
    damping: f64,
    isa: Isa,
}

impl<'a> Layer<'a> {
    /// All messages start at zero, and must be received before any is sent.
    pub fn new(links: &'a Links, scales: &[f64], damping: f64, run: &'a Run) -> Result<Self> {
        let sender = |&scale: &f64| Sender {
            scale: scale.max(f64::MIN_POSITIVE),
            offset: 0.0,
            favourites: Vec::new(),
            best: f64::NEG_INFINITY,
            second: f64::NEG_INFINITY,
            own_responsibility: 0.0,
            own_availability: 0.0,
        };
        Ok(Self {
            links,
            damping,
            share: 0.0,
            senders: scales.iter().map(sender).collect(),
            availabilities: Array::zeroed(links.n_links())?,
            support: vec![0.0; links.len()],
            isa: run.isa()?,
            run,
        })
    }

    pub fn senders(&self) -> &[Sender] {
        &self.senders
    }

    /// Updates the availabilities from the last responsibilities, and each row's best choices.
    pub fn receive(&mut self) -> Result<()> {
        self.pass(true, None)
    }

    /// Updates the responsibilities, and each site's availability to itself.
    pub fn send(&mut self, options: &[Options]) -> Result<()> {
        self.pass(false, Some(options))
    }

    /// Receives and sends, while each row is in cache.
    pub fn sweep(&mut self, options: &[Options]) -> Result<()> {
        self.pass(true, Some(options))
    }

    fn pass(&mut self, receives: bool, options: Option<&[Options]>) -> Result<()> {
        let Self { links, damping, share, isa, .. } = *self;
        let (next_share, support) = (share * damping + (1.0 - damping), &self.support);
        let (mut senders, mut stored) = (&mut self.senders[..], &mut self.availabilities[..]);
        let blocks = links.blocks().into_iter().map(|sites| {
            let cells = links.span(sites.end - 1).end - links.span(sites.start).start;
            (senders.split_off_mut(..sites.len()), stored.split_off_mut(..cells), sites)
        });
        let blocks = blocks.filter_map(|(senders, stored, sites)| Some((senders?, stored?, sites)));
        let sums =
            parallel::map(self.run, links.n_links(), blocks, |_, (senders, mut stored, sites)| {
                let mut sums = vec![0.0; if options.is_some() { links.len() } else { 0 }];
                let mut gathered = Vec::new();
                for (site, sender) in sites.zip(senders) {
                    let (costs, columns) = (links.costs(site), links.columns(site));
                    let row = Row { costs, own: links.position(site, site), damping, isa };
                    let availabilities;
                    (availabilities, stored) = stored.split_at_mut(costs.len());
                    if receives {
                        gathered.clear();
                        gathered
                            .extend(columns.into_iter().flatten().map(|&at| support[at as usize]));
                        let support = if columns.is_some() { &gathered } else { support };
                        sender.receive(&row, share, support, availabilities);
                    }
                    let Some(options) = options else { continue };
                    let Some(columns) = columns else {
                        sender.send(&row, next_share, options[site], &mut sums);
                        continue;
                    };
                    gathered.clear();
                    gathered.resize(costs.len(), 0.0);
                    sender.send(&row, next_share, options[site], &mut gathered);
                    columns.iter().zip(&gathered).for_each(|(&at, sent)| sums[at as usize] += sent);
                }
                Ok(sums)
            })?;
        if options.is_some() {
            self.share = next_share;
            self.support.fill(0.0);
            for sums in sums {
                self.support.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
            }
            for (sender, support) in self.senders.iter_mut().zip(&mut self.support) {
                sender.own_availability = damped(sender.own_availability, *support, damping);
                *support += sender.own_responsibility;
            }
        }
        Ok(())
    }

    /// The responsibility and availability between two sites of a dense layer.
    #[cfg(test)]
    pub fn messages(&self, from: usize, to: usize) -> (f64, f64) {
        let sender = &self.senders[from];
        match sender.favourites.iter().find(|link| link.at == to) {
            _ if from == to => (sender.own_responsibility, sender.own_availability),
            Some(link) => (link.responsibility, link.availability),
            None => (
                sender.responsibility(self.share).at(self.links.cost(from, to)),
                self.availabilities[self.links.span(from)][to],
            ),
        }
    }
}

fn damped(old: f64, fresh: f64, damping: f64) -> f64 {
    old * damping + fresh * (1.0 - damping)
}

impl Sender {
    /// Towards the sites that were never the favourite. The slope is never zero, which would turn
    /// a missing link into NaN.
    fn responsibility(&self, share: f64) -> Responsibility {
        match share {
            0.0 => Responsibility { slope: -self.scale, offset: f64::NEG_INFINITY },
            _ => Responsibility { slope: -self.scale * share, offset: self.offset },
        }
    }

    fn receive(&mut self, row: &Row, share: f64, support: &[f64], availabilities: &mut [f64]) {
        row.own.inspect(|&own| availabilities[own] = f64::NEG_INFINITY);
        let (sent, costs) = (self.responsibility(share), (row.costs, self.scale));
        let [mut best, mut second] =
            sent.absorb(row.isa, costs, support, row.damping, availabilities);
        let mut leader = None;
        for (index, link) in self.favourites.iter_mut().enumerate() {
            link.availability =
                availability(link.availability, support[link.at], link.responsibility, row.damping);
            let value = link.availability - row.costs[link.at] * self.scale;
            leader = if value >= best { Some(index) } else { leader };
            (best, second) = (best.max(value), second.max(best.min(value)));
        }
        if leader.is_none()
            && best > f64::NEG_INFINITY
            && let Some(at) = find_value(row.isa, costs, availabilities, best)
        {
            leader = Some(self.favourites.len());
            self.favourites.push(Link {
                at,
                responsibility: if share == 0.0 { 0.0 } else { sent.at(row.costs[at]) },
                availability: std::mem::replace(&mut availabilities[at], f64::NEG_INFINITY),
            });
        }
        leader.inspect(|&leader| self.favourites.swap(0, leader));
        (self.best, self.second) = (best, second);
    }

    fn send(&mut self, row: &Row, share: f64, options: Options, sums: &mut [f64]) {
        let Options { preference, opt_out } = options;
        let itself = opt_out.max(preference + self.own_availability);
        let own = preference - self.best.max(opt_out);
        self.own_responsibility = damped(self.own_responsibility, own, row.damping);
        self.offset = damped(self.offset, -self.best.max(itself), row.damping);
        let sent = self.responsibility(share);
        // The kernel knows nothing of the exceptions, so their sums are put back afterwards.
        let own_sum = row.own.map(|own| (own, sums[own]));
        for (index, link) in self.favourites.iter_mut().enumerate() {
            let rival = itself.max(if index == 0 { self.second } else { self.best });
            let fresh = -row.costs[link.at] * self.scale - rival;
            link.responsibility = damped(link.responsibility, fresh, row.damping);
            sums[link.at] += link.responsibility.max(0.0) - sent.at(row.costs[link.at]).max(0.0);
        }
        sent.emit(row.isa, row.costs, sums);
        own_sum.inspect(|&(own, sum)| sums[own] = sum);
    }
}
