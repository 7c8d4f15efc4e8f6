use ocl_sys::{Extensions, api};
use ocl_testkit::{example, in_own_process, output_of};
use std::path::Path;
use std::ptr;

#[test]
fn all_core_functions_resolve() {
    let api = api().unwrap();
    let core = api.functions().filter(|&(name, found)| found && !name.contains("GL"));
    // Newer headers add to those of OpenCL 3.0.
    assert!(core.count() >= 114, "{:?}", api.functions().collect::<Vec<_>>());
    assert!(api.clSetCommandQueueProperty().is_ok());
    assert!(ptr::eq(api, ocl_sys::api().unwrap()));
    #[cfg(feature = "gl")]
    assert!(api.clCreateFromGLBuffer().is_ok() && api.clGetGLContextInfoKHR().is_ok());
}

#[test]
fn the_variable_names_the_only_library_to_try() {
    in_own_process(&[("OCL_LIBRARY", "/no/such/libOpenCL.so")], || {
        let error = api().unwrap_err();
        let tried: Vec<_> = error.attempts().map(|(path, _)| path).collect();
        assert_eq!(tried, [Path::new("/no/such/libOpenCL.so")]);
        let message = error.to_string();
        for part in ["/no/such/libOpenCL.so", "OCL_LIBRARY", "No such file"] {
            assert!(message.contains(part), "{message}");
        }
    });
}

#[test]
fn an_empty_variable_counts_as_unset() {
    in_own_process(&[("OCL_LIBRARY", "")], || assert!(api().unwrap().clFinish().is_ok()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_missing_function_names_itself_and_the_library() {
    in_own_process(&[("OCL_LIBRARY", "libm.so.6")], || {
        let missing = api().unwrap().clFinish().unwrap_err();
        assert_eq!((missing.name(), missing.library()), ("clFinish", Path::new("libm.so.6")));
        assert!(missing.to_string().starts_with("libm.so.6 has no function clFinish"));
    });
}

#[test]
fn a_missing_extension_function_blames_the_platform() {
    let api = api().unwrap();
    let mut platform = ptr::null_mut();
    // SAFETY: there is room for one platform, which then comes from `api`.
    let extensions = unsafe {
        assert_eq!(api.clGetPlatformIDs().unwrap()(1, &mut platform, ptr::null_mut()), 0);
        Extensions::load(api, platform)
    };
    assert!(extensions.functions().any(|(_, found)| found));
    let missing = extensions.clEnqueueGenerateMipmapIMG().unwrap_err().to_string();
    assert!(missing.contains("platform offers no extension function clEnqueueGenerateMipmapIMG"));
}

#[test]
fn the_saxpy_example_computes_the_right_result() {
    let output = output_of(&mut example("sys_saxpy"));
    assert!(output.status.success(), "{output:?}");
    assert_eq!(output.stdout.trim_ascii(), b"all 1024 results are right; the last is 3071");
}
