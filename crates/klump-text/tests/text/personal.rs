use klump_text::personal::{Names, identifiers, masked, mentions};

#[test]
fn contact_details_and_long_numbers_are_found() {
    for (text, expected) in [
        ("Mail a.b+c@x.co.uk.", "Mail […]."),
        ("ask @jo_99 or jo2@x.org", "ask […] or […]"),
        ("call +1 (415) 555-0134, or 555.0134 today", "call […], or […] today"),
        ("ssn 078-05-1120; staff E12345; AB123456C", "ssn […]; staff […]; […]"),
        ("电话１３８００１３８０００或li@x.cn谢谢", "电话[…]或[…]谢谢"),
        ("see https://x.org/u/jo now", "see […] now"),
        ("5 @ $1,200,000 in 2024, 3/4 of an A320 //", "5 @ $1,200,000 in 2024, 3/4 of an A320 //"),
    ] {
        assert_eq!(masked(text, identifiers(text)), expected);
    }
}

#[test]
fn a_name_is_a_word_that_is_never_in_lower_case() {
    let names = Names::among(&["my parcel is brown", "from maria@x.org"]);
    for (text, expected) in [
        ("Maria Núñez lost a Parcel. Sadly I did too", "[…] lost a Parcel. Sadly I did too"),
        ("Okafor rang. We told Okafor. Priya", "[…] rang. We told […]. […]"),
        ("ask Dr. Brown or Maria", "ask […]. […] or […]"),
    ] {
        assert_eq!(masked(text, names.find(text)), expected);
    }
}

#[test]
fn a_value_is_mentioned_only_as_whole_words() {
    let text = "ann, Anna and ANN; 我是张伟。";
    let parts = [mentions(text, "Ann"), mentions(text, "张伟"), mentions(text, "")].concat();
    assert_eq!(masked(text, parts), "[…], Anna and […]; 我是[…]。");
}
