//! Porter's stemmer (1980), with the three changes of his later reference version: words of one or
//! two letters stay, `bli` replaces `abli`, and `logi` loses its `i`.
//!
//! A stem's *measure* is how often a consonant follows a vowel in it.

#[rustfmt::skip]
const DOUBLE_SUFFIXES: &[(&str, &str)] = &[
    ("ational", "ate"), ("tional", "tion"), ("enci", "ence"), ("anci", "ance"), ("izer", "ize"),
    ("bli", "ble"), ("alli", "al"), ("entli", "ent"), ("eli", "e"), ("ousli", "ous"),
    ("ization", "ize"), ("ation", "ate"), ("ator", "ate"), ("alism", "al"), ("iveness", "ive"),
    ("fulness", "ful"), ("ousness", "ous"), ("aliti", "al"), ("iviti", "ive"), ("biliti", "ble"),
    ("logi", "log"),
];
#[rustfmt::skip]
const DERIVED_SUFFIXES: &[(&str, &str)] = &[
    ("icate", "ic"), ("ative", ""), ("alize", "al"), ("iciti", "ic"), ("ical", "ic"), ("ful", ""),
    ("ness", ""),
];
const LAST_SUFFIXES: &[&str] = &[
    "al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ment", "ent", "ion", "ou",
    "ism", "ate", "iti", "ous", "ive", "ize",
];

/// For each letter, whether it is a consonant. A `y` is one unless it follows one.
fn consonants(word: &str) -> impl Iterator<Item = bool> {
    word.chars().scan(false, |is_consonant, letter| {
        *is_consonant = if letter == 'y' {
            !*is_consonant
        } else {
            !matches!(letter, 'a' | 'e' | 'i' | 'o' | 'u')
        };
        Some(*is_consonant)
    })
}

fn measure(stem: &str) -> usize {
    let count =
        |(count, before): (usize, bool), now: bool| (count + usize::from(now && !before), now);
    consonants(stem).fold((0, true), count).0
}

fn has_vowel(stem: &str) -> bool {
    consonants(stem).any(|is_consonant| !is_consonant)
}

/// Whether the stem ends in consonant, vowel, consonant, and the last is not `w`, `x` or `y`.
fn ends_short(stem: &str) -> bool {
    let last = consonants(stem).fold([false; 3], |[_, second, third], next| [second, third, next]);
    last == [true, false, true] && !stem.ends_with(['w', 'x', 'y'])
}

fn ends_doubled(stem: &str) -> bool {
    let mut letters = stem.chars().rev();
    letters.next() == letters.next() && consonants(stem).last() == Some(true)
}

/// The word without the suffix. Most suffixes fail on their last letter.
fn without<'a>(word: &'a str, suffix: &str) -> Option<&'a str> {
    if word.as_bytes().last() == suffix.as_bytes().last() {
        word.strip_suffix(suffix)
    } else {
        None
    }
}

/// Reduces a lower-case word to its stem.
pub fn stem(word: &mut String) {
    if word.chars().nth(2).is_none() {
        return;
    }
    remove_inflection(word);
    for rules in [DOUBLE_SUFFIXES, DERIVED_SUFFIXES] {
        let rule =
            rules.iter().find_map(|&(suffix, shorter)| Some((without(word, suffix)?, shorter)));
        if let Some((stem, shorter)) = rule.filter(|(stem, _)| measure(stem) > 0) {
            word.truncate(stem.len());
            word.push_str(shorter);
        }
    }
    if let Some(stem) = LAST_SUFFIXES.iter().find_map(|suffix| without(word, suffix))
        && measure(stem) > 1
        && (!word.ends_with("ion") || stem.ends_with(['s', 't']))
    {
        word.truncate(stem.len());
    }
    if without(word, "e").is_some_and(|stem| measure(stem) > usize::from(ends_short(stem))) {
        word.pop();
    }
    if word.ends_with("ll") && measure(word) > 1 {
        word.pop();
    }
}

fn remove_inflection(word: &mut String) {
    if word.ends_with("sses") || word.ends_with("ies") {
        word.truncate(word.len() - 2);
    } else if word.ends_with('s') && !word.ends_with("ss") {
        word.pop();
    }
    if let Some(stem) = without(word, "eed") {
        if measure(stem) > 0 {
            word.pop();
        }
    } else if let Some(stem) =
        without(word, "ed").or(without(word, "ing")).filter(|stem| has_vowel(stem))
    {
        word.truncate(stem.len());
        if ["at", "bl", "iz"].iter().any(|end| word.ends_with(end))
            || (measure(word) == 1 && ends_short(word))
        {
            word.push('e');
        } else if ends_doubled(word) && !word.ends_with(['l', 's', 'z']) {
            word.pop();
        }
    }
    if without(word, "y").is_some_and(has_vowel) {
        word.pop();
        word.push('i');
    }
}
