// The part of the driver's interface that the runtime calls. All work is done when a call returns.

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <mutex>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

#include "machine.h"

namespace {

enum Status { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, BAD_IMAGE = 200, NOT_FOUND = 500 };
enum Attribute { MULTIPROCESSORS = 16, CAPABILITY_MAJOR = 75 };
using Instant = std::chrono::steady_clock::time_point;

// The start of the driver's CUlaunchConfig.
struct Launch {
    Dimensions grid, block;
    unsigned shared_bytes;
};

constexpr size_t MEMORY_BYTES = size_t(8) << 30;
const size_t page = getpagesize();

std::mutex memory_lock;
std::map<char*, size_t> allocations;
size_t allocated;

struct Node {
    Launch launch;
    const KernelEntry* kernel;
    std::vector<__int128> parameter;
};
using Graph = std::vector<Node>;
thread_local Graph* capture;

size_t whole_pages(size_t bytes) { return (bytes + page - 1) / page * page; }

}  // namespace

#define DOES_NOTHING(name) Status name() { return SUCCESS; }

extern "C" {

DOES_NOTHING(cuInit)
DOES_NOTHING(cuDeviceGet)
DOES_NOTHING(cuDevicePrimaryCtxRetain)
DOES_NOTHING(cuDevicePrimaryCtxRelease_v2)
DOES_NOTHING(cuCtxSetCurrent)
DOES_NOTHING(cuStreamCreate)
DOES_NOTHING(cuStreamDestroy_v2)
DOES_NOTHING(cuStreamSynchronize)
DOES_NOTHING(cuStreamWaitEvent)
DOES_NOTHING(cuEventSynchronize)
DOES_NOTHING(cuMemPoolCreate)
DOES_NOTHING(cuMemPoolDestroy)
DOES_NOTHING(cuMemPoolSetAttribute)
DOES_NOTHING(cuMemPoolGetAttribute)
DOES_NOTHING(cuMemPoolTrimTo)
DOES_NOTHING(cuFuncSetAttribute)
DOES_NOTHING(cuModuleUnload)

Status cuDriverGetVersion(int* version) { return *version = 13000, SUCCESS; }
Status cuDeviceGetName(char* name, int len) { return strncpy(name, "Emulated GPU", len), SUCCESS; }
Status cuDeviceGetAttribute(int* value, Attribute attribute) {
    *value = attribute == MULTIPROCESSORS ? 2 : attribute == CAPABILITY_MAJOR ? 9 : 0;
    return SUCCESS;
}

Status cuEventCreate(Instant** event) { return *event = new Instant, SUCCESS; }
Status cuEventDestroy_v2(Instant* event) { return delete event, SUCCESS; }
Status cuEventRecord(Instant* event) { return *event = Instant::clock::now(), SUCCESS; }
Status cuEventElapsedTime_v2(float* milliseconds, Instant* start, Instant* end) {
    *milliseconds = std::chrono::duration<float, std::milli>(*end - *start).count();
    return SUCCESS;
}

// An allocation starts as rubbish, and ends at a page that faults.
Status cuMemAllocFromPoolAsync(char** address, size_t bytes) {
    std::lock_guard lock(memory_lock);
    if (bytes > MEMORY_BYTES - allocated) return OUT_OF_MEMORY;
    const size_t span = whole_pages(bytes);
    void* start = mmap(nullptr, span + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start, span, PROT_READ | PROT_WRITE)) return OUT_OF_MEMORY;
    *address = static_cast<char*>(memset(start, 0xa5, span)) + span - bytes;
    allocated += allocations[*address] = bytes;
    return SUCCESS;
}
Status cuMemFreeAsync(char* address) {
    std::lock_guard lock(memory_lock);
    const size_t bytes = allocations.extract(address).mapped();
    allocated -= bytes;
    munmap(address + bytes - whole_pages(bytes), whole_pages(bytes) + page);
    return SUCCESS;
}
Status cuMemGetInfo_v2(size_t* free, size_t* total) {
    std::lock_guard lock(memory_lock);
    *total = MEMORY_BYTES;
    *free = MEMORY_BYTES - allocated;
    return SUCCESS;
}
Status cuMemHostAlloc(void** address, size_t bytes) {
    return (*address = aligned_alloc(page, bytes)) ? SUCCESS : OUT_OF_MEMORY;
}
Status cuMemFreeHost(void* address) { return free(address), SUCCESS; }
Status cuMemsetD8Async(void* to, uint8_t byte, size_t len) {
    return memset(to, byte, len), SUCCESS;
}
Status cuMemcpyHtoDAsync_v2(void* to, void* from, size_t len) {
    return memcpy(to, from, len), SUCCESS;
}
Status cuMemcpyDtoDAsync_v2(void* to, void* from, size_t len) {
    return memmove(to, from, len), SUCCESS;
}
Status cuMemcpyDtoHAsync_v2(void* to, void* from, size_t len) {
    return memcpy(to, from, len), SUCCESS;
}

// An image is its length and then a shared library. Each is loaded once and stays.
Status cuModuleLoadData(void** module, const char* image) {
    static std::mutex libraries_lock;
    static std::map<std::string, void*> libraries;
    std::lock_guard lock(libraries_lock);
    ssize_t bytes;
    memcpy(&bytes, image, sizeof bytes);
    void*& library = libraries[std::string(image + sizeof bytes, bytes)];
    if (!library) {
        const int file = memfd_create("module", 0);
        if (write(file, image + sizeof bytes, bytes) != bytes) return BAD_IMAGE;
        library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
        if (!library) fprintf(stderr, "%s\n", dlerror());
    }
    return (*module = library) ? SUCCESS : BAD_IMAGE;
}
Status cuModuleGetFunction(void** kernel, void* module, const char* name) {
    return (*kernel = dlsym(module, (std::string("entry_") + name).c_str())) ? SUCCESS : NOT_FOUND;
}
Status cuFuncGetParamInfo(const KernelEntry* kernel, size_t, size_t*, size_t* bytes) {
    return *bytes = kernel->argument_bytes, SUCCESS;
}
Status cuLaunchKernelEx(const Launch* launch, const KernelEntry* kernel, void** parameters) {
    const auto [grid, block, shared_bytes] = *launch;
    const bool fits = grid.x <= INT32_MAX && grid.y <= UINT16_MAX && grid.z <= UINT16_MAX &&
                      block.x - 1 < 1024 && shared_bytes <= sizeof Machine::shared &&
                      kernel->argument_bytes <= 4096;
    if (!fits) return INVALID_VALUE;
    if (!capture) return run_grid(*kernel, grid, block.x, parameters[0]), SUCCESS;
    capture->push_back({*launch, kernel, std::vector<__int128>(kernel->argument_bytes / 16 + 1)});
    return memcpy(capture->back().parameter.data(), parameters[0], kernel->argument_bytes), SUCCESS;
}

Status cuStreamBeginCapture_v2() { return capture = new Graph, SUCCESS; }
Status cuStreamEndCapture(void*, Graph** graph) { return *graph = capture, capture = nullptr, SUCCESS; }
Status cuGraphInstantiateWithFlags(Graph** own, Graph* graph) { return *own = new Graph(*graph), SUCCESS; }
Status cuGraphDestroy(Graph* graph) { return delete graph, SUCCESS; }
Status cuGraphExecDestroy(Graph* graph) { return delete graph, SUCCESS; }
Status cuGraphLaunch(Graph* graph) {
    for (Node& node : *graph)
        run_grid(*node.kernel, node.launch.grid, node.launch.block.x, node.parameter.data());
    return SUCCESS;
}
}
