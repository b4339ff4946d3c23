//! Rules that turn a word into the features of one class.

use foldhash::HashSet;

use super::porter::stem;
use crate::error::ensure;
use crate::parallel::Control;
use crate::store::Builder;
use crate::{Error, Result};

/// Gives the feature `NAME` to words that pass.
enum Test {
    Always,
    Capitalized,
    UpperCase,
    LowerCase,
    MixedCase,
    EndsWith(String),
    Inside(String),
    /// Digits alone, and so many if that is given.
    Digits(Option<usize>),
    Roman,
    LettersAndDigits,
    OneOf(HashSet<String>),
    LowerOneOf(HashSet<String>),
}

/// Gives the feature `NAME(value)`, unless the value is empty.
enum Value {
    Token,
    Prefix(usize),
    Suffix(usize),
    Stem,
    Letters,
    NonLetters,
    UpperCase,
    LowerCase,
    Pattern,
    SummarizedPattern,
    Length,
}

enum Rule {
    Test(Test),
    Value(Value),
    /// A feature for each distinct run of so many characters.
    Ngrams(usize),
}

/// A feature class and its rule.
pub struct Template {
    name: String,
    rule: Rule,
}

/// A word, with what several rules need of it.
struct Word<'a> {
    text: &'a str,
    lower: &'a str,
    /// Where each character starts, and the last one ends.
    edges: &'a [usize],
    /// Each character as `A`, `a`, `0` or `-`.
    pattern: &'a str,
}

impl Word<'_> {
    fn length(&self) -> usize {
        self.pattern.len()
    }

    fn only(&self, kind: u8) -> bool {
        !self.pattern.is_empty() && self.pattern.bytes().all(|other| other == kind)
    }

    fn has(&self, kind: u8) -> bool {
        self.pattern.bytes().any(|other| other == kind)
    }
}

/// Whether this is a numeral from I to MMMCMXCIX, in capitals and in standard form.
fn is_roman(word: &str) -> bool {
    const PLACES: [&[&str]; 4] = [
        &["MMM", "MM", "M"],
        &["CM", "DCCC", "DCC", "DC", "D", "CD", "CCC", "CC", "C"],
        &["XC", "LXXX", "LXX", "LX", "L", "XL", "XXX", "XX", "X"],
        &["IX", "VIII", "VII", "VI", "V", "IV", "III", "II", "I"],
    ];
    let strip = |rest, digits: &&[&str]| {
        digits.iter().find_map(|digit| str::strip_prefix(rest, digit)).unwrap_or(rest)
    };
    PLACES.iter().fold(word, strip).is_empty()
}

impl Test {
    fn passes(&self, word: &Word) -> bool {
        match self {
            Self::Always => true,
            Self::Capitalized => word.pattern.starts_with("Aa"),
            Self::UpperCase => word.only(b'A'),
            Self::LowerCase => word.only(b'a'),
            Self::MixedCase => word.has(b'A') && word.has(b'a'),
            Self::EndsWith(end) => word.text.ends_with(end),
            Self::Inside(part) => {
                word.text.contains(part)
                    && !word.text.starts_with(part)
                    && !word.text.ends_with(part)
            }
            Self::Digits(count) => {
                word.only(b'0') && count.is_none_or(|count| count == word.length())
            }
            Self::Roman => word.only(b'A') && is_roman(word.text),
            Self::LettersAndDigits => word.has(b'0') && word.text.contains(char::is_alphabetic),
            Self::OneOf(words) => words.contains(word.text),
            Self::LowerOneOf(words) => words.contains(word.lower),
        }
    }
}

impl Value {
    /// The value, which is made in the empty `buffer` unless the word holds it.
    fn of<'a>(&self, word: &Word<'a>, buffer: &'a mut String) -> &'a str {
        let length = word.length();
        match *self {
            Self::Token => return word.text,
            Self::LowerCase => return word.lower,
            Self::Pattern => return word.pattern,
            Self::Prefix(count) | Self::Suffix(count) if count > length => {}
            Self::Prefix(count) => return &word.text[..word.edges[count]],
            Self::Suffix(count) => return &word.text[word.edges[length - count]..],
            Self::Stem => {
                buffer.push_str(word.lower);
                stem(buffer);
            }
            Self::Letters => {
                buffer.extend(word.text.chars().filter(|letter| letter.is_alphabetic()))
            }
            Self::NonLetters => {
                buffer.extend(word.text.chars().filter(|letter| !letter.is_alphabetic()))
            }
            Self::UpperCase => *buffer = word.text.to_uppercase(),
            Self::SummarizedPattern => {
                buffer
                    .extend(word.pattern.as_bytes().chunk_by(u8::eq).map(|run| char::from(run[0])));
            }
            Self::Length => *buffer = length.to_string(),
        }
        buffer
    }
}

