//! What a column's name says about its role.

/// What a name suggests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hint {
    /// Identifies the row or another record, whatever the values are.
    Id,
    /// A postcode or telephone number, whatever the values are.
    Address,
    /// An id if the values are nearly all different or lie far from zero, as in `account` or `ticket_no`.
    MaybeId,
    /// A telephone or card number if the numbers are long, as in `mobile`.
    MaybeAddress,
    /// A category or an id, but not a quantity.
    Code,
    /// A date, if the numbers can be one.
    Date,
    /// When the row was recorded, if the numbers can be years. A `birth_year` is a quantity.
    Year,
}

/// The lower-case words of `customerID`, `customer_id` or `Customer id`.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(c);
        previous = c;
    }
    spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// What a number is issued to, one each.
const OWNERS: [&str; 13] = [
    "customer",
    "cust",
    "client",
    "user",
    "account",
    "acct",
    "order",
    "member",
    "invoice",
    "patient",
    "employee",
    "row",
    "transaction",
];
/// What a number stands for, and many rows share.
const KINDS: [&str; 8] =
    ["store", "shop", "branch", "dept", "department", "product", "item", "card"];

/// The two words of a name such as `ORDERNUMBER` or `productid`, or else the word itself.
fn unjoined(word: &str) -> Vec<&str> {
    let split = |start: &&str| {
        let end = word.strip_prefix(start)?;
        matches!(end, "id" | "no" | "nr" | "num" | "number" | "code" | "key" | "date")
            .then(|| vec![&word[..start.len()], end])
    };
    OWNERS.iter().chain(&KINDS).find_map(split).unwrap_or_else(|| vec![word])
}

pub(crate) fn hint(name: &str) -> Option<Hint> {
    let words = words(name);
    let words: Vec<&str> = words.iter().flat_map(|word| unjoined(word)).collect();
    Some(match words[..] {
        [.., "id" | "uuid" | "guid" | "identifier" | "sku" | "isbn" | "ssn" | "iban"]
        | ["id", ..] => Hint::Id,
        [.., last] if ["编号", "序号"].iter().any(|end| last.ends_with(end)) => Hint::Id,
        ["unnamed", "0"] | [.., "index", "level", _] => Hint::Id,
        [
            ..,
            "zip" | "zip5" | "zipcode" | "postcode" | "postalcode" | "postal" | "plz"
            | "postleitzahl" | "pincode" | "cep" | "邮编" | "邮政编码",
        ]
        | [.., "zip" | "post" | "postal" | "pin", "code"]
        | [.., "phone" | "telephone" | "mobile" | "fax", "number" | "no"]
        | ["phone" | "telephone" | "tel" | "fax"] => Hint::Address,
        [
            "zip" | "postcode" | "phone" | "tel",
            "home" | "work" | "office" | "billing" | "shipping" | "1" | "2",
        ] => Hint::Address,
        [
            ..,
            "mobile" | "cell" | "phone" | "tel" | "card" | "msisdn" | "imei" | "telefon"
            | "telefono" | "电话" | "手机" | "手机号",
        ] => Hint::MaybeAddress,
        [.., "of", "code"] => return None,
        [.., owner, "no" | "nr" | "number"] if OWNERS.contains(&owner) => Hint::Id,
        [.., kind, "no" | "nr" | "number"] if KINDS.contains(&kind) => Hint::Code,
        [.., "code"] => Hint::Code,
        [.., "no" | "nr" | "num" | "number" | "key" | "ref" | "reference" | "serial"]
        | ["index"] => Hint::MaybeId,
        [owner] if OWNERS.contains(&owner) => Hint::MaybeId,
        [
            ..,
            "date" | "timestamp" | "datetime" | "datum" | "dob" | "at" | "joined" | "created"
            | "updated" | "signup" | "birthday" | "birthdate" | "deadline" | "expiry" | "since",
        ]
        | ["date", ..]
        | ["dt", _, ..]
        | [_, .., "dt" | "on"]
        | [.., "signed", "up"] => Hint::Date,
        ["year" | "yr" | "period" | "jahr" | "年份"]
        | ["fiscal" | "calendar", "year"]
        | ["time", "period"] => Hint::Year,
        _ => return None,
    })
}

