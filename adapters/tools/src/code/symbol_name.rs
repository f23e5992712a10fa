//! Takes apart the name of a symbol as a model writes it.

/// A name that may be qualified, such as `total`, `Cart::total` or `cart.total()`.
#[derive(Clone, Copy)]
pub(super) struct SymbolName<'a> {
    /// The whole name, as the model wrote it.
    pub(super) written: &'a str,
}

impl<'a> SymbolName<'a> {
    pub(super) fn new(written: &'a str) -> Self {
        Self { written }
    }

    /// Returns the last part, which is `total` in `Cart::total`.
    pub(super) fn word(self) -> &'a str {
        self.written.trim().trim_end_matches("()").rsplit(['.', ':']).next().unwrap_or_default()
    }

    /// Returns the part before the last, which is `Cart` in `Cart::total`. It is empty if the name is not qualified.
    pub(super) fn owner(self) -> &'a str {
        self.written.trim().rsplit(['.', ':']).filter(|part| !part.is_empty()).nth(1).unwrap_or_default()
    }
}
