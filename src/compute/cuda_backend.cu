#include "compute/cuda_backend.h"

#include <array>
#include <mutex>
#include <string>

#include "compute/gpu_memory.h"
#include "tiepoint/detail/cuda_call.cuh"

namespace tiepoint {

void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // Or the next launch would be blamed for it.
  const auto message = std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation) throw GpuMemoryError(message);
  throw DeviceError(message);
}

CudaScope::CudaScope(const Stream& stream)
    : stream_(static_cast<cudaStream_t>(stream.handle())), device_(stream.device().index) {
  check_cuda(cudaGetDevice(&previous_device_), "find the current GPU");
  if (device_ != previous_device_) check_cuda(cudaSetDevice(device_), "select the GPU");
}

CudaScope::~CudaScope() {
  if (device_ != previous_device_) cudaSetDevice(previous_device_);
}

namespace cuda_backend {
namespace {

constexpr int kLeastComputeCapability = 75;

struct Gpu {
  std::once_flag opened;
  GpuProperties properties;
};

__global__ void probe() {}

std::string dotted(int major, int minor) {
  return std::to_string(major) + "." + std::to_string(minor);
}

void require_driver() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    throw DeviceError("no NVIDIA driver is installed");
  }
  if (driver / 1000 < CUDART_VERSION / 1000) {
    throw DeviceError("the NVIDIA driver supports CUDA " +
                      dotted(driver / 1000, driver % 1000 / 10) + ", but this build needs CUDA " +
                      std::to_string(CUDART_VERSION / 1000) + ": update the driver");
  }
}

GpuProperties usable_properties(Device device) {
  require_driver();
  int count = 0;
  check_cuda(cudaGetDeviceCount(&count), "find a GPU");
  if (device.index >= count) {
    throw DeviceError("there is no " + to_string(device) + ": CUDA shows " + std::to_string(count) +
                      " GPU(s), numbered from 0");
  }
  cudaDeviceProp card{};
  check_cuda(cudaGetDeviceProperties(&card, device.index), "query the GPU");
  GpuProperties found{card.name, card.major * 10 + card.minor, card.multiProcessorCount};
  const std::string described = found.name + " (" + dotted(card.major, card.minor) + ")";
  if (found.compute_capability < kLeastComputeCapability) {
    throw DeviceError(described + " is older than compute capability 7.5");
  }
  const CudaScope scope(Stream::borrow(device, nullptr));
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, probe),
             ("load this build's kernels on " + described).c_str());
  return found;
}

const Gpu& open(Device device) {
  static std::array<Gpu, kMostGpus> gpus;
  if (device.index < 0 || device.index >= kMostGpus) {
    throw DeviceError("there is no " + to_string(device));
  }
  Gpu& gpu = gpus[device.index];
  std::call_once(gpu.opened, [&] { gpu.properties = usable_properties(device); });
  return gpu;
}

}  // namespace

const GpuProperties& properties(Device device) { return open(device).properties; }

std::shared_ptr<void> create_stream(Device device) {
  open(device);
  const CudaScope scope(Stream::borrow(device, nullptr));
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return {stream, cudaStreamDestroy};
}

void synchronize(const Stream& stream) {
  check_cuda(cudaStreamSynchronize(CudaScope(stream)), "finish its work");
}

void wait_for(const Stream& stream, const Stream& other) {
  const CudaScope other_scope(other);
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  const std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> owner(event, cudaEventDestroy);
  check_cuda(cudaEventRecord(event, other_scope), "record an event");
  check_cuda(cudaStreamWaitEvent(CudaScope(stream), event), "wait for an event");
}

std::function<void()> capture(const std::function<void()>& launches, const Stream& stream) {
  const CudaScope scope(stream);
  check_cuda(cudaStreamBeginCapture(scope, cudaStreamCaptureModeThreadLocal), "start a capture");
  std::exception_ptr failure;
  try {
    launches();
  } catch (...) {
    failure = std::current_exception();  // The capture must end, or the stream stays unusable.
  }
  cudaGraph_t graph = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(scope, &graph);
  const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(graph, cudaGraphDestroy);
  if (failure) {
    static_cast<void>(cudaGetLastError());
    std::rethrow_exception(failure);
  }
  check_cuda(ended, "end a capture");
  cudaGraphExec_t instance = nullptr;
  check_cuda(cudaGraphInstantiate(&instance, graph), "instantiate a graph");
  return [runnable = std::shared_ptr<CUgraphExec_st>(instance, cudaGraphExecDestroy), stream] {
    check_cuda(cudaGraphLaunch(runnable.get(), CudaScope(stream)), "launch a graph");
  };
}

void copy_bytes(const void* from, void* to, std::size_t bytes, const Stream& stream) {
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, CudaScope(stream)), "copy memory");
}

void fill_bytes(void* memory, std::uint8_t byte, std::size_t bytes, const Stream& stream) {
  check_cuda(cudaMemsetAsync(memory, byte, bytes, CudaScope(stream)), "fill memory");
}

}  // namespace cuda_backend
}  // namespace tiepoint
