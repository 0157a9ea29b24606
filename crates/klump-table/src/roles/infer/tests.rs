use super::*;
use crate::Table;
use crate::spelling::number::plain;

type Cell = fn(usize) -> String;

/// The guess about a column that stands second, and whose 200 cells come in no order.
fn guess_of(name: &str, cell: Cell) -> Guess {
    let mut cells = Cells::default();
    for text in (0..200).map(|row| cell(row * 77 % 200)) {
        cells.push(plain(&text).map_or(crate::Cell::Text(&text), crate::Cell::Number));
    }
    let table = Table::new("", vec![Column::new(name, cells)]).unwrap();
    guess(&table.columns[0], 1, &Reader { table: &table, na: &[] })
}

/// Each case has a name, the cells, and a part of the reason.
fn assert_role(role: Role, cases: &[(&str, Cell, &str)]) {
    for &(name, cell, reason) in cases {
        let guess = guess_of(name, cell);
        assert_eq!(guess.role, role, "{name}: {}", guess.reason);
        assert!(guess.reason.contains(reason), "{name}: {}", guess.reason);
    }
}

#[test]
#[rustfmt::skip]
fn quantities_are_numeric() {
    assert_role(Role::Numeric, &[
        ("spend", |n| format!("${n}.50"), "numbers"),
        ("target", |n| (n % 90 * 3).to_string(), "numbers"),
        ("pipe_id", |n| format!("{n}.5"), "numbers"),
        ("order_num", |n| (n % 9).to_string(), "numbers"),
        ("birth_year", |n| (1950 + n % 50).to_string(), "numbers"),
        ("revenue", |n| (20_000_000 + 4999 * n).to_string(), "numbers"),
        ("price", |n| (199_000 + 37 * n).to_string(), "numbers"),
        ("rate", |n| if n < 5 { format!("{n}.5") } else { ":".into() }, "numbers"),
        ("score", |n| if n < 99 { n.to_string() } else { "absent".into() }, "numbers"),
        ("share", |n| if n < 60 { format!("{n}%") } else { format!("0.{n}") }, "numbers"),
    ]);
}

#[test]
#[rustfmt::skip]
fn issued_numbers_and_rare_words_are_ids() {
    assert_role(Role::Id, &[
        ("QTR_ID", |n| (n % 4).to_string(), "named like an id"),
        ("ORDERNUMBER", |n| (10_100 + n / 9).to_string(), "named like an id"),
        ("InvoiceNo", |n| (n / 9).to_string(), "named like an id"),
        ("ordernum", |n| (10_100 + n / 9).to_string(), "far above zero"),
        ("ticket_no", |n| (37 * n).to_string(), "nearly all different"),
        ("zip", |n| (10_000 + n % 5).to_string(), "postcode"),
        ("mobile", |n| (7_400_000_000 + n % 50).to_string(), "phone"),
        ("konto", |n| (4_915_000_000 + 991 * n).to_string(), "one length"),
        ("ref", |n| format!("1234567890123{n:05}"), "15 digits"),
        ("part", |n| format!("{n:05}"), "leading zeros"),
        ("who", |n| format!("u{n}"), "different"),
        ("name", |n| format!("Ann {}", n % 40), "names"),
    ]);
}

#[test]
#[rustfmt::skip]
fn repeated_words_and_codes_are_categories() {
    assert_role(Role::Category, &[
        ("plan", |n| ["basic", "pro"][n % 2].into(), "repeated"),
        ("model", |n| format!("202{}款 2.5L 运动版", n % 4), "repeated"),
        ("shift", |n| ["6:00-14:00", "14:00-22:00"][n % 2].into(), "repeated"),
        ("STORENO", |n| (100 + n % 4).to_string(), "named like a code"),
        ("label", |n| (n % 7).to_string(), "`truth`"),
        ("area", |n| format!("0{}", n % 4), "leading zeros"),
        ("rooms", |n| ["1", "2", "3", "4+"][n % 4].into(), "mixed with text"),
    ]);
}

#[test]
#[rustfmt::skip]
fn days_and_times_are_dates() {
    assert_role(Role::Date, &[
        ("seen", |n| format!("January {}th, 2013", 4 + n % 16), "dates"),
        ("signup", |n| (20_210_101 + n % 12 * 100 + n % 28).to_string(), "20240131"),
        ("left", |n| (n % 2 * (20_210_101 + n % 28)).to_string(), "20240131"),
        ("billed", |n| (202_101 + n % 12).to_string(), "months"),
        ("created_at", |n| (1_700_000_000 + 991 * n).to_string(), "named like a date"),
        ("signup", |n| (45_000 + 3 * n).to_string(), "named like a date"),
        ("ORDERDATE", |n| (45_000 + 3 * n).to_string(), "named like a date"),
        ("Date", |n| (2003 + n % 20).to_string(), "years"),
        ("Time", |n| format!("{}:{:02}:00", n % 24, n % 60), "times of day"),
        ("opens", |n| format!("{}pm", 1 + n % 12), "times of day"),
        ("call", |n| format!("{}:00 PM EST", 1 + n % 12), "times of day"),
    ]);
}

#[test]
#[rustfmt::skip]
fn lists_of_one_length_are_vectors_and_sentences_are_text() {
    assert_role(Role::Vector, &[
        ("v", |n| format!("[{n}, 1]"), "lists"),
        ("wrapped", |n| format!("[np.float32({n}.5), np.float32(1.0)]"), "lists"),
        ("cut", |n| format!("[{n} 1 2 ... 7 8 9]"), "lists"),
    ]);
    assert_role(Role::Text, &[("body", |n| format!("order {n} came very late"), "free text")]);
}

#[test]
#[rustfmt::skip]
fn what_cannot_be_read_is_left_out() {
    assert_role(Role::Ignored, &[
        ("funding", |n| format!("${n}.5{}", ["K", "M"][n % 2]), "amounts"),
        ("lap", |n| format!("{}:{:02}", n % 23, n % 60), "amounts"),
        ("finish", |n| format!("{}:{:02}", n % 27, n % 60), "amounts"),
        ("tags", |n| format!("{:?}", vec![1; 1 + n % 5]), "different lengths"),
    ]);
    assert_role(Role::Constant, &[("gap", |_| "N/A".into(), "no values")]);
}
