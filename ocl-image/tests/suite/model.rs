//! Random operations on random regions, against a model on the host.
//!
//! Each step is printed, so a failure shows what led to it.

use std::ops::DerefMut;

use anyhow::{Context, ensure};
use ocl_hl::{Buffer, Queue};
use ocl_image::format::Rgba;
use ocl_image::{Dim1Buffer, Dim2, Image, Kind, OverBuffer, Pitched, Pixels, Window};
use ocl_testkit::{Driver, Rng, require, seeded, stress};

use crate::rig::*;

type Pixel = [u16; 4];
const PADDING: Pixel = [0xDEAD; 4];

/// A box on three axes.
#[derive(Clone, Copy, Debug)]
struct Part {
    origin: [usize; 3],
    size: [usize; 3],
}

impl Part {
    fn random(rng: &mut Rng, within: [usize; 3]) -> Self {
        match rng.u8(..5) {
            0 => Self { origin: [0; 3], size: within },
            _ => {
                let size = within.map(|most| rng.usize(1..=most));
                Self::placed(rng, size, within)
            }
        }
    }

    fn placed(rng: &mut Rng, size: [usize; 3], within: [usize; 3]) -> Self {
        Self { origin: std::array::from_fn(|axis| rng.usize(..=within[axis] - size[axis])), size }
    }

    fn window<K: Kind>(self) -> Window<K::Coords> {
        Window { origin: coords::<K>(self.origin), size: coords::<K>(self.size) }
    }

    /// Where its pixels lie in memory with these pitches.
    fn places(self, row: usize, slice: usize) -> Vec<usize> {
        let ([x, y, z], [width, height, depth]) = (self.origin, self.size);
        let rows = (z..z + depth).flat_map(|z| (y..y + height).map(move |y| z * slice + y * row));
        rows.flat_map(|start| start + x..start + x + width).collect()
    }
}

fn random_pixels(rng: &mut Rng, len: usize) -> Vec<Pixel> {
    (0..len).map(|_| [(); 4].map(|()| rng.u16(..))).collect()
}

/// Padded host memory for a part.
struct Host {
    row: usize,
    slice: usize,
    places: Vec<usize>,
    len: usize,
}

impl Host {
    fn random(rng: &mut Rng, size: [usize; 3]) -> Self {
        let mut padding = || if rng.bool() { 0 } else { rng.usize(..7) };
        let row = size[0] + padding();
        let slice = row * size[1] + padding();
        let places = Part { origin: [0; 3], size }.places(row, slice);
        Self { row, slice, len: places.last().unwrap() + 1 + padding(), places }
    }

    fn holding(&self, pixels: &[Pixel]) -> Vec<Pixel> {
        let mut memory = vec![PADDING; self.len];
        std::iter::zip(&self.places, pixels).for_each(|(&place, &pixel)| memory[place] = pixel);
        memory
    }

    fn region<K: Kind>(&self, part: Part) -> Pitched<Window<K::Coords>> {
        Pitched::new(part.window::<K>(), self.row).slice_pitch(self.slice)
    }
}

/// An image and what it should hold.
struct Twin<'a, K> {
    image: Box<dyn DerefMut<Target = Pixels<K, Rgba<u16>>> + 'a>,
    model: Vec<Pixel>,
    size: [usize; 3],
}

