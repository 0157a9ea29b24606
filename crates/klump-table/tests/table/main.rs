//! The block-parallel text readers against slow, obvious ones. Whole files are tested from Python.

use klump_table::{Cell, Keep, ReadOptions, Source, Table};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const WIDTH: usize = 4;

fn read(bytes: &[u8], threads: usize, options: &ReadOptions) -> klump_table::Result<Table> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| Table::from_reader("test", bytes, options))
}

fn awkward_field(random: &mut ChaCha8Rng) -> String {
    const PIECES: [&str; 12] =
        ["a", "é", ",", ";", "\"", "\"\"", "\n", "\r\n", " ", "12", "-0.50", "007"];
    (0..random.random_range(0..6)).map(|_| PIECES[random.random_range(0..PIECES.len())]).collect()
}

/// The blocks of a file that is read in passes, joined, are the table that is read whole.
fn assert_blocks_equal(bytes: &[u8], whole: &Table) {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("blocks.csv");
    std::fs::write(&path, bytes).unwrap();
    let options = ReadOptions { keep: Keep::All, ..ReadOptions::default() };
    let (mut n_blocks, mut n_rows) = (0, 0);
    let compare = |block: Table, position: klump_table::Position| {
        for (row, at) in (position.rows_before..position.rows).enumerate() {
            assert_eq!(block.place(row), whole.place(at));
            let mut columns = block.columns().iter().zip(whole.columns());
            assert!(columns.all(|(ours, theirs)| ours.text(row) == theirs.text(at)), "row {at}");
        }
        (n_blocks, n_rows) = (n_blocks + 1, n_rows + block.n_rows());
        Ok::<(), klump_table::Error>(())
    };
    let input = klump_table::DataSet::find(&[&path], None).unwrap();
    Source::open(&input, &options, 1 << 20).unwrap().scan(Ok, compare).unwrap();
    assert!(n_blocks > 100 && n_rows == whole.n_rows(), "{n_blocks} blocks, {n_rows} rows");
}

#[test]
fn fields_and_lines_equal_those_of_the_csv_crate_across_blocks() {
    for (seed, delimiter, terminator) in
        [(0, b',', csv::Terminator::Any(b'\n')), (1, b';', csv::Terminator::CRLF)]
    {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut writer = csv::WriterBuilder::new()
            .delimiter(delimiter)
            .terminator(terminator)
            .from_writer(Vec::new());
        writer.write_record(["n", "a", "b", "c"]).unwrap();
        for row in 0..30_000 {
            let fields = (1..WIDTH).map(|_| awkward_field(&mut random));
            writer.write_record([row.to_string()].into_iter().chain(fields)).unwrap();
        }
        let bytes = writer.into_inner().unwrap();
        assert!(bytes.len() > 2 * (256 << 10), "the file must span several blocks");

        let table =
            read(&bytes, 3, &ReadOptions { keep: Keep::All, ..ReadOptions::default() }).unwrap();
        assert_eq!(table.n_rows(), 30_000);
        assert_blocks_equal(&bytes, &table);
        let mut line = 2;
        for (row, record) in csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .from_reader(&bytes[..])
            .records()
            .enumerate()
        {
            assert_eq!(table.place(row), klump_table::Place::Line(line));
            for (column, field) in table.columns().iter().zip(&record.unwrap()) {
                assert_eq!(column.text(row), field.trim(), "row {row}");
                line += field.matches('\n').count() as u64;
            }
            line += 1;
        }
    }
}

#[test]
fn numbers_equal_those_of_the_standard_library() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let number = |_| {
        let value = (random.random::<f64>() - 0.5) * 10_f64.powi(random.random_range(-6..13));
        match random.random_range(0..4) {
            0 => format!("{value}"),
            1 => format!("{value:.5e}"),
            _ => format!("{value:.*}", random.random_range(0..12)),
        }
    };
    let texts: Vec<String> = (0..40_000).map(number).collect();
    let table =
        read(format!("x\n{}", texts.join("\n")).as_bytes(), 2, &ReadOptions::default()).unwrap();
    assert_eq!(table.n_rows(), texts.len());
    for (cell, text) in table.columns()[0].cells().unwrap().iter().zip(&texts) {
        assert_eq!(cell, Cell::Number(text.parse().unwrap()), "{text}");
    }
}

#[test]
fn the_first_bad_line_is_reported_on_any_number_of_threads() {
    let mut lines = vec!["1.5,2.5"; 120_000];
    (lines[0], lines[70_000], lines[110_000]) = ("a,b", "1", "1,2,3");
    for threads in [1, 4] {
        let error = read(lines.join("\n").as_bytes(), threads, &ReadOptions::default())
            .unwrap_err()
            .to_string();
        assert!(error.starts_with("test, line 70001: this row has 1 field"), "{error}");
    }
}

#[test]
fn a_read_ends_when_it_is_told_to_stop() {
    let stop = Some(klump_table::Stop(std::sync::Arc::new(|| true)));
    let options = ReadOptions { stop, ..ReadOptions::default() };
    for text in ["a\n1\n", "{\"a\":1}\n"] {
        let error = read(text.as_bytes(), 1, &options).unwrap_err();
        assert!(error.to_string().contains("stopped"), "{error}");
    }
}

#[test]
fn json_keys_that_appear_in_a_later_block_line_up() {
    let line = |row: usize| {
        if row == 35_000 {
            format!("{{\"b\":{{\"c\":\"x\"}},\"a\":{row}}}\n")
        } else {
            format!("{{\"a\":{row}}}\n")
        }
    };
    let table =
        read((0..50_000).map(line).collect::<String>().as_bytes(), 3, &ReadOptions::default())
            .unwrap();
    let cells = |name| table.column(name, "").unwrap().cells().unwrap();
    assert!(cells("a").iter().eq((0..50_000).map(|row| Cell::Number(row.into()))));
    assert!(cells("b.c").iter().eq((0..50_000).map(|row| if row == 35_000 {
        Cell::Text("x")
    } else {
        Cell::Empty
    })));
}

#[test]
fn no_short_text_causes_a_panic() {
    const PIECES: [&str; 20] = [
        "a",
        "1",
        "0",
        ".",
        ",",
        ";",
        "\t",
        " ",
        "\n",
        "\n",
        "\r",
        "\"",
        "-",
        "$",
        "é",
        "[",
        "]",
        "{",
        "(",
        "2024-01-02",
    ];
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let options = klump_table::RoleOptions::default();
    let mut n_encoded = 0;
    for _ in 0..4000 {
        let text: String = (0..random.random_range(0..30))
            .map(|_| PIECES[random.random_range(0..PIECES.len())])
            .collect();
        let Ok(table) = Table::from_reader("test", text.as_bytes(), &ReadOptions::default()) else {
            continue;
        };
        let Ok(roles) = klump_table::Roles::decide(&table, &options) else { continue };
        let encoding = klump_table::Encoding::fit(&table, &roles, &options).unwrap();
        assert_eq!(
            encoding.encode(&table, &roles.variables).unwrap().matrix.n_rows(),
            table.n_rows(),
            "{text:?}"
        );
        n_encoded += 1;
    }
    assert!(n_encoded > 500, "{n_encoded}");
}
