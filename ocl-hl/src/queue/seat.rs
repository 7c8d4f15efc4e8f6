//! Which threads may block inside Intel's CPU runtime.
//!
//! One waiting thread runs commands there, and the waits of all others are run as tasks. If such a
//! task is for an out-of-order queue, it can be stacked on the command that it waits for, and so
//! never end. So that kind of wait is made alone or by polling, which leaves one core unused.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

static IN_ORDER: AtomicUsize = AtomicUsize::new(0);
static OUT_OF_ORDER: AtomicUsize = AtomicUsize::new(0);

/// Counts as one for as long as it lives.
#[derive(Default)]
pub(crate) struct Counted<'a>(Option<&'a AtomicUsize>);

impl<'a> Counted<'a> {
    pub(super) fn among(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, SeqCst);
        Self(Some(count))
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.map(|count| count.fetch_sub(1, SeqCst));
    }
}

/// Hold the result over a call that waits for a queue of this kind. `None` if it must not be made.
pub(super) fn take(in_order: bool) -> Option<Counted<'static>> {
    let seat = Counted::among(if in_order { &IN_ORDER } else { &OUT_OF_ORDER });
    let is_free = match in_order {
        true => OUT_OF_ORDER.load(SeqCst) == 0,
        false => OUT_OF_ORDER.load(SeqCst) == 1 && IN_ORDER.load(SeqCst) == 0,
    };
    is_free.then_some(seat)
}
