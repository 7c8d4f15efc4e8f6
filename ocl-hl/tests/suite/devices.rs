//! Choosing devices, and using several.

use std::sync::Barrier;
use std::sync::mpsc::channel;

use ocl_hl::*;
use ocl_testkit::{TWO_DEVICES, in_own_process, require};

use crate::rig::{Result, *};

#[test]
fn sixteen_threads_get_the_same_list_in_a_new_process() {
    in_own_process(&[], || {
        let start = Barrier::new(16);
        let list = || {
            start.wait();
            format!("{:?}", Device::all().unwrap())
        };
        let lists = std::thread::scope(|threads| {
            [(); 16].map(|()| threads.spawn(list)).map(|t| t.join().unwrap())
        });
        assert!(
            lists[0].contains("Device") && lists.iter().all(|list| *list == lists[0]),
            "{lists:#?}"
        );
    });
}

#[test]
fn with_no_library_or_no_driver_the_error_says_what_to_install() {
    let nothing = std::env::temp_dir().join("no-such-opencl");
    for variable in ["OCL_LIBRARY", "OCL_ICD_VENDORS"] {
        in_own_process(&[(variable, nothing.to_str().unwrap()), ("OCL_ICD_FILENAMES", "")], || {
            assert!(Device::all().unwrap().is_empty() && Platform::all().unwrap().is_empty());
            assert_refused(Queue::auto(), ErrorKind::NoDevice, &["Install", "pocl-opencl-icd"]);
        });
    }
}

#[test]
fn ocl_device_picks_a_device_or_lists_them() -> Result<()> {
    in_own_process(&[("OCL_DEVICE", "0")], || {
        assert_eq!(Device::auto().unwrap(), Device::all().unwrap()[0])
    });
    in_own_process(&[("OCL_DEVICE", "abacus")], || {
        let listed = format!("0: {}", Device::all().unwrap()[0]);
        assert_refused(Queue::auto(), ErrorKind::NoDevice, &["OCL_DEVICE", "abacus", &listed]);
    });
    let device = Device::auto()?;
    assert_eq!(Device::select(&device.name().to_uppercase())?.name(), device.name());
    Ok(())
}

/// Hands one buffer from device to device, and then gives each a part of it.
fn share_among(devices: &[Device]) -> Result<()> {
    let queues = Context::builder(devices).build()?.queues()?;
    assert_eq!(queues.len(), devices.len());
    let (add, mut values) = (slow_add(&queues[0])?, Buffer::zeroed(&queues[0], 1000)?);
    let mut expected = Vec::new();
    // SAFETY: work-item i touches only element i.
    unsafe {
        queues.iter().try_for_each(|queue| add.launch(queue, 1000, (&mut values, 1)))?;
        for ((queue, mut part), term) in
            queues.iter().zip(values.split_mut(queues.len())?).zip(10..)
        {
            add.launch(queue, part.len(), (&mut part, term))?;
            expected.resize(expected.len() + part.len(), queues.len() as u32 + term);
        }
    }
    assert_eq!(values.to_vec(&queues[1])?, expected);
    Ok(())
}

#[test]
fn two_devices_share_a_context() -> Result<()> {
    in_own_process(&[TWO_DEVICES], || {
        let devices = Device::auto()?.platform().devices()?;
        require!(devices.len() > 1, "two devices on one platform");
        assert_refused(
            Queue::new(&Context::new(&devices[0])?, &devices[1]),
            ErrorKind::WrongContext,
            &[],
        );
        share_among(&devices)
    })
}

#[test]
fn sub_devices_share_a_context() -> Result<()> {
    let device = Device::auto()?;
    if !device.supports(Need::SubDevices) {
        assert_refused(
            device.partition(Partition::Equally(1)),
            ErrorKind::Unsupported,
            &["sub-devices"],
        );
    }
    require!(device.supports(Need::SubDevices), "sub-devices");
    require!(device.info(info::device::MAX_COMPUTE_UNITS)? > 1, "two compute units");
    let parts = device.partition(Partition::ByCounts(&[1, 1]))?;
    assert_eq!(
        (parts[1].parent(), parts[1].info(info::device::MAX_COMPUTE_UNITS)?),
        (Some(&device), 1)
    );
    share_among(&parts)
}