impl<K: Kind> Twin<'_, K> {
    fn random(rng: &mut Rng, queue: &Queue) -> Result<Self> {
        // Rows, slices and whole images each come out smaller and larger than a staged piece.
        let width = if rng.u8(..4) == 0 { rng.usize(129..400) } else { rng.usize(1..40) };
        // In a square of 8, the rows count as many as the pitch, which some drivers mix up.
        let [width, height] = if rng.u8(..4) == 0 { [8, 8] } else { [width, rng.usize(1..9)] };
        let size = extent::<K>([width, height, rng.usize(1..6)]);
        let (builder, len) = (Image::<K, Rgba<u16>>::builder(queue), size.iter().product());
        if rng.bool() {
            return Ok(Self {
                image: Box::new(builder.zeroed(coords::<K>(size))?),
                model: vec![[0; 4]; len],
                size,
            });
        }
        let (model, host) = (random_pixels(rng, len), Host::random(rng, size));
        let builder = builder.row_pitch(host.row).slice_pitch(host.slice);
        Ok(Self {
            image: Box::new(builder.from_slice(coords::<K>(size), &host.holding(&model))?),
            model,
            size,
        })
    }

    fn places(&self, part: Part) -> Vec<usize> {
        part.places(self.size[0], self.size[0] * self.size[1])
    }

    fn get(&self, part: Part) -> Vec<Pixel> {
        self.places(part).into_iter().map(|place| self.model[place]).collect()
    }

    fn set(&mut self, part: Part, pixels: &[Pixel]) {
        self.places(part).into_iter().zip(pixels).for_each(|(at, &pixel)| self.model[at] = pixel);
    }

    /// Reads a random part in a random way.
    fn check(&self, rng: &mut Rng, queue: &Queue) -> Result {
        let part = Part::random(rng, self.size);
        let (image, expected, host) = (&self.image, self.get(part), Host::random(rng, part.size));
        let (window, region) = (part.window::<K>(), host.region::<K>(part));
        let (mut memory, way) = (host.holding(&[]), rng.u8(..6));
        println!("read {way} of {part:?} in {:?}, {:?}", self.size, (host.row, host.slice));
        match way {
            0 => image.read(queue, region, &mut memory)?,
            1 => memory = image.read_async(queue, region, memory)?.wait()?,
            2 => drop(ocl_hl::scope(|scope| image.read_scoped(scope, queue, region, &mut memory))?),
            3 => memory = host.holding(&image.read_vec(queue, window)?),
            4 => {
                memory =
                    host.holding(&image.map(queue, window)?.rows().collect::<Vec<_>>().concat())
            }
            _ => {
                let (skipped, len) = (rng.usize(..3), expected.len());
                let mut buffer = Buffer::from_slice(queue, &vec![PADDING; skipped + len + 1])?;
                image.copy_to_buffer(queue, window, &mut buffer, skipped..skipped + len)?;
                let all = buffer.to_vec(queue)?;
                let mut around = all[..skipped].iter().chain(all.last());
                ensure!(around.all(|&pixel| pixel == PADDING), "the copy left its range");
                memory = host.holding(&all[skipped..]);
            }
        }
        same(&memory, &host.holding(&expected)).context("the last read")
    }

    /// Changes a random part in a random way.
    fn change(&mut self, rng: &mut Rng, queue: &Queue, other: &Twin<'_, K>) -> Result {
        let way = rng.u8(..8);
        let mut part = Part::random(rng, self.size);
        if way == 7 {
            part.size = std::array::from_fn(|axis| part.size[axis].min(other.size[axis]));
        }
        let (window, host) = (part.window::<K>(), Host::random(rng, part.size));
        println!("change {way} of {part:?} in {:?}, {:?}", self.size, (host.row, host.slice));
        let mut pixels = random_pixels(rng, host.places.len());
        let (image, region, memory) =
            (&mut self.image, host.region::<K>(part), host.holding(&pixels));
        match way {
            0 => image.write(queue, region, &memory)?,
            1 => drop(image.write_async(queue, region, memory)?),
            2 => drop(ocl_hl::scope(|scope| image.write_scoped(scope, queue, region, &memory))?),
            3 => {
                let mut map = image.map_mut(queue, window)?;
                map.rows_mut().flatten().zip(&pixels).for_each(|(to, &from)| *to = from);
            }
            4 => {
                let color = pixels[0];
                pixels.fill(color);
                image.fill(queue, window, color.map(u32::from))?;
            }
            5 => {
                let buffer = Buffer::from_slice(queue, &[&[PADDING], &pixels[..]].concat())?;
                image.copy_from_buffer(queue, window, &buffer, 1..)?;
            }
            6 => {
                let from = Part::placed(rng, part.size, self.size);
                image.copy_within(queue, from.window::<K>(), window)?;
                pixels = self.get(from);
            }
            _ => {
                let from = Part::placed(rng, part.size, other.size);
                image.copy_from(queue, window, &other.image, from.window::<K>())?;
                pixels = other.get(from);
            }
        }
        self.set(part, &pixels);
        Ok(())
    }

    fn check_all(&self, queue: &Queue) -> Result {
        same(&self.image.to_vec(queue)?, &self.model).context("the whole image")
    }
}

