//! The groups that one column shows by itself, by which two scales for it are compared.

/// The quantiles that stand for the column. Joining them takes time with the square of this.
const POINTS: usize = 200;
/// A group has at least so many rows and different values. Fewer are strays, or prices on a list.
const LEAST_ROWS: f64 = 8.0;
const LEAST_VALUES: usize = 5;
const MOST_GROUPS: usize = 10;
/// The separation of clear groups. The halves of an even spread have 3.46.
const CLEAR: f64 = 3.7;
/// A separation that chance does not give. More is no better.
const CERTAIN: f64 = 8.0;
/// Groups that are clear as they stand must gain this much separation by another scale.
const LEAST_GAIN: f64 = 1.25;

/// Neighbouring values.
#[derive(Clone, Copy)]
struct Group {
    rows: f64,
    n_values: usize,
    mean: f64,
    squares: f64,
}

impl Group {
    /// What joining adds to the sum of squares.
    fn cost(self, next: Self) -> f64 {
        (next.mean - self.mean).powi(2) * self.rows * next.rows / (self.rows + next.rows)
    }

    fn join(self, next: Self) -> Self {
        let rows = self.rows + next.rows;
        Self {
            rows,
            n_values: self.n_values + next.n_values,
            mean: self.mean + (next.mean - self.mean) * next.rows / rows,
            squares: self.squares + next.squares + self.cost(next),
        }
    }

    /// The distance between the means, in deviations of the wider group.
    fn separation(self, next: Self) -> f64 {
        (next.mean - self.mean) / (self.squares / self.rows).max(next.squares / next.rows).sqrt()
    }
}

/// Whether the values show clear groups, and once `scaled` show fewer, or hardly more clearly.
pub(super) fn spoils_groups(sorted: &[f64], scaled: impl Fn(f64) -> f64) -> bool {
    // One gap may be chance, or the pile at a cap.
    let is_clear = |&(count, least): &(usize, f64)| {
        count > 2 && least > CLEAR || count == 2 && least >= CERTAIN
    };
    let plain = divisions(sorted, |x| x).into_iter().filter(is_clear);
    plain.max_by_key(|&(count, _)| count).is_some_and(|(count, least)| {
        let least = CERTAIN.min(LEAST_GAIN * least);
        !divisions(sorted, scaled).iter().any(|other| other.0 >= count && other.1 >= least)
    })
}

/// For each of the last steps of Ward's method, the number of groups and their least separation.
fn divisions(sorted: &[f64], scaled: impl Fn(f64) -> f64) -> Vec<(usize, f64)> {
    let n_points = sorted.len().min(POINTS);
    let points: Vec<f64> =
        (0..n_points).map(|at| sorted[(2 * at + 1) * sorted.len() / (2 * n_points)]).collect();
    // A value stands for all that round to it, or the counts 0, 1 and 2 would be far apart.
    let steps = points.windows(2).map(|pair| pair[1] - pair[0]).filter(|&step| step > 0.0);
    let step = steps.reduce(f64::min).unwrap_or_default();
    let group = |equal: &[f64]| {
        let rows = (equal.len() * sorted.len()) as f64 / n_points as f64;
        let width = scaled(equal[0] + step / 2.0) - scaled(equal[0] - step / 2.0);
        Group { rows, n_values: 1, mean: scaled(equal[0]), squares: rows * width * width / 12.0 }
    };
    let mut groups: Vec<Group> = points.chunk_by(|a, b| a == b).map(group).collect();
    let mut found = Vec::new();
    loop {
        let costs = groups.windows(2).map(|pair| pair[0].cost(pair[1])).enumerate();
        let Some((at, _)) = costs.min_by(|a, b| a.1.total_cmp(&b.1)) else { return found };
        if groups.len() <= MOST_GROUPS {
            // Counts that are mostly 0 or 1 are a group with fewer values.
            let counts = |one: &&Group| {
                one.rows >= LEAST_ROWS && (one.n_values >= LEAST_VALUES || one.mean <= scaled(step))
            };
            let separations = groups.windows(2).map(|pair| pair[0].separation(pair[1]));
            found.push((groups.iter().filter(counts).count(), separations.fold(CERTAIN, f64::min)));
        }
        let next = groups.remove(at + 1);
        groups[at] = groups[at].join(next);
    }
}
