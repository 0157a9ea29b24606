//! Checkpoints whose columns were scaled once, by their warm-up, and that hold no sample.

use klump_table::{Encoding, Transform};
use serde::Deserialize;
use serde_json::{Value, json};

use super::basis::Basis;
use super::review::Schedule;
use super::sample::Sample;
use super::watch::Watch;

#[derive(Deserialize)]
struct Axis {
    center: f64,
    spread: f64,
}

/// Brings what such a checkpoint has learnt into the present form, and leaves any other alone. The
/// stream keeps its scaling, since its first rows are gone. `None` if it is damaged.
pub(super) fn migrate(checkpoint: &mut Value) -> Option<()> {
    let Some(scaling) = checkpoint.pointer("/learnt/scaling") else { return Some(()) };
    let mut axes = Vec::<Axis>::deserialize(scaling).ok()?.into_iter();
    let mut next = || axes.next().map(|axis| (axis.center, axis.spread.recip()));
    let rows = checkpoint["counts"]["rows"].as_u64()?;
    let learnt = checkpoint["learnt"].as_object_mut()?;
    let feed = learnt.get_mut("feed")?.as_object_mut()?;
    let has_names = feed.get("delimiter")?.is_null() || *feed.get("header")? != json!([]);
    let na = Vec::deserialize(feed.get("na")?).ok()?;
    feed.insert("has_spacers".into(), false.into());

    let (columns, mut features) = (feed.get_mut("columns")?.as_array_mut()?, Vec::new());
    for (position, column) in columns.iter_mut().enumerate() {
        let (name, kind) = (column["name"].as_str()?.to_owned(), &column["kind"]);
        let (number, width) = (&kind["number"], kind["vector"]["width"].as_u64());
        let unit = number["unit"].as_str().unwrap_or_default().to_owned();
        let mut feature =
            Encoding::identity(Some(std::slice::from_ref(&name)), 1).features.pop()?;
        if let Some(width) = width {
            let pairs: Vec<_> = (0..width).map(|_| next()).collect::<Option<_>>()?;
            let (shifts, scales) = pairs.into_iter().unzip();
            feature.transform = Transform::Vector { width: width as usize, shifts, scales };
        } else if let (Transform::Number { shift, scale, unit: own, .. }, true) =
            (&mut feature.transform, number.is_object())
        {
            ((*shift, *scale), *own) = (next()?, unit.clone());
        }
        feature.position = position;
        features.extend((width.is_some() || number.is_object()).then_some(feature));
        *column = json!({
            "name": name,
            "is_numeric": number.is_object() || kind == "weight",
            "unit": unit,
            "bare": number["bare"],
            "width": width,
            "repeats": column["repeats"] == true || kind != "unused",
        });
    }
    let encoding = Encoding { features, na, n_columns: columns.len(), has_names };
    let mut schedule = Schedule::default();
    (schedule.last, schedule.next, schedule.is_fixed) = (rows, rows.saturating_add(200), true);
    let parts = [
        ("sample", json!(Sample::new(10 * encoding.width(), 0))),
        ("basis", json!(Basis { encoding, hidden: Vec::new(), spares: Vec::new() })),
        ("outlier_distances", json!([])),
        ("schedule", json!(schedule)),
        ("watch", json!(Watch::default())),
    ];
    learnt.extend(parts.map(|(name, part)| (name.to_owned(), part)));
    Some(())
}
