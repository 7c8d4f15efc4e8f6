use std::fmt::Debug;

/// What a test returns: `()` or `Result<(), E>`.
pub trait Outcome {
    /// The value that means success.
    fn passed() -> Self;

    /// Panics unless this means success.
    fn assert_passed(self);
}

impl Outcome for () {
    fn passed() {}

    fn assert_passed(self) {}
}

impl<E: Debug> Outcome for Result<(), E> {
    fn passed() -> Self {
        Ok(())
    }

    #[track_caller]
    fn assert_passed(self) {
        self.expect("the test returned an error");
    }
}
