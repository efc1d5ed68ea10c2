// Replaces the CUDA runtime with as much as CUB's dispatch calls, and hands the work to the `Host`.
//
// There is one device, of the architecture TARGET_SM, and one stream. The caller makes one call at a time.
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "interface.h"

namespace {

struct Kernel {
  const void *stub;
  const char *entry;
  Kernel *next;
} *kernels;

const Host *host;
const char *ptx;
cudaError_t last_error;
cudaLaunchConfig_t pushed;

const char *entry_of(const void *stub) {
  Kernel *kernel = kernels;
  while (kernel && kernel->stub != stub)
    kernel = kernel->next;
  return kernel ? kernel->entry : "";
}

cudaError_t status(bool has_succeeded) { return has_succeeded ? cudaSuccess : last_error = cudaErrorUnknown; }

} // namespace

EXPORT void set_host(const Host *next) { host = next, last_error = cudaSuccess; }
EXPORT const char *module_ptx() { return ptx; }

extern "C" {

// With `--no-compress`, the PTX stands in the fat binary as a C string.
void **__cudaRegisterFatBinary(void *wrapper) {
  const char *binary = static_cast<const char **>(wrapper)[1];
  const size_t bytes = reinterpret_cast<const uint64_t *>(binary)[1];
  ptx = static_cast<const char *>(memmem(binary, bytes, ".version", 8));
  return static_cast<void **>(wrapper);
}
void __cudaRegisterFunction(void **, const char *stub, char *, const char *entry, ...) {
  Kernel *kernel = static_cast<Kernel *>(malloc(sizeof(Kernel)));
  *kernel = {stub, entry, kernels};
  kernels = kernel;
}
void __cudaRegisterVar(void **, ...) {}
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}
char __cudaInitModule(void **) { return 1; }

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub, void **arguments) {
  const dim3 grid = config->gridDim, block = config->blockDim;
  Launch launch = {
      entry_of(stub), {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, config->dynamicSmemBytes, arguments,
      false};
  for (unsigned i = 0; i < config->numAttrs; i++) {
    if (config->attrs[i].id != cudaLaunchAttributeProgrammaticStreamSerialization)
      return status(false);
    launch.is_dependent = config->attrs[i].val.programmaticStreamSerializationAllowed;
  }
  return status(host->launch(host->context, &launch));
}

// nvcc turns `kernel<<<...>>>(...)` into these four calls.
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  pushed = {grid, block, shared_bytes, stream, nullptr, 0};
  return 0;
}
cudaError_t __cudaPopCallConfiguration(dim3 *, dim3 *, size_t *, void *) { return cudaSuccess; }
cudaError_t __cudaGetKernel(const void **kernel, const void *stub) { return *kernel = stub, cudaSuccess; }
cudaError_t __cudaLaunchKernel(const void *kernel, dim3, dim3, void **arguments, size_t, cudaStream_t) {
  return cudaLaunchKernelExC(&pushed, kernel, arguments);
}

cudaError_t cudaMemsetAsync(void *address, int value, size_t bytes, cudaStream_t) {
  return status(value == 0 && host->zero(host->context, address, bytes));
}
// Only a sort by no bits copies.
cudaError_t cudaMemcpyAsync(void *, const void *, size_t, cudaMemcpyKind, cudaStream_t) { return status(false); }

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub, int threads,
                                                                   size_t shared_bytes, unsigned) {
  return status(host->occupancy(host->context, entry_of(stub), threads, shared_bytes, blocks));
}
// CUB chooses its tuning by this.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *) {
  *attributes = {};
  attributes->ptxVersion = attributes->binaryVersion = TARGET_SM;
  return cudaSuccess;
}
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
  *value = attribute == cudaDevAttrMultiProcessorCount ? host->multiprocessors : INT32_MAX;
  return status(attribute == cudaDevAttrMultiProcessorCount || attribute == cudaDevAttrMaxGridDimX);
}
cudaError_t cudaGetDevice(int *device) { return *device = 0, cudaSuccess; }
cudaError_t cudaGetDeviceCount(int *count) { return *count = 1, cudaSuccess; }
cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return last_error; }
cudaError_t cudaGetLastError() {
  const cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}
}
