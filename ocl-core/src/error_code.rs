//! The driver's error codes, in plain words.

use std::fmt;

/// A code that a driver returned. An unknown code keeps its number.
///
/// ```
/// use ocl_core::ErrorCode;
///
/// assert_eq!(ErrorCode(-5), ErrorCode::OUT_OF_RESOURCES);
/// assert_eq!(ErrorCode(-5).name(), Some("CL_OUT_OF_RESOURCES"));
/// assert_eq!(ErrorCode(-9999).to_string(), "error -9999");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ErrorCode(pub i32);

impl ErrorCode {
    /// The code's C name, if the headers define it.
    pub fn name(self) -> Option<&'static str> {
        ocl_sys::error_name(self.0)
    }
}

impl fmt::Debug for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "{name} ({})", self.0),
            None => write!(f, "error {}", self.0),
        }
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")?;
        self.explanation().map_or(Ok(()), |text| write!(f, ": {text}"))
    }
}

macro_rules! codes {
    ($($(#[$only:meta])? $name:ident = $value:ident, $text:literal;)*) => {
        impl ErrorCode {
            $(
                $(#[$only])?
                #[doc = concat!("`", stringify!($value), "`: ", $text, ".")]
                pub const $name: Self = Self(ocl_sys::$value);
            )*

            /// What the code usually means.
            pub fn explanation(self) -> Option<&'static str> {
                match self {
                    $($(#[$only])? Self::$name => Some($text),)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    SUCCESS = CL_SUCCESS, "no error";
    DEVICE_NOT_FOUND = CL_DEVICE_NOT_FOUND, "no device matches the requested type";
    DEVICE_NOT_AVAILABLE = CL_DEVICE_NOT_AVAILABLE, "the device is busy, disabled or held by another process";
    COMPILER_NOT_AVAILABLE = CL_COMPILER_NOT_AVAILABLE, "the device has no compiler, so it needs a binary";
    MEM_OBJECT_ALLOCATION_FAILURE = CL_MEM_OBJECT_ALLOCATION_FAILURE, "the device has no room for the memory; free some or ask for less";
    OUT_OF_RESOURCES = CL_OUT_OF_RESOURCES, "the device ran out of a resource, or an earlier kernel accessed memory out of bounds";
    OUT_OF_HOST_MEMORY = CL_OUT_OF_HOST_MEMORY, "the driver could not allocate host memory";
    PROFILING_INFO_NOT_AVAILABLE = CL_PROFILING_INFO_NOT_AVAILABLE, "times exist only for a completed command on a queue with profiling enabled";
    MEM_COPY_OVERLAP = CL_MEM_COPY_OVERLAP, "the source and the destination overlap";
    IMAGE_FORMAT_MISMATCH = CL_IMAGE_FORMAT_MISMATCH, "the two images have different formats";
    IMAGE_FORMAT_NOT_SUPPORTED = CL_IMAGE_FORMAT_NOT_SUPPORTED, "the device does not support this image format";
    BUILD_PROGRAM_FAILURE = CL_BUILD_PROGRAM_FAILURE, "the program did not build";
    MAP_FAILURE = CL_MAP_FAILURE, "the region could not be mapped into host memory";
    MISALIGNED_SUB_BUFFER_OFFSET = CL_MISALIGNED_SUB_BUFFER_OFFSET, "the sub-buffer does not start on the device's base address alignment";
    EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event that was waited for has failed";
    COMPILE_PROGRAM_FAILURE = CL_COMPILE_PROGRAM_FAILURE, "the program did not compile";
    LINKER_NOT_AVAILABLE = CL_LINKER_NOT_AVAILABLE, "the device has no linker";
    LINK_PROGRAM_FAILURE = CL_LINK_PROGRAM_FAILURE, "the programs did not link";
    DEVICE_PARTITION_FAILED = CL_DEVICE_PARTITION_FAILED, "the device cannot be split this way";
    KERNEL_ARG_INFO_NOT_AVAILABLE = CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "argument information needs a build from source with -cl-kernel-arg-info";
    INVALID_VALUE = CL_INVALID_VALUE, "an argument is out of range, or the driver does not know it";
    INVALID_DEVICE_TYPE = CL_INVALID_DEVICE_TYPE, "the device type is unknown";
    INVALID_PLATFORM = CL_INVALID_PLATFORM, "the platform is not valid, or none could be chosen";
    INVALID_DEVICE = CL_INVALID_DEVICE, "the device is not valid, or does not belong to this context or program";
    INVALID_CONTEXT = CL_INVALID_CONTEXT, "the context is not valid, or the objects belong to different contexts";
    INVALID_QUEUE_PROPERTIES = CL_INVALID_QUEUE_PROPERTIES, "the device does not support these queue properties";
    INVALID_COMMAND_QUEUE = CL_INVALID_COMMAND_QUEUE, "the queue is not valid, or an earlier command broke it";
    INVALID_HOST_PTR = CL_INVALID_HOST_PTR, "the host pointer does not agree with the memory flags";
    INVALID_MEM_OBJECT = CL_INVALID_MEM_OBJECT, "the memory object is not valid, or is of the wrong kind";
    INVALID_IMAGE_FORMAT_DESCRIPTOR = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the channel order and type do not go together";
    INVALID_IMAGE_SIZE = CL_INVALID_IMAGE_SIZE, "the image's size or pitch is outside the device's limits";
    INVALID_SAMPLER = CL_INVALID_SAMPLER, "the sampler is not valid";
    INVALID_BINARY = CL_INVALID_BINARY, "the binary is damaged, or is for another device or driver";
    INVALID_BUILD_OPTIONS = CL_INVALID_BUILD_OPTIONS, "the compiler does not accept the build options";
    INVALID_PROGRAM = CL_INVALID_PROGRAM, "the program is not valid";
    INVALID_PROGRAM_EXECUTABLE = CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built for this device";
    INVALID_KERNEL_NAME = CL_INVALID_KERNEL_NAME, "the program has no kernel of this name";
    INVALID_KERNEL_DEFINITION = CL_INVALID_KERNEL_DEFINITION, "the kernel's signature differs between devices";
    INVALID_KERNEL = CL_INVALID_KERNEL, "the kernel is not valid";
    INVALID_ARG_INDEX = CL_INVALID_ARG_INDEX, "the kernel has no parameter at this index";
    INVALID_ARG_VALUE = CL_INVALID_ARG_VALUE, "the value does not suit the kernel's parameter";
    INVALID_ARG_SIZE = CL_INVALID_ARG_SIZE, "the value's size differs from that of the kernel's parameter";
    INVALID_KERNEL_ARGS = CL_INVALID_KERNEL_ARGS, "some of the kernel's arguments have not been set";
    INVALID_WORK_DIMENSION = CL_INVALID_WORK_DIMENSION, "the device does not support this number of dimensions";
    INVALID_WORK_GROUP_SIZE = CL_INVALID_WORK_GROUP_SIZE, "the local size is too large, does not divide the global size, or is not the one the kernel requires";
    INVALID_WORK_ITEM_SIZE = CL_INVALID_WORK_ITEM_SIZE, "the local size exceeds the device's limit in one dimension";
    INVALID_GLOBAL_OFFSET = CL_INVALID_GLOBAL_OFFSET, "the global offset is out of range";
    INVALID_EVENT_WAIT_LIST = CL_INVALID_EVENT_WAIT_LIST, "the wait list holds an event that is not valid";
    INVALID_EVENT = CL_INVALID_EVENT, "the event is not valid, or is of the wrong kind";
    INVALID_OPERATION = CL_INVALID_OPERATION, "the object's state, its flags or the device does not allow this";
    INVALID_GL_OBJECT = CL_INVALID_GL_OBJECT, "the OpenGL object does not exist, has no storage, or is of the wrong kind";
    INVALID_BUFFER_SIZE = CL_INVALID_BUFFER_SIZE, "the size is zero, or more than the device's largest allocation";
    INVALID_MIP_LEVEL = CL_INVALID_MIP_LEVEL, "the mipmap level does not exist, or the driver cannot use it";
    INVALID_GLOBAL_WORK_SIZE = CL_INVALID_GLOBAL_WORK_SIZE, "the global size is zero, or too large for the device";
    INVALID_PROPERTY = CL_INVALID_PROPERTY, "a property is unknown, repeated, or has a bad value";
    INVALID_IMAGE_DESCRIPTOR = CL_INVALID_IMAGE_DESCRIPTOR, "the image's kind, size, pitches and buffer do not go together";
    INVALID_COMPILER_OPTIONS = CL_INVALID_COMPILER_OPTIONS, "the compiler does not accept the options";
    INVALID_LINKER_OPTIONS = CL_INVALID_LINKER_OPTIONS, "the linker does not accept the options";
    INVALID_DEVICE_PARTITION_COUNT = CL_INVALID_DEVICE_PARTITION_COUNT, "the split asks for more sub-devices or compute units than there are";
    INVALID_PIPE_SIZE = CL_INVALID_PIPE_SIZE, "the pipe's packet size or count is zero or too large";
    INVALID_DEVICE_QUEUE = CL_INVALID_DEVICE_QUEUE, "the kernel's argument is not a device-side queue";
    INVALID_SPEC_ID = CL_INVALID_SPEC_ID, "the module has no specialisation constant with this id";
    MAX_SIZE_RESTRICTION_EXCEEDED = CL_MAX_SIZE_RESTRICTION_EXCEEDED, "the argument is larger than the kernel's module allows";
    PLATFORM_NOT_FOUND_KHR = CL_PLATFORM_NOT_FOUND_KHR, "no OpenCL driver is installed";
    INVALID_COMMAND_BUFFER_KHR = CL_INVALID_COMMAND_BUFFER_KHR, "the command buffer is not valid";
    INVALID_SYNC_POINT_WAIT_LIST_KHR = CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "a sync point is not from this command buffer";
    INCOMPATIBLE_COMMAND_QUEUE_KHR = CL_INCOMPATIBLE_COMMAND_QUEUE_KHR, "the queue's properties or device do not suit the command buffer";
    #[cfg(feature = "gl")]
    INVALID_GL_SHAREGROUP_REFERENCE_KHR = CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, "the driver cannot share with this OpenGL context";
}
