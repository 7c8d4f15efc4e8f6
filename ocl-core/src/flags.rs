//! Bit fields.

open_flags! {
    /// Kinds of device.
    DeviceType {
        DEFAULT = CL_DEVICE_TYPE_DEFAULT,
        CPU = CL_DEVICE_TYPE_CPU,
        GPU = CL_DEVICE_TYPE_GPU,
        ACCELERATOR = CL_DEVICE_TYPE_ACCELERATOR,
        CUSTOM = CL_DEVICE_TYPE_CUSTOM,
    }

    /// What a floating-point type can do.
    FpConfig {
        DENORM = CL_FP_DENORM,
        INF_NAN = CL_FP_INF_NAN,
        ROUND_TO_NEAREST = CL_FP_ROUND_TO_NEAREST,
        ROUND_TO_ZERO = CL_FP_ROUND_TO_ZERO,
        ROUND_TO_INF = CL_FP_ROUND_TO_INF,
        FMA = CL_FP_FMA,
        SOFT_FLOAT = CL_FP_SOFT_FLOAT,
        CORRECTLY_ROUNDED_DIVIDE_SQRT = CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
    }

    /// The kinds of kernel that a device runs.
    ExecCapabilities {
        KERNEL = CL_EXEC_KERNEL,
        NATIVE_KERNEL = CL_EXEC_NATIVE_KERNEL,
    }

    /// How a queue runs its commands, and where it lives.
    QueueFlags {
        OUT_OF_ORDER = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        PROFILING = CL_QUEUE_PROFILING_ENABLE,
        ON_DEVICE = CL_QUEUE_ON_DEVICE,
        ON_DEVICE_DEFAULT = CL_QUEUE_ON_DEVICE_DEFAULT,
    }

    /// Levels of the memory hierarchy along which a device can be split.
    AffinityDomain {
        NUMA = CL_DEVICE_AFFINITY_DOMAIN_NUMA,
        L4_CACHE = CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE,
        L3_CACHE = CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE,
        L2_CACHE = CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE,
        L1_CACHE = CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE,
        NEXT_PARTITIONABLE = CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE,
    }

    /// The kinds of shared virtual memory that a device has.
    SvmCapabilities {
        COARSE_GRAIN_BUFFER = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
        FINE_GRAIN_BUFFER = CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
        FINE_GRAIN_SYSTEM = CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
        ATOMICS = CL_DEVICE_SVM_ATOMICS,
    }

    /// The memory orders and scopes of atomics and fences.
    AtomicCapabilities {
        ORDER_RELAXED = CL_DEVICE_ATOMIC_ORDER_RELAXED,
        ORDER_ACQ_REL = CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
        ORDER_SEQ_CST = CL_DEVICE_ATOMIC_ORDER_SEQ_CST,
        SCOPE_WORK_ITEM = CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM,
        SCOPE_WORK_GROUP = CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP,
        SCOPE_DEVICE = CL_DEVICE_ATOMIC_SCOPE_DEVICE,
        SCOPE_ALL_DEVICES = CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES,
    }

    /// Support for device-side queues.
    DeviceEnqueueCapabilities {
        SUPPORTED = CL_DEVICE_QUEUE_SUPPORTED,
        REPLACEABLE_DEFAULT = CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT,
    }

    /// Who may access memory, and where it is allocated.
    MemFlags {
        READ_WRITE = CL_MEM_READ_WRITE,
        WRITE_ONLY = CL_MEM_WRITE_ONLY,
        READ_ONLY = CL_MEM_READ_ONLY,
        USE_HOST_PTR = CL_MEM_USE_HOST_PTR,
        ALLOC_HOST_PTR = CL_MEM_ALLOC_HOST_PTR,
        COPY_HOST_PTR = CL_MEM_COPY_HOST_PTR,
        HOST_WRITE_ONLY = CL_MEM_HOST_WRITE_ONLY,
        HOST_READ_ONLY = CL_MEM_HOST_READ_ONLY,
        HOST_NO_ACCESS = CL_MEM_HOST_NO_ACCESS,
        SVM_FINE_GRAIN_BUFFER = CL_MEM_SVM_FINE_GRAIN_BUFFER,
        SVM_ATOMICS = CL_MEM_SVM_ATOMICS,
        KERNEL_READ_AND_WRITE = CL_MEM_KERNEL_READ_AND_WRITE,
    }

    /// Where memory migrates. With no flag it goes to the queue's device, contents included.
    MigrationFlags {
        HOST = CL_MIGRATE_MEM_OBJECT_HOST,
        CONTENT_UNDEFINED = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
    }

    /// What the host does with mapped memory.
    MapFlags {
        READ = CL_MAP_READ,
        WRITE = CL_MAP_WRITE,
        WRITE_INVALIDATE_REGION = CL_MAP_WRITE_INVALIDATE_REGION,
    }

    /// The qualifiers of a kernel's parameter.
    TypeQualifier {
        CONST = CL_KERNEL_ARG_TYPE_CONST,
        RESTRICT = CL_KERNEL_ARG_TYPE_RESTRICT,
        VOLATILE = CL_KERNEL_ARG_TYPE_VOLATILE,
        PIPE = CL_KERNEL_ARG_TYPE_PIPE,
    }

    /// How a command buffer may be used.
    CommandBufferFlags {
        SIMULTANEOUS_USE = CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR,
    }

    /// What a device's command buffers can do.
    CommandBufferCapabilities {
        KERNEL_PRINTF = CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR,
        DEVICE_SIDE_ENQUEUE = CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR,
        SIMULTANEOUS_USE = CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR,
    }

    /// How a device can access one kind of unified shared memory.
    UsmCapabilities {
        ACCESS = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL,
        ATOMIC_ACCESS = CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL,
        CONCURRENT_ACCESS = CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL,
        CONCURRENT_ATOMIC_ACCESS = CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL,
    }

    /// Hints for an allocation of unified shared memory.
    UsmFlags {
        WRITE_COMBINED = CL_MEM_ALLOC_WRITE_COMBINED_INTEL,
        INITIAL_PLACEMENT_DEVICE = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL,
        INITIAL_PLACEMENT_HOST = CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL,
    }
}

impl DeviceType {
    /// `CL_DEVICE_TYPE_ALL`: every device, when listing them.
    pub const ALL: Self = Self::from_bits_retain(ocl_sys::CL_DEVICE_TYPE_ALL as _);
}

/// The name of each flag that is set, then any other bits as one hexadecimal number.
pub(crate) fn names<F: bitflags::Flags<Bits = u64>>(flags: F) -> Vec<String> {
    let mut known = flags.iter_names();
    let mut names: Vec<_> = known.by_ref().map(|(name, _)| name.to_owned()).collect();
    if !known.remaining().is_empty() {
        names.push(format!("{:#x}", known.remaining().bits()));
    }
    names
}