/// Each step takes one of `queues` at random, and names no event.
fn matches_the_model<K: Kind>(queues: &[Queue]) -> Result {
    seeded(if stress() { 500 } else { 16 }, |rng| {
        let queue = |rng: &mut Rng| &queues[rng.usize(..queues.len())];
        let mut twins = [Twin::<K>::random(rng, &queues[0])?, Twin::random(rng, &queues[0])?];
        for _ in 0..12 {
            rng.shuffle(&mut twins);
            let [twin, other] = &mut twins;
            let (writer, reader) = (queue(rng), queue(rng));
            twin.change(rng, writer, other)?;
            if rng.bool() {
                twin.check_all(reader)?;
                twin.check(rng, reader)?;
            }
        }
        twins.iter().try_for_each(|twin| twin.check(rng, &queues[0]))
    })
}

test_each_kind!(on_one_queue);
fn on_one_queue<K: Kind>() -> Result {
    matches_the_model::<K>(&[Queue::auto()?])
}

test_each_kind!(across_queues);
fn across_queues<K: Kind>() -> Result {
    let first = Queue::auto()?;
    let unordered = Queue::builder(first.context(), first.device()).out_of_order().build();
    matches_the_model::<K>(&[sibling(&first)?, unordered.or_else(|_| sibling(&first))?, first])
}

test_each_kind!(in_staged_pieces);
fn in_staged_pieces<K: Kind>() -> Result {
    let first = staged_queue()?;
    ocl_testkit::driver_bug!(driver(&first) == Driver::Oclgrind, "Oclgrind is not thread-safe");
    matches_the_model::<K>(&[sibling(&first)?, first])
}

/// What is done through the image is in the buffer afterwards, whose other elements stay.
fn shares_a_buffer<K: OverBuffer>(queue: &Queue, row_step: usize) -> Result {
    seeded(16, |rng| {
        let (size, other) =
            (extent::<K>([rng.usize(1..99), rng.usize(1..9), 1]), Twin::random(rng, queue)?);
        let row = (size[0] + rng.usize(..3)).next_multiple_of(row_step);
        let places = Part { origin: [0; 3], size }.places(row, 0);
        let mut expected = random_pixels(rng, row * size[1] + 1);
        let mut buffer = Buffer::from_slice(queue, &expected)?;
        let builder = Image::<K, Rgba<u16>>::builder(queue).row_pitch(row);
        let image = Box::new(builder.over_mut(coords::<K>(size), &mut buffer)?);
        let mut twin = Twin { image, model: places.iter().map(|&at| expected[at]).collect(), size };
        for _ in 0..4 {
            twin.check(rng, queue)?;
            twin.change(rng, queue, &other)?;
            twin.check_all(queue)?;
        }
        places.iter().zip(&twin.model).for_each(|(&at, &pixel)| expected[at] = pixel);
        drop(twin);
        same(&buffer.to_vec(&sibling(queue)?)?, &expected).context("the buffer")
    })
}

#[test]
fn a_row_shares_its_buffer() -> Result {
    shares_a_buffer::<Dim1Buffer>(&Queue::auto()?, 1)
}

#[test]
fn a_picture_shares_its_buffer() -> Result {
    let queue = Queue::auto()?;
    let step = row_step_in_a_buffer(&queue)?;
    require!(step.is_some(), "cl_khr_image2d_from_buffer");
    shares_a_buffer::<Dim2>(&queue, step.unwrap())
}
