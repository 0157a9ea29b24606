//! A colour for each group at each level.

use super::{levels, own_level};
use crate::{Cluster, Summary};

/// After Okabe and Ito: people with any colour blindness can tell these apart. The yellow is darker.
const FEW: [&str; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#4a4f57", "#b5a800"];
/// Steps of this many degrees never repeat a hue, and keep successive ones far apart.
const GOLDEN_ANGLE: f64 = 137.508;
const FIRST_HUE: f64 = 250.0;
const LIGHTNESSES: [f64; 3] = [0.56, 0.72, 0.64];
/// The degrees over which the parts of a group are spread around its hue.
const FAMILY_WIDTH: f64 = 56.0;
/// The clusters that have a class of their own.
const N_CLASSES: usize = 1000;

/// The class that gives a cluster, or the noise, its colour.
pub(super) fn color(cluster: usize) -> String {
    if cluster == klump::NOISE as usize {
        "noise".into()
    } else {
        format!("c{}", cluster % N_CLASSES)
    }
}

/// CSS colours by level and by number. The parts of a group have shades of its hue.
pub(super) struct Palette(pub Vec<Vec<String>>);

impl Palette {
    pub fn of(summary: &Summary) -> Self {
        let levels = levels(summary);
        if let [only] = levels[..]
            && only.len() <= FEW.len()
        {
            return Self(vec![FEW[..only.len()].iter().map(ToString::to_string).collect()]);
        }
        let mut hues: Vec<f64> = Vec::new();
        let of_level = |groups: &[Cluster]| {
            // A few parents would leave too few hues for the many parts.
            let is_family = hues.len() >= 4;
            let mut n_parts = vec![0; hues.len()];
            let shade =
                |group: &Cluster| match group.parent.filter(|&at| is_family && at < hues.len()) {
                    Some(parent) => {
                        let at = n_parts[parent];
                        n_parts[parent] += 1;
                        let offset = (0.5 + at as f64 * GOLDEN_ANGLE / 360.0).fract() - 0.5;
                        (hues[parent] + FAMILY_WIDTH * offset, at)
                    }
                    None => (FIRST_HUE + GOLDEN_ANGLE * group.number as f64, group.number),
                };
            let shades = Vec::from_iter(groups.iter().map(shade));
            hues = shades.iter().map(|shade| shade.0).collect();
            let spelled = |(hue, at): (f64, usize)| {
                format!("oklch({} .15 {:.0})", LIGHTNESSES[at % LIGHTNESSES.len()], hue % 360.0)
            };
            shades.into_iter().map(spelled).collect()
        };
        Self(levels.into_iter().map(of_level).collect())
    }

    /// The style sheet of the classes that [`color`] names.
    pub fn classes(&self, summary: &Summary) -> String {
        let colors = self.0[own_level(summary)].iter().take(N_CLASSES).enumerate();
        colors.map(|(at, color)| format!(".c{at}{{--color:{color}}}")).collect()
    }
}
