use ocl_fault_driver::{Faults, Setup};
use ocl_sys::*;
use std::ptr::{null, null_mut};

/// Calls a function through the fault driver.
macro_rules! cl {
    ($name:ident($($argument:expr),*)) => {
        unsafe { ocl_sys::api().unwrap().$name().unwrap()($($argument),*) }
    };
}

/// Calls a function whose last argument is `errcode_ret`.
macro_rules! create {
    ($name:ident($($argument:expr),*)) => {{
        let mut status = 1;
        let handle = cl!($name($($argument),*, &mut status));
        assert_eq!(handle.is_null(), status != ocl_sys::CL_SUCCESS);
        if handle.is_null() { Err(status) } else { Ok(handle) }
    }};
}

/// The bytes of a query's reply.
macro_rules! info {
    ($name:ident($($argument:expr),*)) => {{
        let mut size = 0;
        match cl!($name($($argument),*, 0, std::ptr::null_mut(), &mut size)) {
            ocl_sys::CL_SUCCESS => {
                let mut bytes = vec![0xAA_u8; size];
                let value = bytes.as_mut_ptr().cast();
                assert_eq!(cl!($name($($argument),*, size, value, std::ptr::null_mut())), 0);
                Ok(bytes)
            }
            code => Err(code),
        }
    }};
}

pub(crate) const KERNELS: &str =
    "kernel void seven(global int *p) { *p = 7; } kernel void other(global int *p) { *p = 0; }";

pub(crate) struct Fixture {
    pub(crate) platform: cl_platform_id,
    pub(crate) device: cl_device_id,
    pub(crate) context: cl_context,
    pub(crate) queue: cl_command_queue,
    /// One `int`, at first 1.
    pub(crate) cell: cl_mem,
}

/// Runs a test on a fixture, and checks that it leaves nothing behind.
pub(crate) fn run(setup: Setup, test: impl FnOnce(&'static Faults, &Fixture)) {
    ocl_fault_driver::run(setup, |faults| {
        let (platform, device) = find(CL_DEVICE_TYPE_GPU).or(find(CL_DEVICE_TYPE_ALL)).unwrap();
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut())).unwrap();
        let queue = create!(clCreateCommandQueue(context, device, 0)).unwrap();
        let mut one = 1;
        let cell = create!(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, (&raw mut one).cast()));
        let cell = cell.unwrap();
        test(faults, &Fixture { platform, device, context, queue, cell });
        cl!(clReleaseMemObject(cell));
        cl!(clReleaseCommandQueue(queue));
        cl!(clReleaseContext(context));
        assert_eq!(faults.live(), [].into());
    });
}

pub(crate) fn find(kind: cl_device_type) -> Option<(cl_platform_id, cl_device_id)> {
    let (mut platforms, mut count) = ([null_mut(); 8], 0);
    assert_eq!(cl!(clGetPlatformIDs(8, platforms.as_mut_ptr(), &mut count)), CL_SUCCESS);
    platforms.into_iter().take(count as usize).find_map(|platform| {
        let mut device = null_mut();
        let status = cl!(clGetDeviceIDs(platform, kind, 1, &mut device, null_mut()));
        (status == CL_SUCCESS).then_some((platform, device))
    })
}

impl Fixture {
    pub(crate) fn buffer(&self, size: usize) -> Result<cl_mem, cl_int> {
        create!(clCreateBuffer(self.context, 0, size, null_mut()))
    }

    pub(crate) fn program(&self) -> cl_program {
        let mut text = KERNELS.as_ptr().cast();
        let program =
            create!(clCreateProgramWithSource(self.context, 1, &mut text, &KERNELS.len()));
        let program = program.unwrap();
        assert_eq!(cl!(clBuildProgram(program, 0, null(), null(), None, null_mut())), CL_SUCCESS);
        program
    }

    /// Starts writing to the cell.
    pub(crate) fn write(&self, value: &'static i32, event: *mut cl_event) -> cl_int {
        let value = std::ptr::from_ref(value).cast();
        cl!(clEnqueueWriteBuffer(self.queue, self.cell, CL_FALSE, 0, 4, value, 0, null(), event))
    }

    pub(crate) fn read(&self) -> Result<i32, cl_int> {
        let (mut value, queue, cell) = (0, self.queue, self.cell);
        let target = (&raw mut value).cast();
        match cl!(clEnqueueReadBuffer(queue, cell, CL_TRUE, 0, 4, target, 0, null(), null_mut())) {
            CL_SUCCESS => Ok(value),
            code => Err(code),
        }
    }

    pub(crate) fn device_info(&self, query: cl_device_info) -> Result<Vec<u8>, cl_int> {
        info!(clGetDeviceInfo(self.device, query))
    }

    pub(crate) fn has_svm(&self) -> bool {
        let capabilities = self.device_info(CL_DEVICE_SVM_CAPABILITIES);
        !self.device_info(CL_DEVICE_VERSION).unwrap().starts_with(b"OpenCL 1.")
            && capabilities.is_ok_and(|bits| bits != [0; 8])
    }

    pub(crate) fn extensions(&self) -> Extensions {
        unsafe { Extensions::load(api().unwrap(), self.platform) }
    }
}
