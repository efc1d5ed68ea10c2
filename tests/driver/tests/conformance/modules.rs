//! Loading PTX, and finding what is in it.

use std::ffi::{CStr, CString};
use std::ptr::{self, null_mut};

use crate::support::*;

/// Loads `ptx`, and returns the status with the error log.
fn load(ptx: &str) -> (CUresult, String) {
    let (text, mut module, mut log) = (CString::new(ptx).unwrap(), null_mut(), [0_u8; 1024]);
    let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
    // SAFETY: the text is a C string, and there is a value for each option.
    let status =
        unsafe { cuModuleLoadDataEx(&mut module, text.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr()) };
    (status, CStr::from_bytes_until_nul(&log).unwrap().to_string_lossy().into_owned())
}

fn module(version: &str, target: &str, body: &str) -> String {
    format!(".version {version}\n.target {target}\n.address_size 64\n.visible .entry kernel() {{\n{body}\nret;\n}}\n")
}

#[test]
fn bad_ptx_is_refused_with_a_log() {
    in_context("", || {
        returns!(load("this is no module").0, CUDA_ERROR_INVALID_IMAGE);
        let (status, log) = load(&module("7.0", "sm_50", "frobnicate;"));
        returns!(status, CUDA_ERROR_INVALID_PTX);
        assert!(log.contains("line 5"), "{log}");
        returns!(cuModuleLoadData(&mut null_mut(), null_mut()), CUDA_ERROR_INVALID_VALUE);
        succeeds!(load(&module("7.0", "sm_50", "")).0);
    });
}

#[test]
fn the_version_must_suit_the_driver_and_the_target_the_gpu() {
    in_context("", || {
        returns!(load(&module("9.9", "sm_50", "")).0, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
        returns!(load(&module("6.0", "sm_75", "")).0, CUDA_ERROR_INVALID_PTX);

        let mut driver = 0;
        succeeds!(cuDriverGetVersion(&mut driver));
        if device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) == 9 && driver >= 12090 {
            succeeds!(load(&module("8.0", "sm_90a", "")).0);
            returns!(load(&module("8.8", "sm_120", "")).0, CUDA_ERROR_INVALID_PTX);
            returns!(load(&module("8.8", "sm_100a", "")).0, CUDA_ERROR_INVALID_PTX);
            returns!(load(&module("8.8", "sm_100f", "")).0, CUDA_ERROR_INVALID_PTX);
        }
    });
}

#[test]
fn functions_and_variables_are_found_by_name() {
    in_context("", || {
        let (module, mut address, mut bytes) = (load_kernels(), 0, 0);
        assert_eq!(function(module, c"store"), function(module, c"store"));
        returns!(cuModuleGetFunction(&mut null_mut(), module, c"setting".as_ptr()), CUDA_ERROR_NOT_FOUND);
        returns!(cuModuleGetFunction(&mut null_mut(), null_mut(), c"store".as_ptr()), CUDA_ERROR_INVALID_HANDLE);
        returns!(cuModuleGetGlobal_v2(&mut address, &mut bytes, module, c"missing".as_ptr()), CUDA_ERROR_NOT_FOUND);
        returns!(cuModuleGetGlobal_v2(&mut address, &mut bytes, module, c"".as_ptr()), CUDA_ERROR_INVALID_VALUE);
        returns!(cuModuleGetGlobal_v2(null_mut(), null_mut(), module, c"setting".as_ptr()), CUDA_ERROR_INVALID_VALUE);
        succeeds!(cuModuleGetGlobal_v2(&mut address, &mut bytes, module, c"setting".as_ptr()));
        assert_eq!((bytes, read_word(address)), (8, 0));
    });
}

#[test]
fn a_function_reports_its_limits() {
    in_context("", || {
        let module = load_kernels();
        let attributes = [
            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        ];
        let limits = [c"nothing", c"at_most_64", c"exactly_8_by_4", c"shares_1024"].map(|name| {
            attributes.map(|attribute| {
                let mut value = 0;
                succeeds!(cuFuncGetAttribute(&mut value, attribute, function(module, name)));
                value
            })
        });
        assert_eq!(limits, [[1024, 0, 49152], [64, 0, 49152], [1024, 0, 49152], [1024, 1024, 48128]]);
    });
}
