//! What the tests share.

use std::fmt::{Debug, Display};

use anyhow::{bail, ensure};
use ocl_hl::{Context, Device, Queue, TransferPath, info};
use ocl_image::Kind;
use ocl_testkit::Driver;

pub(crate) type Result<T = ()> = anyhow::Result<T>;

/// Asserts that a result is an error of this kind, whose message holds each of the texts.
macro_rules! assert_refused {
    ($result:expr, $kind:ident $(, $text:expr)* $(,)?) => {{
        let Err(error) = $result.map(drop).map_err(ocl_hl::Error::from) else {
            panic!("not refused: {}", stringify!($result));
        };
        assert_eq!(error.kind(), ocl_hl::ErrorKind::$kind, "{error}");
        $(assert!(error.to_string().contains(&$text.to_string()), "{:?} is not in: {error}", $text);)*
    }};
}

/// Makes a module with one test for each kind, which calls the generic function of the same name.
macro_rules! test_each_kind {
    ($name:ident) => {
        mod $name {
            test_each_kind!($name: row Dim1, row_in_buffer Dim1Buffer, row_array Dim1Array,
                picture Dim2, picture_array Dim2Array, volume Dim3);
        }
    };
    ($name:ident: $($test:ident $kind:ident),*) => {$(
        #[test]
        fn $test() -> crate::rig::Result {
            super::$name::<ocl_image::$kind>()
        }
    )*};
}

pub(crate) fn driver(queue: &Queue) -> Driver {
    let platform = queue.device().platform();
    let text = |query| platform.info(query).unwrap();
    Driver::identify(&text(info::platform::NAME), &text(info::platform::VERSION))
}

/// A queue whose transfers go through pinned memory, in pieces of at most 1 KiB.
pub(crate) fn staged_queue() -> Result<Queue> {
    let devices = [Device::auto()?];
    let builder = Context::builder(&devices).transfer_path(TransferPath::Staged);
    Ok(Queue::new(&builder.transfer_chunk(1024).build()?, &devices[0])?)
}

/// Another queue of the same context and device.
pub(crate) fn sibling(queue: &Queue) -> Result<Queue> {
    Ok(Queue::new(queue.context(), queue.device())?)
}

/// As many of the three values as `K` has axes.
pub(crate) fn coords<K: Kind>(all: [usize; 3]) -> K::Coords {
    let mut coords = K::Coords::default();
    let axes = coords.as_ref().len();
    coords.as_mut().copy_from_slice(&all[..axes]);
    coords
}

/// `size`, with 1 on the axes that `K` lacks.
pub(crate) fn extent<K: Kind>(mut size: [usize; 3]) -> [usize; 3] {
    size[K::Coords::default().as_ref().len()..].fill(1);
    size
}

/// What the row pitch of a 2D image over a buffer is a multiple of, if the device has such images.
pub(crate) fn row_step_in_a_buffer(queue: &Queue) -> Result<Option<usize>> {
    let device = queue.device();
    let step = || Ok(device.info(info::device::IMAGE_PITCH_ALIGNMENT)?.max(1) as usize);
    device.supports(ocl_hl::Need::Extension("cl_khr_image2d_from_buffer")).then(step).transpose()
}

/// Fails with every case that failed, so that one run on a distant machine shows them all.
pub(crate) fn all_pass<N: Display>(cases: impl IntoIterator<Item = (N, Result)>) -> Result {
    let (mut count, mut failures) = (0, Vec::new());
    for (name, result) in cases {
        count += 1;
        failures.extend(result.err().map(|error| format!("{name}: {error:#}")));
    }
    ensure!(failures.is_empty(), "{} of {count} fail:\n{}", failures.len(), failures.join("\n"));
    Ok(())
}

/// Fails with how many elements differ, and the first of them.
pub(crate) fn same<T: PartialEq + Debug>(seen: &[T], expected: &[T]) -> Result {
    let len = expected.len();
    ensure!(seen.len() == len, "{} elements, not {len}", seen.len());
    let mut wrong = (0..len).filter(|&at| seen[at] != expected[at]);
    let Some(at) = wrong.next() else { return Ok(()) };
    bail!(
        "{} of {len} differ; at {at}, {:?} is not {:?}",
        1 + wrong.count(),
        seen[at],
        expected[at]
    )
}
