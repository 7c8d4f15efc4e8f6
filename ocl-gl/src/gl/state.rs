//! Changes to the context's state that are undone afterwards.

use super::Current;
use super::constants::*;

type Bind = unsafe extern "system" fn(u32, u32);
type Generate = unsafe extern "system" fn(i32, *mut u32);
type Delete = unsafe extern "system" fn(i32, *const u32);

/// Undoes its changes when it is dropped, the last one first.
pub(super) struct Changes<'a> {
    gl: Current<'a>,
    undo: Vec<Box<dyn FnOnce() + 'a>>,
}

impl<'a> Current<'a> {
    pub(super) fn changes(self) -> Changes<'a> {
        Changes { gl: self, undo: Vec::new() }
    }
}

impl<'a> Changes<'a> {
    pub(super) fn bind_buffer(&mut self, target: u32, name: u32) {
        let query = match target {
            PIXEL_PACK_BUFFER => PIXEL_PACK_BUFFER_BINDING,
            PIXEL_UNPACK_BUFFER => PIXEL_UNPACK_BUFFER_BINDING,
            // The two copy targets are their own queries.
            _ => target,
        };
        self.set(self.gl.api.BindBuffer, target, query, name);
    }

    /// Gives `target` a value through `bind`. `query` asks for the one that it has.
    pub(super) fn set(&mut self, bind: Bind, target: u32, query: u32, value: u32) {
        // SAFETY: the context is current for as long as `self` lives, and these take no pointer.
        unsafe {
            let before = self.gl.api.integer(query).cast_unsigned();
            if before != value {
                bind(target, value);
                self.undo.push(Box::new(move || bind(target, before)));
            }
        }
    }

    /// A new object, which is deleted afterwards.
    pub(super) fn temporary(&mut self, generate: Generate, delete: Delete) -> u32 {
        let mut name = 0;
        // SAFETY: the context is current for as long as `self` lives, and there is one name.
        unsafe {
            generate(1, &mut name);
            self.undo.push(Box::new(move || delete(1, &name)));
        }
        name
    }

    pub(super) fn disable(&mut self, capability: u32) {
        let api = self.gl.api;
        // SAFETY: the context is current for as long as `self` lives, and these take no pointer.
        unsafe {
            if (api.IsEnabled)(capability) != 0 {
                (api.Disable)(capability);
                self.undo.push(Box::new(move || (api.Enable)(capability)));
            }
        }
    }

    /// Only the first viewport's, which is the one that a blit obeys. `glEnable` would set them all.
    pub(super) fn disable_scissor(&mut self) {
        let api = self.gl.api;
        let Some(viewports) = &api.viewports else { return self.disable(SCISSOR_TEST) };
        // SAFETY: the context is current for as long as `self` lives, and these take no pointer.
        unsafe {
            if (api.IsEnabled)(SCISSOR_TEST) != 0 {
                (viewports.Disablei)(SCISSOR_TEST, 0);
                self.undo.push(Box::new(move || (viewports.Enablei)(SCISSOR_TEST, 0)));
            }
        }
    }

    /// Makes reads fill `buffer`, or host memory if that is 0, with tight rows of unaltered pixels.
    pub(super) fn pack_into(&mut self, buffer: u32) {
        self.bind_buffer(PIXEL_PACK_BUFFER, buffer);
        self.store(&[PACK_ALIGNMENT], 1);
        self.store(&[PACK_ROW_LENGTH, PACK_SKIP_PIXELS, PACK_SKIP_ROWS], 0);
        if let Some(desktop) = &self.gl.api.desktop {
            self.store(&[PACK_IMAGE_HEIGHT, PACK_SKIP_IMAGES, PACK_SWAP_BYTES], 0);
            self.set(desktop.ClampColor, CLAMP_READ_COLOR, CLAMP_READ_COLOR, 0);
        }
        self.transfer_unaltered();
    }

    /// Makes writes take tight rows of unaltered pixels from `buffer`.
    pub(super) fn unpack_from(&mut self, buffer: u32) {
        self.bind_buffer(PIXEL_UNPACK_BUFFER, buffer);
        self.store(&[UNPACK_ALIGNMENT], 1);
        self.store(&[UNPACK_ROW_LENGTH, UNPACK_SKIP_PIXELS, UNPACK_SKIP_ROWS], 0);
        self.store(&[UNPACK_IMAGE_HEIGHT, UNPACK_SKIP_IMAGES], 0);
        if self.gl.api.desktop.is_some() {
            self.store(&[UNPACK_SWAP_BYTES], 0);
        }
        self.transfer_unaltered();
    }

    fn store(&mut self, parameters: &[u32], value: i32) {
        let api = self.gl.api;
        for &parameter in parameters {
            // SAFETY: the context is current for as long as `self` lives, and each has one value.
            unsafe {
                let before = api.integer(parameter);
                if before != value {
                    (api.PixelStorei)(parameter, value);
                    self.undo.push(Box::new(move || (api.PixelStorei)(parameter, before)));
                }
            }
        }
    }

    /// The compatibility profile can scale, shift and look up each channel on the way.
    fn transfer_unaltered(&mut self) {
        let Some(api) = &self.gl.api.compatibility else { return };
        let ones = [RED_SCALE, GREEN_SCALE, BLUE_SCALE, ALPHA_SCALE, DEPTH_SCALE];
        let zeros = [RED_BIAS, GREEN_BIAS, BLUE_BIAS, ALPHA_BIAS, DEPTH_BIAS, MAP_COLOR];
        let neutral = ones.map(|one| (one, 1.0)).into_iter().chain(zeros.map(|zero| (zero, 0.0)));
        for (parameter, value) in neutral {
            let mut before = value;
            // SAFETY: the context is current for as long as `self` lives, and each has one value.
            unsafe {
                (api.GetFloatv)(parameter, &mut before);
                if before != value {
                    (api.PixelTransferf)(parameter, value);
                    self.undo.push(Box::new(move || (api.PixelTransferf)(parameter, before)));
                }
            }
        }
    }

    pub(super) fn afterwards(&mut self, undo: impl FnOnce() + 'a) {
        self.undo.push(Box::new(undo));
    }
}

impl Drop for Changes<'_> {
    fn drop(&mut self) {
        self.undo.drain(..).rev().for_each(|undo| undo());
    }
}
