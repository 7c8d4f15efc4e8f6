//! Named values. Drivers add their own, so none of these is a Rust `enum`.

use ocl_sys::*;

use crate::ErrorCode;

open_enums! {
    /// The kind of a device's global memory cache.
    CacheType: u32 {
        NONE = CL_NONE,
        READ_ONLY = CL_READ_ONLY_CACHE,
        READ_WRITE = CL_READ_WRITE_CACHE,
    }

    /// Whether local memory is dedicated, or a part of global memory.
    LocalMemType: u32 {
        NONE = CL_NONE,
        LOCAL = CL_LOCAL,
        GLOBAL = CL_GLOBAL,
    }

    /// A way to split a device.
    PartitionKind: isize {
        NONE = CL_NONE,
        EQUALLY = CL_DEVICE_PARTITION_EQUALLY,
        BY_COUNTS = CL_DEVICE_PARTITION_BY_COUNTS,
        BY_AFFINITY_DOMAIN = CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
    }

    /// The kind of a memory object.
    MemType: u32 {
        BUFFER = CL_MEM_OBJECT_BUFFER,
        IMAGE1D = CL_MEM_OBJECT_IMAGE1D,
        IMAGE1D_BUFFER = CL_MEM_OBJECT_IMAGE1D_BUFFER,
        IMAGE1D_ARRAY = CL_MEM_OBJECT_IMAGE1D_ARRAY,
        IMAGE2D = CL_MEM_OBJECT_IMAGE2D,
        IMAGE2D_ARRAY = CL_MEM_OBJECT_IMAGE2D_ARRAY,
        IMAGE3D = CL_MEM_OBJECT_IMAGE3D,
        PIPE = CL_MEM_OBJECT_PIPE,
    }

    /// What a sampler reads outside the image.
    AddressingMode: u32 {
        NONE = CL_ADDRESS_NONE,
        CLAMP_TO_EDGE = CL_ADDRESS_CLAMP_TO_EDGE,
        CLAMP = CL_ADDRESS_CLAMP,
        REPEAT = CL_ADDRESS_REPEAT,
        MIRRORED_REPEAT = CL_ADDRESS_MIRRORED_REPEAT,
    }

    /// What a sampler reads between pixels.
    FilterMode: u32 {
        NEAREST = CL_FILTER_NEAREST,
        LINEAR = CL_FILTER_LINEAR,
    }

    /// How a program's last build, compile or link stands.
    BuildStatus: i32 {
        SUCCESS = CL_BUILD_SUCCESS,
        NONE = CL_BUILD_NONE,
        ERROR = CL_BUILD_ERROR,
        IN_PROGRESS = CL_BUILD_IN_PROGRESS,
    }

    /// What a program's binary is.
    BinaryType: u32 {
        NONE = CL_PROGRAM_BINARY_TYPE_NONE,
        COMPILED_OBJECT = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
        LIBRARY = CL_PROGRAM_BINARY_TYPE_LIBRARY,
        EXECUTABLE = CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
    }

    /// The address space of a kernel's parameter.
    AddressQualifier: u32 {
        GLOBAL = CL_KERNEL_ARG_ADDRESS_GLOBAL,
        LOCAL = CL_KERNEL_ARG_ADDRESS_LOCAL,
        CONSTANT = CL_KERNEL_ARG_ADDRESS_CONSTANT,
        PRIVATE = CL_KERNEL_ARG_ADDRESS_PRIVATE,
    }

    /// How a kernel accesses an image or pipe parameter.
    AccessQualifier: u32 {
        READ_ONLY = CL_KERNEL_ARG_ACCESS_READ_ONLY,
        WRITE_ONLY = CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
        READ_WRITE = CL_KERNEL_ARG_ACCESS_READ_WRITE,
        NONE = CL_KERNEL_ARG_ACCESS_NONE,
    }

    /// How far a command has got. A negative value is the error that ended it.
    ExecutionStatus: i32 {
        COMPLETE = CL_COMPLETE,
        RUNNING = CL_RUNNING,
        SUBMITTED = CL_SUBMITTED,
        QUEUED = CL_QUEUED,
    }

    /// The command behind an event.
    CommandType: u32 {
        NDRANGE_KERNEL = CL_COMMAND_NDRANGE_KERNEL,
        TASK = CL_COMMAND_TASK,
        NATIVE_KERNEL = CL_COMMAND_NATIVE_KERNEL,
        READ_BUFFER = CL_COMMAND_READ_BUFFER,
        WRITE_BUFFER = CL_COMMAND_WRITE_BUFFER,
        COPY_BUFFER = CL_COMMAND_COPY_BUFFER,
        READ_IMAGE = CL_COMMAND_READ_IMAGE,
        WRITE_IMAGE = CL_COMMAND_WRITE_IMAGE,
        COPY_IMAGE = CL_COMMAND_COPY_IMAGE,
        COPY_IMAGE_TO_BUFFER = CL_COMMAND_COPY_IMAGE_TO_BUFFER,
        COPY_BUFFER_TO_IMAGE = CL_COMMAND_COPY_BUFFER_TO_IMAGE,
        MAP_BUFFER = CL_COMMAND_MAP_BUFFER,
        MAP_IMAGE = CL_COMMAND_MAP_IMAGE,
        UNMAP_MEM_OBJECT = CL_COMMAND_UNMAP_MEM_OBJECT,
        MARKER = CL_COMMAND_MARKER,
        ACQUIRE_GL_OBJECTS = CL_COMMAND_ACQUIRE_GL_OBJECTS,
        RELEASE_GL_OBJECTS = CL_COMMAND_RELEASE_GL_OBJECTS,
        READ_BUFFER_RECT = CL_COMMAND_READ_BUFFER_RECT,
        WRITE_BUFFER_RECT = CL_COMMAND_WRITE_BUFFER_RECT,
        COPY_BUFFER_RECT = CL_COMMAND_COPY_BUFFER_RECT,
        USER = CL_COMMAND_USER,
        BARRIER = CL_COMMAND_BARRIER,
        MIGRATE_MEM_OBJECTS = CL_COMMAND_MIGRATE_MEM_OBJECTS,
        FILL_BUFFER = CL_COMMAND_FILL_BUFFER,
        FILL_IMAGE = CL_COMMAND_FILL_IMAGE,
        SVM_FREE = CL_COMMAND_SVM_FREE,
        SVM_MEMCPY = CL_COMMAND_SVM_MEMCPY,
        SVM_MEMFILL = CL_COMMAND_SVM_MEMFILL,
        SVM_MAP = CL_COMMAND_SVM_MAP,
        SVM_UNMAP = CL_COMMAND_SVM_UNMAP,
        SVM_MIGRATE_MEM = CL_COMMAND_SVM_MIGRATE_MEM,
        COMMAND_BUFFER_KHR = CL_COMMAND_COMMAND_BUFFER_KHR,
        MEMFILL_INTEL = CL_COMMAND_MEMFILL_INTEL,
        MEMCPY_INTEL = CL_COMMAND_MEMCPY_INTEL,
        MIGRATEMEM_INTEL = CL_COMMAND_MIGRATEMEM_INTEL,
        MEMADVISE_INTEL = CL_COMMAND_MEMADVISE_INTEL,
    }

    /// Whether a command buffer is still being recorded.
    CommandBufferState: u32 {
        RECORDING = CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
        EXECUTABLE = CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
        PENDING = CL_COMMAND_BUFFER_STATE_PENDING_KHR,
    }

    /// Who owns an allocation of unified shared memory.
    UsmType: u32 {
        UNKNOWN = CL_MEM_TYPE_UNKNOWN_INTEL,
        HOST = CL_MEM_TYPE_HOST_INTEL,
        DEVICE = CL_MEM_TYPE_DEVICE_INTEL,
        SHARED = CL_MEM_TYPE_SHARED_INTEL,
    }
}

impl ExecutionStatus {
    /// The error that ended the command, if it failed.
    #[inline]
    pub fn error(self) -> Option<ErrorCode> {
        (self.0 < 0).then_some(ErrorCode(self.0))
    }

    /// Whether the command has completed or failed.
    #[inline]
    pub fn is_finished(self) -> bool {
        self <= Self::COMPLETE
    }
}

impl From<ErrorCode> for ExecutionStatus {
    fn from(code: ErrorCode) -> Self {
        Self(code.0)
    }
}
