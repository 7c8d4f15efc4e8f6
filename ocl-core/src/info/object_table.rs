//! The queries of everything that a program creates: name, type, and what each needs.

use std::ffi::c_void;

use ocl_sys::*;

use super::{Query, Value, source};
use crate::*;

queries! {
    /// `clGetContextInfo`
    context(Context) from context {
        REFERENCE_COUNT = CL_CONTEXT_REFERENCE_COUNT: u32;
        DEVICES = CL_CONTEXT_DEVICES: Vec<Device>;
        /// The C list: names and values, then 0.
        PROPERTIES = CL_CONTEXT_PROPERTIES: Vec<isize>;
        NUM_DEVICES = CL_CONTEXT_NUM_DEVICES: u32, Need::V1_1;
    }

    /// `clGetCommandQueueInfo`
    queue(Queue) from queue {
        CONTEXT = CL_QUEUE_CONTEXT: Context;
        DEVICE = CL_QUEUE_DEVICE: Device;
        REFERENCE_COUNT = CL_QUEUE_REFERENCE_COUNT: u32;
        PROPERTIES = CL_QUEUE_PROPERTIES: QueueFlags;
        /// For a device-side queue only.
        SIZE = CL_QUEUE_SIZE: u32, Need::DeviceQueues;
        DEVICE_DEFAULT = CL_QUEUE_DEVICE_DEFAULT: Option<Queue>, Need::V2_1;
        PROPERTIES_ARRAY = CL_QUEUE_PROPERTIES_ARRAY: Vec<u64>, Need::V3_0;
    }

    /// `clGetMemObjectInfo`
    mem(Mem) from mem {
        TYPE = CL_MEM_TYPE: MemType;
        FLAGS = CL_MEM_FLAGS: MemFlags;
        SIZE = CL_MEM_SIZE: usize;
        HOST_PTR = CL_MEM_HOST_PTR: *mut c_void;
        MAP_COUNT = CL_MEM_MAP_COUNT: u32;
        REFERENCE_COUNT = CL_MEM_REFERENCE_COUNT: u32;
        CONTEXT = CL_MEM_CONTEXT: Context;
        ASSOCIATED_MEMOBJECT = CL_MEM_ASSOCIATED_MEMOBJECT: Option<Mem>, Need::V1_1;
        OFFSET = CL_MEM_OFFSET: usize, Need::V1_1;
        USES_SVM_POINTER = CL_MEM_USES_SVM_POINTER: bool, Need::V2_0;
        PROPERTIES = CL_MEM_PROPERTIES: Vec<u64>, Need::V3_0;
    }

    /// `clGetImageInfo`
    image(Mem) from image {
        FORMAT = CL_IMAGE_FORMAT: ImageFormat;
        ELEMENT_SIZE = CL_IMAGE_ELEMENT_SIZE: usize;
        ROW_PITCH = CL_IMAGE_ROW_PITCH: usize;
        SLICE_PITCH = CL_IMAGE_SLICE_PITCH: usize;
        WIDTH = CL_IMAGE_WIDTH: usize;
        HEIGHT = CL_IMAGE_HEIGHT: usize;
        DEPTH = CL_IMAGE_DEPTH: usize;
        ARRAY_SIZE = CL_IMAGE_ARRAY_SIZE: usize, Need::V1_2;
        BUFFER = CL_IMAGE_BUFFER: Option<Mem>, Need::V1_2;
        NUM_MIP_LEVELS = CL_IMAGE_NUM_MIP_LEVELS: u32, Need::V1_2;
        NUM_SAMPLES = CL_IMAGE_NUM_SAMPLES: u32, Need::V1_2;
    }

    /// `clGetPipeInfo`
    pipe(Mem) from pipe {
        PACKET_SIZE = CL_PIPE_PACKET_SIZE: u32, Need::Pipes;
        MAX_PACKETS = CL_PIPE_MAX_PACKETS: u32, Need::Pipes;
        PROPERTIES = CL_PIPE_PROPERTIES: Vec<isize>, Need::V3_0;
    }

    /// `clGetSamplerInfo`
    sampler(Sampler) from sampler {
        REFERENCE_COUNT = CL_SAMPLER_REFERENCE_COUNT: u32;
        CONTEXT = CL_SAMPLER_CONTEXT: Context;
        NORMALIZED_COORDS = CL_SAMPLER_NORMALIZED_COORDS: bool;
        ADDRESSING_MODE = CL_SAMPLER_ADDRESSING_MODE: AddressingMode;
        FILTER_MODE = CL_SAMPLER_FILTER_MODE: FilterMode;
        PROPERTIES = CL_SAMPLER_PROPERTIES: Vec<u64>, Need::V3_0;
    }

    /// `clGetProgramInfo`. The binaries come from [`get_program_binaries`].
    program(Program) from program {
        REFERENCE_COUNT = CL_PROGRAM_REFERENCE_COUNT: u32;
        CONTEXT = CL_PROGRAM_CONTEXT: Context;
        NUM_DEVICES = CL_PROGRAM_NUM_DEVICES: u32;
        DEVICES = CL_PROGRAM_DEVICES: Vec<Device>;
        SOURCE = CL_PROGRAM_SOURCE: String;
        BINARY_SIZES = CL_PROGRAM_BINARY_SIZES: Vec<usize>;
        NUM_KERNELS = CL_PROGRAM_NUM_KERNELS: usize, Need::V1_2;
        /// Separated by semicolons.
        KERNEL_NAMES = CL_PROGRAM_KERNEL_NAMES: String, Need::V1_2;
        IL = CL_PROGRAM_IL: Vec<u8>, Need::Il;
        SCOPE_GLOBAL_CTORS_PRESENT = CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT: bool, Need::V2_2;
        SCOPE_GLOBAL_DTORS_PRESENT = CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: bool, Need::V2_2;
    }

    /// `clGetProgramBuildInfo`
    build((Program, Device)) from build {
        STATUS = CL_PROGRAM_BUILD_STATUS: BuildStatus;
        OPTIONS = CL_PROGRAM_BUILD_OPTIONS: String;
        LOG = CL_PROGRAM_BUILD_LOG: String;
        BINARY_TYPE = CL_PROGRAM_BINARY_TYPE: BinaryType, Need::V1_2;
        GLOBAL_VARIABLE_TOTAL_SIZE = CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: usize, Need::V2_0;
    }

    /// `clGetKernelInfo`
    kernel(Kernel) from kernel {
        FUNCTION_NAME = CL_KERNEL_FUNCTION_NAME: String;
        NUM_ARGS = CL_KERNEL_NUM_ARGS: u32;
        REFERENCE_COUNT = CL_KERNEL_REFERENCE_COUNT: u32;
        CONTEXT = CL_KERNEL_CONTEXT: Context;
        PROGRAM = CL_KERNEL_PROGRAM: Program;
        ATTRIBUTES = CL_KERNEL_ATTRIBUTES: String, Need::V1_2;
    }

    /// `clGetKernelArgInfo`, of a kernel and a parameter's index.
    kernel_arg((Kernel, u32)) from kernel_arg {
        ADDRESS_QUALIFIER = CL_KERNEL_ARG_ADDRESS_QUALIFIER: AddressQualifier, Need::V1_2;
        ACCESS_QUALIFIER = CL_KERNEL_ARG_ACCESS_QUALIFIER: AccessQualifier, Need::V1_2;
        TYPE_NAME = CL_KERNEL_ARG_TYPE_NAME: String, Need::V1_2;
        TYPE_QUALIFIER = CL_KERNEL_ARG_TYPE_QUALIFIER: TypeQualifier, Need::V1_2;
        NAME = CL_KERNEL_ARG_NAME: String, Need::V1_2;
    }

    /// `clGetKernelWorkGroupInfo`
    work_group((Kernel, Device)) from work_group {
        WORK_GROUP_SIZE = CL_KERNEL_WORK_GROUP_SIZE: usize;
        /// Zeros, unless the kernel requires a local size.
        COMPILE_WORK_GROUP_SIZE = CL_KERNEL_COMPILE_WORK_GROUP_SIZE: [usize; 3];
        LOCAL_MEM_SIZE = CL_KERNEL_LOCAL_MEM_SIZE: u64;
        PREFERRED_WORK_GROUP_SIZE_MULTIPLE = CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: usize, Need::V1_1;
        PRIVATE_MEM_SIZE = CL_KERNEL_PRIVATE_MEM_SIZE: u64, Need::V1_1;
        /// For a built-in kernel or a custom device only.
        GLOBAL_WORK_SIZE = CL_KERNEL_GLOBAL_WORK_SIZE: [usize; 3], Need::V1_2;
    }

    /// `clGetKernelSubGroupInfo`, without an input.
    sub_group((Kernel, Device)) from sub_group {
        MAX_NUM_SUB_GROUPS = CL_KERNEL_MAX_NUM_SUB_GROUPS: usize, Need::SubGroups;
        COMPILE_NUM_SUB_GROUPS = CL_KERNEL_COMPILE_NUM_SUB_GROUPS: usize, Need::SubGroups;
    }

    /// `clGetKernelSubGroupInfo`, for a local size. Unused dimensions are 1.
    sub_group_for_size((Kernel, Device, [usize; 3])) from sub_group_for_size {
        MAX_SUB_GROUP_SIZE = CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE: usize, Need::SubGroups;
        SUB_GROUP_COUNT = CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE: usize, Need::SubGroups;
    }

    /// `clGetKernelSubGroupInfo`, for a number of sub-groups.
    sub_group_for_count((Kernel, Device, usize)) from sub_group_for_count {
        LOCAL_SIZE = CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT: [usize; 3], Need::SubGroups;
    }

    /// `clGetEventInfo`
    event(Event) from event {
        /// `None` for a user event.
        COMMAND_QUEUE = CL_EVENT_COMMAND_QUEUE: Option<Queue>;
        COMMAND_TYPE = CL_EVENT_COMMAND_TYPE: CommandType;
        REFERENCE_COUNT = CL_EVENT_REFERENCE_COUNT: u32;
        COMMAND_EXECUTION_STATUS = CL_EVENT_COMMAND_EXECUTION_STATUS: ExecutionStatus;
        CONTEXT = CL_EVENT_CONTEXT: Context, Need::V1_1;
    }

    /// `clGetEventProfilingInfo`: the device's clock, in nanoseconds.
    profiling(Event) from profiling {
        QUEUED = CL_PROFILING_COMMAND_QUEUED: u64;
        SUBMIT = CL_PROFILING_COMMAND_SUBMIT: u64;
        START = CL_PROFILING_COMMAND_START: u64;
        END = CL_PROFILING_COMMAND_END: u64;
        COMPLETE = CL_PROFILING_COMMAND_COMPLETE: u64, Need::V2_0;
    }

    /// `clGetCommandBufferInfoKHR`
    command_buffer(CommandBuffer) from command_buffer {
        QUEUES = CL_COMMAND_BUFFER_QUEUES_KHR: Vec<Queue>;
        NUM_QUEUES = CL_COMMAND_BUFFER_NUM_QUEUES_KHR: u32;
        REFERENCE_COUNT = CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR: u32;
        STATE = CL_COMMAND_BUFFER_STATE_KHR: CommandBufferState;
        PROPERTIES_ARRAY = CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR: Vec<u64>;
        CONTEXT = CL_COMMAND_BUFFER_CONTEXT_KHR: Context;
    }

    /// `clGetMemAllocInfoINTEL`, of a context and any address inside an allocation.
    usm((Context, *const c_void)) from usm {
        TYPE = CL_MEM_ALLOC_TYPE_INTEL: UsmType;
        BASE_PTR = CL_MEM_ALLOC_BASE_PTR_INTEL: *mut c_void;
        SIZE = CL_MEM_ALLOC_SIZE_INTEL: usize;
        DEVICE = CL_MEM_ALLOC_DEVICE_INTEL: Option<Device>;
        FLAGS = CL_MEM_ALLOC_FLAGS_INTEL: UsmFlags;
    }
}

#[cfg(feature = "gl")]
queries! {
    /// `clGetGLTextureInfo`
    gl_texture(Mem) from gl_texture {
        TEXTURE_TARGET = CL_GL_TEXTURE_TARGET: u32;
        MIPMAP_LEVEL = CL_GL_MIPMAP_LEVEL: i32;
    }
}
