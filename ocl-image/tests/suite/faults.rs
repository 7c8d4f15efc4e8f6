//! Drivers that are old, odd or failing.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ocl_fault_driver::{Faults, Setup};
use ocl_hl::ocl_core::sys;
use ocl_hl::{Buffer, KernelAccess, Queue};
use ocl_image::format::*;
use ocl_image::*;
use ocl_testkit::{Driver, driver_bug};

use crate::rig::{Result, driver, same, staged_queue};

/// Some releases happen on the library's own thread.
pub(crate) fn assert_all_released(faults: &Faults, after: impl std::fmt::Debug) {
    let start = std::time::Instant::now();
    while !faults.live().is_empty() && start.elapsed().as_secs() < 10 {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert!(faults.live().is_empty(), "{:?} leaked after {after:?}", faults.live());
    assert_eq!(faults.take_violations(), [""; 0], "after {after:?}");
}

#[test]
fn an_opencl_1_1_driver_gets_the_older_calls() -> Result {
    let setup =
        Setup { platform_version: Some((1, 1)), device_version: Some((1, 1)), ..Setup::default() };
    ocl_fault_driver::run(setup, |faults| {
        let queue = Queue::auto()?;
        let mut picture = Image2d::<R<u32>>::zeroed(&queue, [2, 2])?;
        let mut volume = Image3d::<R<u32>>::from_slice(&queue, [2, 1, 2], &[1, 2, 3, 4])?;
        picture.copy_from(&queue, [0..2, 1..2], &volume, [0..2, 0..1, 1..2])?;
        picture.map_mut(&queue, ..)?[[1, 0]] = 9;
        assert_eq!(picture.to_vec(&queue)?, [0, 9, 3, 4]);
        assert_eq!([faults.calls("clCreateImage2D"), faults.calls("clCreateImage3D")], [1, 1]);
        Sampler::new(
            queue.context(),
            Coordinates::Pixels,
            AddressingMode::CLAMP,
            FilterMode::LINEAR,
        )?;

        assert_refused!(volume.fill(&queue, .., [1; 4]), Unsupported, "1.2", "1.1");
        assert_refused!(
            Image1d::<R<u32>>::zeroed(&queue, [1]),
            Unsupported,
            "image1d_t",
            "1.2",
            "1.1"
        );
        assert_refused!(
            Image3d::<R<u32>>::zeroed(&queue, [1; 3]),
            Unsupported,
            "one slice",
            "1.2",
            "1.1"
        );
        assert_eq!(supported_formats::<Dim2Array>(queue.context(), KernelAccess::ReadOnly)?, []);
        assert_eq!(read_write_formats::<Dim2>(queue.context())?, []);
        assert_eq!(faults.take_violations(), [""; 0]);
        Ok(())
    })
}

#[test]
fn a_device_without_images_says_so() -> Result {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let _rule = faults.reply("clGetDeviceInfo", sys::CL_DEVICE_IMAGE_SUPPORT, [0; 4]);
        let queue = Queue::auto()?;
        assert_eq!(supported_formats::<Dim2>(queue.context(), KernelAccess::ReadOnly)?, []);
        assert_refused!(Image2d::<R<u8>>::zeroed(&queue, [1, 1]), Unsupported, "image support");
        let (clamp, linear) = (AddressingMode::CLAMP, FilterMode::LINEAR);
        assert_refused!(
            Sampler::new(queue.context(), Coordinates::Pixels, clamp, linear),
            Unsupported,
            "image support"
        );
        Ok(())
    })
}

