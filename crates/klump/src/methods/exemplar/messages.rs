//! One layer of damped max-sum messages (Frey and Dueck, 2007).
//!
//! With `m` the best alternative of row `i`, its responsibility to `k` moves towards `s(i,k) − m`
//! for every `k` but its favourite. So all that were never the favourite share one linear function
//! of `s`, and only availabilities need a matrix.

use klump_kernels::{Distance, Element, Isa, Offers, Responsibility};

use super::costs::Array;
use super::links::Links;
use super::thresholds::MAX_EXACT_LINKS;
use crate::base::parallel;
use crate::{Result, Run};

/// Below every real alternative, yet finite, so that a point without links stays in range.
const NO_ALTERNATIVE: f64 = -1e300;

enum Availabilities {
    Exact(Array<f64>),
    Rounded(Array<f32>),
}

pub(super) struct Layer<'a> {
    links: &'a Links,
    pub damping: f64,
    /// How much of the similarities the damped responsibilities hold so far.
    share: f64,
    senders: Vec<Sender>,
    availabilities: Availabilities,
    /// What those are multiples of, to keep them in range.
    unit: f64,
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
    /// The two highest sums of similarity and availability among the other points.
    pub best: f64,
    second: f64,
    own_responsibility: f64,
    pub own_availability: f64,
}

#[derive(Clone, Copy)]
struct Link {
    at: usize,
    responsibility: f64,
    availability: f64,
}

/// What a row weighs against the other points when it sends.
#[derive(Clone, Copy)]
pub(super) struct Alternatives {
    /// Its similarity to itself.
    pub preference: f64,
    /// The value of choosing no point at all.
    pub opt_out: f64,
}

impl Alternatives {
    pub fn preferring(preference: f64) -> Self {
        Self { preference, opt_out: NO_ALTERNATIVE }
    }
}

/// What all rows share in one pass.
struct Pass<'a> {
    links: &'a Links,
    damping: f64,
    share: f64,
    unit: f64,
    /// If rows receive.
    support: Option<&'a [f64]>,
    /// If rows send.
    options: Option<&'a [Alternatives]>,
    isa: Isa,
}

/// The links of one point.
struct Row<'a> {
    costs: &'a [f64],
    /// The position of the link to itself, which takes no part.
    own: Option<usize>,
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
            availabilities: match links.n_links() {
                len @ ..=MAX_EXACT_LINKS => Availabilities::Exact(Array::zeroed(len)?),
                len => Availabilities::Rounded(Array::zeroed(len)?),
            },
            unit: 1.0,
            support: vec![0.0; links.len()],
            isa: run.isa()?,
            run,
        })
    }

    pub fn senders(&self) -> &[Sender] {
        &self.senders
    }

    /// Positive for an exemplar.
    pub fn belief(&self, point: usize) -> f64 {
        self.senders[point].own_responsibility + self.senders[point].own_availability
    }

    /// Updates the availabilities from the last responsibilities, and each row's best choices.
    pub fn receive(&mut self) -> Result<()> {
        self.pass(true, None)
    }

    /// Updates the responsibilities, and each point's availability to itself.
    pub fn send(&mut self, options: &[Alternatives]) -> Result<()> {
        self.pass(false, Some(options))
    }

    /// Receives and sends, while each row is in cache.
    pub fn sweep(&mut self, options: &[Alternatives]) -> Result<()> {
        self.pass(true, Some(options))
    }

    fn pass(&mut self, receives: bool, options: Option<&[Alternatives]>) -> Result<()> {
        let Self { links, damping, share, unit, isa, run, .. } = *self;
        let support = receives.then_some(&self.support[..]);
        let pass = Pass { links, damping, share, unit, support, options, isa };
        let sums = match &mut self.availabilities {
            Availabilities::Exact(stored) => pass.over(&mut self.senders, stored, run)?,
            Availabilities::Rounded(stored) => pass.over(&mut self.senders, stored, run)?,
        };
        if options.is_none() {
            return Ok(());
        }
        self.support.fill(0.0);
        for sums in sums {
            self.support.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        }
        for (sender, support) in self.senders.iter_mut().zip(&mut self.support) {
            sender.own_availability = damped(sender.own_availability, *support, damping);
            *support += sender.own_responsibility;
        }
        if share == 0.0 {
            self.unit = self.usual_responsibility();
        }
        self.share = damped(share, 1.0, damping);
        Ok(())
    }

    /// Near the median size of the points' own responsibilities, which bound the availabilities.
    fn usual_responsibility(&self) -> f64 {
        let sizes = self.senders.iter().map(|sender| sender.own_responsibility.abs());
        let mut sizes: Vec<f64> = sizes.filter(|size| (1e-290..1e290).contains(size)).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).map_or(1.0, |size| size.log2().round().exp2())
    }

    /// The responsibility and availability between two points of a dense layer.
    #[cfg(test)]
    pub fn messages(&self, from: usize, to: usize) -> (f64, f64) {
        let sender = &self.senders[from];
        match sender.favourites.iter().find(|link| link.at == to) {
            _ if from == to => (sender.own_responsibility, sender.own_availability),
            Some(link) => (link.responsibility, link.availability),
            None => (
                sender.responsibility(self.share).at(self.links.cost(from, to)),
                self.unit
                    * match &self.availabilities {
                        Availabilities::Exact(stored) => stored[self.links.span(from)][to],
                        Availabilities::Rounded(stored) => stored[self.links.span(from)][to].into(),
                    },
            ),
        }
    }
}

