//! Closures that a driver calls.
//!
//! The driver gets a ticket, a number that is never reused, in place of a pointer. So a driver that
//! calls twice, late, or after it refused the registration finds nothing, and frees nothing twice.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use crate::{Context, ContextNotify, Result};

/// Takes the pointer and the integer that the driver passed, where it passes them.
type Once = Box<dyn FnOnce(*mut c_void, i32) + Send>;

// No closure is run or dropped while one of these is locked.
static PENDING: LazyLock<Mutex<HashMap<usize, Once>>> = LazyLock::new(Mutex::default);
static LISTENERS: LazyLock<Mutex<HashMap<usize, Listener>>> = LazyLock::new(Mutex::default);

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn new_ticket() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Runs user code and stops its panic, which the panic hook has reported by then.
fn contain(code: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(code)) {
        // The payload's own destructor may panic too.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}

/// Stores a closure for one call, and has `register` hand its ticket to the driver.
pub(crate) fn once<T>(
    closure: impl FnOnce(*mut c_void, i32) + Send + 'static,
    register: impl FnOnce(*mut c_void) -> Result<T>,
) -> Result<T> {
    let ticket = new_ticket();
    lock(&PENDING).insert(ticket, Box::new(closure));
    register(std::ptr::without_provenance_mut(ticket)).inspect_err(|_| drop(take(ticket)))
}

fn take(ticket: usize) -> Option<Once> {
    lock(&PENDING).remove(&ticket)
}

/// Runs the ticket's closure, unless it has run.
pub(crate) extern "system" fn with_status<T>(object: *mut T, status: i32, ticket: *mut c_void) {
    if let Some(closure) = take(ticket.addr()) {
        contain(|| closure(object.cast(), status));
    }
}

/// The same, for callbacks that pass no status.
pub(crate) extern "system" fn with_object<T>(object: *mut T, ticket: *mut c_void) {
    with_status(object, 0, ticket);
}

/// A context's notify closure. Before OpenCL 3.0 a driver does not say when a context ends, so the
/// closure lasts while references taken through this crate do.
pub(crate) struct Listener {
    notify: Arc<ContextNotify>,
    context: Option<Context>,
    references: usize,
}

/// The C type of a context's notify function.
pub(crate) type NotifyFn =
    unsafe extern "system" fn(*const c_char, *const c_void, usize, *mut c_void);

impl Listener {
    /// Has `create` make a context that reports to `notify`.
    pub(crate) fn attach(
        notify: Option<ContextNotify>,
        create: impl FnOnce(Option<NotifyFn>, *mut c_void) -> Result<Context>,
    ) -> Result<Context> {
        let Some(notify) = notify else { return create(None, std::ptr::null_mut()) };
        let ticket = new_ticket();
        let listener = Self { notify: Arc::new(notify), context: None, references: 1 };
        lock(&LISTENERS).insert(ticket, listener);
        let created = create(Some(Self::notify), std::ptr::without_provenance_mut(ticket));
        if let Ok(context) = created {
            lock(&LISTENERS).entry(ticket).and_modify(|found| found.context = Some(context));
        } else {
            let unused = lock(&LISTENERS).remove(&ticket);
            drop(unused);
        }
        created
    }

    pub(crate) fn context_retained(context: Context) {
        if let Some(found) = lock(&LISTENERS).values_mut().find(|l| l.context == Some(context)) {
            found.references += 1;
        }
    }

    pub(crate) fn context_released(context: Context) {
        let mut listeners = lock(&LISTENERS);
        let found = listeners.iter_mut().find(|(_, l)| l.context == Some(context));
        let Some((&ticket, listener)) = found else { return };
        listener.references -= 1;
        if listener.references == 0 {
            let ended = listeners.remove(&ticket);
            drop(listeners);
            contain(|| drop(ended));
        }
    }

    unsafe extern "system" fn notify(
        text: *const c_char,
        data: *const c_void,
        len: usize,
        ticket: *mut c_void,
    ) {
        let notify = lock(&LISTENERS).get(&ticket.addr()).map(|found| Arc::clone(&found.notify));
        let Some(notify) = notify else { return };
        // SAFETY: where they are not null, the driver passes a C string and `len` bytes.
        let (text, data) = unsafe {
            (
                if text.is_null() { c"" } else { CStr::from_ptr(text) },
                if data.is_null() { &[][..] } else { std::slice::from_raw_parts(data.cast(), len) },
            )
        };
        contain(move || notify(&text.to_string_lossy(), data));
    }
}