#[test]
fn two_platforms_work_side_by_side() -> Result<()> {
    let vendors = tempfile::tempdir()?;
    let listed = ["/etc/OpenCL/vendors/pocl.icd", "/etc/OpenCL/vendors/nvidia.icd"]
        .map(std::fs::read_to_string);
    let oclgrind = "/usr/lib/oclgrind/liboclgrind-rt-icd.so".to_owned();
    for (index, library) in listed.into_iter().flatten().chain([oclgrind]).enumerate() {
        std::fs::write(vendors.path().join(format!("{index}.icd")), library)?;
    }
    // PoCL crashes in the LLVM that is preloaded for Oclgrind.
    let variables = [("OCL_ICD_VENDORS", vendors.path().to_str().unwrap()), ("LD_PRELOAD", "")];
    in_own_process(&variables, || {
        let devices = Device::all()?;
        require!(Platform::all()?.len() > 1, "two platforms");
        assert_refused(
            Context::builder(&devices).build(),
            ErrorKind::InvalidInput,
            &["two platforms"],
        );
        let mut data = counting(4);
        for device in &devices {
            let queue = Queue::new(&Context::new(device)?, device)?;
            let mut values = Buffer::from_slice(&queue, &data)?;
            // SAFETY: work-item i touches only element i.
            unsafe { slow_add(&queue)?.launch(&queue, 4, (&mut values, 1)) }?;
            data = values.to_vec(&queue)?;
        }
        assert_eq!(data, counting(4 + devices.len())[devices.len()..]);
        Ok(())
    })
}

#[test]
fn a_child_keeps_its_context_alive() -> Result<()> {
    let queue = Queue::auto()?;
    require!(queue.device().supports(Need::V3_0), "OpenCL 3.0");
    let (sender, destroyed) = channel();
    queue.context().on_destroy(move || sender.send(()).unwrap())?;
    let buffer = Buffer::from_slice(&queue, &counting(3))?;
    drop(queue);
    assert_eq!(buffer.to_vec(&buffer.context().queues()?[0])?, counting(3));
    assert!(destroyed.try_recv().is_err());
    drop(buffer);
    Ok(destroyed.recv_timeout(PATIENCE)?)
}

#[test]
fn the_clocks_advance() -> Result<()> {
    let device = Device::auto()?;
    require!(device.supports(Need::HostTimer), "a host timer");
    let before = device.clocks()?;
    std::thread::sleep(std::time::Duration::from_millis(2));
    let after = device.clocks()?;
    assert!(after.0 > before.0 && after.1 > before.1);
    Ok(())
}

#[test]
fn objects_cross_threads_and_describe_themselves() -> Result<()> {
    fn shown(object: impl std::fmt::Debug + Send + Sync) -> String {
        format!("{object:?}")
    }
    fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<(
        Error,
        Platform,
        Program,
        UserEvent,
        CommandBuffer,
        DeviceQueue,
        Pipe<u8>,
        Svm<u8>,
        Usm<u8>,
    )>();
    is_send_and_sync::<(
        Pinned<u8>,
        PageAligned<u8>,
        Transfer<Vec<u8>>,
        PendingMap<'_, MapMut<'_, u8>>,
        ViewMut<'_, u8>,
    )>();

    let queue = Queue::auto()?;
    let buffer = Buffer::from_slice(&queue, &[1u32, 2])?;
    assert_eq!(shown(&buffer), "Buffer<u32> { len: 2 }");
    assert_eq!(shown(buffer.map(&queue, ..)?), "[1, 2]");
    assert_eq!(shown(slow_add(&queue)?), "Kernel(slow_add(global uint* values, uint term))");
    assert!(
        [shown(&queue), shown(queue.context())]
            .iter()
            .all(|text| text.contains(queue.device().name()))
    );
    assert!(shown(queue.marker()?).contains("MARKER"));
    Ok(())
}