impl Pass<'_> {
    /// Returns, for each block of rows, the positive responsibilities that it sent to each column.
    fn over<T: Element + Distance>(
        &self,
        mut senders: &mut [Sender],
        mut stored: &mut [T],
        run: &Run,
    ) -> Result<Vec<Vec<f64>>> {
        let links = self.links;
        let blocks = links.blocks().into_iter().filter_map(|points| {
            let cells = links.span(points.end - 1).end - links.span(points.start).start;
            Some((senders.split_off_mut(..points.len())?, stored.split_off_mut(..cells)?, points))
        });
        parallel::map(run, links.n_links(), blocks, |_, (senders, mut stored, points)| {
            let mut sums = vec![0.0; self.options.map_or(0, <[Alternatives]>::len)];
            let mut gathered = Vec::new();
            for (point, sender) in points.zip(senders) {
                let row = Row { costs: links.costs(point), own: links.position(point, point) };
                let availabilities;
                (availabilities, stored) = stored.split_at_mut(row.costs.len());
                match (self.support, links.columns(point)) {
                    (None, _) => {}
                    (Some(support), None) => sender.receive(self, &row, support, availabilities),
                    (Some(support), Some(columns)) => {
                        gathered.clear();
                        gathered.extend(columns.iter().map(|&at| support[at as usize]));
                        sender.receive(self, &row, &gathered, availabilities);
                    }
                }
                match (self.options, links.columns(point)) {
                    (None, _) => {}
                    (Some(options), None) => sender.send(self, &row, options[point], &mut sums),
                    (Some(options), Some(columns)) => {
                        gathered.clear();
                        gathered.resize(columns.len(), 0.0);
                        sender.send(self, &row, options[point], &mut gathered);
                        columns
                            .iter()
                            .zip(&gathered)
                            .for_each(|(&at, sent)| sums[at as usize] += sent);
                    }
                }
            }
            Ok(sums)
        })
    }
}

fn damped(old: f64, fresh: f64, damping: f64) -> f64 {
    old * damping + fresh * (1.0 - damping)
}

impl Sender {
    /// Towards the points that were never the favourite. The slope is never zero, which would turn
    /// a missing link into NaN.
    fn responsibility(&self, share: f64) -> Responsibility {
        match share {
            0.0 => Responsibility { slope: -self.scale, offset: f64::NEG_INFINITY },
            _ => Responsibility { slope: -self.scale * share, offset: self.offset },
        }
    }

    fn receive<T: Element + Distance>(
        &mut self,
        pass: &Pass,
        row: &Row,
        support: &[f64],
        availabilities: &mut [T],
    ) {
        let Pass { damping, share, unit, isa, .. } = *pass;
        let mut offers = Offers { costs: row.costs, scale: self.scale, availabilities, unit };
        if let Some(own) = row.own {
            offers.withdraw(own);
        }
        let sent = self.responsibility(share);
        let [mut best, mut second] = offers.update(isa, sent, support, damping);
        let mut leader = None;
        for (index, link) in self.favourites.iter_mut().enumerate() {
            let fresh = (support[link.at] - link.responsibility.max(0.0)).min(0.0);
            link.availability = damped(link.availability, fresh, damping);
            let value = link.availability - row.costs[link.at] * self.scale;
            leader = if value >= best { Some(index) } else { leader };
            (best, second) = (best.max(value), second.max(best.min(value)));
        }
        if leader.is_none()
            && best > f64::NEG_INFINITY
            && let Some(at) = offers.find(isa, best)
        {
            leader = Some(self.favourites.len());
            self.favourites.push(Link {
                at,
                responsibility: if share == 0.0 { 0.0 } else { sent.at(row.costs[at]) },
                availability: offers.withdraw(at),
            });
        }
        leader.inspect(|&leader| self.favourites.swap(0, leader));
        (self.best, self.second) = (best, second);
    }

    fn send(&mut self, pass: &Pass, row: &Row, options: Alternatives, sums: &mut [f64]) {
        let Pass { damping, share, isa, .. } = *pass;
        let Alternatives { preference, opt_out } = options;
        let itself = opt_out.max(preference + self.own_availability);
        let own = preference - self.best.max(opt_out);
        self.own_responsibility = damped(self.own_responsibility, own, damping);
        self.offset = damped(self.offset, -self.best.max(itself), damping);
        let sent = self.responsibility(damped(share, 1.0, damping));
        // The kernel knows nothing of the exceptions, so their sums are put back afterwards.
        let own_sum = row.own.map(|own| (own, sums[own]));
        for (index, link) in self.favourites.iter_mut().enumerate() {
            let rival = itself.max(if index == 0 { self.second } else { self.best });
            let fresh = -row.costs[link.at] * self.scale - rival;
            link.responsibility = damped(link.responsibility, fresh, damping);
            sums[link.at] += link.responsibility.max(0.0) - sent.at(row.costs[link.at]).max(0.0);
        }
        sent.emit(isa, row.costs, sums);
        own_sum.inspect(|&(own, sum)| sums[own] = sum);
    }
}