#[test]
fn a_vendors_format_keeps_its_numbers() -> Result {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let raw =
            sys::cl_image_format { image_channel_order: 0x4076, image_channel_data_type: 0x40AA };
        let format = ImageFormat::new(ChannelOrder(0x4076), ChannelType(0x40AA));
        let queue = Queue::auto()?;
        assert_refused!(
            Image2d::with_format(&queue, format).zeroed([1, 1]),
            Unsupported,
            "0x4076",
            "0x40aa"
        );
        let _listed = faults.add_image_formats(&[raw]);
        assert!(
            supported_formats::<Dim2>(queue.context(), KernelAccess::ReadOnly)?.contains(&format)
        );

        let stand_in = faults.intercept("clCreateImage", |call| {
            let known = sys::cl_image_format {
                image_channel_order: sys::CL_R,
                image_channel_data_type: sys::CL_UNSIGNED_INT16,
            };
            // SAFETY: the format outlives the call, which has no host data.
            unsafe { call.with("image_format", &raw const known) }.forward()
        });
        let mut made = Image2d::with_format(&queue, format).zeroed([3, 1])?;
        made.write(&queue, [1..2, 0..1], &[1, 2])?;
        assert_eq!((made.format(), made.to_vec(&queue)?), (format, vec![0, 0, 1, 2, 0, 0]));
        assert_refused!(made.write(&queue, .., &[0; 3]), LengthMismatch, 3, 6);
        stand_in.remove();

        let real =
            Image2d::<R<u16>>::from_slice(&queue, [2, 1], &[0x0101, 0x0202])?.into_raw(&queue)?;
        queue.finish()?;
        let reply = [0x4076u32, 0x40AA].map(u32::to_ne_bytes).concat();
        let _renamed = faults.reply("clGetImageInfo", sys::CL_IMAGE_FORMAT, reply);
        // SAFETY: the handle is live and ours.
        let image = unsafe { Image2d::<Dyn>::adopt_raw(queue.context(), real) }?;
        assert_eq!((image.format(), image.to_vec(&queue)?), (format, vec![1, 1, 2, 2]));
        Ok(())
    })
}

#[test]
fn a_map_whose_rows_would_overlap_is_refused() -> Result {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let queue = Queue::auto()?;
        let mut image = Image2d::<R<u32>>::zeroed(&queue, [4, 4])?;
        let rule = faults.intercept("clEnqueueMapImage", |call| {
            let reply = call.forward();
            // SAFETY: the library gives a valid place for the pitch.
            unsafe { *call.get::<*mut usize>("image_row_pitch") = 12 };
            reply
        });
        assert_refused!(image.map_mut(&queue, ..), Driver, "row: 12");
        rule.remove();
        assert_eq!(image.to_vec(&queue)?, [0; 16]);
        Ok(())
    })
}

#[test]
fn a_staged_transfer_goes_in_pieces() -> Result {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let (queue, pixels) = (staged_queue()?, Vec::from_iter(0..64 * 64));
        driver_bug!(driver(&queue) == Driver::Oclgrind, "Oclgrind is not thread-safe");
        same(&Image2d::<R<u32>>::from_slice(&queue, [64, 64], &pixels)?.to_vec(&queue)?, &pixels)?;
        let pieces = ["clEnqueueWriteImage", "clEnqueueReadImage"].map(|name| faults.calls(name));
        assert!(pieces.iter().all(|&count| count >= 16), "16 KiB went in {pieces:?} pieces");
        assert_eq!(faults.calls("clEnqueueFillImage"), 0, "what is overwritten needs no zeros");
        Ok(())
    })
}

/// Intel's runtime crashes if the process exits amid an unmap.
#[test]
fn no_unmap_is_pending_once_everything_is_dropped() -> Result {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let queue = staged_queue()?;
        assert_eq!(Image2d::<R<u8>>::from_slice(&queue, [1, 1], &[7])?.to_vec(&queue)?, [7]);
        let ((), calls) = faults.log(|| {
            drop(queue);
            assert_all_released(faults, "the transfers");
        });
        let last = calls.iter().rposition(|&name| name == "clEnqueueUnmapMemObject");
        assert!(last.is_some_and(|last| calls[last..].contains(&"clFinish")), "{calls:?}");
        Ok(())
    })
}