impl Template {
    /// The class `name`, by the rule called `kind`, with that rule's arguments.
    pub fn new(name: String, kind: &str, arguments: Vec<String>) -> Result<Self> {
        let text = || {
            ensure!(
                arguments.len() == 1 && !arguments[0].is_empty(),
                "{name} needs one piece of text"
            );
            Ok::<_, Error>(arguments[0].clone())
        };
        let count = || {
            let count = text()?.parse().ok().filter(|count| (1..1000).contains(count));
            count.ok_or_else(|| Error::Invalid(format!("{name} needs a length from 1 to 999")))
        };
        let rule = match kind {
            "always" => Rule::Test(Test::Always),
            "is-capitalized" => Rule::Test(Test::Capitalized),
            "is-upper-case" => Rule::Test(Test::UpperCase),
            "is-lower-case" => Rule::Test(Test::LowerCase),
            "is-mixed-case" => Rule::Test(Test::MixedCase),
            "ends-with" => Rule::Test(Test::EndsWith(text()?)),
            "inside" => Rule::Test(Test::Inside(text()?)),
            "digits" => Rule::Test(Test::Digits((!arguments.is_empty()).then(count).transpose()?)),
            "roman" => Rule::Test(Test::Roman),
            "letters-and-digits" => Rule::Test(Test::LettersAndDigits),
            "one-of" => Rule::Test(Test::OneOf(arguments.into_iter().collect())),
            "one-of-any-case" => Rule::Test(Test::LowerOneOf(
                arguments.iter().map(|word| word.to_lowercase()).collect(),
            )),
            "token" => Rule::Value(Value::Token),
            "prefix" => Rule::Value(Value::Prefix(count()?)),
            "suffix" => Rule::Value(Value::Suffix(count()?)),
            "stem" => Rule::Value(Value::Stem),
            "letters" => Rule::Value(Value::Letters),
            "non-letters" => Rule::Value(Value::NonLetters),
            "upper-case" => Rule::Value(Value::UpperCase),
            "lower-case" => Rule::Value(Value::LowerCase),
            "pattern" => Rule::Value(Value::Pattern),
            "summarized-pattern" => Rule::Value(Value::SummarizedPattern),
            "length" => Rule::Value(Value::Length),
            "ngrams" => Rule::Ngrams(count()?),
            _ => return Err(Error::Invalid(format!("{name}: there is no word rule {kind:?}"))),
        };
        Ok(Self { name, rule })
    }

    fn extract(&self, word: &Word, [name, buffer]: &mut [String; 2], builder: &mut Builder) {
        let mut add = |value: &str| {
            name.clear();
            name.extend([&self.name, "(", value, ")"]);
            builder.add(name, || self.name.len(), 1.0);
        };
        match &self.rule {
            Rule::Test(test) if test.passes(word) => {
                builder.add(&self.name, || self.name.len(), 1.0)
            }
            Rule::Test(_) => {}
            Rule::Value(value) => {
                buffer.clear();
                let value = value.of(word, buffer);
                if !value.is_empty() {
                    add(value);
                }
            }
            Rule::Ngrams(count) => {
                let ngrams =
                    word.edges.windows(count + 1).map(|edges| &word.text[edges[0]..edges[*count]]);
                let mut ngrams: Vec<&str> = ngrams.collect();
                ngrams.sort_unstable();
                ngrams.dedup();
                ngrams.into_iter().for_each(add);
            }
        }
    }
}

/// Adds a bundle for each word, with the features that the templates give it.
pub fn add_words<'a>(
    builder: &mut Builder,
    words: impl IntoIterator<Item = &'a str>,
    templates: &[&Template],
    control: &Control,
) -> Result<()> {
    let (mut edges, mut pattern, mut buffers) = (Vec::new(), String::new(), Default::default());
    for text in words {
        control.check()?;
        edges.clear();
        pattern.clear();
        for (edge, character) in text.char_indices() {
            edges.push(edge);
            pattern.push(match character {
                _ if character.is_lowercase() => 'a',
                _ if character.is_uppercase() => 'A',
                _ if character.is_numeric() => '0',
                _ => '-',
            });
        }
        edges.push(text.len());
        let word = Word { text, lower: &text.to_lowercase(), edges: &edges, pattern: &pattern };
        templates.iter().for_each(|template| template.extract(&word, &mut buffers, builder));
        builder.end_bundle();
    }
    Ok(())
}
