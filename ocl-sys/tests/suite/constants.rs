use ocl_sys::*;
use std::mem::offset_of;

/// Compiles only if the constant has exactly this type.
macro_rules! assert_constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {$(
        let constant: $type = $name;
        assert_eq!(constant, $value, stringify!($name));
    )*};
}

#[test]
fn constants_have_the_types_they_are_used_as() {
    assert_constants! {
        CL_SUCCESS: i32 = 0;
        CL_INVALID_VALUE: i32 = -30;
        CL_INVALID_GRALLOC_OBJECT_IMG: i32 = 0x40D5;
        CL_COMPLETE: i32 = 0;
        CL_BUILD_ERROR: i32 = -2;
        CL_BLOCKING: u32 = 1;
        CL_DEVICE_NAME: u32 = 0x102B;
        CL_QUEUE_PROPERTIES: u32 = 0x1093;
        CL_DEVICE_TYPE_ALL: u64 = 0xFFFF_FFFF;
        CL_MEM_READ_WRITE: u64 = 1;
        CL_MEM_SVM_ATOMICS: u64 = 1 << 11;
        CL_QUEUE_PRIORITY_KHR: u64 = 0x1096;
        CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL: u64 = 1;
        CL_CONTEXT_PLATFORM: isize = 0x1084;
        CL_DEVICE_PARTITION_EQUALLY: isize = 0x1086;
        CL_UUID_SIZE_KHR: usize = 16;
        CL_KHR_FP16_EXTENSION_NAME: &std::ffi::CStr = c"cl_khr_fp16";
    }
    #[cfg(feature = "gl")]
    assert_constants! { CL_GL_CONTEXT_KHR: isize = 0x2008; }
    #[cfg(feature = "beta")]
    assert_constants! { CL_COMMAND_BUFFER_FLAGS_KHR: u64 = 0x1293; }
}

#[test]
fn macros_with_casts_and_calls_are_evaluated() {
    assert_constants! {
        CL_MEM_PROTECTED_ALLOC_ARM: u64 = 1 << 36;
        CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL: u64 = 1 << 31;
        CL_PARTITION_BY_NAMES_LIST_END_EXT: u64 = u64::MAX;
        CL_IMPORT_MEMORY_WHOLE_ALLOCATION_ARM: usize = usize::MAX;
        CL_KHR_FP16_EXTENSION_VERSION: u32 = 1 << 22;
    }
}

#[test]
fn versions_pack_and_unpack() {
    let version = CL_MAKE_VERSION(3, 1, 4095);
    assert_eq!(version, 0x00C0_1FFF);
    let parts = [CL_VERSION_MAJOR, CL_VERSION_MINOR, CL_VERSION_PATCH].map(|part| part(version));
    assert_eq!(parts, [3, 1, 4095]);
}

#[test]
fn structures_have_the_c_layout() {
    let word = size_of::<usize>();
    assert_eq!(offset_of!(cl_image_desc, num_mip_levels), 7 * word);
    assert_eq!(size_of::<cl_image_desc>(), 8 * word + 8);
    assert_eq!(size_of::<cl_name_version>(), 68);
}

#[test]
fn every_error_code_has_a_name_whichever_features_are_on() {
    for code in (-72..=-30).chain(-19..=-1) {
        assert!(error_name(code).is_some(), "{code}");
    }
    assert_eq!(error_name(-30), Some("CL_INVALID_VALUE"));
    assert_eq!(error_name(-1000), Some("CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR"));
    assert_eq!(error_name(-1002), Some("CL_INVALID_D3D10_DEVICE_KHR"));
    assert_eq!(error_name(-1093), Some("CL_INVALID_EGL_OBJECT_KHR"));
    assert_eq!(error_name(-1138), Some("CL_INVALID_COMMAND_BUFFER_KHR"));
    assert_eq!([CL_SUCCESS, -20, -9999].map(error_name), [None; 3]);
}
