//! Named features that wait to be numbered together.
//!
//! Finding a name reads three places that are rarely in the cache, each after the other. Done for
//! many names in stages, those reads overlap.

/// Bundles of named features. The last bundle may be open.
pub struct Pending {
    /// The names end to end. Append to it, then call [`Self::end_feature`].
    pub text: String,
    pub(super) features: Vec<Feature>,
    /// How many features come before the end of each bundle.
    pub(super) bundle_ends: Vec<usize>,
}

pub(super) struct Feature {
    end: usize,
    pub class_length: Option<usize>,
    pub value: f32,
}

impl Default for Pending {
    /// Has room for a short sequence, which then does not pay for growing.
    fn default() -> Self {
        Self {
            text: String::with_capacity(1024),
            features: Vec::with_capacity(128),
            bundle_ends: Vec::with_capacity(32),
        }
    }
}

impl Pending {
    /// Adds the feature whose name was appended. Its class is the first `class_length` bytes, if
    /// that is known.
    #[inline]
    pub fn end_feature(&mut self, class_length: Option<usize>, value: f32) {
        self.features.push(Feature { end: self.text.len(), class_length, value });
    }

    /// Closes the open bundle.
    #[inline]
    pub(super) fn end_bundle(&mut self) {
        self.bundle_ends.push(self.features.len());
    }

    pub(super) fn names(&self) -> Vec<&str> {
        let (mut start, ends) = (0, self.features.iter().map(|feature| feature.end));
        ends.map(|end| &self.text[std::mem::replace(&mut start, end)..end]).collect()
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.features.clear();
        self.bundle_ends.clear();
    }
}
