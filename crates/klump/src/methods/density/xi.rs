//! Clusters as valleys in the reachability plot of OPTICS: from a steep fall to a steep rise.
//!
//! This is section 4.3 of the paper, with the trimming of Schubert and Gertz (2018).

use std::collections::BTreeMap;

use crate::NOISE;

pub(super) struct Valleys {
    pub xi: f64,
    /// The most steps in a row that a slope may take without being steep.
    pub min_samples: usize,
    pub min_size: usize,
    /// Whether to trim rows that were reached from outside the valley.
    pub trims: bool,
}

/// A steep fall that may still open a valley.
struct Fall {
    start: usize,
    end: usize,
    /// The highest point since it ended.
    peak: f64,
}

impl Valleys {
    /// The label of each row, and the first and last place of every valley, inner ones first.
    pub fn find(
        &self,
        ordering: &[u32],
        reachability: &[f64],
        predecessors: &[f64],
    ) -> (Vec<u32>, Vec<[u32; 2]>) {
        let plot = ordering.iter().map(|&row| reachability[row as usize]).chain([f64::INFINITY]);
        let (plot, mut places) = (Vec::from_iter(plot), vec![0; ordering.len()]);
        ordering.iter().enumerate().for_each(|(place, &row)| places[row as usize] = place);
        let source = |place: usize| {
            let row = predecessors[ordering[place] as usize];
            (row >= 0.0).then(|| places[row as usize])
        };

        let spans = self.spans(&plot, &source);
        // A valley is a cluster if it overlaps none that is one already.
        let (mut labels, mut taken) = (vec![NOISE; ordering.len()], BTreeMap::new());
        for &[first, last] in &spans {
            if taken.range(..=last).next_back().is_none_or(|(_, &end)| end < first) {
                ordering[first as usize..=last as usize]
                    .iter()
                    .for_each(|&row| labels[row as usize] = first);
                taken.insert(first, last);
            }
        }
        (labels, spans)
    }

    fn spans(&self, plot: &[f64], source: &dyn Fn(usize) -> Option<usize>) -> Vec<[u32; 2]> {
        let (keep, ratio) = (1.0 - self.xi, |place: usize| plot[place] / plot[place + 1]);
        let (rises, falls) = (|place| ratio(place) <= keep, |place| ratio(place) >= keep.recip());
        let (mut open, mut spans) = (Vec::<Fall>::new(), Vec::new());
        let (mut place, mut peak) = (0, 0.0);
        while place + 1 < plot.len() {
            peak = plot[place].max(peak);
            if !rises(place) && !falls(place) {
                place += 1;
                continue;
            }
            open.retain(|fall| peak.is_finite() && peak <= plot[fall.start] * keep);
            open.iter_mut().for_each(|fall| fall.peak = fall.peak.max(peak));
            let (start, places) = (place, place..plot.len() - 1);
            if falls(start) {
                place = self.slope_end(places, falls, |place| ratio(place) < 1.0);
                open.push(Fall { start, end: place, peak: 0.0 });
            } else {
                place = self.slope_end(places, rises, |place| ratio(place) > 1.0);
                spans.extend(
                    open.iter()
                        .rev()
                        .filter_map(|fall| self.valley(plot, fall, (start, place), source)),
                );
            }
            (place, peak) = (place + 1, 0.0);
        }
        spans
    }

    /// The last steep place before the plot turns, or levels out for too long.
    fn slope_end(
        &self,
        places: std::ops::Range<usize>,
        is_steep: impl Fn(usize) -> bool,
        turns: impl Fn(usize) -> bool,
    ) -> usize {
        let mut end = places.start;
        for place in places {
            if is_steep(place) {
                end = place;
            } else if turns(place) || place - end > self.min_samples {
                break;
            }
        }
        end
    }

    /// The valley between a fall and a rise, cut to the lower of their rims.
    fn valley(
        &self,
        plot: &[f64],
        fall: &Fall,
        (foot, top): (usize, usize),
        source: &dyn Fn(usize) -> Option<usize>,
    ) -> Option<[u32; 2]> {
        let (keep, left_rim, right_rim) = (1.0 - self.xi, plot[fall.start], plot[top + 1]);
        let (mut first, mut last) = (fall.start, top);
        if right_rim * keep < fall.peak {
            return None;
        } else if left_rim * keep >= right_rim {
            first =
                (first..fall.end).find(|&place| plot[place + 1] <= right_rim).unwrap_or(fall.end);
        } else if right_rim * keep >= left_rim {
            last = (foot + 1..=top).rfind(|&place| plot[place - 1] <= left_rim).unwrap_or(foot);
        }
        if self.trims {
            let belongs = |&place: &usize| {
                plot[first] > plot[place] || source(place).is_some_and(|from| from >= first)
            };
            last = (foot..=last).rfind(belongs)?;
        }
        (last + 1 - first >= self.min_size).then_some([first as u32, last as u32])
    }
}
