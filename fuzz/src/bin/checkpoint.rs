//! A checkpoint of `klump stream` whose JSON was edited is refused, or else resumed from.

#![no_main]

use std::fs;
use std::sync::LazyLock;
use std::time::Duration;

use klump::stream::{seal, unseal};
use klump::{Run, StreamingKMeans};
use klump_workflow::stream::{self, StreamOptions};

const ROWS: &str = "id,a,b\nu,1,2.5\nv,3,4\nbad\nw,9,1\nx,8,0\n";

static OPTIONS: LazyLock<StreamOptions> = LazyLock::new(|| {
    let folder = std::env::temp_dir().join(format!("klump-fuzz-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    StreamOptions {
        input: folder.join("rows.csv"),
        follow: false,
        reading: Default::default(),
        columns: Vec::new(),
        ignore: Vec::new(),
        category: Vec::new(),
        cyclic: Vec::new(),
        literal: Vec::new(),
        weight: None,
        scale: Default::default(),
        na: Vec::new(),
        time: None,
        warm_up: 3,
        k: 2,
        method: StreamingKMeans::default().method,
        half_life: None,
        bucket_size: None,
        seed: 0,
        every: None,
        output: folder.join("centres.jsonl"),
        labels: Some(folder.join("labels.csv")),
        state: Some(folder.join("state")),
        checkpoint_every: Duration::from_secs(60),
    }
});

/// The JSON and the model.
type Checkpoint = (String, Vec<u8>);

/// A true checkpoint, and the outputs as they were then.
static TRUE: LazyLock<(Checkpoint, [Vec<u8>; 2])> = LazyLock::new(|| {
    fs::write(&OPTIONS.input, ROWS).unwrap();
    run().unwrap();
    fs::write(&OPTIONS.input, format!("{ROWS}y,2,2\nz,7,1\n")).unwrap();
    let state = fs::read(OPTIONS.state.as_ref().unwrap()).unwrap();
    (unseal("checkpoint", &state).unwrap(), outputs().map(|path| fs::read(path).unwrap()))
});

fn outputs() -> [&'static std::path::Path; 2] {
    [&OPTIONS.output, OPTIONS.labels.as_ref().unwrap()]
}

fn run() -> klump_workflow::Result<()> {
    stream::run(&OPTIONS, &0.into(), &|_, _| (), &Run::new().with_threads(1))
}

libfuzzer_sys::fuzz_target!(|edit: &[u8]| {
    let ((json, model), written) = &*TRUE;
    let [low, high, removed, inserted @ ..] = edit else { return };
    let start = usize::from(u16::from_le_bytes([*low, *high])) % json.len();
    let mut json = json.clone().into_bytes();
    json.splice(start..json.len().min(start + usize::from(removed % 24)), inserted.iter().copied());
    let Ok(json) = String::from_utf8(json) else { return };
    fs::write(OPTIONS.state.as_ref().unwrap(), seal("checkpoint", &(json, model))).unwrap();
    outputs().iter().zip(written).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    let _ = run();
});
