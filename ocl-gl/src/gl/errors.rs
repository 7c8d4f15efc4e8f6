//! Telling this crate's OpenGL errors from the application's.

use ocl_hl::Result;
use ocl_hl::extend::refuse;

use super::Current;
use super::constants::COPY_READ_BUFFER;

const INVALID_ENUM: u32 = 0x0500;
const INVALID_VALUE: u32 = 0x0501;
const INVALID_OPERATION: u32 = 0x0502;

impl Current<'_> {
    /// Fails if OpenGL refuses one of the calls of `copy`.
    pub(crate) fn checking(self, copy: impl FnOnce() -> Result<()>) -> Result<()> {
        let theirs = self.take_errors();
        let (result, ours) = (copy(), self.take_errors());
        theirs.into_iter().for_each(|code| self.raise(code));
        match (result, ours.first()) {
            (Ok(()), Some(code)) => {
                refuse!(Driver, "OpenGL refused a copy, with error {code:#06x}")
            }
            (result, _) => result,
        }
    }

    /// Takes back the error that a call of this crate is known to have raised.
    pub(super) fn clear_own_error(self) {
        // SAFETY: the context is current.
        unsafe { (self.api.GetError)() };
    }

    fn take_errors(self) -> Vec<u32> {
        // SAFETY: the context is current.
        let codes = std::iter::repeat_with(|| unsafe { (self.api.GetError)() });
        // There are eight codes, and a lost context repeats one for ever.
        codes.take_while(|&code| code != 0).take(8).collect()
    }

    /// OpenGL cannot be handed an error back, so this makes a harmless mistake of that kind.
    fn raise(self, code: u32) {
        let mut changes = self.changes();
        // SAFETY: the context is current, and a refused call has no effect.
        unsafe {
            match code {
                INVALID_ENUM => _ = (self.api.UnmapBuffer)(0),
                INVALID_VALUE => (self.api.DeleteBuffers)(-1, std::ptr::null()),
                INVALID_OPERATION => {
                    changes.bind_buffer(COPY_READ_BUFFER, 0);
                    (self.api.UnmapBuffer)(COPY_READ_BUFFER);
                }
                _ => log::warn!("OpenGL error {code:#06x} was pending before a copy"),
            }
        }
    }
}