/// Whether a name says that its column holds the names of people.
pub(super) fn is_personal(name: &str) -> bool {
    const NAMES: &str = "name firstname lastname fullname surname forename givenname familyname \
        customername clientname contactname username vorname nachname 姓名";
    let joined = words(name).concat();
    NAMES.split(' ').any(|known| known == joined)
}

/// Whether a name says that its column may hold known classes.
pub(super) fn is_class(name: &str) -> bool {
    matches!(&*words(name).concat(), "label" | "labels" | "class" | "target" | "truth")
}

/// Whether a name says that its numbers measure something, however long they are.
pub(super) fn is_quantity(name: &str) -> bool {
    const WORDS: &str = "amount assets balance budget bytes cap cost count eur gdp gross hz income \
        lat latitude lng lon longitude ms ns pop population price profit revenue salary sales \
        seconds size spend time total usd value views volume";
    words(name).iter().any(|word| WORDS.split(' ').any(|known| known == word))
}

/// Whether a name says that `12:05` is a length of time.
pub(super) fn is_duration(name: &str) -> bool {
    const WORDS: &str = "chip dauer delay duration elapsed handle hold hours lap laptime length \
        minutes pace playtime runtime spent split taken talk total wait waiting 时长";
    words(name).iter().any(|word| WORDS.split(' ').any(|known| known == word))
}

/// What a column's name says about the people in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Personal {
    /// Their names.
    Name,
    /// A code that was issued to them.
    Id,
    /// A phone number, an address or a date of birth, if the values look like one.
    Contact,
    /// Someone's part, such as `manager`, which may hold names or kinds.
    Role,
}

impl Personal {
    /// Judges a column's name.
    pub fn of(name: &str) -> Option<Self> {
        const PEOPLE: &str = "account acct agent applicant assignee author buyer client contact \
            cust customer doctor driver emp employee guest manager member nurse owner passenger \
            patient person physician rep salesperson seller staff student supervisor teacher user";
        const PARTS: &str = "first last middle full given family maiden nick";
        const IDS: &str = "ssn nino iban passport 身份证 身份证号";
        const CONTACTS: &str = "email mail phone telephone tel fax msisdn imei \
            dob birthdate birthday address street 电话 手机号 邮箱";
        const KINDS: &str = "id no nr num number code key";
        const ISSUERS: &str = "mobile cell card security insurance national tax licence license";
        let among = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
        let is_joined_id =
            |word: &str| word.strip_suffix("id").is_some_and(|owner| among(PEOPLE, owner));
        let words = words(name);
        Some(match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            _ if is_personal(name) => Self::Name,
            [.., owner, "name"] if among(PEOPLE, owner) || among(PARTS, owner) => Self::Name,
            [.., "of", "birth"] | [.., "birth", "date"] => Self::Contact,
            [.., last] if among(CONTACTS, last) => Self::Contact,
            ["id" | "uuid" | "guid"] => Self::Id,
            [.., last] if among(IDS, last) || is_joined_id(last) => Self::Id,
            [.., owner, kind]
                if among(KINDS, kind)
                    && [PEOPLE, IDS, CONTACTS, ISSUERS].iter().any(|list| among(list, owner)) =>
            {
                Self::Id
            }
            [.., last] if among(PEOPLE, last) => Self::Role,
            [.., "by"] | ["assigned", "to"] => Self::Role,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_count() {
        for name in ["id", "CustomerID", "customerid", "order_id", "Unnamed: 0", "客户编号"] {
            assert_eq!(hint(name), Some(Hint::Id), "{name}");
        }
        for name in ["ZIP", "Post Code", "billing_postcode", "phone"] {
            assert_eq!(hint(name), Some(Hint::Address), "{name}");
        }
        for name in
            ["paid", "width", "citric acid", "phone_calls", "number_of_orders", "mass index"]
        {
            assert_eq!(hint(name), None, "{name}");
        }
    }
}
