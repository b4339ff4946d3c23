//! What tables and context features need to know of a word: a key, and its letter case.

/// The 64-bit FNV-1a hash of the word's UTF-8. Stored tables are keyed by it, so it never changes.
pub fn key(word: &str) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    word.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}

/// How a word is written. `polycrf.features.lexicon.Case` has the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    /// No capital: `word`, and the scripts that have none.
    Lower,
    /// A capital first and a small letter later: `Word`, `McCoy`.
    Title,
    /// Two capitals or more, and no small letter.
    Upper,
    /// Any other with a capital and a small letter: `iPod`.
    Mixed,
    /// One capital, and no other letter: `J.`
    Initial,
    /// `@name` or `#topic`.
    Handle,
    /// Digits and no letter.
    Number,
    /// Neither letter nor digit.
    Symbol,
}

impl Case {
    /// The case of a word.
    pub fn of(word: &str) -> Self {
        let capitals = word.chars().filter(|letter| letter.is_uppercase()).count();
        if !word.contains(char::is_alphabetic) {
            if word.contains(char::is_numeric) { Self::Number } else { Self::Symbol }
        } else if word.starts_with(['@', '#']) {
            Self::Handle
        } else if capitals == 0 {
            Self::Lower
        } else if !word.contains(char::is_lowercase) {
            if capitals == 1 { Self::Initial } else { Self::Upper }
        } else if word.starts_with(char::is_uppercase) {
            Self::Title
        } else {
            Self::Mixed
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Case::*;
    use super::*;

    #[test]
    fn keys_are_those_of_the_fnv_test_suite() {
        assert_eq!([key("a"), key("foobar")], [0xaf63_dc4c_8601_ec8c, 0x8594_4171_f739_67e8]);
    }

    #[test]
    fn each_case_has_its_words() {
        let words = ["ask", "李", "Élan", "AT&T", "iPod", "J.", "@jo", "10:30", "####"];
        let cases = [Lower, Lower, Title, Upper, Mixed, Initial, Handle, Number, Symbol];
        assert_eq!(words.map(Case::of), cases);
    }
}