fn scenario(queue: &Queue) -> ocl_hl::Result<Vec<u32>> {
    let (clamp, linear) = (AddressingMode::CLAMP, FilterMode::LINEAR);
    Sampler::new(queue.context(), Coordinates::Pixels, clamp, linear)?;
    let mut picture = Image2d::<R<u32>>::from_slice(queue, [2, 2], &[1, 2, 3, 4])?;
    picture.fill(queue, [0..1, 0..1], [5; 4])?;
    let mut map = picture.map_mut(queue, ..)?;
    map[[1, 1]] = 6;
    map.unmap()?;
    let mut buffer = Buffer::zeroed(queue, 5)?;
    picture.copy_to_buffer(queue, .., &mut buffer, ..4)?;
    let mut row = Image1dBuffer::<R<u32>>::over_mut(queue, [5], &mut buffer)?;
    row.copy_within(queue, 0..4, 1..5)?;
    Ok(row.read_async(queue, .., vec![0; 5])?.wait()?)
}

#[test]
fn each_failed_call_gives_an_error_or_the_right_result_and_leaks_nothing() -> Result {
    ocl_fault_driver::run(Setup::default(), |faults| {
        for nth in 1.. {
            let queue = Queue::auto()?;
            let failure = faults.fail_once("*", nth, sys::CL_OUT_OF_RESOURCES);
            let result = scenario(&queue);
            let failed = failure.remove();
            match result {
                Ok(pixels) => assert_eq!(pixels, [5, 5, 2, 3, 6], "after {failed:?}"),
                Err(error) => assert!(!failed.is_empty(), "{error}"),
            }
            let _ = queue.finish();
            drop(queue);
            assert_all_released(faults, (nth, &failed));
            if failed.is_empty() {
                assert!(nth > 30, "only {nth} calls were made");
                break;
            }
        }
        Ok(())
    })
}

struct Panics;

impl AsRef<[u32]> for Panics {
    fn as_ref(&self) -> &[u32] {
        panic!("on purpose")
    }
}

#[test]
fn a_panic_in_the_users_code_releases_everything_once() -> Result {
    ocl_fault_driver::run(Setup::default(), |faults| {
        let queue = Queue::auto()?;
        let (mut image, mut host) = (Image2d::<R<u32>>::zeroed(&queue, [2, 2])?, [7; 4]);
        let panics =
            |body: &mut dyn FnMut()| assert!(catch_unwind(AssertUnwindSafe(body)).is_err());
        panics(&mut || drop(image.write_async(&queue, .., Panics)));
        panics(&mut || {
            let mut map = image.map_mut(&queue, ..).unwrap();
            map[[0, 0]] = 1;
            panic!("on purpose");
        });
        panics(&mut || {
            let host = &mut host;
            let _: ocl_hl::Result<()> = ocl_hl::scope(|scope| {
                image.read_scoped(scope, &queue, .., host)?;
                panic!("on purpose")
            });
        });
        assert_eq!(host, [1, 0, 0, 0]);
        drop((image, queue));
        assert_all_released(faults, "the panics");
        Ok(())
    })
}

#[test]
fn on_nvidia_an_image_over_a_view_is_mapped_in_its_turn() -> Result {
    ocl_fault_driver::run(Setup::default(), |faults| {
        faults.reply("clGetDeviceInfo", sys::CL_DEVICE_VENDOR_ID, 0x10DEu32.to_ne_bytes());
        let queue = Queue::auto()?;
        driver_bug!(driver(&queue).is_pocl(), "PoCL makes no image over a sub-buffer");
        driver_bug!(driver(&queue) == Driver::Oclgrind, "Oclgrind is not thread-safe");
        let mut buffer = Buffer::<u32>::zeroed(&queue, 1024)?;
        let mut view = buffer.view_mut(512..)?;
        let mut image = Image1dBuffer::<R<u32>>::over_mut(&queue, [2], &mut view)?;
        drop(image.map_mut_async(&queue, ..)?);
        assert_eq!(faults.calls("clEnqueueMap*"), 0);
        let mut map = image.map_mut_async(&queue, ..)?.wait()?;
        map[[1]] = 7;
        map.unmap()?;
        drop(image);
        drop(view);
        assert_eq!(buffer.read_vec(&queue, 512..515)?, [0, 7, 0]);
        Ok(())
    })
}
