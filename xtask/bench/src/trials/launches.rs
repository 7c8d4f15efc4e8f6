//! Launches, alone and among other commands.

use std::array;

use anyhow::Result;

use crate::host::{check_each, clear};
use crate::library::{Library, Mix};
use crate::measure::Trial;

/// Launches in a run, which ends by waiting for them all.
pub const BATCH: u32 = 256;
/// Work-items in a small launch.
const SMALL: usize = 64;

/// Writes `bytes`, adds a number to every word on the device, and reads them back.
pub fn round_trip<L: Library>(library: &L, bytes: usize) -> Result<Trial<'_>> {
    let (add, len) = (library.kernel(&library.program()?, "add")?, bytes / 4);
    let (mut data, mut value) = (library.zeroed(len)?, 0);
    Ok(Box::new(move |lap, host| {
        let (source, sink) = (&host.source[..len], &mut host.sink[..len]);
        value += 1;
        if lap.is_checked {
            clear(bytemuck::cast_slice_mut(sink));
        }
        lap.time(|| {
            library.write(&mut data, 0, source)?;
            // SAFETY: there is an element for each work-item.
            unsafe { library.launch(&add, len, &mut data, value) }?;
            library.read(&data, 0, sink)
        })?;
        if lap.is_checked { check_each(sink, |i| source[i].wrapping_add(value)) } else { Ok(()) }
    }))
}

/// Creates a buffer, runs a small launch on it, waits, and drops it.
pub fn temporary<L: Library>(library: &L, bytes: usize, is_zeroed: bool) -> Result<Trial<'_>> {
    let kernel = library.kernel(&library.program()?, if is_zeroed { "add" } else { "set" })?;
    let (len, mut value) = (SMALL.max(bytes / 4), 0);
    Ok(Box::new(move |lap, _| {
        value += 1;
        // SAFETY: there is an element for each work-item. `set` reads none, and of uninitialised
        // memory the check reads only what `set` wrote.
        let data = lap.time(|| unsafe {
            let mut data = if is_zeroed { library.zeroed(len) } else { library.uninit(len) }?;
            library.launch(&kernel, SMALL, &mut data, value)?;
            library.finish()?;
            Ok(data)
        })?;
        if lap.is_checked {
            let found = library.to_vec::<u32>(&data, if is_zeroed { len } else { SMALL })?;
            check_each(&found, |index| if index < SMALL { value } else { 0 })?;
        }
        lap.time(|| {
            drop(data);
            Ok(())
        })
    }))
}

pub fn eight_arguments<L: Library>(library: &L) -> Result<Trial<'_>> {
    let mixer = library.mixer(&library.program()?)?;
    // SAFETY: each buffer has an element, and only this thread has the kernel.
    mixes(library, move |args| unsafe { library.mix(&mixer, args) })
}

/// A [`BATCH`] of `launch`es of `mix8`, on buffers of one element. Every argument but the output
/// changes from each launch to the next, and the check covers all launches.
pub fn mixes<'a, L: Library>(
    library: &'a L,
    launch: impl Fn(Mix<'_, L::Buffer<u32>>) -> Result<()> + 'a,
) -> Result<Trial<'a>> {
    const WEIGHTS: [u32; 3] = [3, 50, 700];
    let input = |launch: u32, place: usize| (launch as usize + place) % WEIGHTS.len();
    let values = |launch: u32| array::from_fn(|place| launch + place as u32);
    let holding = |value| {
        let mut buffer = library.zeroed(1)?;
        library.write::<u32>(&mut buffer, 0, &[value]).map(|()| buffer)
    };
    let buffers = WEIGHTS.into_iter().map(holding).collect::<Result<Vec<_>>>()?;
    let (mut total, mut launched) = (holding(0)?, 0);
    Ok(Box::new(move |lap, _| {
        lap.time(|| {
            for number in launched..launched + BATCH {
                let inputs = array::from_fn(|place| &buffers[input(number, place)]);
                launch(Mix { total: &mut total, inputs, values: values(number) })?;
            }
            library.finish()
        })?;
        launched += BATCH;
        if !lap.is_checked {
            return Ok(());
        }
        let terms = (0..launched).flat_map(|number| {
            let weight = move |place| if place < 3 { WEIGHTS[input(number, place)] } else { 1 };
            (0..).zip(values(number)).map(move |(place, value)| value.wrapping_mul(weight(place)))
        });
        check_first(library, &total, terms.fold(0, u32::wrapping_add))
    }))
}

pub fn check_first<L: Library>(library: &L, buffer: &L::Buffer<u32>, wanted: u32) -> Result<()> {
    check_each(&library.to_vec::<u32>(buffer, 1)?, |_| wanted)
}
